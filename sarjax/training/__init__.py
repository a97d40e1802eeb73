"""State, sharding, the one loop, checkpoints and logging."""
