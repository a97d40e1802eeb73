"""One whole run: train, evaluate, report."""

import contextlib
import logging
from collections.abc import Mapping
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
from sarjax.experiments.model import Model, load
from sarjax.experiments.settings import SCORING_FIELDS, apply_overrides, from_json
from sarjax.experiments.training import check_same_chips, train
from sarjax.experiments.workdir import claimed, default_workdir, read_config, write_json
from sarjax.methods.registry import build_method
from sarjax.reports.provenance import caveats, describe_data
from sarjax.reports.report import write_report
from sarjax.training.checkpoints import Checkpoints
from sarjax.training.placement import use_compilation_cache
from sarjax.training.task import describe_task

log = logging.getLogger(__name__)


def run(config: ConfigDict, workdir: str | Path | None = None, evaluate: bool = True) -> dict[str, Any]:
    """Trains what is left of the budget, and returns the content of metrics.json ({} if not evaluated).

    A process that is one of several hosts only trains: `assess` scores the run in a process of its own.
    """
    check_config(config)
    workdir = Path(workdir or default_workdir(config)).expanduser()
    split = load_split(config.data)
    config = _as_stored(config, workdir)
    task = describe_task(split.train, split.class_names)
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
    split = load_split(config.data)
    check_same_chips(model.about, split, workdir)
    with claimed(workdir):
        return _score(model, config, split, workdir)


def _as_stored(config: ConfigDict, workdir: Path) -> ConfigDict:
    """A copy with the run's first budget, and with paths that hold from any folder."""
    config = from_json(config.to_dict())
    for field in ("path", "azimuth_list"):
        config.data[field] = config.data[field] and str(Path(config.data[field]).expanduser().resolve())
    resumed = Checkpoints(workdir).steps() and (workdir / "config.json").is_file()
    config.train.first_kimg = read_config(workdir).train.first_kimg if resumed else config.train.kimg
    return config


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
    write_json(workdir / "metrics.json", metrics)
    note = " ".join(caveats(metrics["data"], config.aids.enabled))
    if config.method == "scatter3d":
        write_bodies(model, workdir, note)
    elif config.phi.enabled:
        write_dynamics({config.method: workdir}, split.train, workdir / "figures", note)
    write_report(workdir, config, split, metrics, model.render)
    log.info("Wrote %s and %s.", workdir / "metrics.json", workdir / "report.html")
    return metrics
