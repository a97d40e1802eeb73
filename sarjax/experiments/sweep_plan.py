"""What a sweep is about to do and how long it should take, in words."""

import statistics
from collections.abc import Mapping, Sequence

from sarjax.experiments.settings import training_fields
from sarjax.experiments.sweep import Run, Status, Sweep
from sarjax.experiments.workdir import read_config

# What each scale is sized for. That of `paper` is NVIDIA's published 13 s a kimg on one V100.
NOMINAL_MINUTES = {"paper": 325.0, "gpu": 3.0, "cpu": 20.0, "smoke": 2.0}
SCATTER3D_MINUTES = 1.0  # its fit does not grow with the scale


def _kind(run: Run) -> str:
    """Runs of one kind take about as long. The aids' warm start is much quicker than the game."""
    return f"{run.config.method} {run.config.aids.enabled}"


def training_minutes(sweep: Sweep, run: Run, measured: Mapping[str, Sequence[float]]) -> float:
    if seconds := measured.get(_kind(run)):
        return statistics.median(seconds) / 60
    if run.config.method == "scatter3d":
        return SCATTER3D_MINUTES
    share = run.config.train.kimg / sweep.load_config(run.spec, {}).train.kimg
    return NOMINAL_MINUTES[run.config.scale] * share


def describe_plan(
    sweep: Sweep, statuses: Mapping[str, Status], pending: Sequence[Run], at_once: int, on_cpu: bool
) -> str:
    """`statuses` is by hash, and `pending` is what will be started."""
    measured: dict[str, list[float]] = {}  # seconds by kind of run, on this kind of device
    for run in sweep.runs:
        if (result := sweep.result(run)) and result.metrics["run"]["device"].endswith("cpu") == on_cpu:
            measured.setdefault(_kind(run), []).append(result.metrics["run"]["train_seconds"])
    training = [run for run in pending if statuses[run.hash] == "to train"]
    minutes = {run.hash: training_minutes(sweep, run, measured) for run in training}
    starting, lines = {run.hash for run in pending}, []
    for run in sweep.runs:
        time = f"{minutes[run.hash]:.0f} min" if run.hash in minutes else ""
        lines.append(
            f"{'*' if run.hash in starting else ' '} {run.hash}  {statuses[run.hash]:<8} {time:>7}  "
            f"{run.config.name:<13} seed {run.config.seed}  {run.label} ({', '.join(run.tables)})"
        )
    total = max([sum(minutes.values()) / at_once, *minutes.values()])
    lines.append(
        f"{len(sweep.runs)} runs. Starting those marked *: {len(training)} to train, "
        f"{len(pending) - len(training)} to score, {at_once} at a time."
    )
    if training:
        duration = f"{total / 60:.1f} h" if total > 90 else f"{total:.0f} min"
        lines.append(f"Training should take about {duration}, and scoring comes on top.")
    return "\n".join(
        [*lines, *_near_misses(sweep, [run for run in sweep.runs if statuses[run.hash] == "to train"])]
    )


def _near_misses(sweep: Sweep, untrained: Sequence[Run]) -> list[str]:
    """Folders that would count but for a few settings, as after a forgotten override or a changed default."""
    wanted, lines = {run.hash for run in sweep.runs}, []
    for digest, folder in (sweep.records | sweep.folders).items():
        config = read_config(folder)
        alike = [
            run
            for run in untrained
            if all(run.config[f] == config[f] for f in ("name", "method", "scale", "seed"))
        ]
        if digest in wanted or not alike:
            continue
        theirs = training_fields(config)
        changes = min((_changes(theirs, training_fields(run.config)) for run in alike), key=len)
        lines.append(
            f"Not counted: {folder.name}, where {', '.join(changes[:4])}{', ...' * (len(changes) > 4)}."
        )
    return lines


def _changes(theirs: Mapping[str, object], ours: Mapping[str, object]) -> list[str]:
    fields = [field for field in {**theirs, **ours} if theirs.get(field) != ours.get(field)]
    return [f"{field} is {theirs.get(field, 'absent')}" for field in fields]
