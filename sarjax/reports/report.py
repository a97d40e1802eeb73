"""report.html: one file that needs no other, and no network."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from ml_collections import ConfigDict
from PIL import Image

from sarjax.data.chips import Split
from sarjax.evaluation.evaluator import Render
from sarjax.evaluation.xfake import explain
from sarjax.ownership import Ledger, write_text
from sarjax.reports import counterfactuals, figures, scores, turn
from sarjax.reports.azimuth_errors import against_azimuth
from sarjax.reports.canvas import DPI, save_figure
from sarjax.reports.provenance import SIMULATED, caveats, describe_data
from sarjax.reports.sheet import SHEET_NAME, write_sheet
from sarjax.reports.views import SAME_VIEW_DEG, labelled_like, sample_views, sequence_views

SAMPLE_COLUMNS = (7, 10)  # the fewest and the most; between them, one a class
FIGURE_ORDER = ("samples", "sequence", "azimuth", "scattering", "close-ups", "background")
CSS_PIXELS_PER_INCH = 118  # at which seven chips fill the page's width


def write_report(
    workdir: Path, config: ConfigDict, split: Split, metrics: Mapping[str, Any], render: Render
) -> Path:
    """Writes `figures/`, `sheet.png` and `report.html`, and returns the path of the last.

    The page also takes in whatever else `save_figure` has left in `figures/`.
    """
    folder, data = workdir / "figures", describe_data(split)
    warnings = caveats(data, config.aids.enabled)
    note = " ".join([f"{config.method} at scale {config.scale}.", *warnings])
    _write_figures(folder, config, split, metrics, render, note)
    write_sheet(workdir / SHEET_NAME, split, render)
    turns = turn.turns(split, render)
    turn.write_animation(folder / "turn.gif", turns, SIMULATED if data["simulated"] else "Generated chips.")
    page = _template().render(
        config=config,
        config_json=json.dumps(config.to_dict(), indent=2, ensure_ascii=False),
        metrics=metrics,
        data=data,
        chip_size=split.train.images.shape[-1],
        scaling=split.train.scaling,
        caveats=warnings,
        tables=scores.run_tables(config.method, metrics),
        missing=scores.missing(metrics),
        figures=_saved_figures(folder),
        animation=turn.data_url((folder / "turn.gif").read_bytes(), "gif"),
        slider=[turn.slider_data(split, each) for each in turns],
        same_view_deg=SAME_VIEW_DEG,
    )
    write_text(workdir / "report.html", page, "run")
    return workdir / "report.html"


def _write_figures(
    folder: Path, config: ConfigDict, split: Split, metrics: Mapping[str, Any], render: Render, note: str
) -> None:
    columns = int(np.clip(len(split.class_names), *SAMPLE_COLUMNS))
    name, samples, sequence = config.method, sample_views(split, columns), sequence_views(split)
    generated = samples.generate(render)
    figures.write_sample_figures(folder, samples, {name: generated}, note)
    figures.write_sequence_figure(folder, sequence, {name: sequence.generate(render)}, note)
    caption = "A dot for each real chip that was scored. The lines join means over neighbouring azimuths."
    save_figure(
        against_azimuth(name, metrics), folder / "azimuth.png", "Scores against azimuth", caption, note
    )
    Ledger(folder, "figure").remove(["counterfactuals.png"])  # it may be of an earlier checkpoint
    if metrics.get("xfake"):
        chips = dataclasses.replace(
            labelled_like(split.train, samples.classes, samples.azimuths_deg), images=generated
        )
        figure = counterfactuals.draw(name, samples, explain(chips, split, config))
        save_figure(
            figure, folder / "counterfactuals.png", counterfactuals.TITLE, counterfactuals.CAPTION, note
        )


def _saved_figures(folder: Path) -> list[dict[str, Any]]:
    def place(path: Path) -> tuple[int, str]:
        return FIGURE_ORDER.index(path.stem) if path.stem in FIGURE_ORDER else len(FIGURE_ORDER), path.stem

    saved = []
    for path in sorted(folder.glob("[!.]*.png"), key=place):
        with Image.open(path) as image:
            saved.append(
                {
                    "title": image.info.get("Title", path.stem),
                    "caption": image.info.get("Description", ""),
                    "file": f"{folder.name}/{path.name}",
                    "width": round(image.width * CSS_PIXELS_PER_INCH / DPI),
                    "url": turn.data_url(path.read_bytes(), "png"),
                }
            )
    return saved


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sarjax.reports", "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html")
