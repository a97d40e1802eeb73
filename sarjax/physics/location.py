"""Where a chip's target and its shadow lie, from the pixels alone. It needs no JAX, so readers can use it."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float
from scipy import ndimage

SMOOTHING = 2.0  # pixels: σ of a blur that evens out speckle and leaves a vehicle's outline
TARGET_CONTRAST = 6.0  # a target stands this many spreads of the smoothed clutter above it
SHADOW_CONTRAST = 0.7  # and the side with the shadow is this many darker than any other
OUTLINE = 0.3  # of the way from the clutter to the target's brightest part
SHADE = 0.7  # a shadow's smoothed amplitude is below this share of the clutter's
HALO = 5  # pixels round a silhouette that hold its sidelobes and faint parts, such as a gun
SIDES = ("up", "right", "down", "left")
MAX_CHIPS = 256  # enough for any figure that describes a whole set


class Target(NamedTuple):
    """In pixels from the middle of the chip, with x to the right and y down."""

    centre: Float[np.ndarray, " 2"]  # (x, y)
    axis_deg: float  # the long axis, clockwise from up, modulo 180
    length: float  # along that axis
    reach: float  # of its farthest pixel, along x or y
    shadow: str | None  # the one of SIDES that is plainly the darkest


def locate_target(chip: Float[np.ndarray, "h w"]) -> Target | None:
    """The strongest bright patch, if one stands out from the clutter."""
    contrast = _contrast(_smoothed(chip))
    if (body := _body(contrast)) is None:
        return None
    points = _points(body)
    centre = points.mean(0)
    x, y = (points - centre).T
    moment = np.mean(np.square(-y + 1j * x))  # its phase is twice the axis's
    axis = np.angle(moment) / 2
    length = float(np.ptp(x * np.sin(axis) - y * np.cos(axis))) + 1
    shadow = _darkest_side(contrast, centre, length)
    return Target(centre, float(np.rad2deg(axis) % 180), length, float(np.abs(points).max()), shadow)


def silhouette(chip: Float[np.ndarray, "h w"]) -> Bool[np.ndarray, "h w"]:
    """The pixels of an upright chip that show its target or the shadow: all, if no target stands out."""
    smooth = _smoothed(chip)
    if (body := _body(_contrast(smooth))) is None:
        return np.ones(chip.shape, bool)
    shade = SHADE * np.median(smooth) - smooth
    if (dark := (shade > 0) & _upward(ndimage.maximum_filter(body, 2 * HALO + 1))).any():
        body = body | _strongest_patch(dark, shade)
    between = _upward(body) & np.logical_or.accumulate(body)  # the target's far side is often faint
    return ndimage.maximum_filter(between, 2 * HALO + 1)


def sampled_rows(count: int) -> np.ndarray:
    """Rows spread evenly over a set, few enough to locate the target of each."""
    return np.unique(np.linspace(0, count - 1, min(count, MAX_CHIPS)).astype(int))


def target_reach(*classes: Float[np.ndarray, "_ h w"]) -> float:
    """The upper quartile of the largest class: a long target end on, but not a bush that joins it once.

    Targets that seldom stand out from the rest of the chip either fill it, or are too faint to measure: 0.
    """
    samples = [images[sampled_rows(len(images))] for images in classes]
    reaches = [[target.reach for target in map(locate_target, images) if target] for images in samples]
    if 2 * sum(map(len, reaches)) > sum(map(len, samples)):
        return max(float(np.quantile(values, 0.75, method="lower")) for values in reaches if values)
    images = np.concatenate(samples)
    side = images.shape[1]
    middle = images[:, side // 4 : side - side // 4, side // 4 : side - side // 4]
    return side / 2 if np.median(middle) > np.quantile(images[:, :, [0, -1]], 0.7) else 0.0


def _smoothed(chip: Float[np.ndarray, "h w"]) -> Float[np.ndarray, "h w"]:
    capped = np.minimum(chip, np.quantile(chip, 0.99))  # or one glint would be the whole target
    return ndimage.gaussian_filter(capped, SMOOTHING)


def _contrast(smooth: Float[np.ndarray, "h w"]) -> Float[np.ndarray, "h w"]:
    """Over the clutter, in its own spreads."""
    clutter = np.median(smooth)
    return (smooth - clutter) / (1.48 * np.median(np.abs(smooth - clutter)) + 1e-9)


def _body(contrast: Float[np.ndarray, "h w"]) -> Bool[np.ndarray, "h w"] | None:
    if contrast.max() < TARGET_CONTRAST:
        return None
    return _strongest_patch(contrast > OUTLINE * contrast.max(), contrast)


def _upward(mask: Bool[np.ndarray, "h w"]) -> Bool[np.ndarray, "h w"]:
    """The mask, swept away from the radar."""
    return np.logical_or.accumulate(mask[::-1])[::-1]


def _strongest_patch(mask: Bool[np.ndarray, "h w"], weight: Float[np.ndarray, "h w"]) -> np.ndarray:
    """The connected part of the mask with the most weight. Gaps of a few pixels do not part it."""
    patches, _ = ndimage.label(ndimage.maximum_filter(mask, 5))
    return mask & (patches == np.bincount(patches[mask], weight[mask]).argmax())


def _darkest_side(contrast: Float[np.ndarray, "h w"], centre: np.ndarray, radius: float) -> str | None:
    x, y = (_points(np.ones(contrast.shape, bool)) - centre).T
    sides = np.where(np.hypot(x, y) < radius, np.round(np.arctan2(x, -y) / (np.pi / 2)) % 4, -1)
    shades = [contrast.ravel()[sides == side] for side in range(len(SIDES))]
    if not all(map(len, shades)):
        return None
    darkness = np.array([np.quantile(shade, 0.2) for shade in shades])
    first, second = np.argsort(darkness)[:2]
    return SIDES[first] if darkness[second] - darkness[first] > SHADOW_CONTRAST else None


def _points(mask: Bool[np.ndarray, "h w"]) -> Float[np.ndarray, "k 2"]:
    return (np.argwhere(mask) - (np.array(mask.shape) - 1) / 2)[:, ::-1]
