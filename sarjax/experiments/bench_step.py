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
from sarjax.models.precision import compute_dtype
from sarjax.training.loop import Trainer
from sarjax.training.placement import data_mesh, use_compilation_cache
from sarjax.training.speed import matmul_rate, remaining_flops
from sarjax.training.task import describe_task, training_set

CYCLE = 16  # steps in which every lazy penalty comes round


def bench_chips(count: int, classes: int, size: int = 128) -> Chips:
    """Simulated chips, spread over classes and azimuths. More than five classes reuse the five vehicles."""
    labels = np.arange(count) % classes
    vehicles = np.array(list(VEHICLES))[labels % len(VEHICLES)]
    chips = simulate_chips(vehicles.tolist(), np.arange(count) * 360 / count, 15.0, size=size)
    return dataclasses.replace(chips, classes=np.char.add("class", labels.astype(str)))


class StepBench:
    """Builds and compiles on construction, so that `measure` times steps alone."""

    def __init__(self, config: ConfigDict, chips: Chips) -> None:
        use_compilation_cache()
        names = tuple(np.unique(chips.classes).tolist())
        method = build_method(config, describe_task(chips, names))
        frozen = frozen_networks(method.needs, chips, config)
        began = time.perf_counter()
        self.dtype = compute_dtype(config.train.precision)
        self.trainer = Trainer(method, training_set(chips, names), config.seed, data_mesh(method.batch_size))
        state = self.trainer.init(frozen)
        self.trainer.compile(state)
        self.progress = self.trainer.run(state)
        self.step, self.state, _ = next(self.progress)
        self.first_step_seconds = time.perf_counter() - began

    def measure(self, least_seconds: float = 5.0) -> dict[str, float]:
        """Runs whole cycles of the real loop for at least this long, after one that warms the allocator."""
        self.step, self.state, _ = next(p for p in self.progress if p.step >= self.step + CYCLE)
        trainer, start, began = self.trainer, self.step, time.perf_counter()
        for progress in self.progress:
            self.step, self.state = progress.step, progress.state
            seconds = time.perf_counter() - began
            if (self.step - start) % CYCLE == 0 and seconds >= least_seconds:
                break
        figures = {
            "seconds_per_kimg": 1000 * seconds / ((self.step - start) * trainer.method.batch_size),
            "first_step_seconds": self.first_step_seconds,
        }
        if memory := jax.local_devices()[0].memory_stats():
            figures["peak_device_gb"] = memory["peak_bytes_in_use"] / 1e9
        if flops := remaining_flops(trainer, self.state, start, self.step):
            figures["gflops"] = flops / seconds / 1e9
        return figures | {"matmul_gflops": matmul_rate(self.dtype) / 1e9}
