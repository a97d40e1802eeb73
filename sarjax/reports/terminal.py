"""metrics.json as text for a terminal."""

import textwrap
from collections.abc import Mapping
from typing import Any

from sarjax.evaluation.catalogue import METRICS, label
from sarjax.reports.conclusions import conclusions
from sarjax.reports.provenance import gain_note, judges_note

WIDTH = 110
_HEADINGS = {
    "real": "Real",
    "second_look": "2nd look",
    "nearest_training": "Nearest",
    "blurred": "Blurred",
    "mirrored": "Mirrored",
}


def summary(metrics: Mapping[str, Any]) -> str:
    """A line for each score: its value, its interval and the reference rows', or why there is none."""
    rows = metrics["references"]
    lines = [
        f"{'':<26}{'Score':>8}  {'95% interval':<18}" + "".join(f"{_HEADINGS[name]:>10}" for name in rows)
    ]
    for key, metric in METRICS.items():
        bounds = " to ".join(map(metric.format, metrics["intervals"].get(key, ())))
        beside = f"{bounds:<18}" + "".join(f"{metric.format(row[key]):>10}" for row in rows.values())
        heading = f"{label(key, metrics)} {metric.arrow}"
        lines.append(f"{heading:<26}{metric.format(metrics[key]):>8}  {metrics['missing'].get(key, beside)}")
    notes = [judges_note(metrics)]
    if study := metrics.get("recognition"):
        notes.append(gain_note(study))
    opening, closing = (textwrap.fill(" ".join(part), WIDTH) for part in (conclusions(metrics), notes))
    return "\n\n".join(filter(None, [opening, "\n".join(lines), closing]))
