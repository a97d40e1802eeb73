"""A set of labelled chips, and its division into training and test chips."""

import dataclasses
import hashlib
from collections.abc import Sequence
from typing import Self

import numpy as np
from jaxtyping import Float, Int

from sarjax.physics.sensor import Sensor

_COLUMNS = (
    "images",
    "classes",
    "azimuths_deg",
    "depressions_deg",
    "serials",
    "paths",
    "splits",
    "file_sides",
)


@dataclasses.dataclass(frozen=True, eq=False)
class Chips:
    """Chips of one size, with a row of labels each. Index it with a mask, indices or a slice."""

    images: Float[np.ndarray, "n h w"]  # float32 amplitude in [0, 1]
    classes: np.ndarray  # names
    azimuths_deg: Float[np.ndarray, " n"]  # in [0, 360); NaN where unknown
    depressions_deg: Float[np.ndarray, " n"]  # NaN where unknown
    serials: np.ndarray  # "" where unknown
    paths: np.ndarray  # absolute; "" for a chip that is in no file
    scaling: str = "as-is"  # how amplitude was mapped to [0, 1]
    sensor: Sensor | None = None  # None where the source does not say
    azimuth_period_deg: float = 360.0  # 180 where front and back are not told apart
    simulated: bool = False
    splits: np.ndarray = None  # type: ignore[assignment]  # "train", "test", "unused", or "" where not stated
    file_sides: Int[np.ndarray, " n"] = None  # type: ignore[assignment]  # each one's shorter side, uncropped

    def __post_init__(self) -> None:
        for name, blank in (("splits", ""), ("file_sides", min(self.images.shape[1:]))):
            if getattr(self, name) is None:
                object.__setattr__(self, name, np.full(len(self), blank))

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return dataclasses.replace(self, **{name: getattr(self, name)[rows] for name in _COLUMNS})

    def labels(self, class_names: Sequence[str]) -> Int[np.ndarray, " n"]:
        """Each chip's position in `class_names`."""
        position = {name: index for index, name in enumerate(class_names)}
        return np.array([position[name] for name in self.classes], np.int32)

    def fingerprint(self) -> str:
        """A hash of the pixels and labels, whatever folder they were read from."""
        digest = hashlib.sha256("\0".join(self.classes).encode())
        for column in (self.images, self.azimuths_deg, self.depressions_deg):
            digest.update(np.ascontiguousarray(column, np.float32).data)
        return digest.hexdigest()[:16]


@dataclasses.dataclass(frozen=True, eq=False)
class Split:
    """What a protocol makes of a data set. Every part holds the chosen classes only."""

    class_names: tuple[str, ...]
    train: Chips
    test: Chips  # may be empty, when a user trains on everything
    unused: Chips  # at the training depression, and in neither part above
    reference: Chips  # what the scoring networks learn from; never a test chip
    reference_source: str  # which chips those are, in words, for the report
    description: str  # the protocol, in words
