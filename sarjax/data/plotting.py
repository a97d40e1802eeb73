"""Pictures of a data set, which show a wrong convention or a missing sector before training."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sarjax import canvas
from sarjax.errors import InputError
from sarjax.physics.angles import assign_slots

VIEWS = 8
MAX_CLASSES = 40


@canvas.themed
def contact_sheet(
    classes: np.ndarray,
    azimuths_deg: np.ndarray,
    period_deg: float,
    images: Callable[[np.ndarray], np.ndarray],
) -> Figure:
    """Chips of each class all round, with the heading that each label claims. `images` reads some rows."""
    names, counts = (column[:MAX_CLASSES] for column in np.unique(classes, return_counts=True))
    if not len(names):
        raise InputError("there are no chips to draw")
    figure, grid = canvas.panels([canvas.short(str(name)) for name in names], [""] * min(VIEWS, counts.max()))
    for name, count, row_of_axes in zip(names, np.minimum(counts, VIEWS), grid, strict=True):
        rows = np.flatnonzero(classes == name)
        known = np.where(
            np.isnan(azimuths_deg[rows]), np.arange(len(rows)) * period_deg / len(rows), azimuths_deg[rows]
        )
        # Slots off the axes: at 0° and 90° a mirrored azimuth lies along the same line as the true one.
        chosen = assign_slots(known, (np.arange(count) + 0.5) * period_deg / count, period_deg)
        rows = rows[chosen[np.argsort(known[chosen])]]
        for axes, image, azimuth in zip(row_of_axes, images(rows), azimuths_deg[rows], strict=False):
            canvas.show_chip(axes, np.abs(image))
            if np.isfinite(azimuth):
                _mark_heading(axes, azimuth, period_deg)
    return figure


def _mark_heading(axes: Axes, azimuth_deg: float, period_deg: float) -> None:
    """Two strokes that leave the target itself clear. The front one has a head, if there is a front."""
    x, y = np.sin(np.deg2rad(azimuth_deg)), np.cos(np.deg2rad(azimuth_deg))
    for sign, style in ((1, "-|>" if period_deg == 360 else "-"), (-1, "-")):
        inner, outer = ((0.5 + sign * radius * x, 0.5 + sign * radius * y) for radius in (0.27, 0.47))
        arrow = {"arrowstyle": style, "color": canvas.UNSEEN, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", outer, inner, xycoords="axes fraction", arrowprops=arrow)
    canvas.tag(axes, f"{azimuth_deg:.0f}°")


@canvas.themed
def coverage_plot(
    groups: Mapping[tuple[str, str], Sequence[int]], azimuths_deg: np.ndarray, period_deg: float
) -> Figure:
    """A stroke for each chip, in a row for each class and depression."""
    figure = Figure(figsize=(7, min(0.5 + 0.2 * len(groups), 60)))
    axes = figure.subplots()
    axes.eventplot([azimuths_deg[rows] for rows in groups.values()], linelengths=0.7, linewidths=0.7)
    labels = [f"{canvas.short(name)} {angle} ({len(rows)})" for (name, angle), rows in groups.items()]
    axes.set_yticks(range(len(groups)), labels, color=canvas.INK)
    axes.set_xticks(np.linspace(0, period_deg, 13))
    axes.set(xlim=(-2, period_deg + 2), ylim=(len(groups) - 0.4, -0.6), xlabel="azimuth (°)")
    return figure
