"""Brings a work folder to the end of its budget: from nothing, or from its newest intact checkpoint."""

import contextlib
import dataclasses
import functools
import importlib.metadata
import logging
import subprocess
from collections.abc import Callable
from pathlib import Path

import jax

from sarjax.configs.stored import Recipe
from sarjax.data.chips import Split
from sarjax.data.manifest import write_split
from sarjax.errors import InputError
from sarjax.methods.contract import GenerativeMethod, Trees
from sarjax.models.precision import compute_dtype
from sarjax.ownership import Ledger, write_json
from sarjax.training import session
from sarjax.training.checkpoints import Checkpoints
from sarjax.training.loop import State, Trainer
from sarjax.training.monitor import Monitor
from sarjax.training.placement import data_mesh, describe_devices
from sarjax.training.task import training_set
from sarjax.training.workdir import RESULTS

log = logging.getLogger(__name__)


def train(
    recipe: Recipe,
    split: Split,
    method: GenerativeMethod,
    frozen: Callable[[], Trees],
    workdir: Path,
    header: str,
) -> None:
    """`frozen` pretrains the networks that the method needs. A finished run never calls it."""
    config, checkpoints = recipe.config, Checkpoints(workdir)
    data = training_set(split.train, split.class_names)
    trainer = Trainer(method, data, config.seed, data_mesh(method.batch_size))
    start, state = _newest_state(trainer, checkpoints, frozen)
    if jax.process_index() == 0:
        write_json(workdir / "config.json", recipe.to_json(workdir), "run")
        converted = config.data.azimuth_sense != "clockwise" or config.data.azimuth_offset_deg != 0
        write_split(workdir / "split.csv", split, converted)
        Ledger(workdir, "run").remove(RESULTS if state else ())  # they would describe a shorter run
    if state is None:
        return
    about = {
        "config": recipe.to_json(workdir),
        "task": dataclasses.asdict(method.task),
        "fingerprint": split.train.fingerprint(),
        "version": importlib.metadata.version("sarjax"),
        "commit": source_commit(),
        "device": describe_devices(),
        "precision": compute_dtype(config.train.precision).name,
        "budget_steps": method.steps,
        "train_seconds": checkpoints.about(start)["train_seconds"] if start else 0.0,
    }
    trainer.compile(state)
    with contextlib.closing(Monitor(workdir, method, start, header)) as monitor:
        session.train(trainer, state, start, monitor, checkpoints, about)


def _newest_state(
    trainer: Trainer, checkpoints: Checkpoints, frozen: Callable[[], Trees]
) -> tuple[int, State | None]:
    """The step to go on from, and its state unless the budget is spent."""
    steps, budget = checkpoints.steps(), trainer.method.steps
    if not steps:
        return 0, trainer.init(frozen())
    if steps[-1] > budget:
        raise InputError(
            f"{checkpoints.folder.parent} is at step {steps[-1]}, past this budget of {budget} steps"
        )
    if steps[-1] == budget and checkpoints.is_intact(budget):
        return budget, None
    restore = functools.partial(checkpoints.state, abstract=trainer.abstract_state(frozen()))
    start, state = checkpoints.newest_intact(restore, [step for step in steps if step < budget])
    checkpoints.set_aside_after(start)
    log.info("Found step %d of %d in %s.", start, budget, checkpoints.folder.parent)
    return start, state


def source_commit() -> str | None:
    """The commit of the checkout that sarjax runs from, if it runs from one."""
    if (root := Path(__file__).parents[2]).joinpath(".git").exists():
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(
                ["git", "describe", "--always", "--dirty"], cwd=root, text=True
            ).strip()
    return None
