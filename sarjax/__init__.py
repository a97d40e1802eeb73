"""Generate the SAR aspect angles that nobody collected.

Conventions, everywhere in the package:

- Networks take NHWC images in [-1, 1]. Outside them, amplitude is in [0, 1].
- Angles are degrees, clockwise from up, and any real value is taken modulo 360.
- The radar is at the bottom of a chip, so shadows point up.
"""

import importlib
from typing import TYPE_CHECKING, Any

from sarjax.errors import InputError

if TYPE_CHECKING:
    from sarjax.data.chips import Chips
    from sarjax.data.reading import read_chips
    from sarjax.interface import evaluate, fit
    from sarjax.model import Model, load

__all__ = ["Chips", "InputError", "Model", "evaluate", "fit", "load", "read_chips"]

# Imported on first use, so that `sarjax --help` and `sarjax data` do not wait for JAX.
_HOMES = {
    "Chips": "data.chips",
    "Model": "model",
    "evaluate": "interface",
    "fit": "interface",
    "load": "model",
    "read_chips": "data.reading",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sarjax' has no attribute {name!r}")
    return getattr(importlib.import_module(f"sarjax.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
