"""A table as data: rows are configs, and columns are scores."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from sarjax.reports.scores import Scores

GAIN = "gain"  # the part of the recognition study that is no training set
PROTOCOL_NAMES = {
    "interpolation": "Interpolation",
    "holdout": "Hold-out",
    "few_shot": "12-shot",
    "mstar_10pct": "10% MSTAR",
    "mstar_5pct": "5% MSTAR",
    "opensarship": "1% OpenSARShip",
    "sar_airplane": "14% SAR-Airplane",
}
DATA_OPTIONS = {"opensarship": "--opensarship", "sar_airplane": "--sar-airplane"}  # the others take --data


def protocol_name(protocol: str) -> str:
    return PROTOCOL_NAMES.get(protocol, protocol)


class Row(NamedTuple):
    label: str
    method: str
    switches: Mapping[str, Any] = {}  # config fields that differ from the method's
    own_training: bool = False  # whether a sweep's changes to the train section pass it by


class Column(NamedTuple):
    protocol: str
    key: str  # of the catalogue's metrics
    kind: Literal["overall", "class", "recognition"] = "overall"
    part: str = ""  # which class, or which of the classifier's training sets

    def read(self, metrics: Scores) -> float | None:
        if self.kind == "recognition":
            study = metrics.get("recognition") or {}
            return (study if self.part == GAIN else study.get("rows", {})).get(self.part, {}).get("accuracy")
        scores = metrics["per_class"].get(self.part, {}) if self.kind == "class" else metrics
        return scores.get(self.key)


class Layout(NamedTuple):
    title: str
    columns: Sequence[Column]
    rows: Sequence[tuple[Row, str]]  # each with the paper's figures ("-" where it has none), or with ""
    figures: bool = False  # whether the rows' chips are also drawn side by side
    dynamics: Sequence[Row] = ()  # those whose training is drawn too, with the last one's HQS module
    averaged: int = 0  # how many of the first columns are followed by their mean

    def cells(self) -> list[tuple[Row, str]]:
        """Each row under each protocol."""
        protocols = dict.fromkeys(column.protocol for column in self.columns)
        return [(row, protocol) for protocol in protocols for row, _ in self.rows]


Runs = Mapping[str, Sequence[Scores]]  # the seeds of one row, or of all, by protocol
