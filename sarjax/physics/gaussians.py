"""Sums of Gaussian blobs on a pixel grid (main paper, eq. 9, 12 and 46)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def gaussian_map(
    centres: Float[Array, "*n k 2"],
    amplitudes: Float[Array, "*n k"],
    sigmas: Float[Array, "*n k"],
    grid: Float[Array, " size"],
) -> Float[Array, "*n size size"]:
    """Σ a exp(-|p - c|² / 2σ²), for (x, y) centres in the units of `grid`, the pixels' coordinates.

    A Gaussian is a row profile times a column profile, so the sum is one matrix product.
    """
    columns, rows = (
        jnp.exp(-0.5 * jnp.square((grid - at[..., None]) / sigmas[..., None]))
        for at in jnp.unstack(centres, axis=-1)
    )
    return jnp.einsum("...ky,...kx->...yx", amplitudes[..., None] * rows, columns)


def blur_matrix(size: int, sigma: float | Float[Array, "*n 1 1"]) -> Float[Array, "*n size size"]:
    """Times a column of pixels, it gives their Gaussian blur. Each row sums to 1, at the edges too."""
    grid = jnp.arange(size)
    return jax.nn.softmax(-0.5 * jnp.square((grid[:, None] - grid) / sigma))
