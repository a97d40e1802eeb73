"""The work folder: its name, its lock and its JSON files."""

import contextlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
from ml_collections import ConfigDict

from sarjax.errors import InputError
from sarjax.experiments.settings import from_stored
from sarjax.storage import replacing

RESULTS = ("metrics.json", "report.html")
OUTPUTS = ("config.json", "split.csv", "figures", *RESULTS)


def default_workdir(config: ConfigDict) -> Path:
    words = [config.name, config.method, config.scale]
    words += ["simulated"] * (not config.data.path) + [f"seed{config.seed}"] * bool(config.seed)
    return Path("runs", "-".join(words))


@contextlib.contextmanager
def claimed(workdir: Path) -> Iterator[None]:
    """Holds the folder for one process. The system frees the lock if that process is killed."""
    if not (workdir / "checkpoints").is_dir() and (taken := [n for n in OUTPUTS if (workdir / n).exists()]):
        raise InputError(f"{workdir} is not a run's folder, and its {taken[0]} would be overwritten")
    (workdir / "checkpoints").mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(workdir / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"another run is using {workdir}") from None
    with lock:
        yield


def write_json(path: Path, content: Mapping) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n", "utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def read_config(folder: Path) -> ConfigDict:
    return from_stored(read_json(folder / "config.json"))
