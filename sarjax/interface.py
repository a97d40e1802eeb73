"""`sarjax.fit` and `sarjax.evaluate`: the short ways from chips to a model, and from chips to scores."""

import dataclasses
import os
import tempfile
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from sarjax.azimuths import complete_azimuths
from sarjax.configs.loading import check_config, flatten, load_config
from sarjax.configs.stored import SCORING
from sarjax.data.chips import Chips
from sarjax.data.options import DataOptions, Preprocessing
from sarjax.data.preparation import prepare, prepare_arrays
from sarjax.data.reading import read_chips, select
from sarjax.data.writing import write_chips
from sarjax.errors import InputError
from sarjax.evaluation.sets import match_chips
from sarjax.methods.registry import QUICK_METHOD
from sarjax.model import Model, load
from sarjax.options import Changes, as_path, declared
from sarjax.ownership import check_replaceable, write_json
from sarjax.reports.provenance import describe_data
from sarjax.reports.report import check_set_report, write_set_report
from sarjax.run import run
from sarjax.training.checkpoints import Checkpoints
from sarjax.training.placement import use_compilation_cache
from sarjax.training.workdir import CHIPS_FOLDER, check_ownership

Source = Chips | str | os.PathLike

_SCORING_DATA_FIELDS = {
    f"data.{name}" for name in (*declared(Preprocessing), "depression_deg", "check_conventions")
}


def fit(
    chips: Source,
    method: str = QUICK_METHOD,
    scale: str = "cpu",
    workdir: str | os.PathLike | None = None,
    config: Changes | None = None,
) -> Model:
    """Trains a generator on chips of known classes, and scores nothing. Missing azimuths are estimated.

    Args:
        chips: `Chips`, or the path of anything that `read_chips` reads.
        method: any name that `--config=NAME:method=` takes.
        scale: "smoke", "cpu", "gpu" or "paper".
        workdir: a folder for the checkpoints and a report, where the same call again carries on.
            With None, the model lasts as long as the object does, unless it is saved.
        config: other fields of the config, such as {"train.kimg": 10}.
    """
    settings = load_config(f"custom:method={method},scale={scale}", config)
    check_config(settings)
    scratch = tempfile.TemporaryDirectory(prefix="sarjax-") if workdir is None else None
    folder = as_path(scratch.name if scratch else workdir, "workdir")
    check_ownership(folder)
    source = _kept(chips, folder, settings) if isinstance(chips, Chips) else as_path(chips, "chips")
    settings.data.path = str(source)
    complete_azimuths(settings, folder)
    run(settings, folder, score=False, report=not scratch, given=flatten(config or {}))
    model = load(folder)
    model.scratch = scratch
    return model


def _kept(chips: Chips, workdir: Path, config: ConfigDict) -> Path:
    """Writes arrays into the work folder, upright, so that the run is like any other."""
    if not len(chips) or "" in chips.classes:
        raise InputError(f"fit needs a class for every chip, and was given {chips}")
    chips, folder = prepare_arrays(chips, DataOptions.of(config)), workdir / CHIPS_FOLDER
    if not Checkpoints(workdir).steps():
        write_chips(folder, chips, "npy", overwrite=True)
    elif not folder.exists() or read_chips(folder, len(chips.images[0])).fingerprint() != chips.fingerprint():
        raise InputError(f"{workdir} was trained on other chips than these: choose another workdir")
    return folder


def evaluate(
    generated: Source,
    real: Source,
    reference: Source | None = None,
    training: Source | None = None,
    config: Changes | None = None,
    report: str | os.PathLike | None = None,
    out: str | os.PathLike | None = None,
) -> dict[str, Any]:
    """Scores anybody's chips against real ones, and returns what metrics.json holds.

    Args:
        generated: `Chips` or a path, labelled with the class and azimuth that each should show.
        real: what they are compared with. Rows that are marked train serve as `training`.
        reference: other real chips, for the judges to learn from.
        training: the generator's training chips, for the copy check and its reference rows.
        config: fields of the config, such as {"evaluation.inception": False}. "scale" picks the judges.
        report: an .html file to write a report to. Its figures also go in a folder beside it.
        out: a .json file to write the scores to, which is done before the report.
    """
    if scores := None if out is None else as_path(out, "out"):
        check_replaceable(scores, "scores")
    if page := None if report is None else as_path(report, "report"):
        check_set_report(page)
    fields = flatten(config or {})
    settings = load_config(f"custom:scale={fields.pop('scale', 'paper')}", fields)
    for field in fields.keys() - _SCORING_DATA_FIELDS:
        if not field.startswith(SCORING):
            raise InputError(f"{field} has no part in scoring chips")
    check_config(settings)
    options = DataOptions.of(settings)

    def chips(source: Source, name: str) -> Chips:
        if isinstance(source, Chips):
            return prepare_arrays(source, options)
        path = as_path(source, name)
        listed = (
            options.azimuth_list if path.is_dir() and name != "generated" else ""
        )  # manifests have their own
        return prepare(select(path, dataclasses.replace(options, azimuth_list=listed)), options)

    sets = {"generated": chips(generated, "generated"), "real": chips(real, "real")}
    sets |= {
        name: chips(x, name)
        for name, x in (("reference", reference), ("training", training))
        if x is not None
    }
    use_compilation_cache()
    matched = match_chips(settings, **sets)
    metrics = matched.scores(settings) | {"data": describe_data(matched.split())}
    if scores:
        write_json(scores, metrics, "scores")
    if page:
        write_set_report(page, settings, matched, metrics)
    return metrics
