"""From a file's pixels to a square of amplitude in [0, 1], with the shadow pointing up."""

import dataclasses
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any, Self

import numpy as np
from jaxtyping import Float
from PIL import Image

from sarjax.data.files import MAX_SIDE
from sarjax.data.records import Catalogue
from sarjax.errors import InputError

Chip = Float[np.ndarray, "h w"]

DYNAMIC_RANGE_DB = 60.0
QUARTER_TURNS = {"up": 0, "right": 1, "down": 2, "left": 3}  # anticlockwise, to bring the shadow up
SENSES = {"clockwise": 1.0, "counterclockwise": -1.0}


def _over_peak(amplitude: Chip) -> Chip:
    return amplitude / (amplitude.max() or 1)


SCALINGS: dict[str, Callable[[Chip], Chip]] = {
    "clipped": lambda a: 3 * _over_peak(a),  # Φ-GAN's, and close to MSTAR's JPEGs
    "linear": _over_peak,
    "db": lambda a: 1 + 20 * np.log10(np.maximum(_over_peak(a), 1e-12)) / DYNAMIC_RANGE_DB,
    "quarter-power": lambda a: np.sqrt(_over_peak(a)),
    "as-is": lambda a: a,
    "signed": lambda a: (a + 1) / 2,
}


@dataclasses.dataclass(frozen=True)
class Preprocessing:
    """The options of `read_chips`. `sarjax.configs.data` has the same fields and says what each means."""

    size: int = 128
    scaling: str = "auto"
    resize: bool = False
    shadow: str = "up"
    azimuth_sense: str = "clockwise"
    azimuth_offset_deg: float = 0.0
    azimuth_period_deg: float | None = None

    def __post_init__(self) -> None:
        _check_choice("scaling", self.scaling, ("auto", *SCALINGS))
        _check_choice("shadow", self.shadow, QUARTER_TURNS)
        _check_choice("azimuth_sense", self.azimuth_sense, SENSES)
        if self.azimuth_period_deg is not None:
            _check_choice("azimuth_period_deg", self.azimuth_period_deg, (180, 360))
        if not 1 <= self.size <= MAX_SIDE:
            raise InputError(f"size is {self.size}, and must be from 1 to {MAX_SIDE}")
        if not math.isfinite(self.azimuth_offset_deg):
            raise InputError(f"azimuth_offset_deg is {self.azimuth_offset_deg}, and must be finite")

    @classmethod
    def from_fields(cls, values: Mapping[str, Any]) -> Self:
        """Picks these options out of a config section or of command-line arguments."""
        return cls(**{field.name: values[field.name] for field in dataclasses.fields(cls)})

    def of(self, catalogue: Catalogue) -> Self:
        """The options for this source. Chips that sarjax wrote are upright already."""
        upright: dict[str, Any] = {"shadow": "up", "azimuth_sense": "clockwise", "azimuth_offset_deg": 0.0}
        return dataclasses.replace(self, **upright) if catalogue.provenance else self

    def frame(self, amplitude: Chip) -> tuple[Chip, float]:
        """The chip turned upright and brought to size, and how many of the file's pixels one now spans."""
        amplitude = np.rot90(amplitude, QUARTER_TURNS[self.shadow])
        if not self.resize:
            return centre_square(amplitude, self.size), 1.0
        side = min(amplitude.shape)
        square = Image.fromarray(centre_square(amplitude, side))
        return np.asarray(square.resize((self.size, self.size), Image.Resampling.BILINEAR)), side / self.size

    def azimuths(self, stated_deg: np.ndarray, period_deg: float) -> np.ndarray:
        """The source's azimuths in our convention."""
        turned = SENSES[self.azimuth_sense] * stated_deg + self.azimuth_offset_deg
        return turned % period_deg % period_deg  # once would round -1e-20 up to the period


def _check_choice(option: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f"{option} is {value!r}, and must be one of {', '.join(map(str, choices))}")


def centre_square(image: Chip, size: int) -> Chip:
    """Crops, or pads with the darkest value, evenly on both sides. Nothing is stretched."""
    height, width = (min(side, size) for side in image.shape)
    top, left = (image.shape[0] - height) // 2, (image.shape[1] - width) // 2
    row, column = (size - height) // 2, (size - width) // 2
    square = np.full((size, size), image.min())
    square[row : row + height, column : column + width] = image[top : top + height, left : left + width]
    return square


def amplitude(values: np.ndarray) -> Chip:
    """Magnitude as float32. Unsigned 8- and 16-bit values become fractions of their full scale."""
    if values.dtype.kind == "u" and values.dtype.itemsize <= 2:
        return np.divide(values, np.iinfo(values.dtype).max, dtype=np.float32)
    return (np.abs(values) if values.dtype.kind == "c" else values).astype(np.float32)


def scale(chip: Chip, scaling: str) -> Chip:
    if scaling not in ("as-is", "signed") and chip.min() < 0:
        raise InputError(
            "has negative pixels, so it is not amplitude: for values in [-1, 1], set scaling to signed"
        )
    if scaling in ("as-is", "signed") and np.abs(chip).max() > 1.5:  # generators overshoot a little
        raise InputError(
            f"reaches {np.abs(chip).max():g}, too far for scaling {scaling}: choose linear or clipped"
        )
    return np.clip(SCALINGS[scaling](chip), 0, 1)
