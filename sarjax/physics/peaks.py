"""Dominant scattering centres of amplitude chips, and how two sets of them differ (main paper, eq. 45-47).

The paper gives the steps but none of their constants. These suit MSTAR, whose resolution is 1.5 pixels.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from sarjax.physics.gaussians import gaussian_map
from sarjax.physics.regions import target_mask

COUNT = 16  # K
DENOISING_SIGMA = 0.8  # pixels: damps single speckle grains and leaves a resolution cell standing
SUPPRESSION_RADIUS = 3.0  # pixels: two resolution cells
BLOB_SIGMA = 1.5  # pixels: σ of eq. 46
EPSILON = 1e-2  # of eq. 47: holds the residual of a full-scale centre that is missing to 20 dB


class Peaks(NamedTuple):
    """Eq. 45, strongest first. Where a chip has fewer than K centres, the rest have amplitude 0."""

    centres: Float[Array, "*n k 2"]  # (x, y), that is (column, row), in pixels
    amplitudes: Float[Array, "*n k"]


def denoise(amplitude: Float[Array, "n h w"]) -> Float[Array, "n h w"]:
    """A 5 × 5 Gaussian blur."""
    taps = jax.nn.softmax(-0.5 * jnp.square(jnp.arange(-2, 3) / DENOISING_SIGMA))
    (height, width), padded = amplitude.shape[1:], jnp.pad(amplitude, ((0, 0), (2, 2), (2, 2)))
    rows = sum((tap * padded[:, at : at + height] for at, tap in enumerate(taps)), jnp.zeros(()))
    return sum((tap * rows[:, :, at : at + width] for at, tap in enumerate(taps)), jnp.zeros(()))


def local_maxima(images: Float[Array, "n h w"]) -> Bool[Array, "n h w"]:
    """The pixels that none of their eight neighbours exceeds."""
    return images >= jax.lax.reduce_window(images, -jnp.inf, jax.lax.max, (1, 3, 3), (1, 1, 1), "SAME")


def _suppress(candidates: Float[Array, "h w"], count: int) -> Peaks:
    """Takes the strongest candidate and clears its surroundings, `count` times. Ties go to the first."""
    rows, columns = jnp.indices(candidates.shape)

    def take(left: Array, _: None) -> tuple[Array, Peaks]:
        y, x = jnp.unravel_index(jnp.argmax(left), left.shape)
        near = jnp.square(rows - y) + jnp.square(columns - x) <= SUPPRESSION_RADIUS**2
        return jnp.where(near, 0.0, left), Peaks(jnp.stack([x, y]).astype(left.dtype), left[y, x])

    return jax.lax.scan(take, candidates, length=count)[1]


@functools.partial(jax.jit, static_argnames="count")
def find_peaks(amplitude: Float[Array, "n h w"], count: int = COUNT) -> Peaks:
    """Eq. 45: the strongest peaks in the target region of whole chips, after mild denoising."""
    smooth = denoise(amplitude)
    candidates = jnp.where(local_maxima(smooth) & target_mask(*amplitude.shape[1:]), smooth, 0.0)
    return jax.vmap(lambda image: _suppress(image, count))(candidates)


@functools.partial(jax.jit, static_argnames="size")
def scattering_map(peaks: Peaks, size: int, sigma: float = BLOB_SIGMA) -> Float[Array, "*n size size"]:
    """Eq. 46: a Gaussian at each centre."""
    sigmas = jnp.full_like(peaks.amplitudes, sigma)
    return gaussian_map(peaks.centres, peaks.amplitudes, sigmas, jnp.arange(size, dtype=sigmas.dtype))


@jax.jit
def residual_db(generated: Float[Array, "*n"], real: Float[Array, "*n"]) -> Float[Array, "*n"]:
    """Eq. 47, of two scattering maps. Positive where the generated chip scatters too much."""
    return 10 * jnp.log10((generated + EPSILON) / (real + EPSILON))
