"""The Harris-Laplace corner detector, which table 6 of the Φ-GAN paper puts in the place of HQS."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from sarjax.physics.peaks import local_maxima

SCALES = (1.0, 1.4, 2.0, 2.8)  # pixels: the integration scales, from under a resolution cell to two cells
DIFFERENTIATION = 0.7  # the scale of the derivatives, over the integration scale
EDGE_PENALTY = 0.04  # κ
WEAKEST = 0.01  # of a chip's strongest response

Maps = Float[Array, "n h w"]


def _gaussian_matrix(size: int, sigma: float) -> Float[np.ndarray, "size size"]:
    distance = np.subtract.outer(np.arange(size), np.arange(size))
    weights = np.exp(-0.5 * np.square(distance / sigma), dtype=np.float32) * (np.abs(distance) <= 4 * sigma)
    return weights / weights.sum(1, keepdims=True)


def _smooth(images: Maps, sigma: float) -> Maps:
    return _gaussian_matrix(images.shape[1], sigma) @ images @ _gaussian_matrix(images.shape[2], sigma).T


def cornerness(images: Maps, sigma: float) -> Maps:
    """det M − κ tr² M, for the scale-normalised second-moment matrix M."""
    fine = DIFFERENTIATION * sigma
    dy, dx = (fine * slope for slope in jnp.gradient(_smooth(images, fine), axis=(1, 2)))
    xx, yy, xy = (_smooth(product, sigma) for product in (dx * dx, dy * dy, dx * dy))
    return xx * yy - jnp.square(xy) - EDGE_PENALTY * jnp.square(xx + yy)


def blobness(images: Maps, sigma: float) -> Maps:
    """The size of the scale-normalised Laplacian."""
    x = jnp.pad(_smooth(images, sigma), ((0, 0), (1, 1), (1, 1)), mode="edge")
    neighbours = x[:, :-2, 1:-1] + x[:, 2:, 1:-1] + x[:, 1:-1, :-2] + x[:, 1:-1, 2:]
    return sigma**2 * jnp.abs(neighbours - 4 * x[:, 1:-1, 1:-1])


def harris_laplace(images: Maps) -> Bool[Array, "n h w"]:
    """Corners, each kept only at a scale where the Laplacian is no weaker than at the scales beside it."""
    responses = jnp.stack([cornerness(images, sigma) for sigma in SCALES])
    strong = responses > WEAKEST * jnp.maximum(jnp.max(responses, (0, 2, 3), keepdims=True), 0)
    corners = strong & jnp.stack([local_maxima(response) for response in responses])
    laplacians = jnp.stack([blobness(images, sigma) for sigma in SCALES])
    beside = jnp.pad(laplacians, ((1, 1), (0, 0), (0, 0), (0, 0)))
    return jnp.any(corners & (laplacians >= beside[:-2]) & (laplacians >= beside[2:]), axis=0)
