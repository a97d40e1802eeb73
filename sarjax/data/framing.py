"""Brings chips to one square. Cropping and padding keep their metric scale and their speckle."""

import numpy as np
from jaxtyping import Int
from PIL import Image

from sarjax.data.scaling import Chip
from sarjax.physics.location import locate_target

USUAL_SIDE = 128
MOST_CROPPED = 0.25  # of the side that a set would have, but for its smallest chips


def natural_side(sides: Int[np.ndarray, " n"]) -> int:
    """The side of the smallest chip, at most 128. Chips that differ widely keep that of the largest."""
    smallest, largest = (int(min(side, USUAL_SIDE)) for side in (sides.min(), sides.max()))
    return smallest if smallest >= (1 - MOST_CROPPED) * largest else largest


def centre_square(image: Chip, size: int, clutter: bool = False) -> Chip:
    """Crops, or pads evenly on both sides: with the darkest value, or with the chip's own clutter."""
    height, width = (min(side, size) for side in image.shape)
    top, left = (image.shape[0] - height) // 2, (image.shape[1] - width) // 2
    row, column = (size - height) // 2, (size - width) // 2
    cropped = image[top : top + height, left : left + width]
    if cropped.shape == (size, size):
        return cropped
    square = _clutter(cropped, size) if clutter else np.full((size, size), image.min())
    square[row : row + height, column : column + width] = cropped
    return square


def resized(image: Chip, size: int) -> Chip:
    """The central square, resampled."""
    square = Image.fromarray(np.ascontiguousarray(centre_square(image, min(image.shape))))
    return np.asarray(square.resize((size, size), Image.Resampling.BILINEAR))


def _clutter(image: Chip, size: int) -> Chip:
    """A square of mirrored copies of the strip in front of the target, where no shadow falls."""
    strip = image[-max(1, len(image) // 6) :]
    middle, upper = np.quantile(strip, [0.5, 0.75]).astype(image.dtype)
    strip = np.where(strip > middle + 10 * (upper - middle), middle, strip)  # a piece of the target
    return np.pad(strip, [(0, size - side) for side in strip.shape], "symmetric")


def centred_on_target(image: Chip) -> Chip:
    """Shifts by whole pixels. The clutter that leaves at one edge comes back at the other."""
    target = locate_target(image)
    return image if target is None else np.roll(image, -np.round(target.centre).astype(int), (1, 0))
