"""The fixed partition of a chip into target and background (main paper, eq. 15 and section 3.1.3)."""

import numpy as np
from jaxtyping import Array, Bool

TARGET_FRACTION = 0.4


def _centred(length: int, side: int) -> slice:
    start = (length - side) // 2
    return slice(start, start + side)


def centre_crop[Images: (np.ndarray, Array)](images: Images, side: int) -> Images:
    """The central square of (N, H, W) or (N, H, W, C) images."""
    return images[:, _centred(images.shape[1], side), _centred(images.shape[2], side)]


def target_side(size: int) -> int:
    """The side of the target square in a chip of this size."""
    return round(TARGET_FRACTION * size)


def target_mask(height: int, width: int) -> Bool[np.ndarray, "height width"]:
    """M_t, the central 0.4 H × 0.4 W. The background is its complement."""
    mask = np.zeros((height, width), bool)
    mask[_centred(height, target_side(height)), _centred(width, target_side(width))] = True
    return mask
