"""Measures of work and time."""

import statistics
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike

from sarjax.training.loop import State, Trainer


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


def remaining_flops(trainer: Trainer, state: State, start: int, stop: int | None = None) -> float:
    """XLA's count for these steps, to the end of the budget by default. It is 0 where XLA gives none."""
    total = 0.0
    for phase in trainer.phases:
        if count := sum(map(phase.runs_on, range(start, stop or trainer.method.steps))):
            total += count * (trainer.lower(phase, state).cost_analysis() or {"flops": 0})["flops"]
    return total
