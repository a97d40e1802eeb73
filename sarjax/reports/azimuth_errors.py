"""Scores against azimuth, which show whether a model fails towards the middle of a gap."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sarjax import canvas
from sarjax.evaluation.catalogue import REFERENCE_ROWS
from sarjax.physics.angles import widest_gap

BINS = 12
_SCORES = {"angle_error_deg": "Azimuth error (°) ↓", "target_ssim": "Target SSIM ↑", "afs": "AFS ↑"}
_REFERENCE_STYLES = {
    "second_look": (canvas.COLOURS[2], "--"),
    "nearest_training": (canvas.MUTED, ":"),
    "mirrored": (canvas.COLOURS[1], ":"),
}


def sector_start(azimuths_deg: np.ndarray) -> float:
    """Where to cut the circle so that a sector through north stays in one piece."""
    start, width = widest_gap(-azimuths_deg)
    return float(-start) if width > 45 else 0.0


def _points(row: Mapping[str, Any], key: str, start: float) -> tuple[np.ndarray, np.ndarray]:
    azimuths, scores = (np.array(row["chips"][name], float) for name in ("azimuth_deg", key))
    return np.where(azimuths < start, azimuths + 360, azimuths), scores


def _trend(axes: Axes, azimuths: np.ndarray, scores: np.ndarray, **style: Any) -> None:
    bins = np.digitize(azimuths, np.linspace(azimuths.min(), azimuths.max(), BINS + 1)[1:-1])
    means = [(azimuths[bins == each].mean(), scores[bins == each].mean()) for each in np.unique(bins)]
    axes.plot(*np.transpose(means), **style)


@canvas.themed
def against_azimuth(name: str, metrics: Mapping[str, Any]) -> canvas.Plate:
    """A dot for each chip and a line through the means, with the lines of the reference rows."""
    keys = [key for key in _SCORES if key in metrics["chips"]]
    figure = Figure(figsize=(9.3, 2.6), layout="constrained")
    start = sector_start(np.array(metrics["chips"]["azimuth_deg"]))
    for axes, key in zip(figure.subplots(1, len(keys), squeeze=False)[0], keys, strict=True):
        points = _points(metrics, key, start)
        axes.scatter(*points, s=7, color=canvas.COLOURS[0], alpha=min(0.4, 10 / len(points[0]) ** 0.6), lw=0)
        _trend(axes, *points, color=canvas.COLOURS[0], label=name)
        for reference, (colour, dashes) in _REFERENCE_STYLES.items():
            row = metrics["references"].get(reference)
            if row and key in row["chips"]:
                label = REFERENCE_ROWS[reference]
                _trend(axes, *_points(row, key, start), color=colour, ls=dashes, label=label)
        axes.set(title=_SCORES[key], xlabel="Azimuth")
        axes.xaxis.set_major_formatter(lambda degrees, _: f"{degrees % 360:g}°")
        axes.grid(axis="y")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper left", ncols=4)
    caption = "A dot for each real chip that was scored. The lines join means over neighbouring azimuths."
    return canvas.Plate("azimuth", figure, "Scores against azimuth", caption)
