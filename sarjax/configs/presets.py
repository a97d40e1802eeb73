"""What each method and protocol changes in the defaults, once the scale has been applied."""

from collections.abc import Callable
from typing import Any

Changes = dict[str, Any]

_STYLEGAN2 = {"ada.enabled": True}

# Each takes the scale's name.
METHODS: dict[str, Callable[[str], Changes]] = {
    "ascgan": lambda scale: (
        _STYLEGAN2 | {f"ascgan.{part}": True for part in ("structure", "target", "background")}
    ),
    "stylegan2": lambda scale: _STYLEGAN2,
}

PROTOCOLS: dict[str, Changes] = {}
