"""Times a method's training step, with its lazy penalties at their true frequency."""

import dataclasses
import time

import jax
import numpy as np
from ml_collections import ConfigDict

from sarjax.auxiliary.frozen import frozen_networks
from sarjax.data.chips import Chips
from sarjax.data.simulation import VEHICLES, simulate_chips
from sarjax.methods.registry import build_method
from sarjax.training.loop import Trainer
from sarjax.training.placement import data_mesh, use_compilation_cache
from sarjax.training.task import describe_task, training_set

CYCLE = 16  # steps in which every lazy penalty comes round


# The published objective, with no early schedule, on a budget that no benchmark reaches the end of.
STEADY = {"phi.early_share": 0.0, "train.kimg": 1500.0}


def bench_chips(count: int, classes: int, size: int = 128) -> Chips:
    """Simulated chips, spread over classes and azimuths. More than five classes reuse the five vehicles."""
    labels = np.arange(count) % classes
    vehicles = np.array(list(VEHICLES))[labels % len(VEHICLES)]
    chips = simulate_chips(vehicles.tolist(), np.arange(count) * 360 / count, 15.0, size=size)
    return dataclasses.replace(chips, classes=np.char.add("class", labels.astype(str)))


def time_step(config: ConfigDict, chips: Chips, least_seconds: float = 5.0) -> dict[str, float]:
    """Runs whole cycles of the real loop for at least this long, after one that warms the allocator."""
    use_compilation_cache()
    names = tuple(np.unique(chips.classes).tolist())
    method = build_method(config, describe_task(chips, names))
    frozen, began = frozen_networks(method.needs, chips), time.perf_counter()
    trainer = Trainer(method, training_set(chips, names), config.seed, data_mesh(method.batch_size))
    state = trainer.init(frozen)
    trainer.compile(state)
    reports = trainer.run(state)
    first, figures = next(reports).step, {"first_step_seconds": time.perf_counter() - began}
    start, began = next(each.step for each in reports if each.step >= first + CYCLE), time.perf_counter()
    for stop, state, _ in reports:  # noqa: B007 (the last state is lowered below)
        if (seconds := time.perf_counter() - began) >= least_seconds and (stop - start) % CYCLE == 0:
            break
    figures["seconds_per_kimg"] = 1000 * seconds / ((stop - start) * method.batch_size)
    if memory := jax.local_devices()[0].memory_stats():
        figures["peak_device_gb"] = memory["peak_bytes_in_use"] / 1e9
    counts = {phase: sum(map(phase.runs_on, range(start, stop))) for phase in trainer.phases}
    costs = {
        phase: trainer.lower(phase, state).cost_analysis() or {} for phase, count in counts.items() if count
    }
    if all(costs.values()):
        figures["gflops"] = (
            sum(counts[phase] * cost["flops"] for phase, cost in costs.items()) / seconds / 1e9
        )
    return figures
