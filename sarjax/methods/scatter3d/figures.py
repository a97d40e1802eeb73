"""Pictures of what scatter3d has fitted: each class's scatterers in 3-D, and its confidence by azimuth."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from sarjax import canvas
from sarjax.methods.contract import Columns, Condition, Task

SHOWN_DB = 18.0  # scatterers further than this below their class's strong ones are left out
_COLUMNS = 5


def _grid(count: int) -> tuple[int, int]:
    return math.ceil(count / _COLUMNS), min(count, _COLUMNS)


@canvas.themed
def scatterers(task: Task, tables: Sequence[Columns]) -> canvas.Plate:
    """A 3-D view of each class, all to one scale."""
    rows, columns = _grid(len(tables))
    figure = Figure(figsize=(2.6 * columns + 0.5, 2.1 * rows), layout="constrained")
    shown = {name: _strong(table) for name, table in zip(task.class_names, tables, strict=True)}
    x, y, z = (
        max(1.0, *(np.quantile(np.abs(table[f"{axis}_m"]), 0.99) for table in shown.values()))
        for axis in "xyz"
    )
    for number, (name, table) in enumerate(shown.items(), 1):
        axes = figure.add_subplot(rows, columns, number, projection="3d", elev=24, azim=-58)
        areas = 26 * 10 ** ((table["power_db"] - table["power_db"].max()) / 20)
        place = table["y_m"], -table["x_m"], table["z_m"]
        dots = axes.scatter(*place, s=areas, c=table["z_m"], vmin=0, vmax=z, cmap="plasma", linewidths=0)
        axes.set(xlim=(-y, y), ylim=(-x, x), zlim=(0, z), zticks=[], title=canvas.short(name))
        axes.set_box_aspect((2 * y, 2 * x, z))
        axes.set_xlabel("forward (m)", labelpad=-2)
        axes.locator_params("y", nbins=3)
        axes.tick_params(labelsize=6, pad=-3)
    figure.colorbar(dots, ax=figure.axes, shrink=0.6 / rows, pad=0.01, label="height (m)")
    caption = "Each class's stronger scatterers in the body frame. Colour is height, and area is amplitude."
    caption += (task.sensor is None) * " The chips state no pixel spacing, so metres assume MSTAR's."
    return canvas.Plate("bodies", figure, "Fitted scatterers", caption)


def _strong(table: Columns) -> Columns:
    kept = table["power_db"] > np.quantile(table["power_db"], 0.95) - SHOWN_DB
    return {name: column[kept] for name, column in table.items()}


@canvas.themed
def confidence(task: Task, tables: Sequence[Columns], seen: Condition) -> canvas.Plate:
    """A dial for each class: confidence as the radius, and a tick at each training azimuth."""
    rows, columns = _grid(len(tables))
    figure = Figure(figsize=(1.9 * columns, 2.1 * rows), layout="constrained")
    for label, (name, table) in enumerate(zip(task.class_names, tables, strict=True)):
        axes = figure.add_subplot(rows, columns, label + 1, projection="polar", theta_direction=-1)
        axes.set(theta_zero_location="N", rlim=(0, 1.1), rticks=[0.5, 1], title=canvas.short(name))
        axes.set_xticks(np.deg2rad([0, 90, 180, 270]))
        turn, trained = np.deg2rad(table["azimuth_deg"]), np.deg2rad(seen.azimuth_deg[seen.label == label])
        axes.fill_between(turn, table["confidence"], color=canvas.COLOURS[0], alpha=0.4, linewidth=0)
        axes.vlines(trained, 1.02, 1.1, color=canvas.INK, linewidth=0.6)
        axes.tick_params(labelsize=6, pad=0)
    caption = "How well the training views (ticks) and their mirror images support each azimuth, from 0 to 1."
    return canvas.Plate("confidence", figure, "Confidence by azimuth", caption)
