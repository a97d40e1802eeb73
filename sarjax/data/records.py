"""What is known of a data set before any pixel is read."""

import dataclasses
import math
from typing import NamedTuple, Self

from sarjax.data.chips import Chips
from sarjax.physics.sensor import Sensor


@dataclasses.dataclass(frozen=True)
class Provenance:
    """The fields of `Chips` that describe the whole set. They are saved beside chips that sarjax writes."""

    scaling: str = "as-is"
    sensor: Sensor | None = None
    azimuth_period_deg: float = 360.0
    simulated: bool = False

    @classmethod
    def of(cls, chips: Chips) -> Self:
        return cls(chips.scaling, chips.sensor, chips.azimuth_period_deg, chips.simulated)


class Record(NamedTuple):
    """The labels of one chip."""

    path: str  # absolute, with `scene.zip!member` inside an archive
    class_name: str
    azimuth_deg: float  # NaN where unknown
    depression_deg: float = math.nan
    serial: str = ""
    split: str = ""  # "train", "test", "unused", or "" where the source does not say
    converted: bool = False  # whether the azimuth is in our convention already, whatever the file's is
    provenance: Provenance | None = None  # of a chip that sarjax wrote, and so scaled and turned
    azimuth_source: str = ""  # as in `Chips`


@dataclasses.dataclass
class Catalogue:
    """The chips that a manifest or folder holds, and the files that were passed over."""

    records: list[Record] = dataclasses.field(default_factory=list)
    skipped: dict[str, str] = dataclasses.field(default_factory=dict)  # path: why it is not a chip
    faults: list[str] = dataclasses.field(default_factory=list)  # a line for each damaged chip
