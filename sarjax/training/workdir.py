"""The work folder: its name, whose it is, its lock and its JSON files."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
from ml_collections import ConfigDict

from sarjax.configs.stored import Recipe
from sarjax.errors import InputError
from sarjax.ownership import LEDGER_NAME, Ledger, has_keys
from sarjax.training.checkpoints import Checkpoints

RESULTS = ("metrics.json", "report.html")
FILES = ("config.json", "split.csv", "sheet.png", *RESULTS)
AZIMUTHS_FILE = "azimuths.csv"  # the manifest that a run trains on, if it estimated azimuths
CHIPS_FOLDER = "training-chips"  # where a run keeps chips that were given as arrays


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
    if workdir.is_file():
        raise InputError(f"{workdir} is a file, not a folder")
    ledger = Ledger(workdir, "run")
    configured = (workdir / "checkpoints").is_dir() and is_config(workdir / "config.json")
    abouts = workdir.glob("checkpoints/*/about/metadata")
    is_run = configured or any(has_keys(path, "format_version", "task") for path in abouts)
    if is_run and not ledger.digests:
        ledger.adopt([*FILES, *(path.name for path in workdir.glob("*.csv"))])
        adopt_figures(workdir / "figures")
    ledger.adopt(["config.json"] * configured)
    taken = [path for pattern in (*FILES, "checkpoints/*", "figures/*") for path in workdir.glob(pattern)]
    taken += [lock for lock in workdir.glob(".lock") if lock.stat().st_size]
    if taken and not is_run and not ledger.digests:
        first = taken[0].relative_to(workdir)
        raise InputError(
            f"{workdir} is not a run's folder, and sarjax did not write its {first}: choose another"
        )
    for name in FILES:
        ledger.check(name)


def copy_run(workdir: Path, step: int, folder: Path) -> None:
    """One checkpoint of a run with its config, figures and tables. The copy appears whole or not at all."""
    own = f"checkpoints/{step}"
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        about = folder / own / "about" / "metadata"
        if about.is_file() and about.read_bytes() == (workdir / own / "about" / "metadata").read_bytes():
            return
        raise InputError(f"{folder} is not an empty folder: choose another, or delete it")
    names = [
        own,
        CHIPS_FOLDER,
        AZIMUTHS_FILE,
        LEDGER_NAME,
        "config.json",
        "split.csv",
        *(path.name for path in workdir.glob("events.out.*")),
    ]
    if Checkpoints(workdir).steps()[-1:] == [step]:  # these describe the newest
        names += ["figures", *FILES, *Ledger(workdir, "run").digests]
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        copy = Path(scratch, "run")
        for name in dict.fromkeys(names):
            if name == own or (workdir / name).exists():
                (shutil.copyfile if (workdir / name).is_file() else shutil.copytree)(
                    workdir / name, copy / name
                )
        copy.replace(folder.resolve())


def adopt_figures(folder: Path) -> None:
    """Where there is no ledger, sarjax's own are the animation and the PNGs that carry a title."""
    if not (ledger := Ledger(folder, "figure")).digests:
        titled = (path.name for path in folder.glob("*.png") if b"XtTitle" in path.read_bytes()[:200])
        ledger.adopt(["turn.gif", *titled])


def is_config(path: Path) -> bool:
    return has_keys(path, "method", "scale", "data", "train", "auxiliary")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def read_recipe(folder: Path) -> Recipe:
    return Recipe.stored(read_json(folder / "config.json"), folder)
