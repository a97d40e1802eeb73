"""Refuses a `config.auxiliary` that cannot work. It is quick, so that it can precede training."""

from ml_collections import ConfigDict

from sarjax.auxiliary.recognizer import TRUNKS
from sarjax.errors import InputError

_POSITIVE = (
    "azimuth_step_deg",
    "batch_size",
    "draws",
    "gain",
    "latent_size",
    "learning_rate",
    "pixel_sigma",
    "seeds",
    "simulated_chips",
    "steps",
)
_CHOICES = {"network": tuple(TRUNKS), "tested_on": ("test", "unused")}


def check_auxiliary(section: ConfigDict, path: str = "auxiliary") -> None:
    for name, value in section.items():
        if isinstance(value, ConfigDict):
            check_auxiliary(value, f"{path}.{name}")
        elif name in _POSITIVE and not value > 0:
            raise InputError(f"{path}.{name} must be above 0, not {value}")
        elif name in _CHOICES and value not in _CHOICES[name]:
            raise InputError(f"{path}.{name} is {value!r}: choose {' or '.join(_CHOICES[name])}")
    if "widths" in section:
        _check_blocks(section.widths, section.side, path)


def _check_blocks(widths: tuple, side: int, path: str) -> None:
    if not widths or not all(isinstance(width, int) and width > 0 for width in widths):
        raise InputError(f"{path}.widths must be whole numbers above 0, not {widths}")
    if side < 1 or side % 2 ** len(widths):
        raise InputError(f"{path}.side is {side}: {len(widths)} blocks need a multiple of {2 ** len(widths)}")
