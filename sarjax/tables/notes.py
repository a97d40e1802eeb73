"""The notes under a table of runs: its data, its budgets, and how its rows were scored."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from sarjax.evaluation.catalogue import AZIMUTH_SCORES, METRICS
from sarjax.reports.provenance import JPEG, caveats
from sarjax.reports.scores import Scores
from sarjax.tables.layout import DATA_OPTIONS, Column, Runs, protocol_name


class General(str):
    """A note that means the same under any table, so that a document need give it only once."""


NOTHING_RUN = "Nothing in this table was run."
QUOTED = General(
    "Figures in brackets are quoted from the paper, not measured here. "
    "They come from its own data, budget and scoring networks."
)
_JUDGES = dict.fromkeys((*AZIMUTH_SCORES, "class_accuracy", "sar_fd"), "recognizer")
_JUDGES |= {"paper_cmae_deg": "estimator", "afs": "extractor"}


def recognition_note(metrics: Scores) -> str | None:
    """How recognition was tested, or why it could not be. None if it was not asked for."""
    if study := metrics.get("recognition"):
        return str(study["description"])
    reason = metrics["missing_validations"].get("recognition")
    return reason and f"Recognition is n/a where {reason.rstrip('.')}."


def _distinct(items: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(items))


def data_caveats(facts: Iterable[Mapping[str, Any]]) -> list[str]:
    return _distinct(General(words) if words == JPEG else words for data in facts for words in caveats(data))


def data_notes(facts: Sequence[Mapping[str, Any]]) -> list[str]:
    return _distinct(General(f"Data, {data['description']}.") for data in facts) + data_caveats(facts)


def unmeasured_note(table: str, protocols: Sequence[str]) -> str:
    if not protocols:
        return ""
    names = " or ".join(map(protocol_name, protocols))
    options = " and ".join(_distinct(DATA_OPTIONS.get(protocol, "--data") for protocol in protocols))
    return f"Table {table} has no results for {names}; a run with {options} would fill those columns."


def _stated(facts: Sequence[tuple[str, str]]) -> str:
    """The commonest of the rows' facts, then the others with the rows that they hold for."""
    usual, *others = (fact for fact, _ in collections.Counter(fact for _, fact in facts).most_common())
    exceptions = (
        f"{other} for {', '.join(_distinct(r for r, fact in facts if fact == other))}" for other in others
    )
    return f"{usual} ({'; '.join(exceptions)})" if others else usual


def run_notes(runs: Mapping[str, Runs], setting: str) -> list[str]:
    cells = [(row, seeds) for row, protocols in runs.items() for seeds in protocols.values() if seeds]
    if not cells:
        return [f"{setting} {NOTHING_RUN}"]
    each = [(row, metrics["run"]) for row, seeds in cells for metrics in seeds]
    facts = {
        "Budget": _stated([(row, f"{run['kimg']:g} kimg") for row, run in each]),
        "Short-budget aids": _stated([(row, "on" if run["aids"] else "off") for row, run in each]),
        "Seeds": _stated([(row, str(len(seeds))) for row, seeds in cells]),
        "Device": _stated([(row, str(run["device"])) for row, run in each]),
        "Precision": _stated([(row, run.get("precision", "unknown")) for row, run in each]),
        "Commit": ", ".join(_distinct(run["commit"] or "unknown" for _, run in each)),
    }
    if not any(run["aids"] for _, run in each):
        del facts["Short-budget aids"]
    notes = [" ".join([setting, *(f"{name}: {fact}." for name, fact in facts.items())])]
    if any(len(seeds) > 1 for _, seeds in cells):
        notes.append(General("± is the standard deviation over seeds."))
    return [*notes, General("Bold marks the best mean, however small its lead.")]


def outside_notes(rows: Mapping[str, Runs]) -> list[str]:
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


def scored_otherwise(column: Column, rows: Mapping[str, Runs], everything: Sequence[Scores]) -> list[str]:
    """The rows that another network scored than the first run under this protocol."""

    def networks(seeds: Sequence[Scores]) -> list[Any]:
        scored = (each for each in seeds if column.kind != "recognition" and column.read(each) is not None)
        return [_scored_by(column.key, each) for each in scored]

    usual = networks(everything)[:1]
    return [row for row, runs in rows.items() if set(networks(runs[column.protocol])) - set(usual)]


def fairness_notes(rows: Mapping[str, Runs], odd: Mapping[Column, Sequence[str]]) -> list[str]:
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


def score_notes(columns: Sequence[Column], runs: Mapping[str, Sequence[Scores]]) -> list[str]:
    """What FID was computed with, how recognition was tested, and why a score is n/a."""
    notes: list[str] = []
    chips: list[tuple[str, str]] = []
    for column in columns:
        protocol = protocol_name(column.protocol)
        for metrics in runs[column.protocol]:
            if column.kind == "recognition" and metrics.get("recognition"):
                notes.append(General(f"Recognition, {protocol}: {recognition_note(metrics)}"))
            elif column.kind == "recognition":
                notes += filter(None, [recognition_note(metrics)])
            elif column.key in metrics["missing"]:
                notes.append(f"{METRICS[column.key].label} is n/a where {metrics['missing'][column.key]}.")
            elif column.key in ("fid", "kid"):
                chips.append((protocol, str(metrics["inception"]["n"])))
                notes.append(General(f"Inception features are by {metrics['inception']['name']}."))
    return ([f"Inception chips: {_stated(chips)}."] if chips else []) + _distinct(notes)
