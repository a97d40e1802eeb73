"""Training chips as a method meets them: the facts that it is built from, and the arrays that it learns."""

import math

import numpy as np
from jaxtyping import Float, Int

from sarjax.data.chips import UNSURE, Chips
from sarjax.methods.contract import Batch, Condition, Task, Tree
from sarjax.physics.angles import widest_gap
from sarjax.physics.location import sampled_rows, target_reach

CLASS_SAMPLE = 32  # chips of each class whose pixels are looked at
HOT_PIXELS = 3  # this many in a chip may be faults of the sensor
HOLE = 2.5  # a gap this many times the mean is a missing sector
DIM = 0.5  # a set that stays below this has a white of its own
LEAST_DEVIATION = 1e-3  # what a set of blank chips is taken to have
_ALIGNMENT = 64  # bytes: on a CPU, XLA shares an array that starts on such a boundary, and copies any other


def describe_task(chips: Chips, class_names: tuple[str, ...]) -> Task:
    members = [np.flatnonzero(chips.classes == name) for name in class_names]
    samples = [_spread_over(rows) for rows in members]
    known = chips.depressions_deg[~np.isnan(chips.depressions_deg)]
    usual = _usual(known, math.nan)
    mean, deviation = _moments(chips.images, np.concatenate(samples))
    return Task(
        pixel_mean=mean,
        pixel_deviation=deviation,
        class_names=class_names,
        image_size=chips.images.shape[1],
        num_chips=len(chips),
        depression_deg=usual,
        scaling=chips.scaling,
        sensor=chips.sensor,
        azimuth_period_deg=chips.azimuth_period_deg,
        simulated=chips.simulated,
        class_depressions_deg=tuple(_usual(chips.depressions_deg[rows], usual) for rows in members),
        depression_range_deg=(float(known.min()), float(known.max())) if len(known) else (),
        target_reach=target_reach(*(chips.images[rows] for rows in samples)),
        missing_sector_deg=max(
            _missing_sector(chips.azimuths_deg[rows], chips.azimuth_period_deg) for rows in members
        ),
        azimuth_sources=tuple(_source(chips.azimuth_sources[rows]) for rows in members),
        white=_white(chips.images, np.concatenate(samples)),
    )


def _source(of_chips: np.ndarray) -> str:
    """Unsure if most of a class is. Otherwise one given azimuth ties the whole class to the truth."""
    return UNSURE if 2 * np.sum(of_chips == UNSURE) > len(of_chips) else min(of_chips.tolist(), default="")


def _spread_over(rows: Int[np.ndarray, " n"]) -> Int[np.ndarray, " k"]:
    some = rows[sampled_rows(len(rows))]
    return some[:: max(math.ceil(len(some) / CLASS_SAMPLE), 1)]


def _usual(depressions_deg: Float[np.ndarray, " n"], default: float) -> float:
    """One that was seen: the middle one of those at the commonest whole degree."""
    known = np.sort(depressions_deg[np.isfinite(depressions_deg)])
    if not len(known):
        return default
    _, starts, counts = np.unique(known.round(), return_index=True, return_counts=True)
    return float(known[(starts + (counts - 1) // 2)[counts.argmax()]])


def _white(images: Float[np.ndarray, "n h w"], rows: Int[np.ndarray, " k"]) -> float:
    """The brightest level of a dim set, hot pixels aside, and 1 for any other set."""
    peak = max((float(np.sort(images[row], None)[-1 - HOT_PIXELS :][0]) for row in rows), default=0.0)
    return peak if 0 < peak < DIM else 1.0


def _moments(images: Float[np.ndarray, "n h w"], rows: Int[np.ndarray, " k"]) -> tuple[float, float]:
    """The mean and standard deviation of these chips' pixels, on [-1, 1]."""
    mean, square = np.mean([(images[row].mean(), np.square(images[row]).mean()) for row in rows], 0, float)
    return float(2 * mean - 1), max(2 * math.sqrt(max(square - mean**2, 0)), LEAST_DEVIATION)


def _missing_sector(azimuths_deg: Float[np.ndarray, " n"], period_deg: float) -> float:
    _, width = widest_gap(azimuths_deg, period_deg)
    return float(width) if width > HOLE * period_deg / len(azimuths_deg) else 0.0


def training_set(chips: Chips, class_names: tuple[str, ...], targets: Tree = None) -> Batch:
    """Chips as the networks take them."""
    condition = Condition(
        chips.labels(class_names),  # type: ignore[arg-type]
        chips.azimuths_deg.astype(np.float32),  # type: ignore[arg-type]
        chips.depressions_deg.astype(np.float32),  # type: ignore[arg-type]
    )
    return Batch(_signed(chips.images), np.arange(len(chips), dtype=np.int32), condition, targets)  # type: ignore[arg-type]


def _signed(images: Float[np.ndarray, "n h w"]) -> Float[np.ndarray, "n h w 1"]:
    """From [0, 1] to [-1, 1], in the only copy of the pixels that training makes."""
    memory = np.empty(images.size + _ALIGNMENT, np.float32)
    start = -memory.ctypes.data % _ALIGNMENT // memory.itemsize
    signed = memory[start : start + images.size].reshape(*images.shape, 1)
    np.multiply(images[..., None], 2, out=signed)
    return np.subtract(signed, 1, out=signed)
