"""From measurements of single chips to a row of metrics.json."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from ml_collections import ConfigDict

from sarjax.data.chips import Chips
from sarjax.evaluation.catalogue import METRICS
from sarjax.metrics import intervals
from sarjax.metrics.distribution import Features, frechet_distance, kernel_distance

Estimate = tuple[float, intervals.Interval | None]

_LISTED = {"ssim": "ssim", "target_ssim": "target_ssim", "afs": "afs", "cmae_deg": "angle_error_deg"}


class FeatureSets(NamedTuple):
    """The features of some real chips, and those of one draw for each."""

    real_rows: Int[np.ndarray, " n"]
    real: Features
    generated: Features


Values = dict[str, np.ndarray | FeatureSets]  # by score: sets to compare, or a value (or NaN) for each draw


class Measurements(NamedTuple):
    real_rows: Int[np.ndarray, " m"]  # the real chip of each draw
    values: Values
    missing: dict[str, str]  # scores to leave out, each with its reason


def summarise(
    measured: Measurements, real: Chips, training_gaps_deg: Float[np.ndarray, " n"], settings: ConfigDict
) -> dict[str, Any]:
    """Scores over all chips and for each class, and the values of each chip."""
    names = dict.fromkeys(real.classes[np.unique(measured.real_rows)].tolist())
    return {
        **_scores(measured, np.ones(len(real), bool), settings),
        "per_class": {name: _scores(measured, real.classes == name, settings) for name in names},
        "chips": _chip_by_chip(measured, real, training_gaps_deg),
    }


def _scores(measured: Measurements, chosen: Bool[np.ndarray, " n"], settings: ConfigDict) -> dict[str, Any]:
    draws = chosen[measured.real_rows]
    real_rows = measured.real_rows[draws]
    weights = intervals.bootstrap_weights(real_rows, settings.resamples, settings.seed)
    scores: dict[str, Any] = dict.fromkeys(METRICS)
    bounds, missing = {}, {}
    for key in METRICS:
        if key in measured.missing:
            missing[key] = measured.missing[key]
            continue
        if isinstance(values := measured.values[key], FeatureSets):
            estimate = _distance(key, values, chosen)
        else:
            estimate = _average(key, values[draws].astype(float), real_rows, weights, settings.seed)
        if estimate is None:
            missing[key] = (
                "needs two draws of one view" if key.endswith("diversity") else "needs two chips or more"
            )
            continue
        scores[key], interval = estimate
        if interval:
            bounds[key] = list(interval)
    return {**scores, "n": len(np.unique(real_rows)), "intervals": bounds, "missing": missing}


def _average(
    key: str, values: np.ndarray, real_rows: np.ndarray, weights: np.ndarray, seed: int
) -> Estimate | None:
    known = np.isfinite(values)
    if not known.any():
        return None
    if not known.all():
        values, real_rows = values[known], real_rows[known]
        weights = intervals.bootstrap_weights(real_rows, len(weights), seed)
    several = np.ptp(real_rows) > 0
    if key == "median_angle_error_deg":
        return float(np.median(values)), intervals.median_interval(values, weights) if several else None
    return float(values.mean()), intervals.mean_interval(values, weights) if several else None


def _distance(key: str, sets: FeatureSets, chosen: Bool[np.ndarray, " n"]) -> Estimate | None:
    real, generated = sets.real[chosen[sets.real_rows]], sets.generated[chosen[sets.real_rows]]
    if len(real) < 2:
        return None
    distance, floor = (kernel_distance, -np.inf) if key == "kid" else (frechet_distance, 0.0)
    value = distance(real, generated)
    if len(real) < 4:
        return value, None
    margin = intervals.jackknife_margin(distance, real, generated)
    return value, (max(value - margin, floor), value + margin)


def _chip_by_chip(measured: Measurements, real: Chips, gaps_deg: Float[np.ndarray, " n"]) -> dict[str, list]:
    rows, position, draws = np.unique(measured.real_rows, return_inverse=True, return_counts=True)
    angles = {"azimuth_deg": real.azimuths_deg[rows], "training_gap_deg": gaps_deg[rows]}
    columns = {name: column for name, column in angles.items() if np.isfinite(column).all()}
    for key, name in _LISTED.items():
        if key not in measured.missing:
            columns[name] = np.bincount(position, measured.values[key]) / draws
    rounded = {name: column.astype(float).round(4).tolist() for name, column in columns.items()}
    return {"class": real.classes[rows].tolist(), **rounded}
