"""report.html: one file that needs no other, and no network."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from ml_collections import ConfigDict
from PIL import Image

from sarjax.canvas import DPI, Plate, save_plates
from sarjax.data.chips import Chips, Split
from sarjax.data.spreadsheet import text_cell
from sarjax.evaluation.comparison import Render
from sarjax.evaluation.xfake import explain
from sarjax.methods.contract import GenerativeMethod, Trees
from sarjax.ownership import Ledger, write_text
from sarjax.reports import figures, scores, turn
from sarjax.reports.azimuth_errors import against_azimuth
from sarjax.reports.provenance import SIMULATED, caveats
from sarjax.reports.sheet import SHEET_NAME, write_sheet
from sarjax.reports.table import csv_text
from sarjax.reports.views import SAME_VIEW_DEG, sample_views, sequence_views

SAMPLE_COLUMNS = (7, 10)  # the fewest and the most; between them, one a class
FIGURE_ORDER = ("samples", "sequence", "azimuth", "scattering", "close-ups", "background")
CSS_PIXELS_PER_INCH = 118  # at which seven chips fill the page's width

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("sarjax.reports", "page"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(
    workdir: Path, config: ConfigDict, split: Split, metrics: Mapping[str, Any], render: Render
) -> Path:
    """Writes `figures/`, `sheet.png` and `report.html`, and returns the path of the last.

    The page also takes in whatever else `save_figure` has left in `figures/`.
    """
    folder, data, scored = workdir / "figures", metrics["data"], "intervals" in metrics
    warnings = caveats(data, config.aids.enabled)
    fit_only = ["There are no test chips, so the real ones here were trained on."] * (not len(split.test))
    note = " ".join([*fit_only, f"{config.method} at scale {config.scale}.", *warnings])
    Ledger(folder, "figure").remove(["counterfactuals.png", "azimuth.png"])  # they may be of other weights
    save_plates(folder, _plates(config, split, metrics, render), note)
    write_sheet(workdir / SHEET_NAME, split, render)
    turns = turn.turns(split, render)
    turn.write_animation(folder / "turn.gif", turns, SIMULATED if data["simulated"] else "Generated chips.")
    page = _TEMPLATES.get_template("report.html").render(
        config=config,
        config_json=json.dumps(config.to_dict(), indent=2, ensure_ascii=False),
        metrics=metrics,
        data=data,
        chip_size=split.train.images.shape[-1],
        scaling=split.train.scaling,
        caveats=warnings,
        tables=scores.run_tables(config.method, metrics) if scored else [],
        missing=scored and scores.missing(metrics),
        figures=_saved_figures(folder),
        animation=turn.data_url((folder / "turn.gif").read_bytes(), "gif"),
        slider=[turn.slider_data(split, each) for each in turns],
        same_view_deg=SAME_VIEW_DEG,
    )
    write_text(workdir / "report.html", page, "run")
    return workdir / "report.html"


def write_extras(workdir: Path, method: GenerativeMethod, weights: Trees, note: str) -> None:
    """The tables and figures that are the method's own."""
    tables = method.tables(weights)
    for name, by_class in tables.items():
        lines = [["class", *by_class[0]]]
        for class_name, columns in zip(method.task.class_names, by_class, strict=True):
            rows = zip(*columns.values(), strict=True)
            lines += ([text_cell(class_name), *(f"{value:.3f}" for value in row)] for row in rows)
        write_text(workdir / f"{name}.csv", csv_text(lines, "\r\n"), "run")
    save_plates(workdir / "figures", method.figures(weights, tables), note)


def _plates(config: ConfigDict, split: Split, metrics: Mapping[str, Any], render: Render) -> Iterator[Plate]:
    columns = int(np.clip(len(split.class_names), *SAMPLE_COLUMNS))
    name, samples, sequence = config.method, sample_views(split, columns), sequence_views(split)
    generated = samples.generate(render)
    yield from figures.plates(samples, {name: generated}, sequence, {name: sequence.generate(render)})
    if "chips" in metrics:
        yield against_azimuth(name, metrics)
    if metrics.get("xfake"):
        chips = Chips(generated, np.array(samples.classes), samples.azimuths_deg, scaling=split.train.scaling)
        yield figures.counterfactuals(name, samples, explain(chips, split, config))


def _saved_figures(folder: Path) -> Iterator[dict[str, Any]]:
    places = {name: place for place, name in enumerate(FIGURE_ORDER)}
    for path in sorted(folder.glob("[!.]*.png"), key=lambda p: (places.get(p.stem, len(places)), p.stem)):
        with Image.open(path) as image:
            yield {
                "title": image.info.get("Title", path.stem),
                "caption": image.info.get("Description", ""),
                "file": f"{folder.name}/{path.name}",
                "width": round(image.width * CSS_PIXELS_PER_INCH / DPI),
                "url": turn.data_url(path.read_bytes(), "png"),
            }
