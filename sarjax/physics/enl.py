"""Background statistics (main paper, eq. 20-22)."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.physics.regions import target_mask

EPSILON = 1e-6


def background_moments(images: Float[Array, "n h w"]) -> tuple[Float[Array, " n"], Float[Array, " n"]]:
    """Eq. 20 and 21: each chip's mean and variance outside the target square."""
    background = ~target_mask(*images.shape[1:])
    return jnp.mean(images, (1, 2), where=background), jnp.var(images, (1, 2), where=background)


def enl(amplitude: Float[Array, "n h w"]) -> Float[Array, " n"]:
    """Eq. 22: the background's equivalent number of looks. Amplitude must be on [0, 1], not [-1, 1]."""
    mean, variance = background_moments(amplitude)
    return jnp.square(mean) / (variance + EPSILON)
