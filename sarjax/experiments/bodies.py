"""What a scatter3d run gives beyond chips: its scatterers and its confidence, as tables and figures."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import jax
import numpy as np
from jaxtyping import Float
from numpy.typing import ArrayLike

from sarjax.data.spreadsheet import text_cell
from sarjax.errors import InputError
from sarjax.experiments.model import Model, Names, every_view
from sarjax.methods.scatter3d import Scatter3D
from sarjax.ownership import writing
from sarjax.reports import canvas
from sarjax.reports.bodies import Table, draw_confidence, draw_scatterers


def _fitted(model: Model) -> Scatter3D:
    if not isinstance(model.method, Scatter3D):
        raise InputError(f"{model.config.method} has no scatterers and no confidence; scatter3d has")
    return model.method


def scatterers(model: Model, name: str) -> Table:
    """One class's scatterers as columns in metres, dB and degrees, strongest first."""
    return _fitted(model).scatterers(model.weights, int(model.views([name], [0]).label[0]))


def confidence(
    model: Model, classes: Names, azimuths_deg: ArrayLike, depression_deg: float | None = None
) -> Float[np.ndarray, " n"]:
    """From 0 to 1, for each chip that `model.generate` makes of the same arguments."""
    views = model.views(*every_view(classes, azimuths_deg), depression_deg)
    return np.asarray(jax.jit(_fitted(model).confidence)(model.weights, views))


def write_bodies(model: Model, workdir: Path, note: str = "") -> None:
    """Writes scatterers.csv and confidence.csv, and a figure of each in figures/."""
    tables = {name: scatterers(model, name) for name in model.classes}
    turn = np.arange(model.task.azimuth_period_deg)
    support = dict(
        zip(model.classes, confidence(model, model.classes, turn).reshape(-1, len(turn)), strict=True)
    )
    seen = jax.device_get(model.weights["views"])
    trained = {name: seen["azimuth_deg"][seen["label"] == label] for label, name in enumerate(model.classes)}
    _write_csv(workdir / "scatterers.csv", tables)
    _write_csv(
        workdir / "confidence.csv", {n: {"azimuth_deg": turn, "confidence": c} for n, c in support.items()}
    )
    canvas.save_figure(
        draw_scatterers(tables),
        workdir / "figures" / "bodies.png",
        "Fitted scatterers",
        "Each class's stronger scatterers in the body frame. Colour is height, and area is amplitude."
        + (model.task.sensor is None) * " The chips state no pixel spacing, so metres assume MSTAR's.",
        note,
    )
    canvas.save_figure(
        draw_confidence(turn, support, trained),
        workdir / "figures" / "confidence.png",
        "Confidence by azimuth",
        "How well the training views (ticks) and their mirror images support each azimuth, from 0 to 1.",
        note,
    )


def _write_csv(path: Path, tables: Mapping[str, Table]) -> None:
    headings: Sequence[str] = list(next(iter(tables.values())))
    with writing(path, "run") as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["class", *headings])
        for name, table in tables.items():
            rows = zip(*table.values(), strict=True)
            writer.writerows([text_cell(name), *(f"{value:.3f}" for value in row)] for row in rows)
