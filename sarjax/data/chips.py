"""A set of labelled chips, and its division into training and test chips."""

import copy
import dataclasses
import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from jaxtyping import Float, Int

from sarjax.data.options import Preprocessing
from sarjax.data.scaling import scaled_arrays
from sarjax.errors import InputError
from sarjax.options import one_of
from sarjax.physics.sensor import Sensor

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SPLITS = {"": ""} | dict.fromkeys(("train", "training", "trainval"), "train")
SPLITS |= dict.fromkeys(("test", "testing", "eval"), "test")
SPLITS |= dict.fromkeys(("unused", "val", "valid", "validation"), "unused")

ESTIMATED, UNSURE = "estimated", "unsure"  # an azimuth that sarjax found, and one that it doubts

_BLANKS = {
    "classes": "",
    "azimuths_deg": np.nan,
    "depressions_deg": np.nan,
    "serials": "",
    "paths": "",
    "splits": "",
    "azimuth_sources": "",
}
_COLUMNS = ("images", *_BLANKS, "file_sides")
_UNSET: Any = None


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Chips:
    """Chips of one size, with a row of labels each. Index it with a mask, indices or a slice.

    Only the images are needed. They are scaled as files would be, and one label may stand for all.
    """

    images: Float[np.ndarray, "n h w"]  # float32 amplitude in [0, 1]
    classes: np.ndarray = _UNSET  # names; "" where unknown
    azimuths_deg: Float[np.ndarray, " n"] = _UNSET  # in [0, 360); NaN where unknown
    depressions_deg: Float[np.ndarray, " n"] = _UNSET  # NaN where unknown
    serials: np.ndarray = _UNSET  # "" where unknown
    paths: np.ndarray = _UNSET  # absolute; "" for a chip that is in no file
    scaling: str = "auto"  # how amplitude was, or is to be, mapped to [0, 1]
    sensor: Sensor | None = None  # None where the source does not say
    azimuth_period_deg: float = 360.0  # 180 where front and back are not told apart
    simulated: bool = False
    splits: np.ndarray = _UNSET  # "train", "test", "unused", or "" where the source does not say
    file_sides: Int[np.ndarray, " n"] = _UNSET  # each one's shorter side before cropping; given once scaled
    units: str = "auto"  # of the numbers in `images` as they are given
    azimuth_sources: np.ndarray = _UNSET  # ESTIMATED, UNSURE, or "" for an azimuth that was given

    def __post_init__(self) -> None:
        fields, given = vars(self), self.file_sides is None
        if given:
            options = Preprocessing.given(units=self.units, azimuth_period_deg=self.azimuth_period_deg)
            fields["images"], fields["scaling"] = scaled_arrays(self.images, options.units, self.scaling)
            fields["file_sides"] = np.full(len(self), min(self.images.shape[1:]))
            fields["azimuth_period_deg"] = options.azimuth_period_deg or 360.0
        for name, blank in _BLANKS.items():
            fields[name] = column(
                blank if fields[name] is None else fields[name], type(blank), name, len(self)
            )
        fields["azimuths_deg"] = self.azimuths_deg % self.azimuth_period_deg % self.azimuth_period_deg
        if given:
            fields["depressions_deg"] = np.abs(self.depressions_deg)
            fields["splits"] = np.array(
                [SPLITS[one_of("split", x.lower(), SPLITS)] for x in self.splits], str
            )
        if (self.depressions_deg > 90).any():
            raise InputError("depressions_deg must be at most 90")

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: Any) -> Self:
        if isinstance(rows, np.ndarray) and rows.dtype == bool and len(rows) == len(self) and rows.all():
            return self  # a large set is not copied for nothing
        rows, part = [rows] if isinstance(rows, int | np.integer) else rows, copy.copy(self)
        vars(part).update({name: getattr(self, name)[rows] for name in _COLUMNS})
        return part

    def __repr__(self) -> str:
        labelled = f"{np.isfinite(self.azimuths_deg).sum():,} with azimuths"
        side = "×".join(map(str, self.images.shape[1:]))
        return f"Chips({len(self):,} of {side}, {listed(sorted(set(self.classes) - {''}))}, {labelled})"

    def labels(self, class_names: Sequence[str]) -> Int[np.ndarray, " n"]:
        """Each chip's position in `class_names`."""
        position = {name: index for index, name in enumerate(class_names)}
        return np.array([position[name] for name in self.classes], np.int32)

    def fingerprint(self) -> str:
        """A hash of the pixels and labels, whatever folder they were read from."""
        digest = hashlib.sha256("\0".join(self.classes).encode())
        for values in (self.images, self.azimuths_deg, self.depressions_deg):
            digest.update(np.ascontiguousarray(values, np.float32).data)
        return digest.hexdigest()[:16]

    def contents(self) -> str | None:
        """Like the fingerprint, but the same in any order. None if there are no chips."""
        each = sorted(self[row].fingerprint() for row in range(len(self)))
        return hashlib.sha256("".join(each).encode()).hexdigest()[:16] if each else None

    def plot(self) -> "Figure":
        """A row for each class, with up to eight chips all round and the heading that each label claims."""
        from sarjax.data.plotting import contact_sheet  # Matplotlib is slow to import

        return contact_sheet(
            self.classes, self.azimuths_deg, self.azimuth_period_deg, self.images.__getitem__
        )


def column(values: Any, kind: type, name: str, count: int | None = None) -> np.ndarray:
    """A caller's names or angles as a flat array. One value stands for `count` rows."""
    try:
        array: np.ndarray = np.asarray(values, None if isinstance(values, np.ndarray) else object)
        if array.dtype == object and kind is str:  # a name that is missing is None or NaN
            array = np.reshape([_name(each) for each in array.flat], array.shape)
        array = array.astype(kind)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} takes {'names' if kind is str else 'numbers'}, not {values!r:.60}"
        ) from None
    if kind is float and np.isinf(array).any():
        raise InputError(f"{name} has an infinite value")
    if count is not None and array.ndim and array.size != count:
        raise InputError(f"there are {array.size} {name} for {count} chips")
    return array.ravel() if array.ndim or count is None else np.full(count, array)


def _name(value: Any) -> str:
    if not (value is None or np.isscalar(value)):
        raise TypeError
    return "" if value is None or value != value else str(value)


def listed(names: Sequence[str]) -> str:
    return f"classes {', '.join(names)}" if 0 < len(names) <= 5 else f"{len(names) or 'no'} classes"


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
