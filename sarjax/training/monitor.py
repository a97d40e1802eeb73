"""What a user sees of a run: the progress bar, and TensorBoard's scalars and pictures."""

import collections
import statistics
import time
from pathlib import Path

import jax
import numpy as np

from sarjax.methods.contract import Condition, GenerativeMethod, Trees
from sarjax.progress import progress_bar
from sarjax.training.events import create_writer
from sarjax.training.loop import Progress
from sarjax.training.rendering import CHIPS, Renderer

POINTS = 250  # on each curve, in a whole run
LONGEST_GAP_S = 60.0  # between two of them
GRID_AZIMUTHS = 8
GRID_CLASSES = 10


class Monitor:
    def __init__(self, workdir: Path, method: GenerativeMethod, start: int, header: str) -> None:
        self.method, self.task, self.renderer = method, method.task, Renderer(method)
        self.silent = jax.process_index() > 0
        self.writer = create_writer(workdir, self.silent)
        self.writer.write_texts(start, {"run": header})
        self.bar = progress_bar("Training", method.steps, "step", start, self.silent)
        self.series: dict[str, list[float]] = collections.defaultdict(list)
        self.last_step, self.last_time = start, time.monotonic()

    def update(self, progress: Progress) -> None:
        self.bar.update(progress.step - self.bar.n)
        for name, value in progress.scalars.items():
            self.series[name].append(value)
        steps, now = progress.step - self.last_step, time.monotonic()
        due = steps * POINTS >= self.method.steps or now - self.last_time > LONGEST_GAP_S
        if not due and progress.step < self.method.steps:
            return
        seconds_per_step = (now - self.last_time) / steps
        scalars = {name: statistics.fmean(values) for name, values in self.series.items()}
        scalars["progress/kimg"] = progress.step * self.method.batch_size / 1000
        scalars["progress/seconds_per_kimg"] = 1000 * seconds_per_step / self.method.batch_size
        self.writer.write_scalars(progress.step, scalars)
        self.series.clear()
        self.last_step, self.last_time = progress.step, now

    def show(self, step: int, weights: Trees) -> None:
        """A row a class and a column an azimuth, with the same noise each time; and diversity over z."""
        if self.silent:
            return
        rows = min(len(self.task.class_names), GRID_CLASSES)
        labels, turns = np.divmod(np.arange(rows * GRID_AZIMUTHS, dtype=np.int32), GRID_AZIMUTHS)
        azimuths = np.float32(turns * self.task.azimuth_period_deg / GRID_AZIMUTHS)
        views = Condition(labels, azimuths, np.float32(self.task.usual_depressions(labels)))  # type: ignore[arg-type]

        def draw(layer: str, seed: int = 0) -> np.ndarray:
            return np.concatenate(list(self.renderer.chunks(weights, views, seed, layer)))

        pictures = {"samples": draw(CHIPS)}
        for layer in set(self.method.monitored_layers) & set(self.renderer.layer_names(weights)):
            maps = draw(layer)
            pictures[layer] = maps / np.maximum(maps.max((1, 2), keepdims=True), 1e-12)
        self.writer.write_images(step, {tag: _tiled(images, rows) for tag, images in pictures.items()})
        diversity = np.abs(pictures["samples"] - draw(CHIPS, 1)).mean()
        self.writer.write_scalars(step, {"progress/diversity": diversity})

    def close(self) -> None:
        self.bar.close()
        self.writer.close()


def _tiled(images: np.ndarray, rows: int) -> np.ndarray:
    return np.block([list(row) for row in np.split(images, rows)])
