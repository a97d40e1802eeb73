"""The options that say how files are read, and the turn and crop that they give each chip."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from typing import Any, Self

import numpy as np
from PIL import Image

from sarjax.data.files import MAX_SIDE
from sarjax.data.framing import centre_square, centred_on_target
from sarjax.data.records import Record
from sarjax.data.scaling import SCALINGS, UNITS, Chip
from sarjax.errors import InputError
from sarjax.physics.location import SIDES

SENSES = {"clockwise": 1.0, "counterclockwise": -1.0}


@dataclasses.dataclass(frozen=True)
class Preprocessing:
    """The options of `read_chips`. `sarjax.configs.data` has the same fields and says what each means."""

    size: int | None = None
    scaling: str = "auto"
    resize: bool = False
    shadow: str = "up"
    azimuth_sense: str = "clockwise"
    azimuth_offset_deg: float = 0.0
    azimuth_period_deg: float | None = None
    units: str = "auto"
    centre: bool = False

    def __post_init__(self) -> None:
        _check_choice("scaling", self.scaling, ("auto", *SCALINGS))
        _check_choice("units", self.units, ("auto", *UNITS))
        _check_choice("shadow", self.shadow, SIDES)
        _check_choice("azimuth_sense", self.azimuth_sense, SENSES)
        if self.azimuth_period_deg is not None:
            _check_choice("azimuth_period_deg", self.azimuth_period_deg, (180, 360))
        if self.size is not None and not 1 <= self.size <= MAX_SIDE:
            raise InputError(f"size is {self.size}, and must be from 1 to {MAX_SIDE}")
        if not math.isfinite(self.azimuth_offset_deg):
            raise InputError(f"azimuth_offset_deg is {self.azimuth_offset_deg}, and must be finite")

    @classmethod
    def from_fields(cls, values: Mapping[str, Any]) -> Self:
        """Picks these options out of a config section or of command-line arguments."""
        return cls(**{field.name: values[field.name] for field in dataclasses.fields(cls)})

    def frame(self, chip: Chip, side: int, record: Record) -> tuple[Chip, float]:
        """The chip upright and at this side, and how many of the file's pixels one now spans."""
        if record.provenance is None:  # chips that sarjax wrote are upright and centred already
            chip = np.rot90(chip, SIDES.index(self.shadow))
            chip = centred_on_target(chip) if self.centre else chip
        if not self.resize:
            return centre_square(chip, side, clutter=self.size is None), 1.0
        square = Image.fromarray(np.ascontiguousarray(centre_square(chip, min(chip.shape))))
        return np.asarray(square.resize((side, side), Image.Resampling.BILINEAR)), min(chip.shape) / side

    def azimuths(self, records: Collection[Record], period_deg: float) -> np.ndarray:
        """The rows' azimuths in our convention."""
        stated = np.array([record.azimuth_deg for record in records], float)
        turned = SENSES[self.azimuth_sense] * stated + self.azimuth_offset_deg
        ours = np.where([record.converted for record in records], stated, turned)
        return ours % period_deg % period_deg  # once would round -1e-20 up to the period


def _check_choice(option: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise InputError(f"{option} is {value!r}, and must be one of {', '.join(map(str, choices))}")
