"""report.html: one file that needs no other, and no network."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from ml_collections import ConfigDict
from PIL import Image

from sarjax.canvas import DPI, Plate, save_plates
from sarjax.data.chips import Chips, Split
from sarjax.data.spreadsheet import text_cell
from sarjax.errors import InputError
from sarjax.evaluation.comparison import Render, evenly_spread
from sarjax.evaluation.sets import Matched
from sarjax.evaluation.xfake import explain
from sarjax.methods.contract import GenerativeMethod, Trees
from sarjax.ownership import Ledger, check_replaceable, write_text
from sarjax.reports import figures, scores, turn
from sarjax.reports.azimuth_errors import against_azimuth
from sarjax.reports.conclusions import conclusions
from sarjax.reports.provenance import SIMULATED, caveats
from sarjax.reports.sheet import SHEET_NAME, write_sheet
from sarjax.reports.table import csv_text
from sarjax.reports.views import (
    SAME_VIEW_DEG,
    Views,
    sample_views,
    sequence_views,
    tested_only,
    unlabelled_views,
)

log = logging.getLogger(__name__)

SAMPLE_COLUMNS = (7, 10)  # the fewest and the most; between them, one a class
FIGURE_ORDER = ("samples", "sequence", "azimuth", "scattering", "close-ups", "background")
ANIMATION_NAME = "turn.gif"
_DRAWN = (*(f"{name}.png" for name in (*FIGURE_ORDER, "counterfactuals")), ANIMATION_NAME)
GENERATED = "Generated"
CSS_PIXELS_PER_INCH = 118  # at which seven chips fill the page's width

Turns = list[turn.Turn]

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("sarjax.reports", "page"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def draw_run(workdir: Path, config: ConfigDict, split: Split, render: Render, warnings: list[str]) -> Turns:
    """Writes `sheet.png` and the figures that need no score, and returns the frames of the slider."""
    samples = sample_views(split, _sample_columns(split))
    plates = _plates(config.method, render, samples, samples.generate(render), sequence_views(split))
    _replace_figures(workdir / "figures", plates, _run_note(config, split, warnings))
    write_sheet(workdir / SHEET_NAME, split, render)
    return [(views, views.generate(render)) for views in turn.all_round(split)]


def write_report(
    workdir: Path,
    config: ConfigDict,
    split: Split,
    metrics: Mapping[str, Any],
    render: Render,
    turns: Turns | None = None,
) -> Path:
    """Writes `figures/`, `sheet.png` and `report.html`, and returns the path of the last.

    `turns` are those of `draw_run`, if that has been called. The page takes in all that is in `figures/`.
    """
    folder, warnings = workdir / "figures", caveats(metrics["data"], metrics["run"]["aids"])
    turns = turns or draw_run(workdir, config, split, render, warnings)
    plates = [against_azimuth(config.method, metrics)] if "chips" in metrics else []
    if metrics.get("xfake"):
        views = sample_views(split, _sample_columns(split))
        chips = Chips(
            views.generate(render), np.array(views.classes), views.azimuths_deg, scaling=split.train.scaling
        )
        plates.append(figures.counterfactuals(config.method, views, explain(chips, split, config)))
    save_plates(folder, plates, _run_note(config, split, warnings))
    page = _page((config.method, config.name), config.to_dict(), split, metrics, turns, folder, warnings)
    write_text(workdir / "report.html", page, "run")
    return workdir / "report.html"


def _run_note(config: ConfigDict, split: Split, warnings: list[str]) -> str:
    fit_only = ["There are no test chips, so the real ones here were trained on."] * (not len(split.test))
    return " ".join([*fit_only, f"{config.method} at scale {config.scale}.", *warnings])


def check_set_report(path: Path) -> None:
    """Refuses now what `write_set_report` would refuse once the chips are scored."""
    if path.suffix != ".html":
        raise InputError(f"{path} is not the name of an .html file")
    check_replaceable(path, "scores")
    if (folder := _figures_beside(path)).exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and the report's figures need that name")
    for name in _DRAWN:
        check_replaceable(folder / name, "figure")


def write_set_report(path: Path, config: ConfigDict, matched: Matched, metrics: Mapping[str, Any]) -> None:
    """The same page for anybody's chips, at the views that they have."""
    split, folder, warnings = matched.split(), _figures_beside(path), caveats(metrics["data"])
    sequence, turns = None, []
    if matched.comparison.paired:
        samples = sample_views(split, _sample_columns(split))
        generated = samples.generate(matched.render)
        each = (tested_only(split, views) for views in turn.all_round(split))
        turns = [(views, views.generate(matched.render)) for views in each]
        if split.class_names[0] in split.train.classes:
            sequence = tested_only(split, sequence_views(split))
    else:
        rows = evenly_spread(len(split.test), SAMPLE_COLUMNS[0])
        samples, generated = unlabelled_views(split.test[rows]), matched.generated.images[rows]
    if not len(split.train):
        warnings.append("The training chips were not given, so every azimuth is shown as unseen.")
    plates = [*_plates(GENERATED, matched.render, samples, generated, sequence)]
    plates += [against_azimuth(GENERATED, metrics)] if matched.comparison.paired else []
    _replace_figures(folder, plates, " ".join(warnings))
    settings = {name: config[name].to_dict() for name in ("evaluation", "auxiliary")}
    page = _page((GENERATED, "real chips"), settings, split, metrics, turns, folder, warnings)
    write_text(path, page, "scores")
    log.info("Wrote %s.", path)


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


def _figures_beside(page: Path) -> Path:
    return page.with_name(f"{page.stem}-figures")


def _sample_columns(split: Split) -> int:
    return int(np.clip(len(split.class_names), *SAMPLE_COLUMNS))


def _plates(
    name: str, render: Render, samples: Views, generated: np.ndarray, gap: Views | None
) -> Iterator[Plate]:
    return figures.plates(samples, {name: generated}, gap, {name: gap.generate(render)} if gap else {})


def _replace_figures(folder: Path, plates: Iterable[Plate], note: str) -> None:
    Ledger(folder, "figure").remove(_DRAWN)  # one that is not drawn again would show other chips
    save_plates(folder, plates, note)


def _page(
    title: tuple[str, str],
    settings: Mapping[str, Any],
    split: Split,
    metrics: Mapping[str, Any],
    turns: Turns,
    folder: Path,
    warnings: list[str],
) -> str:
    data, scored, animation = metrics["data"], "intervals" in metrics, folder / ANIMATION_NAME
    if turns:
        turn.write_animation(animation, turns, SIMULATED if data["simulated"] else "Generated chips.")
    return _TEMPLATES.get_template("report.html").render(
        title=title,
        settings=settings,
        settings_json=json.dumps(settings, indent=2, ensure_ascii=False),
        metrics=metrics,
        conclusions=conclusions(metrics) if scored else [],
        data=data,
        chip_size=split.train.images.shape[-1],
        scaling=split.train.scaling,
        caveats=warnings,
        tables=scores.run_tables(title[0], metrics) if scored else [],
        missing=scored and scores.missing(metrics),
        figures=_saved_figures(folder),
        animation=turns and turn.data_url(animation.read_bytes(), "gif"),
        animation_file=f"{folder.name}/{animation.name}",
        slider=[turn.slider_data(split, each) for each in turns],
        same_view_deg=SAME_VIEW_DEG,
    )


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
