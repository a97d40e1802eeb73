"""From a file's numbers to amplitude in [0, 1]: their units, their full scale, and the named scalings."""

import logging
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from jaxtyping import Float

from sarjax.data.files import blaming
from sarjax.errors import InputError
from sarjax.options import one_of

log = logging.getLogger(__name__)

Chip = Float[np.ndarray, "h w"]
Evidence = Literal["amplitude", "db", "unclear"]

DYNAMIC_RANGE_DB = 60.0
MOST_DB = 150.0  # by which any target stands above its clutter
CLIPPED_SHARE = 1e-3  # of a chip's pixels may lie above its highlights, so that a hot pixel sets nothing
HOT = 6.0  # times the fourth brightest pixel
DIM = 0.25  # of full scale: chips whose highlights are below this were not scaled for viewing


def highlights(chip: Chip) -> float:
    """The level that a chip's brightest thousandth reaches, or its peak if all else is flat."""
    rank = max(1, int(CLIPPED_SHARE * chip.size))
    level = np.partition(chip.ravel(), -rank)[-rank]
    return level if level > chip.min() else chip.max()


def _over_peak(amplitude: Chip) -> Chip:
    return amplitude / (amplitude.max() or 1)


def _clipped(amplitude: Chip) -> Chip:
    """Φ-GAN's. A real return spreads over several pixels, so a peak that stands alone is a hot pixel."""
    fourth, peak = np.sort(amplitude, None)[[-4, -1]] if amplitude.size >= 1024 else (0, amplitude.max())
    return 3 * (amplitude / ((fourth if 0 < HOT * fourth < peak else peak) or 1))


SCALINGS: dict[str, Callable[[Chip], Chip]] = {
    "clipped": _clipped,  # close to MSTAR's JPEGs
    "percentile": lambda a: a / (highlights(a) or 1),
    "linear": _over_peak,
    "db": lambda a: 1 + 20 * np.log10(np.maximum(_over_peak(a), 1e-12)) / DYNAMIC_RANGE_DB,
    "quarter-power": lambda a: np.sqrt(_over_peak(a)),
    "as-is": lambda a: a,
    "signed": lambda a: (a + 1) / 2,
}

UNITS: dict[str, Callable[[Chip], Chip]] = {  # each gives amplitude
    "amplitude": lambda values: values,
    "power": lambda values: np.sqrt(np.maximum(values, 0)),
    "db": lambda values: 10 ** (values / 20),
}


def finite_values(values: np.ndarray) -> np.ndarray:
    """Zero amplitude is minus infinity in decibels, and is taken for the darkest pixel."""
    if values.dtype.kind not in "fc" or (finite := np.isfinite(values)).all():
        return values
    if values.dtype.kind == "c" or not finite.any() or not np.isneginf(values[~finite]).all():
        raise InputError(f"{np.sum(~finite)} pixels are NaN or infinite")
    return np.maximum(values, values[finite].min())


def full_scale(dtype: np.dtype) -> int:
    """The value that stands for white: the largest of an unsigned 8- or 16-bit type, and else 1."""
    return int(np.iinfo(dtype).max) if dtype.kind == "u" and dtype.itemsize <= 2 else 1


def magnitude(values: np.ndarray) -> Chip:
    """As float32, over its type's full scale."""
    if values.dtype.kind == "c":
        return np.abs(values).astype(np.float32)
    return np.divide(values, full_scale(values.dtype), dtype=np.float32)


def units_shown(values: np.ndarray) -> Evidence:
    """What a chip's real numbers look like.

    Speckle in decibels spreads over 2 to 30 of them whatever the gain, and has its long tail on the dark
    side. As amplitude it has the tail on the bright side, is never negative, and lies far below the target.
    """
    low, high = float(values.min()), float(values.max())
    if high > 200 or high - low < 10 or (low >= 0 and values.size < 256):
        return "amplitude"
    dark, middle, bright = np.quantile(values[values > low], [0.1, 0.5, 0.9])  # the lowest may be padding
    spread = bright - dark
    if not 2 < spread < 30:
        return "db" if middle < -3 and low > -400 else "amplitude"
    skew = (bright + dark - 2 * middle) / spread
    if low < 0:
        return "db" if skew < 0.05 or middle < -3 else "unclear"
    if high < 3 * middle:
        return "db" if skew < -0.08 else "unclear" if dark > middle / 2 else "amplitude"
    return "unclear" if skew < -0.15 else "amplitude"


def common_units(shown: Sequence[Evidence], paths: Sequence[str]) -> str:
    """The units of files that were made alike. A few that are unclear follow the others."""
    units = "db" if "db" in shown else "amplitude"
    advice = "set data.units (--units, or units= in Python) to amplitude, power or db"
    if units == "db" and "amplitude" in shown:
        first, other = paths[shown.index("db")], paths[shown.index("amplitude")]
        raise InputError(f"{first} looks like decibels and {other} does not: save them alike, or {advice}")
    if 2 * shown.count("unclear") > len(shown):
        raise InputError(f"{paths[shown.index('unclear')]} may or may not be in decibels: {advice}")
    if units == "db":
        log.warning("The pixels look like decibels, and are read as with data.units=db (--units db).")
    return units


def automatic_scaling(chips: Sequence[Chip], integers: bool) -> str:
    """Real numbers stay as they are if they were scaled for viewing already.

    Integers must fill their type for that, since 10, 12 or 14 bits are often saved as 16.
    """
    if any(chip.min() < 0 or chip.max() > 1 for chip in chips):
        return "percentile"
    levels = [highlights(chip) for chip in chips]
    viewable = max(levels) >= 0.9 and min(levels) >= DIM if integers else np.median(levels) >= DIM
    return "as-is" if viewable else "percentile"


def scale(chip: Chip, scaling: str) -> Chip:
    if scaling not in ("as-is", "signed") and chip.min() < 0:
        raise InputError(
            "has negative pixels, so it is not amplitude: set data.units to db for decibels, or "
            "data.scaling to signed for values in [-1, 1], or to as-is for ones that overshoot [0, 1]; "
            "no-data pixels must be filled in"
        )
    if scaling in ("as-is", "signed") and np.abs(chip).max() > 1.5:  # generators overshoot a little
        raise InputError(f"reaches {np.abs(chip).max():g}, too far for scaling {scaling}: leave it at auto")
    return np.clip(SCALINGS[scaling](chip), 0, 1)


def scale_alike(
    chips: Sequence[Chip], dtypes: Sequence[np.dtype], names: Sequence[str], units: str, scaling: str
) -> str:
    """Scales `magnitude`s of one kind of number in place, and returns the name of the scaling."""
    kind = dtypes[0].kind
    if kind == "c":
        scaling = "clipped" if scaling == "auto" else scaling
    elif units != "amplitude":
        for chip, dtype, name in zip(chips, dtypes, names, strict=True):
            if units == "db" and (span := (chip.max() - np.median(chip)) * full_scale(dtype)) > MOST_DB:
                raise InputError(f"{name}: its peak is {span:.0f} above its median, too far for decibels")
            chip[:] = UNITS[units](chip.astype(float) * full_scale(dtype))
    if scaling == "auto":
        scaling = automatic_scaling(chips, kind == "u") if units == "amplitude" else "percentile"
    for chip, name in zip(chips, names, strict=True):
        with blaming(name):
            if not np.isfinite(chip).all():
                raise InputError(f"has values that are too large for {units}")
            chip[:] = scale(chip, scaling)
    return scaling


def scaled_arrays(images: Any, units: str, scaling: str) -> tuple[Float[np.ndarray, "n h w"], str]:
    """A caller's chips in [0, 1], and their scaling. A named one is applied unless they are there already."""
    with blaming("images"):
        values = np.asarray(images)
        values = values[..., 0] if values.ndim == 4 and values.shape[-1] == 1 else values
        if values.ndim != 3 or values.dtype.kind not in "biufc":
            raise InputError(
                f"must be numbers of shape (N, H, W), not {values.dtype} of shape {values.shape}"
            )
        values = finite_values(values)
    chips, names = magnitude(values), [f"chip {row}" for row in range(len(values))]
    in_range = values.dtype.kind == "f" and 0 <= chips.min(initial=0) <= chips.max(initial=0) <= 1
    for name in str(scaling).split("+"):
        one_of("scaling", name, ("auto", *SCALINGS, "sample-db", "sample-qpm"))
    applied = (
        scaling in ("auto", "signed") or (scaling in SCALINGS and not in_range) or units in ("power", "db")
    )
    if not values.size or values.dtype == np.uint8 or not applied:
        return chips, "as-is" if scaling == "auto" else scaling
    if units == "auto":
        units = (
            common_units(list(map(units_shown, values)), names) if values.dtype.kind in "iuf" else "amplitude"
        )
    return chips, scale_alike(list(chips), [values.dtype] * len(chips), names, units, scaling)
