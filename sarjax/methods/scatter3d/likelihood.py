"""How badly a mean image explains a chip: what fitting and labelling both minimise."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from sarjax.physics import speckle
from sarjax.physics.tone import Tone

WHITE = 0.97  # pixels above this count as clipped: JPEG leaves them a little short of 1
TAIL = 6.0  # of the likelihood: the lower, the less a pixel far above its mean pulls on the fit
FISHER = 0.5  # a pixel's information on its log scale, given the tail and the clipping


class Echo(NamedTuple):
    """What a chip's pixels say of the echo behind them."""

    intensity: Float[Array, "*n"]  # in units of the open ground's
    clipped: Bool[Array, "*n"]

    @classmethod
    def of(cls, pixels: Float[Array, "*n"], tone: Tone, level: Float[Array, ""]) -> Self:
        return cls(tone.to_intensity(jnp.minimum(pixels, WHITE), level), pixels >= WHITE)

    def misfit(self, scale: Float[Array, "*#n"]) -> Float[Array, "*n"]:
        """Each pixel's negative log likelihood."""
        return speckle.negative_log_likelihood(self.intensity, self.clipped, scale, TAIL)

    def pull(self, scale: Float[Array, "*n"]) -> Float[Array, "*n"]:
        """The slope of each pixel's misfit along its log scale: a residual, 0 on average if that is right."""
        return scale * jax.grad(lambda scale: self.misfit(scale).sum())(scale)
