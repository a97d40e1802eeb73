"""Several runs in one table, beside the figures that a paper published."""

import collections
import statistics
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from sarjax.evaluation.catalogue import AZIMUTH_SCORES, METRICS, REFERENCE_ROWS, TRAINING_SETS, label
from sarjax.reports.provenance import SIMULATED, caveats
from sarjax.reports.scores import Scores
from sarjax.reports.table import Cell, Table

NOT_RUN = "not run"
NOTHING_RUN = "Nothing in this table was run."
GAIN = "gain"  # the part of the recognition study that is no training set
MEAN = "Mean"  # stands for a protocol, in a column that averages others
_PARTS = TRAINING_SETS | {GAIN: "Gain over the best real row"}
_JUDGES = dict.fromkeys((*AZIMUTH_SCORES, "class_accuracy", "sar_fd"), "recognizer")
_JUDGES |= {"paper_cmae_deg": "estimator", "afs": "extractor"}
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
            study = metrics.get("recognition") or {}
            return (study if self.part == GAIN else study.get("rows", {})).get(self.part, {}).get("accuracy")
        scores = metrics["per_class"].get(self.part, {}) if self.kind == "class" else metrics
        return scores.get(self.key)


class Layout(NamedTuple):
    """A table as data: rows are configs, and columns are scores."""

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


Lookup = Callable[[Row, str], Sequence[Scores]]  # a row and a protocol, to the metrics of each finished seed


Runs = Mapping[str, Sequence[Scores]]  # the seeds of one row, or of all, by protocol
Values = dict[str, list[float] | None]  # one column: each row's seeds, or None if it was not run


def results_table(
    name: str, layout: Layout, lookup: Lookup, setting: str, outside: Mapping[str, Runs] | None = None
) -> Table:
    """`setting` states the scale, and whatever else all rows share. `outside` holds further rows."""
    protocols = list(dict.fromkeys(column.protocol for column in layout.columns))
    own = {row.label: {protocol: lookup(row, protocol) for protocol in protocols} for row, _ in layout.rows}
    studied = layout.columns[0].kind == "recognition"
    added = {
        row: {protocol: seeds.get(protocol, []) for protocol in protocols}
        for row, seeds in (outside or {}).items()
        if seeds.keys() & protocols and not studied
    }
    runs: dict[str, Runs] = {**own, **added}
    by_protocol = {
        protocol: sorted((seed for row in runs.values() for seed in row[protocol]), key=is_outdated)
        for protocol in protocols
    }
    columns = _with_own_classes(layout.columns, by_protocol)
    values = {
        column: {row: _values(column, runs[row][column.protocol]) for row in runs}
        | ({} if studied else _reference_values(column, by_protocol[column.protocol]))
        for column in columns
    }
    values = _with_mean(values, layout.averaged)
    odd = {column: _scored_otherwise(column, runs, by_protocol[column.protocol]) for column in columns}
    rivals = {column: runs.keys() - odd.get(column, ()) for column in values}
    quoted = {row.label: _quoted(layout.columns, published) for row, published in layout.rows}
    rows = [
        [Cell(row), *(_cell(c, row, values[c], rivals[c], quoted.get(row, {}).get(c, "")) for c in values)]
        for row in values[columns[0]]
    ]
    scored = [metrics for seeds in by_protocol.values() for metrics in seeds]
    headings = [_heading(column, scored, len(protocols) > 1) for column in values]
    notes = [
        *_data_notes(
            {at: [seed for row in own.values() for seed in row[at]] or by_protocol[at] for at in protocols}
        ),
        _run_note(own, setting),
        *_outside_notes(added),
        *([] if studied else _fairness_notes(runs, odd)),
        *_score_notes(columns, by_protocol),
    ]
    if any(quoted.values()):
        notes.append(
            "Figures in brackets are quoted from the paper, not measured here. "
            "They come from its own data, budget and scoring networks."
        )
    title = f"{name}. {layout.title}{' (simulated vehicles stand in)' if SIMULATED in notes else ''}"
    return Table(title, ["Method", *headings], rows, notes, "quoted from the paper")


def is_outdated(metrics: Scores) -> bool:
    """Whether it was scored by an evaluator that did not record its judges."""
    return "judges" not in metrics


def _quoted(columns: Sequence[Column], published: str) -> dict[Column, str]:
    figures = zip(columns, published.split(), strict=True) if published else ()
    return {column: figure for column, figure in figures if figure != "-"}


def _with_mean(values: dict[Column, Values], count: int) -> dict[Column, Values]:
    """Seed by seed, for the rows that have all of the first `count` columns."""
    if not count:
        return values
    columns, means = list(values.items()), {}
    for row in columns[0][1]:
        cells = [column[row] for _, column in columns[:count]]
        means[row] = None if None in cells else list(map(statistics.fmean, zip(*cells, strict=False)))
    return dict([*columns[:count], (columns[0][0]._replace(protocol=MEAN), means), *columns[count:]])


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


def _cell(column: Column, row: str, values: Values, methods: Collection[str], quoted: str) -> Cell:
    means = {name: statistics.fmean(seeds) for name, seeds in values.items() if seeds and name in methods}
    best = {"higher": max, "lower": min}.get(METRICS[column.key].better)
    is_best = bool(best and len(means) > 1 and means.get(row) == best(means.values()))
    return Cell(_text(column, values[row]), quoted, is_best)


def _reference_values(column: Column, seeds: Sequence[Scores]) -> Values:
    """They depend on the data and the judges alone, so the first run that has a score gives it."""
    values: Values = {}
    for name, text in REFERENCE_ROWS.items():
        tried = [each for each in seeds if name in each["references"] | each["missing_references"]]
        rows = [each["references"][name] for each in tried if name in each["references"]]
        values[text] = (_values(column, rows) or [])[:1] if tried else None
    return values


def _heading(column: Column, runs: Sequence[Scores], with_protocol: bool) -> str:
    scored = next((metrics for metrics in runs if metrics["inception"]), {"inception": None})
    part = _PARTS[column.part] if column.kind == "recognition" else column.part
    name = f"{part or label(column.key, scored)} {METRICS[column.key].arrow}"
    return f"{PROTOCOL_NAMES.get(column.protocol, column.protocol)}: {name}" if with_protocol else name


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
    words = [setting, *(f"{name}: {fact}." for name, fact in facts.items())]
    if any(len(seeds) > 1 for _, seeds in cells):
        words.append("± is the standard deviation over seeds.")
    return " ".join([*words, "Bold marks the best mean, however small its lead."])


def _outside_notes(rows: Mapping[str, Runs]) -> list[str]:
    notes = []
    for row, runs in rows.items():
        stated = all(metrics["data"]["train"] for seeds in runs.values() for metrics in seeds)
        chips = "names the protocol's training chips" if stated else "does not name its training chips"
        notes.append(
            f"{row} was trained elsewhere, and {chips}. The scale and budget here do not apply to it."
        )
    return notes


def _scored_by(key: str, metrics: Scores) -> Any:
    """What tells apart the networks behind a score."""
    if key in ("fid", "kid"):
        return metrics["inception"]["sha256"], metrics["inception"]["n"]
    return metrics.get("judges", {}).get(_JUDGES.get(key), {}).get("identity")


def _scored_otherwise(column: Column, rows: Mapping[str, Runs], everything: Sequence[Scores]) -> list[str]:
    """The rows that another network scored than the first run under this protocol."""

    def networks(seeds: Sequence[Scores]) -> list[Any]:
        scored = (each for each in seeds if column.kind != "recognition" and column.read(each) is not None)
        return [_scored_by(column.key, each) for each in scored]

    usual = networks(everything)[:1]
    return [row for row, runs in rows.items() if set(networks(runs[column.protocol])) - set(usual)]


def _fairness_notes(rows: Mapping[str, Runs], odd: Mapping[Column, Sequence[str]]) -> list[str]:
    samples = (
        [(row, str(each["comparison"]["samples_per_chip"])) for row in rows for each in rows[row][protocol]]
        for protocol in _distinct(column.protocol for column in odd)
    )
    counts = _distinct(map(_stated, filter(None, samples)))
    notes = [f"Samples a chip: {', then '.join(counts)}."] * bool(counts)
    if labels := _distinct(METRICS[column.key].label for column in odd if odd[column]):
        named = "; ".join(_distinct(row for each in odd.values() for row in each))
        notes.append(
            f"Other networks than the reference rows' scored {named} on {', '.join(labels)}, "
            "so those cells compare only roughly and are never bold."
        )
    return notes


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
                protocol = PROTOCOL_NAMES.get(column.protocol, column.protocol)
                notes.append(f"{protocol}: Inception features of {network['n']} chips, by {network['name']}.")
    return _distinct(notes)
