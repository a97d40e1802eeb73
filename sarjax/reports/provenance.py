"""What data and budget stand behind a result, as facts for metrics.json and as words for its tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sarjax.data.chips import ESTIMATED, UNSURE, Split
from sarjax.evaluation.catalogue import JUDGED, METRICS, TRAINING_SETS

SIMULATED = "Simulated vehicles, not measured data."
JPEG = "The source is 8-bit JPEG, where the papers start from complex chips."
AZIMUTHS = {
    ESTIMATED: "Some azimuths were estimated from the chips, not measured.",
    UNSURE: "Some azimuths are unsure estimates, and may be in the wrong order.",
}
AIDS = "Short-budget aids are on, so this is not the published objective alone."


def describe_data(split: Split) -> dict[str, Any]:
    """The `data` entry of metrics.json. It holds no path, so that it means the same on any machine."""
    azimuths = np.concatenate([split.train.azimuths_deg, split.test.azimuths_deg])
    classes = np.concatenate([split.train.classes, split.test.classes])
    return {
        "description": split.description,
        "fingerprint": split.train.fingerprint() + split.test.fingerprint(),
        "contents": {"train": split.train.contents(), "test": split.test.contents()},
        "simulated": split.train.simulated,
        "jpeg": any(
            path.lower().endswith((".jpg", ".jpeg")) for path in (*split.train.paths, *split.test.paths)
        ),
        "azimuth_sources": sorted(
            {*split.train.azimuth_sources.tolist(), *split.test.azimuth_sources.tolist()} - {""}
        ),
        "train": len(split.train),
        "test": len(split.test),
        "classes": {name: _coverage(azimuths[classes == name]) for name in split.class_names},
    }


def _coverage(azimuths_deg: np.ndarray) -> dict[str, float]:
    if not len(ordered := np.sort(azimuths_deg[~np.isnan(azimuths_deg)]).astype(float)):
        return {"chips": len(azimuths_deg)}
    steps = np.diff(ordered, append=ordered[0] + 360)
    facts = {"first_deg": ordered[0], "last_deg": ordered[-1], "step_deg": np.median(steps)}
    return {"chips": len(ordered)} | {name: round(float(value), 1) for name, value in facts.items()}


def caveats(data: Mapping[str, Any], aids: bool = False) -> list[str]:
    """How a result's setting differs from the papers'. Every table and figure says these."""
    applies = {SIMULATED: data["simulated"], JPEG: data["jpeg"], AIDS: aids}
    applies |= {AZIMUTHS[source]: True for source in data.get("azimuth_sources", ())}
    return [words for words in applies if applies[words]]


def judges_note(metrics: Mapping[str, Any]) -> str:
    """The judges' own errors, which bound what their scores can show."""
    judges = [judge for judge in metrics["judges"].values() if judge["on_real"].keys() & set(JUDGED)]
    own = [
        f"{METRICS[key].label} {METRICS[key].format(value)}"
        for judge in judges
        for key, value in judge["on_real"].items()
        if metrics[key] is not None
    ]
    if not own:
        return ""
    chips = (
        "the real chips" if judges[0]["held_out"] else "real chips that they learnt from, which flatter them"
    )
    source = metrics["comparison"]["judges"]
    return f"The judges learnt from {source}. Their own scores on {chips}: {'; '.join(own)}."


def gain_note(recognition: Mapping[str, Any]) -> str:
    gain = recognition["gain"]
    strongest = recognition["rows"][gain["over"]]["accuracy"]
    return (
        f"Adding generated chips changes recognition by {100 * gain['accuracy']:+.1f} points from the "
        f"strongest row without them ({TRAINING_SETS[gain['over']].lower()}, {strongest:.1%})."
    )
