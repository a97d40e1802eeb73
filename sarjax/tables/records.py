"""Runs on disk, and the small record that a finished one leaves in results/."""

import dataclasses
import functools
import re
import shutil
from pathlib import Path
from typing import Any

from sarjax.configs.stored import Recipe
from sarjax.ownership import Ledger, write_json
from sarjax.reports.sheet import SHEET_NAME
from sarjax.training.workdir import is_config, read_json, read_recipe

_FOLDERS = re.compile(r"(?<![\w:/])(?:~|\.\.?)?/(?:[^/\s]+/)+")
_PATH_FIELDS = (("data", "path"), ("data", "azimuth_list"), ("evaluation", "inception_weights"))


@dataclasses.dataclass(eq=False)
class Stored:
    """A run's folder, or its record's."""

    folder: Path
    recipe: Recipe

    @functools.cached_property
    def metrics(self) -> dict[str, Any]:
        """Empty unless the run's last checkpoint was scored."""
        scored = all((self.folder / name).is_file() for name in ("metrics.json", SHEET_NAME))
        return (
            metrics
            if scored and (metrics := read_json(self.folder / "metrics.json"))["run"]["finished"]
            else {}
        )


def stored_in(parent: Path) -> list[Stored]:
    """Whatever their folders are called."""
    configs = filter(is_config, sorted(parent.glob("*/config.json")))
    return [Stored(path.parent, read_recipe(path.parent)) for path in configs]


def write_record(folder: Path, run: Stored) -> None:
    """The run's config, metrics and sheet, less this machine's paths and the scores of single chips."""
    config = read_json(run.folder / "config.json")
    for section, field in _PATH_FIELDS:
        config[section][field] = without_folder(config[section][field])
    metrics = _without(run.metrics, "chips")
    metrics["references"] = {
        name: _without(row, "chips")
        | {"per_class": {c: _without(s, "intervals", "missing") for c, s in row["per_class"].items()}}
        for name, row in metrics["references"].items()
    }
    ledger, names = Ledger(folder, "record"), (SHEET_NAME, "config.json", "metrics.json")
    if is_config(folder / "config.json") and not (folder / "checkpoints").exists():
        ledger.adopt(names)  # records are shared through version control, without their ledger
    for name in names:
        ledger.check(name)
    with ledger.writing(SHEET_NAME) as scratch:
        shutil.copyfile(run.folder / SHEET_NAME, scratch)
    write_json(folder / "config.json", config, "record")
    write_json(folder / "metrics.json", _portable(metrics), "record")


def without_folder(setting: str) -> str:
    """The last part of a path on this machine. Any other setting stays as it is."""
    return Path(setting).name if Path(setting).is_absolute() or setting.startswith(("~", ".")) else setting


def _without(content: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in content.items() if key not in keys}


def _portable(value: Any) -> Any:
    """Seven digits of each number, and no folders in the reasons why a score is missing."""
    if isinstance(value, dict):
        return {key: _portable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_portable, value))
    if isinstance(value, float):
        return float(f"{value:.7g}")
    return _FOLDERS.sub("", value) if isinstance(value, str) else value
