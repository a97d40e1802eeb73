"""The curve from echo amplitude to pixel value, recovered from clutter, whose distribution is known.

Amplitude A is 1 at white. A pixel shows A^λ, stretched so that a fixed share of the clutter's mean is black.
λ is 1 for linear chips, 1/2 for quarter-power, and near 0 for decibels.
"""

import itertools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln
from jaxtyping import Array, Float

EXPONENTS = (1.0, 0.5, 0.25, 0.05)
HALF_STEP = 0.5 / 255  # of an 8-bit pixel

_TEXTURES = np.linspace(0, 0.4, 9)  # standard deviations of log amplitude that the ground might have
_PROBABILITIES = np.linspace(0.03, 0.97, 32)


class Tone(NamedTuple):
    exponent: Float[Array, ""]  # λ
    black: Float[Array, ""]  # A^λ at black, over its mean in the clutter

    def speckle_moment(self, order: float) -> Float[Array, ""]:
        """The mean of (A^λ)^order, for pure speckle of unit intensity."""
        return jnp.exp(gammaln(1 + order * self.exponent / 2))

    def level(self, mean_pixel: Float[Array, "*n"]) -> Float[Array, "*n"]:
        """The log of the RMS amplitude of clutter that has this mean pixel value."""
        mean_pixel = jnp.maximum(mean_pixel, HALF_STEP)
        mean = mean_pixel / (1 - self.black * (1 - mean_pixel))
        return jnp.log(mean / self.speckle_moment(1)) / self.exponent

    def to_pixels(self, intensity: Float[Array, "h w"], level: Float[Array, ""]) -> Float[Array, "h w"]:
        """Pixels in [0, 1], from intensity in units of the clutter's."""
        shown, black = jnp.exp(self.exponent * (jnp.log(intensity) / 2 + level)), self._black(level)
        return jnp.clip((shown - black) / (1 - black), 0, 1)

    def to_intensity(self, pixels: Float[Array, "h w"], level: Float[Array, ""]) -> Float[Array, "h w"]:
        """The inverse of `to_pixels`, where that did not clip."""
        black = self._black(level)
        shown = black + (1 - black) * jnp.maximum(pixels, HALF_STEP / 2)
        return jnp.exp(2 * (jnp.log(shown) / self.exponent - level))

    def _black(self, level: Float[Array, ""]) -> Float[Array, ""]:
        return jnp.minimum(self.black * self.speckle_moment(1) * jnp.exp(self.exponent * level), 0.999)


def _clutter_quantiles(exponent: float, texture: float) -> np.ndarray:
    """Quantiles of A^λ over its mean, less 1, for Rayleigh speckle on log-normal ground."""
    rng = np.random.default_rng(0)
    shown = (rng.rayleigh(size=30_000) * rng.lognormal(0, texture, 30_000)) ** exponent
    return np.quantile(shown / shown.mean(), _PROBABILITIES) - 1


def fit_tone(clutter: Float[Array, "n pixels"]) -> Tone:
    """The curve under which these pixels, a row for each chip, are most like textured speckle."""
    candidates = np.array(list(itertools.product(EXPONENTS, _TEXTURES)), np.float32)
    expected = np.array([_clutter_quantiles(*candidate) for candidate in candidates], np.float32)
    relative = clutter / jnp.maximum(clutter.mean(1, keepdims=True), HALF_STEP)
    seen = jnp.quantile(relative, _PROBABILITIES) - 1
    stretch = jnp.maximum((expected * seen).sum(1) / np.square(expected).sum(1), 1)
    best = jnp.argmin(jnp.square(stretch[:, None] * expected - seen).sum(1))
    return Tone(jnp.asarray(candidates)[best, 0], 1 - 1 / stretch[best])
