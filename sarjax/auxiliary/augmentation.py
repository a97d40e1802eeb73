"""Changes to a chip that leave its class as it was, and all but `mirrored_and_turned` its azimuth too."""

import functools

import jax
import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates
from jaxtyping import Array, Bool, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.methods.contract import Images, named_key
from sarjax.physics.gaussians import blur_matrix
from sarjax.physics.geometry import rotate
from sarjax.physics.scene import pixel_grid, pixel_points

Amplitude = Float[Array, "n h w"]

STRAY_REACH = 4  # times the usual shift


def augment(images: Images, key: PRNGKeyArray, settings: ConfigDict, side: int) -> Images:
    """The central square of chips in [-1, 1], each with a random shift, texture and gain."""
    keys = jax.random.split(key, 4)
    reach = round(settings.shift * images.shape[1])
    x = shifted_crop((images[..., 0] + 1) / 2, keys[0], side, reach, settings.strays)
    if settings.texture:
        x = random_speckle(random_blur(x, keys[1], settings.texture), keys[2], settings.texture)
    x = random_gain(x, keys[3], settings.gain)
    if settings.overexposed:
        x = jnp.minimum(x * (1 + _strengths(named_key(key, "exposure"), len(x), settings.overexposed)), 1)
    return 2 * x[..., None] - 1


def exchanged_clutter(images: Images, silhouettes: Bool[Array, "n h w"]) -> Images:
    """Each target and its shadow on the ground of the chip before it, at the brightness of its own.

    The hole that the other target leaves is filled from that chip's corners.
    """
    x, area = (images[..., 0] + 1) / 2, jnp.maximum(jnp.sum(~silhouettes, (1, 2), keepdims=True), 1)
    level = jnp.sum(x * ~silhouettes, (1, 2), keepdims=True) / area
    halfway = functools.partial(jnp.roll, shift=(x.shape[1] // 2, x.shape[2] // 2), axis=(1, 2))
    ground = jnp.where(silhouettes, halfway(x), x) / jnp.maximum(level, 1e-6)
    unknown = silhouettes & halfway(silhouettes)
    other = jnp.minimum(level * jnp.roll(ground, 1, 0), 1)
    return 2 * jnp.where(silhouettes | jnp.roll(unknown, 1, 0), x, other)[..., None] - 1


def mirrored_and_turned(images: Images, key: PRNGKeyArray, most_deg: float) -> Images:
    """Flips half the chips from left to right, and turns each by up to `most_deg`.

    It takes the nearest pixel: interpolation smooths the speckle, which costs a classifier four points.
    """
    side, (flips, turns) = images.shape[1], jax.random.uniform(key, (2, len(images)), minval=-1)
    x, y = jnp.moveaxis(rotate(pixel_points(pixel_grid(side))[None], most_deg * turns), -1, 0)
    source = jnp.stack([y, jnp.where(flips[:, None] < 0, -x, x)], 1) + (side - 1) / 2
    resample = jax.vmap(lambda chip, at: map_coordinates(chip, list(at), 0, "reflect"))
    return resample(images[..., 0], source).reshape(images.shape)


def shifted_crop(
    x: Amplitude, key: PRNGKeyArray, side: int, reach: int, strays: float = 0.0
) -> Float[Array, "n side side"]:
    """A square up to `reach` pixels off the centre, along each axis. A share of `strays` go further."""
    farthest = STRAY_REACH * reach if strays else reach
    margin = max(0, farthest - (min(x.shape[1:]) - side) // 2)
    x = jnp.pad(x, ((0, 0), (margin, margin), (margin, margin)), "reflect")
    reaches = jnp.where(jax.random.uniform(named_key(key, "strays"), (len(x), 2)) < strays, farthest, reach)
    corners = (jnp.array(x.shape[1:]) - side) // 2 + jax.random.randint(
        key, (len(x), 2), -reaches, reaches + 1
    )
    return jax.vmap(lambda chip, corner: jax.lax.dynamic_slice(chip, corner, (side, side)))(x, corners)


def random_gain(x: Amplitude, key: PRNGKeyArray, most: float) -> Amplitude:
    """Scales the clutter by up to `most`, up or down, and keeps white where it is.

    Each MSTAR chip has its own gain, so clutter brightness would otherwise give class and azimuth away.
    """
    gain = most ** jax.random.uniform(key, (len(x), 1, 1), minval=-1)
    return gain * x / (1 + (gain - 1) * x)


def random_blur(x: Amplitude, key: PRNGKeyArray, share: float) -> Amplitude:
    """Blurs this share of the chips by a Gaussian of σ up to 2 pixels."""
    sigma = jnp.maximum(2 * _strengths(key, len(x), share), 1e-2)
    blur = blur_matrix(x.shape[1], sigma)
    return blur @ x @ blur.mT


def random_speckle(x: Amplitude, key: PRNGKeyArray, share: float) -> Amplitude:
    """Multiplies this share of the chips by noise, up to as rough as single-look speckle."""
    strength_key, noise_key = jax.random.split(key)
    noise = jax.random.uniform(noise_key, x.shape, minval=-0.9, maxval=0.9)  # Rayleigh's σ/μ is 0.52
    return jnp.minimum(x * (1 + _strengths(strength_key, len(x), share) * noise), 1)


def _strengths(key: PRNGKeyArray, count: int, share: float) -> Float[Array, "n 1 1"]:
    """Uniform on [0, 1] for `share` of the chips, and zero for the rest."""
    return jnp.maximum(1 - jax.random.uniform(key, (count, 1, 1)) / share, 0)
