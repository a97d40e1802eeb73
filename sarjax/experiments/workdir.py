"""The work folder: its name, whose it is, its lock and its JSON files."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from ml_collections import ConfigDict

from sarjax.errors import InputError
from sarjax.experiments.settings import from_stored
from sarjax.ownership import Ledger

RESULTS = ("metrics.json", "report.html")
FILES = ("config.json", "split.csv", "sheet.png", "scatterers.csv", "confidence.csv", *RESULTS)


def default_workdir(config: ConfigDict) -> Path:
    words = [config.name, config.method, config.scale]
    words += ["simulated"] * (not config.data.path) + [f"seed{config.seed}"] * bool(config.seed)
    return Path("runs", "-".join(words))


@contextlib.contextmanager
def claimed(workdir: Path) -> Iterator[None]:
    """Holds the folder for one process. The system frees the lock if that process is killed."""
    check_ownership(workdir)
    (workdir / "checkpoints").mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(workdir / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another run is using {workdir}") from None
    with lock:
        yield


def check_ownership(workdir: Path) -> None:
    """A run that has no ledger, as after a copy without hidden files, is known by its checkpoints."""
    ledger = Ledger(workdir, "run")
    configured = (workdir / "checkpoints").is_dir() and is_config(workdir / "config.json")
    abouts = workdir.glob("checkpoints/*/about/metadata")
    if not ledger.digests and (
        configured or any(has_keys(path, "format_version", "task") for path in abouts)
    ):
        ledger.adopt(FILES)
        adopt_figures(workdir / "figures")
    if configured:
        ledger.adopt(["config.json"])
    if not ledger.digests:
        taken = [*workdir.glob("checkpoints/*"), *workdir.glob("figures/*")]
        taken += [lock for lock in workdir.glob(".lock") if lock.stat().st_size]
        if taken := [workdir / name for name in FILES if (workdir / name).exists()] + taken:
            raise InputError(
                f"{workdir} is not a run's folder, and sarjax did not write its "
                f"{taken[0].relative_to(workdir)}: choose another --workdir"
            )
    for name in FILES:
        ledger.check(name)


def adopt_figures(folder: Path) -> None:
    Ledger(folder, "figure").adopt(path.name for path in folder.glob("*") if path.suffix in (".png", ".gif"))


def has_keys(path: Path, *keys: str) -> bool:
    """Whether the file is a JSON object with all these keys."""
    try:
        return read_json(path).keys() >= set(keys)
    except (OSError, InputError, AttributeError):
        return False


def is_config(path: Path) -> bool:
    return has_keys(path, "method", "scale", "data", "train", "scatter3d")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def read_config(folder: Path) -> ConfigDict:
    return from_stored(read_json(folder / "config.json"))
