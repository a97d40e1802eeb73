"""What each protocol changes in the defaults."""

from collections.abc import Callable
from typing import Any

from sarjax.data.names import MSTAR_CLASSES
from sarjax.options import Changes

_FIVE_CLASSES = {"protocol_classes": ("2S1", "BRDM2", "D7", "T62", "ZIL131"), "depression_deg": 15.0}
_TEN_CLASSES = {"protocol_classes": MSTAR_CLASSES, "depression_deg": 17.0, "test_depression_deg": 15.0}
_FEW_SHOT_CLASSIFIER = {  # chosen on the unused 17° chips
    "steps": 1000,
    "learning_rate": 1e-2,
    "muon": True,
    "widths": (16, 32, 64, 128),
    "azimuth_step_deg": 1.0,
}


def _data(**fields: Any) -> Callable[[str], Changes]:
    return lambda scale: {f"data.{name}": value for name, value in fields.items()}


def _recognition(**fields: Any) -> Callable[[str], Changes]:
    """A protocol whose point is how well its test chips are recognised."""

    def changes(scale: str) -> Changes:
        study = {"enabled": True, "network": "small", "tested_on": "test"}
        study |= {} if scale == "smoke" else _FEW_SHOT_CLASSIFIER
        return {**_data(**fields)(scale), **{f"auxiliary.recognition.{name}": x for name, x in study.items()}}

    return changes


# Each takes the scale's name.
PROTOCOLS: dict[str, Callable[[str], Changes]] = {
    "holdout": _data(**_FIVE_CLASSES, standard_serials=True, holdout_deg=(90.0, 145.0)),
    "interpolation": _data(**_FIVE_CLASSES, standard_serials=True),
    "custom": _data(),
    "few_shot": _recognition(**_TEN_CLASSES, standard_serials=True, chips_per_class=12),
    "depression": _recognition(depression_deg=17.0, test_depression_deg=30.0),
    "mstar_10pct": _data(**_TEN_CLASSES, standard_serials=True, train_chips=237),
    "mstar_5pct": _data(**_TEN_CLASSES, standard_serials=True, train_chips=121),
    "opensarship": _data(protocol_classes=("Cargo", "Tanker"), train_chips=46, azimuth_period_deg=180.0),
    "sar_airplane": _data(train_chips=20),
}
