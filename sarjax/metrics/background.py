"""Statistics of the clutter outside the target square, one row for each chip on [0, 1]."""

import jax
import numpy as np
from jaxtyping import Array, Float

from sarjax.physics.enl import background_moments, enl
from sarjax.physics.regions import target_mask

LAGS = ((0, 1), (1, 0), (1, 1), (0, 2), (2, 0))  # rows and columns: the reach of one resolution cell


@jax.jit
def looks_and_variance(images: Float[Array, "n h w"]) -> tuple[Float[Array, " n"], Float[Array, " n"]]:
    """What ΔENL and BVE compare (the main paper's eq. 41 and 42). The variance is that on [-1, 1]."""
    return enl(images), background_moments(2 * images - 1)[1]


def autocorrelation(images: Float[np.ndarray, "n h w"]) -> Float[np.ndarray, "n lags"]:
    """The correlation of background pixels at each of `LAGS`. White noise has none, whatever its ENL."""
    _, height, width = images.shape
    background = ~target_mask(height, width)
    centred = (images - images[:, background].mean(1, dtype=float)[:, None, None]) * background

    def covariance(down: int, across: int) -> Float[np.ndarray, " n"]:
        here, there = np.s_[..., : height - down, : width - across], np.s_[..., down:, across:]
        pairs = np.count_nonzero(background[here] & background[there])
        return np.einsum("nhw,nhw->n", centred[here], centred[there]) / pairs

    return np.stack([covariance(*lag) for lag in LAGS], 1) / (covariance(0, 0)[:, None] + 1e-12)
