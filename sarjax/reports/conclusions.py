"""The three sentences that open a report. Each is computed from metrics.json."""

import collections
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from sarjax.evaluation.catalogue import METRICS

Scores = Mapping[str, Any]
Standing = Literal["better", "level", "worse"]

COPIES = ("nearest_training", "mirrored")
SECTOR_DEG = 30
_NAMES = {"cmae_deg": "azimuth error", "class_accuracy": "class accuracy", "target_ssim": "target SSIM"}


def conclusions(metrics: Scores) -> list[str]:
    return [_against_copying(metrics), _against_second_look(metrics), _weakest(metrics)]


def _against_copying(metrics: Scores) -> str:
    """On realism, azimuth and class, each against whichever copy does best there."""
    copies = [metrics["references"][name] for name in COPIES if name in metrics["references"]]
    if not copies:
        return f"Whether it beats copying is unknown: that row {_absence(metrics, COPIES[0])}."
    clauses: dict[Standing, list[str]] = {"better": [], "level": [], "worse": []}
    for key in _shared(metrics, copies, ("fid", "sar_fd"), ("cmae_deg", "afs"), ("class_accuracy",)):
        best = min((row for row in copies if row[key] is not None), key=lambda row: _loss(row, key))
        figures = f"{_figure(metrics, key)} against {_figure(best, key)}"
        clauses[_standing(metrics, best, key)].append(f"{_name(key)} ({figures})")
    if not any(clauses.values()):
        return "Whether it beats copying is unknown: it has no score of realism, azimuth or class."
    lead = "beats copying only in part" if clauses["worse"] else "beats copying"
    found = _listed([f"{standing} on {_listed(scores)}" for standing, scores in clauses.items() if scores])
    return (
        f"It {lead if clauses['better'] else 'does not beat copying'}: "
        f"beside the best copy of a training chip, plain or mirrored, it is {found}."
    )


def _against_second_look(metrics: Scores) -> str:
    if not (look := metrics["references"].get("second_look")):
        return (
            f"Its distance from a second real look is unknown: that row {_absence(metrics, 'second_look')}."
        )
    clauses = []
    for key in _shared(metrics, [look], ("fid", "sar_fd"), ("delta_enl",), ("diversity",)):
        ratio = f"{metrics[key] / look[key]:.1f} times the" if look[key] > 0 else "another"
        clauses.append(f"{ratio} {_name(key)} ({_figure(metrics, key)} against {_figure(look, key)})")
    return f"Beside a second real look at the same views, it has {_listed(clauses)}."


def _weakest(metrics: Scores) -> str:
    """The class and the sector with the worst mean of one score."""
    chips = metrics["chips"]
    columns = {"cmae_deg": "angle_error_deg", "afs": "afs", "target_ssim": "target_ssim"}
    key = next((key for key, column in columns.items() if column in chips), None)
    if key is None or "azimuth_deg" not in chips:
        return "Where it is weakest is unknown: that needs the chips' classes and azimuths."
    starts = (SECTOR_DEG * int(azimuth // SECTOR_DEG) for azimuth in chips["azimuth_deg"])
    groupings = (
        [f"on {name}" for name in chips["class"]],
        [f"from {at}° to {at + SECTOR_DEG}°" for at in starts],
    )
    clauses = []
    for places in groupings:
        groups = collections.defaultdict(list)
        for place, value in zip(places, chips[columns[key]], strict=True):
            groups[place].append(value)
        means = {place: {key: statistics.fmean(values)} for place, values in groups.items()}
        worst = max(means, key=lambda place: _loss(means[place], key))
        clauses += [f"{worst} ({_figure(means[worst], key)})"] * (len(means) > 1)
    where = f"is weakest {_listed(clauses)}" if clauses else "was scored on one class in one sector"
    return f"By {_name(key)}, which is {_figure(metrics, key)} overall, it {where}."


def _shared(metrics: Scores, rows: Sequence[Scores], *choices: Sequence[str]) -> list[str]:
    """Of each set of scores, the first that the generator and one of these rows both have."""
    had = {key for row in rows for key in METRICS if None not in (metrics[key], row[key])}
    return [key for keys in choices if (key := next(filter(had.__contains__, keys), None))]


def _loss(row: Scores, key: str) -> float:
    return -row[key] if METRICS[key].better == "higher" else row[key]


def _standing(ours: Scores, theirs: Scores, key: str) -> Standing:
    """Two scores are level if either lies in the other's interval."""
    for row, other in ((ours, theirs), (theirs, ours)):
        low, high = row["intervals"].get(key, (row[key], row[key]))
        if low <= other[key] <= high:
            return "level"
    return "better" if _loss(ours, key) < _loss(theirs, key) else "worse"


def _absence(metrics: Scores, row: str) -> str:
    reason = metrics["missing_references"][row]
    return reason if reason.startswith("needs") else f"is missing, since {reason}"


def _name(key: str) -> str:
    return _NAMES.get(key, "diversity" if key == "diversity" else METRICS[key].label)


def _figure(row: Scores, key: str) -> str:
    return METRICS[key].format(row[key]) + "°" * key.endswith("_deg")


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
