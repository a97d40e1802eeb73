"""Several runs in one table, beside the figures that a paper published."""

import statistics
from collections.abc import Callable, Collection, Mapping, Sequence

from sarjax.evaluation.catalogue import METRICS, REFERENCE_ROWS, TRAINING_SETS, label
from sarjax.reports.provenance import SIMULATED
from sarjax.reports.scores import Scores
from sarjax.reports.table import Cell
from sarjax.tables.layout import GAIN, Column, Layout, Row, Runs, protocol_name
from sarjax.tables.notes import (
    QUOTED,
    data_notes,
    fairness_notes,
    outside_notes,
    recognition_note,
    run_notes,
    score_notes,
    scored_otherwise,
    unmeasured_note,
)
from sarjax.tables.views import NOT_RUN, FullTable

MEAN = "Mean"  # stands for a protocol, in a column that averages others
_PARTS = TRAINING_SETS | {GAIN: "Gain over the best real row"}
Lookup = Callable[[Row, str], Sequence[Scores]]  # a row and a protocol, to the metrics of each finished seed


Values = dict[str, list[float] | None]  # one column: each row's seeds, or None if it was not run


def results_table(
    name: str, layout: Layout, lookup: Lookup, setting: str, outside: Mapping[str, Runs] | None = None
) -> FullTable:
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
    odd = {column: scored_otherwise(column, runs, by_protocol[column.protocol]) for column in columns}
    rivals = {column: runs.keys() - odd.get(column, ()) for column in values}
    quoted = {row.label: _quoted(layout.columns, published) for row, published in layout.rows}
    rows = [
        [Cell(row), *(_cell(c, row, values[c], rivals[c], quoted.get(row, {}).get(c, "")) for c in values)]
        for row in values[columns[0]]
    ]
    scored = [metrics for seeds in by_protocol.values() for metrics in seeds]
    headings = [_heading(column, scored, len(protocols) > 1) for column in values]
    measured = {column.protocol for column in columns if any(x is not None for x in values[column].values())}
    unmeasured = unmeasured_note(name, [at for at in protocols if at not in measured])
    described = ([seed for row in own.values() for seed in row[at]] or by_protocol[at] for at in protocols)
    notes = [
        *data_notes([metrics["data"] for seeds in described for metrics in seeds]),
        *run_notes(own, setting),
        *outside_notes(added),
        *([] if studied else fairness_notes(runs, odd)),
        *score_notes(columns, by_protocol),
        *([QUOTED] if any(quoted.values()) else []),
        *filter(None, [unmeasured]),
    ]
    title = f"{name}. {layout.title}{' (simulated vehicles stand in)' if SIMULATED in notes else ''}"
    names = [protocol_name(column.protocol) for column in values]
    return FullTable(title, ["Method", *headings], rows, notes, protocols=names, unmeasured=unmeasured)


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
    return f"{protocol_name(column.protocol)}: {name}" if with_protocol else name
