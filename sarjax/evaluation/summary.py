"""From measurements of single chips to a row of metrics.json."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from sarjax.data.chips import Chips
from sarjax.evaluation.catalogue import METRICS
from sarjax.metrics import intervals
from sarjax.metrics.distribution import Features, kernel_distance

Values = dict[str, np.ndarray]  # a score's key, and its value for each draw: NaN where there is none
Estimate = tuple[float, intervals.Interval | None]

_LISTED = {"ssim": "ssim", "target_ssim": "target_ssim", "afs": "afs", "cmae_deg": "angle_error_deg"}


@dataclasses.dataclass(frozen=True, eq=False)
class FeatureSets:
    """The features of some real chips, those of one draw for each, and a distance between such sets."""

    distance: Callable[[Features, Features], float]
    owners: Int[np.ndarray, " n"]
    real: Features
    generated: Features


@dataclasses.dataclass(frozen=True, eq=False)
class Measurements:
    owners: Int[np.ndarray, " m"]  # the real chip of each draw
    values: Values
    sets: Mapping[str, FeatureSets]
    missing: Mapping[str, str]  # scores to leave out, each with its reason


def summarise(
    measured: Measurements, real: Chips, training_gaps_deg: Float[np.ndarray, " n"], resamples: int, seed: int
) -> dict[str, Any]:
    """Scores over all chips and for each class, and the values of each chip."""
    names = dict.fromkeys(real.classes[np.unique(measured.owners)].tolist())
    return {
        **_scores(measured, np.ones(len(real), bool), resamples, seed),
        "per_class": {name: _scores(measured, real.classes == name, resamples, seed) for name in names},
        "chips": _chip_by_chip(measured, real, training_gaps_deg),
    }


def _scores(
    measured: Measurements, chosen: Bool[np.ndarray, " n"], resamples: int, seed: int
) -> dict[str, Any]:
    draws = chosen[measured.owners]
    owners = measured.owners[draws]
    weights = intervals.bootstrap_weights(owners, resamples, seed)
    scores: dict[str, Any] = dict.fromkeys(METRICS)
    bounds, missing = {}, {}
    for key in METRICS:
        if key in measured.missing:
            missing[key] = measured.missing[key]
            continue
        if key in measured.sets:
            estimate = _distance(measured.sets[key], chosen)
        else:
            estimate = _average(key, measured.values[key][draws].astype(float), owners, weights, seed)
        if estimate is None:
            missing[key] = "needs two draws of one view" if key == "diversity" else "needs two chips or more"
            continue
        scores[key], interval = estimate
        if interval:
            bounds[key] = list(interval)
    return {**scores, "n": len(np.unique(owners)), "intervals": bounds, "missing": missing}


def _average(
    key: str, values: np.ndarray, owners: np.ndarray, weights: np.ndarray, seed: int
) -> Estimate | None:
    known = np.isfinite(values)
    if not known.any():
        return None
    if not known.all():
        values, owners = values[known], owners[known]
        weights = intervals.bootstrap_weights(owners, len(weights), seed)
    several = np.ptp(owners) > 0
    if key == "median_angle_error_deg":
        return float(np.median(values)), intervals.median_interval(values, weights) if several else None
    return float(values.mean()), intervals.mean_interval(values, weights) if several else None


def _distance(sets: FeatureSets, chosen: Bool[np.ndarray, " n"]) -> Estimate | None:
    real, generated = sets.real[chosen[sets.owners]], sets.generated[chosen[sets.owners]]
    if len(real) < 2:
        return None
    value = sets.distance(real, generated)
    if len(real) < 4:
        return value, None
    margin = intervals.jackknife_margin(sets.distance, real, generated)
    floor = -np.inf if sets.distance is kernel_distance else 0.0
    return value, (max(value - margin, floor), value + margin)


def _chip_by_chip(measured: Measurements, real: Chips, gaps_deg: Float[np.ndarray, " n"]) -> dict[str, list]:
    rows, position, draws = np.unique(measured.owners, return_inverse=True, return_counts=True)
    angles = {"azimuth_deg": real.azimuths_deg[rows], "training_gap_deg": gaps_deg[rows]}
    columns = {name: column for name, column in angles.items() if np.isfinite(column).all()}
    for key, name in _LISTED.items():
        if key not in measured.missing:
            columns[name] = np.bincount(position, measured.values[key]) / draws
    rounded = {name: column.astype(float).round(4).tolist() for name, column in columns.items()}
    return {"class": real.classes[rows].tolist(), **rounded}
