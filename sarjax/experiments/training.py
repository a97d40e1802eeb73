"""Brings a work folder to the end of its budget: from nothing, or from its newest intact checkpoint."""

import contextlib
import dataclasses
import functools
import importlib.metadata
import logging
import subprocess
from pathlib import Path

import jax
import numpy as np
from ml_collections import ConfigDict

from sarjax.auxiliary.frozen import frozen_networks
from sarjax.data.chips import Split
from sarjax.data.manifest import write_split
from sarjax.errors import InputError
from sarjax.experiments.workdir import RESULTS
from sarjax.methods.contract import GenerativeMethod, Task, Trees
from sarjax.models.precision import compute_dtype
from sarjax.ownership import Ledger, write_json
from sarjax.reports.provenance import caveats, describe_data
from sarjax.training import session
from sarjax.training.checkpoints import Checkpoints
from sarjax.training.loop import State, Trainer
from sarjax.training.monitor import Monitor
from sarjax.training.placement import data_mesh
from sarjax.training.speed import matmul_rate, remaining_flops
from sarjax.training.task import training_set

log = logging.getLogger(__name__)

MIXED_DEPRESSIONS_DEG = 5.0


def train(config: ConfigDict, split: Split, task: Task, method: GenerativeMethod, workdir: Path) -> None:
    data = training_set(split.train, split.class_names)
    trainer = Trainer(method, data, config.seed, data_mesh(method.batch_size))
    header = _header(config, split, method)
    log.info("%s", header)
    if not method.follows_depression and np.ptp(task.depression_range_deg or [0]) > MIXED_DEPRESSIONS_DEG:
        log.warning(
            "%s will mix the depressions from %g° to %g°: data.depression_deg picks one.",
            config.method,
            *task.depression_range_deg,
        )
    checkpoints = Checkpoints(workdir)

    @functools.cache
    def frozen() -> Trees:  # a run that is finished or refused never pretrains them
        return frozen_networks(method.needs, split.train, config)

    def resume(step: int) -> State | None:
        if step > method.steps:
            raise InputError(f"{workdir} is at step {step}, past this budget of {method.steps} steps")
        if step == method.steps:
            checkpoints.weights(step)
            return None
        return checkpoints.state(step, trainer.abstract_state(frozen()))

    if steps := checkpoints.steps():
        if steps[-1] < method.steps:
            frozen()  # so that a failure here is not taken for a damaged checkpoint
        start, state = checkpoints.newest_intact(resume, steps)
        seconds = checkpoints.about(start)["train_seconds"]
        checkpoints.set_aside_after(start)
        log.info("Found step %d of %d in %s.", start, method.steps, workdir)
    else:
        start, seconds, state = 0, 0.0, trainer.init(frozen())
    if jax.process_index() == 0:
        write_json(workdir / "config.json", config.to_dict(), "run")
        converted = config.data.azimuth_sense != "clockwise" or config.data.azimuth_offset_deg != 0
        write_split(workdir / "split.csv", split, converted)
    if state is None:
        return

    if jax.process_index() == 0:
        Ledger(workdir, "run").remove(RESULTS)  # they would describe a shorter run
    about = {
        "config": config.to_dict(),
        "task": dataclasses.asdict(task),
        "fingerprint": split.train.fingerprint(),
        "version": importlib.metadata.version("sarjax"),
        "commit": source_commit(),
        "device": _devices(),
        "precision": compute_dtype(config.train.precision).name,
        "budget_steps": method.steps,
        "train_seconds": seconds,
    }
    if config.scale == "paper" and jax.default_backend() == "cpu":
        _warn_of_duration(trainer, state, start)
    trainer.compile(state)
    with contextlib.closing(Monitor(workdir, method, task, start, header)) as monitor:
        session.train(trainer, state, start, monitor, checkpoints, about, config.train)


def _header(config: ConfigDict, split: Split, method: GenerativeMethod) -> str:
    kimg = method.steps * method.batch_size / 1000
    return " ".join(
        [
            f"{config.method} at scale {config.scale}: {kimg:g} kimg on {_devices()}.",
            f"{split.description.rstrip('.')}.",
            *caveats(describe_data(split), config.aids.enabled),
        ]
    )


def _devices() -> str:
    return f"{jax.device_count()} × {jax.devices()[0].device_kind}"


def _warn_of_duration(trainer: Trainer, state: State, start: int) -> None:
    days = remaining_flops(trainer, state, start) / matmul_rate() / 86_400
    if days > 0.1:
        log.warning(
            "On this CPU, scale=paper needs at least %.1f days. scale=cpu takes about 20 minutes.", days
        )


def source_commit() -> str | None:
    """The commit of the checkout that sarjax runs from, if it runs from one."""
    root = Path(__file__).parents[2]
    if not (root / ".git").exists():
        return None
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        return subprocess.check_output(
            ["git", "describe", "--always", "--dirty"], cwd=root, text=True
        ).strip()
    return None
