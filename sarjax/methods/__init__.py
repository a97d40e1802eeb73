"""One file a method: which networks, which losses. No I/O."""
