"""One whole run: train, evaluate, report."""

import contextlib
import functools
import logging
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from sarjax.data.chips import Split
from sarjax.data.loading import load_split
from sarjax.errors import InputError
from sarjax.evaluation.evaluator import evaluate_run
from sarjax.experiments.bodies import write_bodies
from sarjax.experiments.checks import check_config
from sarjax.experiments.dynamics import write_dynamics
from sarjax.experiments.model import Model, load, stored_task
from sarjax.experiments.settings import (
    SCORING_FIELDS,
    apply_overrides,
    differences,
    from_json,
    from_stored,
    keep_former_defaults,
)
from sarjax.experiments.training import train
from sarjax.experiments.workdir import check_ownership, claimed, default_workdir, read_config
from sarjax.methods.registry import build_method, takes_side
from sarjax.ownership import write_json
from sarjax.reports.provenance import caveats, describe_data
from sarjax.reports.report import write_report
from sarjax.training.checkpoints import Checkpoints
from sarjax.training.placement import use_compilation_cache
from sarjax.training.task import describe_task

log = logging.getLogger(__name__)


def run(
    config: ConfigDict, workdir: str | Path | None = None, evaluate: bool = True, given: Collection[str] = ()
) -> dict[str, Any]:
    """Trains what is left of the budget, and returns the content of metrics.json ({} if not evaluated).

    A process that is one of several hosts only trains: `assess` scores the run in a process of its own.
    `given` are the fields that the user set, which a stored run's former defaults do not replace.
    """
    check_config(config)
    workdir = Path(workdir or default_workdir(config)).expanduser()
    check_ownership(workdir)
    about = Checkpoints(workdir).newest_about()
    config = _as_stored(config, about, given)
    if about and (changes := differences(from_stored(about["config"]), config)):
        more = f", and {len(changes) - 6} more fields differ" if len(changes) > 6 else ""
        raise InputError(
            f"{workdir} holds another run: {'; '.join(changes[:6])}{more}. Choose another --workdir"
        )
    split = _load_split(config, about, workdir)
    task = stored_task(about) if about else describe_task(split.train, split.class_names)
    method = build_method(config, task)
    use_compilation_cache()
    with claimed(workdir) if jax.process_index() == 0 else contextlib.nullcontext():
        train(config, split, task, method, workdir)
        return _score(load(workdir), config, split, workdir) if evaluate and jax.process_count() == 1 else {}


def assess(
    workdir: str | Path, overrides: Mapping[str, Any] | None = None, step: int | None = None
) -> dict[str, Any]:
    """Scores a run's newest checkpoint, or that of `step`, and rewrites its metrics.json and report."""
    workdir, overrides = Path(workdir).expanduser(), overrides or {}
    model, config = load(workdir, step), read_config(workdir)
    apply_overrides(config, overrides)
    if fixed := [field for field in overrides if not field.startswith(SCORING_FIELDS)]:
        raise InputError(f"{fixed[0]} was fixed by training, and cannot be changed for scoring")
    check_config(config)
    split = _load_split(config, model.about, workdir)
    with claimed(workdir):
        return _score(model, config, split, workdir)


def _as_stored(config: ConfigDict, about: Mapping[str, Any] | None, given: Collection[str]) -> ConfigDict:
    """A copy with the run's first budget and former defaults, and with paths that hold from any folder."""
    config = from_json(config.to_dict())
    for field in ("path", "azimuth_list"):
        config.data[field] = config.data[field] and str(Path(config.data[field]).expanduser().resolve())
    config.train.first_kimg = about["config"]["train"]["first_kimg"] if about else config.train.kimg
    if about:
        keep_former_defaults(config, from_stored(about["config"]), given)
    return config


def _load_split(config: ConfigDict, about: Mapping[str, Any] | None, workdir: Path) -> Split:
    """A stored run must meet the same chips again, in the scaling that was chosen for them then."""
    data, takes = config.data, functools.partial(takes_side, config)
    split = load_split(data, takes)
    if about and data.scaling == "auto" and split.train.scaling != about["task"]["scaling"]:
        name = "linear" if "linear" in about["task"]["scaling"] else "as-is"
        split = load_split(from_json(data.to_dict() | {"scaling": name}), takes)
    if about and about["fingerprint"] != split.train.fingerprint():
        source = about["config"]["data"]["path"] or "the simulator"
        raise InputError(
            f"{workdir} was trained on other chips than these: those of {source}, as they were then"
        )
    return split


def _score(model: Model, config: ConfigDict, split: Split, workdir: Path) -> dict[str, Any]:
    log.info("Scoring step %d of %d.", model.step, model.method.steps)
    metrics = evaluate_run(model.render, split, config)
    metrics["data"] = describe_data(split)
    metrics["run"] = {
        "method": config.method,
        "scale": config.scale,
        "seed": config.seed,
        "kimg": model.step * model.method.batch_size / 1000,
        "finished": model.step == model.method.steps,
        "aids": config.aids.enabled,
        "simulated": model.task.simulated,
    } | {name: model.about[name] for name in ("version", "commit", "device", "precision", "train_seconds")}
    write_json(workdir / "metrics.json", metrics, "run")
    note = " ".join(caveats(metrics["data"], config.aids.enabled))
    if config.method == "scatter3d":
        write_bodies(model, workdir, note)
    elif config.phi.enabled:
        write_dynamics({config.method: workdir}, split.train, workdir / "figures", note)
    write_report(workdir, config, split, metrics, model.render)
    log.info("Wrote %s and %s.", workdir / "metrics.json", workdir / "report.html")
    return metrics
