"""What makes two runs the same run, and the small record that a finished one leaves in results/."""

import hashlib
import json
import re
import shutil
from pathlib import Path
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from sarjax.experiments.settings import apply_overrides, training_fields
from sarjax.experiments.workdir import is_config, read_config, read_json
from sarjax.ownership import Ledger, write_json
from sarjax.reports.sheet import SHEET_NAME

_PATH_FIELDS = ("data.path", "data.azimuth_list", "evaluation.inception_weights")
_FOLDERS = re.compile(r"(?<![\w:/])(?:~|\.\.?)?/(?:[^/\s]+/)+")


def config_hash(config: ConfigDict) -> str:
    return hashlib.sha256(json.dumps(training_fields(config), sort_keys=True).encode()).hexdigest()[:12]


def runs_in(parent: Path) -> dict[str, Path]:
    """The folders of runs or records, whatever they are called, by the hash of their config."""
    configs = filter(is_config, sorted(parent.glob("*/config.json")))
    return {config_hash(read_config(path.parent)): path.parent for path in configs}


class Result(NamedTuple):
    folder: Path  # a run's, or its record's
    metrics: dict[str, Any]

    @property
    def sheet(self) -> Path:
        return self.folder / SHEET_NAME


def read_result(folder: Path | None) -> Result | None:
    if folder is None or not (folder / "metrics.json").is_file():
        return None
    return Result(folder, read_json(folder / "metrics.json"))


def write_record(folder: Path, result: Result) -> None:
    """The run's config, metrics and sheet, less this machine's paths and the scores of single chips."""
    config = read_config(result.folder)
    apply_overrides(config, {field: without_folder(config[field]) for field in _PATH_FIELDS})
    metrics = _without(result.metrics, "chips")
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
        shutil.copyfile(result.sheet, scratch)
    write_json(folder / "config.json", config.to_dict(), "record")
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
