"""Whole jobs: a run, generation, the table sweep and benchmarks."""
