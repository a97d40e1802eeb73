"""Measures of work and time."""

import statistics
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike


def median_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """After one call that is not counted."""
    times = []
    for _ in range(repeats + 1):
        began = time.perf_counter()
        jax.block_until_ready(work())
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def matmul_rate(dtype: DTypeLike = jnp.float32) -> float:
    """FLOP/s of one device on a large matrix product: the ceiling for everything else."""
    side = 2048 if jax.default_backend() == "cpu" else 8192
    matrix = jax.random.normal(jax.random.key(0), (side, side), dtype)
    return 2 * side**3 / median_seconds(lambda: matrix @ matrix)
