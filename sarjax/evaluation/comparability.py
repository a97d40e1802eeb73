"""Whether two sets of chips can be compared at all: in size, orientation, scaling and depression."""

from collections.abc import Iterator

import numpy as np
from jaxtyping import Float
from scipy import ndimage

from sarjax.data.chips import Chips
from sarjax.errors import InputError
from sarjax.physics.location import SMOOTHING, locate_target, sampled_rows

SCALE_RATIO = 1.5  # of the targets' lengths, or of the clutter's brightness: more is no generator's error
DEPRESSION_GAP_DEG = 5.0
PLAINLY_BETTER = 0.15  # a gain in correlation that a turn or a flip does not give by chance

# Scalings with different curves. All other names are linear in amplitude, or say nothing.
_CURVES = {"db": "dB", "sample-db": "dB", "quarter-power": "QPM", "sample-qpm": "QPM"}
_CURVES |= dict.fromkeys(("clipped", "percentile", "linear"), "linear")

_TURNS = {
    "turned a quarter turn": lambda images: np.rot90(images, 1, (1, 2)),
    "turned half a turn": lambda images: np.rot90(images, 2, (1, 2)),
    "turned three quarter turns": lambda images: np.rot90(images, 3, (1, 2)),
    "mirrored left to right": lambda images: images[:, :, ::-1],
    "mirrored top to bottom": lambda images: images[:, ::-1],
    "transposed": lambda images: images.transpose(0, 2, 1),
    "transposed about the other diagonal": lambda images: images[:, ::-1, ::-1].transpose(0, 2, 1),
}


def check_sizes(name: str, chips: Chips, real: Chips, stated: bool) -> None:
    """Files of other sizes are comparable only as crops at one scale. `stated` says that they are."""
    side, sides, real_sides = real.images.shape[1], set(chips.file_sides), set(real.file_sides)
    if chips.images.shape[1] == side:
        if (
            (stated and min(sides) >= min(side, *real_sides))
            or sides <= real_sides
            or (name != "generated" and min(sides) >= side)
        ):
            return
        if sides == {side} and 1 / SCALE_RATIO < _length(chips) / _length(real) < SCALE_RATIO:
            return
    raise InputError(
        f"the {name} chips are {_listed(sides)} pixels wide and the real ones {_listed(real_sides)}: if the "
        f"pixels are alike, crop both with data.size={min(*sides, *real_sides)}, or else set data.resize=true"
    )


def _listed(sides: set[int]) -> str:
    return f"{min(sides)} to {max(sides)}" if len(sides) > 1 else f"{min(sides)}"


def _length(chips: Chips) -> float:
    """The usual length of the targets. Where none can be made out, that of a vehicle in MSTAR's chips."""
    targets = filter(None, map(locate_target, chips.images[sampled_rows(len(chips))]))
    return float(np.median([target.length for target in targets] or [0.3 * chips.images.shape[1]]))


def check_scalings(generated: Chips, real: Chips) -> None:
    curves = [_CURVES.get(chips.scaling) for chips in (generated, real)]
    if all(curves) and curves[0] != curves[1]:
        raise InputError(
            f"the generated chips' scaling is {generated.scaling} and the real ones' {real.scaling}: "
            "set data.scaling to the one that the generator learnt"
        )


def check_orientation(generated: Chips, real: Chips, paired: bool) -> None:
    """Refuses chips that match the real ones far better once turned or flipped: row by row, or on average."""
    ours, theirs = (_outlines(chips.images[sampled_rows(len(chips))], paired) for chips in (generated, real))
    matches = {words: np.mean(turn(ours) * theirs) for words, turn in _TURNS.items()}
    best = max(matches, key=matches.__getitem__)
    if min(len(generated), len(real)) >= 4 and matches[best] > max(
        0.6, np.mean(ours * theirs) + PLAINLY_BETTER
    ):
        raise InputError(
            f"the generated chips match the real ones only when {best}: set data.shadow and "
            "data.azimuth_sense to fit the files, or save both sets the same way up (those with SAMPLE's "
            "names are transposed as they are read). "
            "To score them regardless, set data.check_conventions=false"
        )


def _outlines(images: Float[np.ndarray, "n h w"], paired: bool) -> Float[np.ndarray, "k h w"]:
    """Targets and shadows without their speckle, each with mean 0 and variance 1."""
    smooth = ndimage.gaussian_filter(images if paired else images.mean(0)[None], SMOOTHING, axes=(1, 2))
    smooth = np.log(smooth + 0.2 * smooth.mean((1, 2), keepdims=True) + 1e-6)
    return (smooth - smooth.mean((1, 2), keepdims=True)) / (smooth.std((1, 2), keepdims=True) + 1e-6)


def cautions(generated: Chips, real: Chips, paired: bool) -> Iterator[str]:
    """Differences that may be the generator's fault, and are more often the files'."""
    ours, theirs = (np.median(chips.images[sampled_rows(len(chips))]) + 1e-6 for chips in (generated, real))
    if not 1 / SCALE_RATIO < ours / theirs < SCALE_RATIO:
        yield (
            f"The generated clutter is {ours / theirs:.2g} times as bright as the real: "
            "their scalings seem to differ, which changes every score."
        )
    if not 1 / SCALE_RATIO < (ratio := _length(generated) / _length(real)) < SCALE_RATIO:
        yield f"The generated targets are {ratio:.2g} times as long as the real: their pixels seem to differ."
    if (
        paired
        and (far := np.abs(generated.depressions_deg - real.depressions_deg) > DEPRESSION_GAP_DEG).any()
    ):
        yield f"{far.sum():,} pairs differ in depression by more than {DEPRESSION_GAP_DEG:g}°."
