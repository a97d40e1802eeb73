"""The tables of one run, from its metrics.json."""

import math
from collections.abc import Mapping
from typing import Any

from sarjax.evaluation.catalogue import DIVERSITY_PARTS, JUDGED, METRICS, REFERENCE_ROWS, TRAINING_SETS, label
from sarjax.reports.provenance import gain_note, judges_note
from sarjax.reports.table import Cell, Table

Scores = Mapping[str, Any]

COLUMNS = 8  # scores in one table by class
STUDIES = {"recognition": "Recognition", "xfake": "X-Fake-style utility"}


def heading(key: str, metrics: Scores) -> str:
    return f"{label(key, metrics)} {METRICS[key].arrow}"


def score_cell(scores: Scores, key: str) -> Cell:
    """A score, with its interval aside."""
    metric, interval = METRICS[key], scores["intervals"].get(key, (None, None))
    low, high = map(metric.format, interval)
    return Cell(metric.format(scores[key]), f"{low} to {high}" if low != high else "")


def overall_table(name: str, metrics: Scores) -> Table:
    references = {REFERENCE_ROWS[key]: row for key, row in metrics["references"].items()}
    scored = metrics, *references.values()
    rows = [
        [Cell(heading(key, metrics), metric.meaning), *(score_cell(scores, key) for scores in scored)]
        for key, metric in METRICS.items()
        if metrics[key] is not None
    ]
    notes = [
        f"{metrics['n']} real chips. Under each score is its 95% interval.",
        "↑ higher is better, ↓ lower is better, ≈ best when near that of real chips.",
        judges_note(metrics),
    ]
    return Table("Scores", ["Score", name, *references], rows, notes)


def class_tables(metrics: Scores) -> list[Table]:
    """As many tables as it takes for each to fit the page."""
    classes, real = metrics["per_class"], metrics["references"]["real"]["per_class"]

    def cell(name: str, key: str) -> Cell:
        score, own = score_cell(classes[name], key), real[name][key] if key in JUDGED else None
        beside = [score.aside, "" if own is None else f"judge's own: {METRICS[key].format(own)}"]
        return Cell(score.text, "; ".join(filter(None, beside)))

    keys = [key for key in METRICS if any(scores[key] is not None for scores in classes.values())]
    if not keys or "azimuth_deg" not in metrics["chips"]:  # chips with no labels are one class
        return []
    tables, width = [], math.ceil(len(keys) / math.ceil(len(keys) / COLUMNS))
    for start in range(0, len(keys), width):
        some = keys[start : start + width]
        rows = [
            [Cell(name, f"{row['n']} chips"), *(cell(name, key) for key in some)]
            for name, row in classes.items()
        ]
        title = "By class, continued" if start else "By class"
        tables.append(Table(title, ["Class", *(heading(key, metrics) for key in some)], rows))
    return tables


def recognition_table(recognition: Scores) -> Table:
    """The main paper's table 9, also by how far a test chip is from the nearest training azimuth."""
    bands = recognition["rows"]["real"]["by_gap"]
    headings = ["Trained on", "Accuracy ↑"]
    headings += ["{:g}° to {:g}° away ({} chips)".format(*band["gap_deg"], band["n"]) for band in bands]
    rows = [
        [
            Cell(TRAINING_SETS[name]),
            Cell(f"{row['accuracy']:.1%}", f"± {row['std']:.1%}" if len(row["by_seed"]) > 1 else ""),
            *(Cell(f"{band['accuracy']:.1%}") for band in row["by_gap"]),
        ]
        for name, row in recognition["rows"].items()
    ]
    return Table(STUDIES["recognition"], headings, rows, [recognition["description"], gain_note(recognition)])


def utility_table(xfake: Scores) -> Table:
    """Φ-GAN's figure 4a."""
    columns = {
        "accuracy": ("Accuracy ↑", ".1%"),
        "angle_error_deg": ("Azimuth error (°) ↓", ".1f"),
        "uncertainty": ("Uncertainty ↓", ".3f"),
        "aleatoric": ("Aleatoric", ".3f"),
        "epistemic": ("Epistemic", ".3f"),
    }
    rows = [
        [Cell(name.capitalize()), *(Cell(format(row[key], spec)) for key, (_, spec) in columns.items())]
        for name, row in xfake["rows"].items()
    ]
    headings = ["Chips", *(text for text, _ in columns.values())]
    return Table(STUDIES["xfake"], headings, rows, [xfake["description"]])


def run_tables(name: str, metrics: Scores) -> list[Table]:
    optional = {"recognition": recognition_table, "xfake": utility_table}
    return [
        overall_table(name, metrics),
        *class_tables(metrics),
        *(table(metrics[key]) for key, table in optional.items() if metrics.get(key)),
    ]


def missing(metrics: Scores) -> dict[str, list[str]]:
    """The scores and reference rows that could not be had, grouped by reason."""
    absent = {label(key, metrics): reason for key, reason in metrics["missing"].items()}
    absent |= {REFERENCE_ROWS[key]: reason for key, reason in metrics["missing_references"].items()}
    absent |= {STUDIES[key]: reason for key, reason in metrics.get("missing_validations", {}).items()}
    for name, row in metrics["references"].items():
        own = {
            key: reason
            for key, reason in row["missing"].items()
            if key not in (*metrics["missing"], *DIVERSITY_PARTS)
        }
        for reason in dict.fromkeys(own.values()):
            labels = ", ".join(label(key, metrics) for key in own if own[key] == reason)
            absent[f"{REFERENCE_ROWS[name]}: {labels}"] = reason
    return {reason: [name for name in absent if absent[name] == reason] for reason in absent.values()}
