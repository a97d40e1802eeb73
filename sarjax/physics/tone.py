"""The curve from echo amplitude to pixel value, recovered from clutter, whose distribution is known.

Amplitude A is 1 at white. A pixel shows A^λ, stretched so that some level above zero is black.
λ is 1 for linear chips, 1/2 for quarter-power, and near 0 for decibels.
"""

import itertools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from jaxtyping import Array, Float

EXPONENTS = (1.0, 0.5, 0.25, 0.05)

_QUARTER_STEP = 0.25 / 255  # the mean of what an 8-bit pixel rounds to zero
_MAX_LOG_AMPLITUDE = 12.0  # 104 dB over the clutter; it keeps a chip with black clutter finite
_TEXTURES = np.linspace(0, 0.4, 9)  # standard deviations of log amplitude that the ground might have
_PROBABILITIES = np.linspace(0.03, 0.97, 32)


class Tone(NamedTuple):
    exponent: Float[Array, ""]  # λ
    black: Float[Array, ""]  # A^λ at black

    def speckle_moment(self, order: float) -> Float[Array, ""]:
        """The mean of (A^λ)^order, for pure speckle of unit intensity."""
        return jnp.exp(gammaln(1 + order * self.exponent / 2))

    def unstretch(self, pixels: Float[Array, "*n"], clutter: Float[Array, "*#n"]) -> Float[Array, "*n"]:
        """A^λ, kept above zero by a floor that lies well under the `clutter`, however dark that is."""
        floor = jnp.where(clutter > 0, jnp.minimum(clutter / 16, _QUARTER_STEP), _QUARTER_STEP)
        return self.black + (1 - self.black) * jnp.maximum(pixels, floor)

    def level(self, mean_pixel: Float[Array, "*n"]) -> Float[Array, "*n"]:
        """The log of the RMS amplitude of clutter that has this mean pixel value."""
        return jnp.log(self.unstretch(mean_pixel, mean_pixel) / self.speckle_moment(1)) / self.exponent

    def to_pixels(self, intensity: Float[Array, "h w"], level: Float[Array, ""]) -> Float[Array, "h w"]:
        """Pixels in [0, 1], from intensity in units of the clutter's."""
        shown = jnp.exp(self.exponent * (jnp.log(intensity) / 2 + level))
        return jnp.clip((shown - self.black) / (1 - self.black), 0, 1)

    def to_intensity(self, pixels: Float[Array, "h w"], level: Float[Array, ""]) -> Float[Array, "h w"]:
        """The inverse of `to_pixels`, where that did not clip."""
        shown = self.unstretch(pixels, jnp.exp(self.exponent * level))
        return jnp.exp(2 * jnp.minimum(jnp.log(shown) / self.exponent - level, _MAX_LOG_AMPLITUDE))


def _clutter_quantiles(exponent: float, texture: float) -> np.ndarray:
    """Quantiles of A^λ over its mean, less 1, for Rayleigh speckle on log-normal ground."""
    rng = np.random.default_rng(0)
    shown = (rng.rayleigh(size=30_000) * rng.lognormal(0, texture, 30_000)) ** exponent
    return np.quantile(shown / shown.mean(), _PROBABILITIES) - 1


def fit_tone(clutter: Float[Array, "n pixels"]) -> Tone:
    """The curve under which these pixels, a row for each chip, are most like textured speckle."""
    candidates = np.array(list(itertools.product(EXPONENTS, _TEXTURES)), np.float32)
    expected = np.array([_clutter_quantiles(*candidate) for candidate in candidates], np.float32)
    means = clutter.mean(1, keepdims=True)
    relative = clutter / jnp.where(means > 0, means, 1)
    seen = jnp.quantile(relative, _PROBABILITIES) - 1
    stretch = jnp.maximum((expected * seen).sum(1) / np.square(expected).sum(1), 1)
    best = jnp.argmin(jnp.square(stretch[:, None] * expected - seen).sum(1))
    best = jnp.where(jnp.mean(clutter == 0) > 0.25, 0, best)  # padding says nothing: take it as linear
    hidden = (stretch[best] - 1) * clutter.mean()  # the pixel values that lie between zero and black
    return Tone(jnp.asarray(candidates)[best, 0], hidden / (1 + hidden))
