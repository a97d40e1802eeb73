"""Sums of Gaussian blobs on a pixel grid (main paper, eq. 9, 12 and 46)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def monomials(x: Float[Array, " k"]) -> Float[Array, "3 k"]:
    return jnp.stack([jnp.ones_like(x), x, x * x])


def exponent_terms(
    centres: Float[Array, "*n"], sigmas: Float[Array, "*n"], log_peaks: Float[Array, "*n"] | float = 0.0
) -> Float[Array, "*n 3"]:
    """Times `monomials(x)`, these give each bell's logarithm at x, which is a quadratic."""
    curvature = -0.5 / jnp.square(sigmas)
    return jnp.stack([log_peaks + curvature * centres**2, -2 * curvature * centres, curvature], -1)


@jax.custom_jvp
def _exponents(centres: Array, sigmas: Array, log_peaks: Array, grid: Array) -> Array:
    return log_peaks[..., None] - 0.5 * jnp.square((grid - centres[..., None]) * (1 / sigmas)[..., None])


@_exponents.defjvp
def _exponents_slope(point: tuple[Array, ...], change: tuple[Array, ...]) -> tuple[Array, Array]:
    """Through the quadratic's terms, a gradient is one thin product, and not a pass for each field."""
    _, terms = jax.jvp(exponent_terms, point[:3], change[:3])
    return _exponents(*point), jnp.matmul(terms, monomials(point[3]), precision="highest")


def bells(
    centres: Float[Array, "*n"],
    sigmas: Float[Array, "*n"],
    grid: Float[Array, " size"],
    log_peaks: Float[Array, "*n"] | None = None,
) -> Float[Array, "*n size"]:
    """Gaussians along a fixed grid, of height 1 unless `log_peaks` is given."""
    return jnp.exp(
        _exponents(centres, sigmas, jnp.zeros_like(centres) if log_peaks is None else log_peaks, grid)
    )


def gaussian_map(
    centres: Float[Array, "*n k 2"],
    amplitudes: Float[Array, "*n k"],
    sigmas: Float[Array, "*n k"],
    grid: Float[Array, " size"],
) -> Float[Array, "*n size size"]:
    """Σ a exp(-|p - c|² / 2σ²), for (x, y) centres in the units of `grid`, the pixels' coordinates.

    A Gaussian is a row profile times a column profile, so the sum is one matrix product.
    """
    columns, rows = (bells(at, sigmas, grid) for at in jnp.unstack(centres, axis=-1))
    return jnp.einsum("...ky,...kx->...yx", amplitudes[..., None] * rows, columns)


def blur_matrix(size: int, sigma: float | Float[Array, "*n 1 1"]) -> Float[Array, "*n size size"]:
    """Times a column of pixels, it gives their Gaussian blur. Each row sums to 1, at the edges too."""
    grid = jnp.arange(size)
    return jax.nn.softmax(-0.5 * jnp.square((grid[:, None] - grid) / sigma))
