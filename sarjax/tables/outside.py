"""Scores of other people's generators, as `sarjax evaluate --generated` writes them."""

import collections
import dataclasses
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from sarjax.errors import InputError
from sarjax.ownership import has_keys
from sarjax.training.workdir import read_json

Scores = Mapping[str, Any]
Outside = dict[str, dict[str, list[Scores]]]  # by row and protocol; several files are several seeds


@dataclasses.dataclass(frozen=True)
class Addition:
    name: str
    path: Path

    @classmethod
    def parse(cls, argument: str) -> "Addition":
        name, _, path = argument.partition("=")
        if not name.strip() or not path:
            raise InputError(f"--add takes NAME=SCORES.json, not {argument!r}")
        return cls(name.strip(), Path(path).expanduser())


def placed(additions: Sequence[Addition], facts: Mapping[str, Scores], taken: Collection[str]) -> Outside:
    """Each file under the protocols whose test chips it was scored on. `facts` describes their data."""
    rows: Outside = {}
    for name, path in map(dataclasses.astuple, dict.fromkeys(additions)):
        if name in taken:
            raise InputError(f"the tables have a row called {name} already: give --add another name")
        metrics = _read(path)
        own = metrics["data"]["contents"]
        protocols = [at for at, data in facts.items() if data.get("contents", {}).get("test") == own["test"]]
        if not protocols:
            raise InputError(
                f"{path} was scored on {metrics['data']['test']:,} real chips that are not the test chips of "
                "any of these tables. Give the tables their --data, and score every view of the test.csv "
                "that `sarjax split` writes"
            )
        trained = [at for at in protocols if own["train"] in (None, facts[at]["contents"]["train"])]
        if not trained:
            raise InputError(f"{path} is of a generator that trained on other chips than the protocol's")
        if len({facts[at]["contents"]["train"] for at in trained}) > 1:
            raise InputError(f"{path} fits {' and '.join(trained)} alike: score it with --training")
        for protocol in trained:
            rows.setdefault(name, collections.defaultdict(list))[protocol].append(metrics)
    return rows


def _read(path: Path) -> Scores:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if not has_keys(path, "intervals", "references", "comparison"):
        raise InputError(f"{path} is not a file of scores from `sarjax evaluate`")
    if not has_keys(path, "judges", "data"):
        raise InputError(
            f"{path} does not say which chips and judges it was scored with: score its chips again"
        )
    return read_json(path)
