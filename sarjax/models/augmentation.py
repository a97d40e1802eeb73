"""ADA's differentiable transforms, at their published strengths. Each acts on an image with chance p."""

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri
from jaxtyping import Array, Float, Int, PRNGKeyArray

from sarjax.physics.geometry import rotate

Images = Float[Array, "n s s 1"]
Draws = Float[Array, "k n"]  # uniform on (0, 1)


def _draws(key: PRNGKeyArray, count: int, images: Images) -> Draws:
    return jax.random.uniform(key, (count, len(images)), minval=1e-6, maxval=1 - 1e-6)


def shift(images: Images, offsets: Int[Array, "2 n"]) -> Images:
    """Moves each image down and right by whole pixels, reflecting at the edges.

    Two products with 0/1 matrices, since the gradient of a gather is a slow scatter.
    """
    last = images.shape[1] - 1
    source = last - jnp.abs(last - jnp.abs(jnp.arange(last + 1) - offsets[..., None]))
    rows, columns = jax.nn.one_hot(source, last + 1)
    return jnp.einsum("nyi,nij,nxj->nyx", rows, images[..., 0], columns, precision="highest")[..., None]


def _translate(images: Images, p: Array, draws: Draws) -> Images:
    offsets = jnp.round((2 * draws[1:3] - 1) * 0.125 * images.shape[1]) * (draws[0] < p)
    return shift(images, offsets.astype(int))


def _relight(images: Images, p: Array, draws: Draws) -> Images:
    brightness = 0.2 * ndtri(draws[1]) * (draws[0] < p)
    contrast = 2 ** (0.5 * ndtri(draws[3]) * (draws[2] < p))
    return (images + brightness[:, None, None, None]) * contrast[:, None, None, None]


def _warp(images: Images, p: Array, draws: Draws) -> Images:
    """Flip, quarter turns, scale, rotation, stretch and a fractional shift, resampled once at double size."""
    n, size = images.shape[:2]
    chosen, amounts = draws[:7], draws[7:]
    normal = ndtri(amounts)
    flip = jnp.where((chosen[0] < p) & (amounts[0] < 0.5), -1, 1)
    quarters = 90 * jnp.floor(4 * amounts[1]) * (chosen[1] < p)
    scale = 2 ** (0.2 * normal[2] * (chosen[2] < p))
    stretch = 2 ** (0.2 * normal[3] * (chosen[3] < p))
    # One turn before the stretch and one after, so that together they have chance p.
    before, after = 360 * amounts[4:6] * (chosen[4:6] < 1 - jnp.sqrt(1 - p))
    offset = 0.25 * size * normal[6:8] * (chosen[6] < p)

    axis = jnp.arange(2 * size) - (size - 0.5)
    points = jnp.stack(jnp.meshgrid(axis, axis), -1).reshape(-1, 2) - offset.T[:, None]
    points = rotate(points, after) * (jnp.stack([stretch, 1 / stretch], -1) * scale[:, None])[:, None]
    x, y = jnp.moveaxis(rotate(points, before + quarters), -1, 0)
    source = jnp.stack([y, flip[:, None] * x], 1) + (size - 0.5)
    fine = jax.image.resize(images[..., 0], (n, 2 * size, 2 * size), "lanczos5")
    warped = jax.vmap(lambda image, at: jax.scipy.ndimage.map_coordinates(image, list(at), 1, "reflect"))
    return jax.image.resize(warped(fine, source).reshape(*fine.shape, 1), images.shape, "lanczos5")


def azimuth_safe(images: Images, p: Array, key: PRNGKeyArray) -> Images:
    """Whole-pixel shifts, brightness and contrast: the transforms that leave the azimuth label true."""
    draws = _draws(key, 7, images)
    return _relight(_translate(images, p, draws[:3]), p, draws[3:])


def published(images: Images, p: Array, key: PRNGKeyArray) -> Images:
    """The blit, geometric and colour transforms, as far as they mean anything for one channel."""
    draws = _draws(key, 24, images)
    images = _relight(_warp(_translate(images, p, draws[:3]), p, draws[3:18]), p, draws[18:22])
    return images * jnp.where((draws[22] < p) & (draws[23] < 0.5), -1, 1)[:, None, None, None]


PIPELINES = {"azimuth_safe": azimuth_safe, "published": published}
