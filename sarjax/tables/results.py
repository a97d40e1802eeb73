"""Several runs in one table, beside the figures that a paper published."""

import collections
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from sarjax.evaluation.catalogue import METRICS, REFERENCE_ROWS, label
from sarjax.reports.provenance import SIMULATED, caveats
from sarjax.reports.scores import TRAINING_SETS, Scores
from sarjax.reports.table import Cell, Table

NOT_RUN = "not run"
NOTHING_RUN = "Nothing in this table was run."
PROTOCOL_NAMES = {
    "interpolation": "Interpolation",
    "holdout": "Hold-out",
    "few_shot": "12-shot",
    "mstar_10pct": "10% MSTAR",
    "mstar_5pct": "5% MSTAR",
    "opensarship": "1% OpenSARShip",
    "sar_airplane": "14% SAR-Airplane",
}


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
            study = metrics.get("recognition")
            return study["rows"][self.part]["accuracy"] if study else None
        scores = metrics["per_class"].get(self.part, {}) if self.kind == "class" else metrics
        return scores.get(self.key)


class Layout(NamedTuple):
    """A table as data: rows are configs, and columns are scores."""

    title: str
    columns: Sequence[Column]
    rows: Sequence[tuple[Row, str]]  # each with the paper's figures for it, one a column, or with ""
    figures: bool = False  # whether the rows' chips are also drawn side by side
    dynamics: Sequence[Row] = ()  # those whose training is drawn too, with the last one's HQS module

    def cells(self) -> list[tuple[Row, str]]:
        """Each row under each protocol."""
        protocols = dict.fromkeys(column.protocol for column in self.columns)
        return [(row, protocol) for protocol in protocols for row, _ in self.rows]


Lookup = Callable[[Row, str], Sequence[Scores]]  # a row and a protocol, to the metrics of each finished seed


def results_table(name: str, layout: Layout, lookup: Lookup, setting: str) -> Table:
    """`setting` states the scale, and whatever else all rows share."""
    protocols = list(dict.fromkeys(column.protocol for column in layout.columns))
    runs = {row.label: {protocol: lookup(row, protocol) for protocol in protocols} for row, _ in layout.rows}
    by_protocol = {
        protocol: [seed for row in runs.values() for seed in row[protocol]] for protocol in protocols
    }
    columns = _with_own_classes(layout.columns, by_protocol)
    values = {
        column: {row: _values(column, runs[row][column.protocol]) for row in runs} for column in columns
    }
    rows = []
    for row, published in layout.rows:
        quoted = dict(zip(layout.columns, published.split(), strict=True)) if published else {}
        rows.append([Cell(row.label), *(_cell(c, row.label, values[c], quoted.get(c, "")) for c in columns)])
    if columns[0].kind != "recognition":
        rows += _reference_rows(columns, by_protocol)
    headings = [_heading(column, by_protocol[column.protocol], len(protocols) > 1) for column in columns]
    notes = [*_data_notes(by_protocol), _run_note(runs, setting), *_score_notes(columns, by_protocol)]
    if any(published for _, published in layout.rows):
        notes.append(
            "Figures in brackets are quoted from the paper, not measured here. "
            "They come from its own data, budget and scoring networks."
        )
    title = f"{name}. {layout.title}{' (simulated vehicles stand in)' if SIMULATED in notes else ''}"
    return Table(title, ["Method", *headings], rows, notes, "quoted from the paper")


def _with_own_classes(columns: Sequence[Column], runs: Mapping[str, Sequence[Scores]]) -> Sequence[Column]:
    """A table by class shows the classes that were run, which need not be the paper's."""
    first = columns[0]
    if first.kind != "class" or not runs[first.protocol]:
        return columns
    own = [first._replace(part=name) for name in runs[first.protocol][0]["data"]["classes"]]
    return [*own, *(column for column in columns if column.kind != "class")]


def _values(column: Column, seeds: Sequence[Scores]) -> list[float] | None:
    """None where nothing was run, and an empty list where the runs could not give this score."""
    tried = [metrics for metrics in seeds if column.kind != "recognition" or recognition_note(metrics)]
    return [value for value in map(column.read, tried) if value is not None] if tried else None


def recognition_note(metrics: Scores) -> str | None:
    """How recognition was tested, or why it could not be. None if it was not asked for."""
    if study := metrics.get("recognition"):
        return str(study["description"])
    reason = metrics["missing_validations"].get("recognition")
    return reason and f"Recognition is n/a where {reason.rstrip('.')}."


def _text(column: Column, values: list[float] | None) -> str:
    metric = METRICS[column.key]
    if not values:
        return NOT_RUN if values is None else metric.format(None)
    spread = f" ± {metric.format(statistics.stdev(values))}" if len(values) > 1 else ""
    return metric.format(statistics.fmean(values)) + spread


def _cell(column: Column, row: str, values: Mapping[str, list[float] | None], quoted: str) -> Cell:
    means = {name: statistics.fmean(seeds) for name, seeds in values.items() if seeds}
    best = {"higher": max, "lower": min}.get(METRICS[column.key].better)
    is_best = bool(best and len(means) > 1 and means.get(row) == best(means.values()))
    return Cell(_text(column, values[row]), quoted, is_best)


def _reference_rows(columns: Sequence[Column], runs: Mapping[str, Sequence[Scores]]) -> list[list[Cell]]:
    """They depend on the data alone, so the first run that has a score gives it."""

    def cell(name: str, column: Column) -> Cell:
        seeds = runs[column.protocol]
        rows = [metrics["references"][name] for metrics in seeds if name in metrics["references"]]
        return Cell(_text(column, (_values(column, rows) or [])[:1] if seeds else None))

    return [
        [Cell(text), *(cell(name, column) for column in columns)] for name, text in REFERENCE_ROWS.items()
    ]


def _heading(column: Column, runs: Sequence[Scores], with_protocol: bool) -> str:
    scored = next((metrics for metrics in runs if metrics["inception"]), {"inception": None})
    part = TRAINING_SETS[column.part] if column.kind == "recognition" else column.part
    name = f"{part or label(column.key, scored)} {METRICS[column.key].arrow}"
    return f"{PROTOCOL_NAMES[column.protocol]}: {name}" if with_protocol else name


def _distinct(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def _data_notes(runs: Mapping[str, Sequence[Scores]]) -> list[str]:
    everything = [metrics for seeds in runs.values() for metrics in seeds]
    notes = _distinct(f"Data, {metrics['data']['description']}." for metrics in everything)
    return notes + _distinct(words for metrics in everything for words in caveats(metrics["data"]))


def _stated(facts: Sequence[tuple[str, str]]) -> str:
    """The commonest of the rows' facts, then the others with the rows that they hold for."""
    usual, *others = (fact for fact, _ in collections.Counter(fact for _, fact in facts).most_common())
    exceptions = (
        f"{other} for {', '.join(_distinct(r for r, fact in facts if fact == other))}" for other in others
    )
    return f"{usual} ({'; '.join(exceptions)})" if others else usual


def _run_note(runs: Mapping[str, Mapping[str, Sequence[Scores]]], setting: str) -> str:
    cells = [(row, seeds) for row, protocols in runs.items() for seeds in protocols.values() if seeds]
    if not cells:
        return f"{setting} {NOTHING_RUN}"
    each = [(row, metrics["run"]) for row, seeds in cells for metrics in seeds]
    facts = {
        "Budget": _stated([(row, f"{run['kimg']:g} kimg") for row, run in each]),
        "Short-budget aids": _stated([(row, "on" if run["aids"] else "off") for row, run in each]),
        "Seeds": _stated([(row, str(len(seeds))) for row, seeds in cells]),
        "Device": _stated([(row, str(run["device"])) for row, run in each]),
        "Commit": ", ".join(_distinct(run["commit"] or "unknown" for _, run in each)),
    }
    samples = [(row, str(m["comparison"]["samples_per_chip"])) for row, seeds in cells for m in seeds]
    if any(count != "1" for _, count in samples):
        facts["Samples a chip"] = _stated(samples)
    words = [setting, *(f"{name}: {fact}." for name, fact in facts.items())]
    if any(len(seeds) > 1 for _, seeds in cells):
        words.append("± is the standard deviation over seeds.")
    return " ".join([*words, "Bold marks the best mean, however small its lead."])


def _score_notes(columns: Sequence[Column], runs: Mapping[str, Sequence[Scores]]) -> list[str]:
    """What FID was computed with, how recognition was tested, and why a score is n/a."""
    notes: list[str] = []
    for column in columns:
        for metrics in runs[column.protocol]:
            network = metrics["inception"]
            if column.kind == "recognition":
                notes += filter(None, [recognition_note(metrics)])
            elif column.key in metrics["missing"]:
                notes.append(f"{METRICS[column.key].label} is n/a where {metrics['missing'][column.key]}.")
            elif column.key in ("fid", "kid"):
                protocol = PROTOCOL_NAMES[column.protocol]
                notes.append(f"{protocol}: Inception features of {network['n']} chips, by {network['name']}.")
    return _distinct(notes)
