"""The figures of `sarjax data`, which show a wrong convention or a missing sector before training."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sarjax.data.preparation import prepare
from sarjax.data.preprocessing import Preprocessing
from sarjax.data.protocols import assign_slots
from sarjax.data.survey import Survey
from sarjax.reports import canvas

VIEWS = 8
MAX_CLASSES = 40


@canvas.themed
def contact_sheet(found: Survey, options: Preprocessing, path: Path) -> None:
    """Chips of each class all round, as training would see them, with the heading that each label claims."""
    records, period = found.catalogue.records, found.azimuth_period_deg
    classes = np.array([record.class_name for record in records])
    names = np.unique(classes)[:MAX_CLASSES]
    figure, grid = canvas.panels([canvas.short(name) for name in names], [""] * VIEWS)
    for name, row_of_axes in zip(names, grid, strict=True):
        rows = np.flatnonzero(classes == name)
        count = min(VIEWS, len(rows))
        # Slots off the axes: at 0° and 90° a mirrored azimuth lies along the same line as the true one.
        slots, azimuths = (np.arange(count) + 0.5) * period / count, found.azimuths_deg[rows]
        order = np.arange(len(rows)) * period / len(rows)  # stands in for azimuths that are not known
        rows = rows[assign_slots(np.where(np.isnan(azimuths), order, azimuths), slots, period)]
        chips = prepare([records[row] for row in rows[np.argsort(found.azimuths_deg[rows])]], options)
        for axes, image, azimuth in zip(row_of_axes, chips.images, chips.azimuths_deg, strict=False):
            canvas.show_chip(axes, image)
            if np.isfinite(azimuth):
                _mark_heading(axes, azimuth, period)
    note = "Shadows should point up, and each target should lie along its orange line."
    note += f" The first {MAX_CLASSES} classes are shown." * (len(set(classes)) > MAX_CLASSES)
    canvas.save_figure(figure, path, "Contact sheet", note, note)


def _mark_heading(axes: Axes, azimuth_deg: float, period_deg: float) -> None:
    """Two strokes that leave the target itself clear. The front one has a head, if there is a front."""
    direction = np.array([np.sin(np.deg2rad(azimuth_deg)), np.cos(np.deg2rad(azimuth_deg))])
    for sign, style in ((1, "-|>" if period_deg == 360 else "-"), (-1, "-")):
        inner, outer = (tuple(0.5 + sign * radius * direction) for radius in (0.27, 0.47))
        arrow = {"arrowstyle": style, "color": canvas.UNSEEN, "shrinkA": 0, "shrinkB": 0}
        axes.annotate("", outer, inner, xycoords="axes fraction", arrowprops=arrow)
    canvas.tag(axes, f"{azimuth_deg:.0f}°")


@canvas.themed
def coverage_plot(found: Survey, path: Path) -> None:
    groups = found.groups()
    figure = Figure(figsize=(7, min(0.5 + 0.2 * len(groups), 60)))
    axes = figure.subplots()
    axes.eventplot([found.azimuths_deg[rows] for rows in groups.values()], linelengths=0.7, linewidths=0.7)
    labels = [f"{canvas.short(name)} {angle} ({len(rows)})" for (name, angle), rows in groups.items()]
    axes.set_yticks(range(len(groups)), labels, color=canvas.INK)
    axes.set_xticks(np.linspace(0, found.azimuth_period_deg, 13))
    axes.set(xlim=(-2, found.azimuth_period_deg + 2), ylim=(len(groups) - 0.4, -0.6), xlabel="azimuth (°)")
    canvas.save_figure(figure, path, "Azimuth coverage", "One stroke a chip, by class and depression.")
