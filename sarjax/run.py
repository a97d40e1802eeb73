"""One whole run: train, evaluate, report."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from sarjax.auxiliary.frozen import frozen_networks
from sarjax.configs.loading import apply_overrides, check_config, flatten
from sarjax.configs.stored import Recipe, stored_run
from sarjax.data.chips import Split
from sarjax.data.loading import load_split
from sarjax.errors import InputError
from sarjax.evaluation.evaluator import RunEvaluator
from sarjax.evaluation.inception import check_inception
from sarjax.methods.contract import GenerativeMethod
from sarjax.methods.registry import METHODS, build_method
from sarjax.model import Model, history, load
from sarjax.options import Changes
from sarjax.ownership import write_json
from sarjax.reports.dynamics import write_dynamics
from sarjax.reports.provenance import caveats, describe_data
from sarjax.reports.report import Turns, draw_run, write_extras, write_report
from sarjax.training.checkpoints import Checkpoints
from sarjax.training.fitting import beside_generator
from sarjax.training.placement import describe_devices, use_compilation_cache
from sarjax.training.resuming import train
from sarjax.training.task import describe_task
from sarjax.training.workdir import check_ownership, claimed, default_workdir, read_recipe

log = logging.getLogger(__name__)

MIXED_DEPRESSIONS_DEG = 5.0


def run(
    config: ConfigDict,
    workdir: str | Path | None = None,
    *,
    score: bool = True,
    report: bool = True,
    given: Collection[str] = (),
) -> dict[str, Any]:
    """Trains what is left of the budget, and returns the content of metrics.json ({} if not scored).

    `given` are the fields that the user set, even if to their defaults. A process that is one of several
    hosts only trains: `assess` scores the run in a process of its own.
    """
    _check(config, score)
    workdir = Path(workdir or default_workdir(config)).expanduser()
    check_ownership(workdir)
    recipe, split, method = _prepared(Recipe.asked(config, given), workdir)
    header = _announce(split, method)
    use_compilation_cache()
    frozen = functools.partial(frozen_networks, method.needs, split.train)
    report = report and jax.process_count() == 1
    with claimed(workdir) if jax.process_index() == 0 else contextlib.nullcontext():
        # The judges and the reference rows need no generator, and fill the cores that training leaves idle.
        _, evaluator = beside_generator(
            lambda: train(recipe, split, method, frozen, workdir, header),
            lambda: RunEvaluator(split, recipe.config) if score and report else None,
        )
        if report:
            return _report(load(workdir), recipe.config, split, workdir, evaluator)
    return {}


def assess(workdir: str | Path, overrides: Changes | None = None, step: int | None = None) -> dict[str, Any]:
    """Scores a run's newest checkpoint, or that of `step`, and rewrites its metrics.json and report."""
    workdir, overrides = Path(workdir).expanduser(), overrides or {}
    model = load(workdir, step)
    recipe = read_recipe(workdir) if (workdir / "config.json").exists() else model.recipe
    config = recipe.carrying_on(model.recipe).for_scoring()
    apply_overrides(config, overrides)
    if fixed := [field for field in flatten(overrides) if field in recipe.shaping]:
        raise InputError(f"{fixed[0]} was fixed by training, and cannot be changed for scoring")
    _check(config, True)
    split = _same_chips(config, model.about, workdir)
    with claimed(workdir):
        return _report(
            model,
            config,
            split,
            workdir,
            RunEvaluator(split, config),
            rescored={field: config[field] for field in flatten(overrides)},
        )


def _check(config: ConfigDict, score: bool) -> None:
    check_config(config)
    if score and config.evaluation.inception:
        check_inception(config.evaluation)


def _prepared(asked: Recipe, workdir: Path) -> tuple[Recipe, Split, GenerativeMethod]:
    """A stored run keeps its own defaults and its task. A new one takes both from its chips."""
    data = asked.config.data
    for field in ("path", "azimuth_list"):  # so that they hold from any folder
        data[field] = data[field] and str(Path(data[field]).expanduser().resolve())
    if not (about := Checkpoints(workdir).newest_about()):
        split = load_split(data, METHODS[asked.config.method].takes_side)
        task = describe_task(split.train, split.class_names)
        recipe = asked.for_task(task)
        task = dataclasses.replace(task, planned_kimg=recipe.config.train.kimg)
        return recipe, split, build_method(recipe.config, task)
    stored, task = stored_run(about, workdir)
    differences = stored.differences(asked)
    differences.pop("train.kimg", None)  # a longer budget carries on
    if changes := [f"{field} was {old!r} and is now {new!r}" for field, (old, new) in differences.items()]:
        more = f", and {len(changes) - 6} more fields differ" if len(changes) > 6 else ""
        raise InputError(
            f"{workdir} holds another run: {'; '.join(changes[:6])}{more}. Choose another --workdir"
        )
    recipe = asked.carrying_on(stored).for_task(task, {"train.kimg"} & stored.chosen - asked.chosen)
    return recipe, _same_chips(recipe.config, about, workdir), build_method(recipe.config, task)


def _same_chips(config: ConfigDict, about: Mapping[str, Any], workdir: Path) -> Split:
    """A stored run's chips, in the scaling that was chosen for them then. Their conventions only warn."""
    data, scaling = config.data.to_dict() | {"check_conventions": False}, about["task"]["scaling"]
    takes_side = METHODS[config.method].takes_side
    split = load_split(data, takes_side)
    if data["scaling"] == "auto" and split.train.scaling != scaling:
        split = load_split(data | {"scaling": "linear" if "linear" in scaling else "as-is"}, takes_side)
    if not (data["path"] or about["config"]["data"]["path"]):
        return split  # the config fixes simulated chips, but their last bits vary with the machine
    stated = split.train.depressions_deg * (-1 if about["task"]["depression_deg"] < 0 else 1)  # in format 1
    if about["fingerprint"] != dataclasses.replace(split.train, depressions_deg=stated).fingerprint():
        source = about["config"]["data"]["path"] or "the simulator"
        raise InputError(
            f"{workdir} was trained on other chips than these: those of {source}, as they were then"
        )
    return split


def _announce(split: Split, method: GenerativeMethod) -> str:
    """Says what is about to be trained, and what is doubtful about it."""
    config, depressions = method.config, method.task.depression_range_deg
    words = f"{config.method} at scale {config.scale}: {method.train.kimg:g} kimg on {describe_devices()}."
    header = " ".join([words, f"{split.description}.", *caveats(describe_data(split), config.aids.enabled)])
    log.info("%s", header)
    if not method.follows_depression and np.ptp(depressions or [0]) > MIXED_DEPRESSIONS_DEG:
        log.warning(
            "It will mix the depressions from %g° to %g°: data.depression_deg picks one.", *depressions
        )
    if config.scale == "paper" and method.train.kimg > 1000 and jax.default_backend() == "cpu":
        log.warning("On a CPU, scale=paper takes days. scale=cpu takes about 20 minutes.")
    return header


def _report(
    model: Model,
    config: ConfigDict,
    split: Split,
    workdir: Path,
    evaluator: RunEvaluator | None,
    **facts: Any,
) -> dict[str, Any]:
    run = {
        "method": config.method,
        "scale": config.scale,
        "seed": config.seed,
        "kimg": model.kimg,
        "finished": model.step == model.method.steps,
        "aids": config.aids.enabled,
        "simulated": model.task.simulated,
    } | {name: model.about[name] for name in ("version", "commit", "device", "precision", "train_seconds")}
    run |= {name: fact for name, fact in facts.items() if fact}
    metrics: dict[str, Any] = {"data": describe_data(split), "run": run}
    note = " ".join(warnings := caveats(metrics["data"], config.aids.enabled))

    def score() -> None:
        if evaluator:
            log.info("Scoring step %d of %d.", model.step, model.method.steps)
            metrics.update(evaluator.run(model.render, model.method.separates_noise))
            write_json(workdir / "metrics.json", metrics, "run")

    def draw() -> Turns:
        write_extras(workdir, model.method, model.weights, note)
        return draw_run(workdir, config, split, model.render, warnings)

    _, turns = beside_generator(score, draw)
    if hqs := model.method.needs.get("hqs"):
        write_dynamics(
            {config.method: (workdir, history(workdir))}, split.train, hqs, workdir / "figures", note
        )
    log.info("Wrote %s.", write_report(workdir, config, split, metrics, model.render, turns))
    return metrics if evaluator else {}
