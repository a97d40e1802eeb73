"""Azimuth codes and rotation in the image plane, where x points right and y points down."""

import jax.numpy as jnp
from jaxtyping import Array, Float


def angle_code(
    azimuth_deg: Float[Array, "*n"], harmonics: int = 1, period_deg: float = 360.0
) -> Float[Array, "*n 2*harmonics"]:
    """[sin θ, cos θ, sin 2θ, cos 2θ, ...]: the main paper's eq. 4, and with five harmonics Φ-GAN's eq. 1."""
    phase = (2 * jnp.pi / period_deg) * azimuth_deg[..., None] * jnp.arange(1, harmonics + 1)
    return jnp.stack([jnp.sin(phase), jnp.cos(phase)], axis=-1).reshape(*azimuth_deg.shape, -1)


def rotate(points: Float[Array, "*n k 2"], azimuth_deg: Float[Array, "*n"]) -> Float[Array, "*n k 2"]:
    """The rotation of the main paper's eq. 10. With y pointing down it turns clockwise, as targets do."""
    theta = jnp.deg2rad(azimuth_deg)[..., None]
    cos, sin = jnp.cos(theta), jnp.sin(theta)
    x, y = points[..., 0], points[..., 1]
    return jnp.stack([cos * x - sin * y, sin * x + cos * y], axis=-1)
