"""DiffAugment (Zhao et al., 2020), which Φ-GAN's tables call DA. One channel has no saturation to change."""

from typing import Literal

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int, PRNGKeyArray

from sarjax.methods.contract import Images, Variables, named_key
from sarjax.methods.gan.game import Addon
from sarjax.models.augmentation import shift
from sarjax.options import Options


def _square(corners: Int[Array, "2 n"], side: int, size: int) -> Bool[Array, "n size size 1"]:
    """For each chip, the pixels of a square with this top left corner."""
    offsets = jnp.arange(size) - corners[..., None]
    rows, columns = (offsets >= 0) & (offsets < side)
    return rows[:, :, None, None] & columns[:, None, :, None]


def brightness(images: Images, key: PRNGKeyArray) -> Images:
    return images + jax.random.uniform(key, (len(images), 1, 1, 1), minval=-0.5, maxval=0.5)


def contrast(images: Images, key: PRNGKeyArray) -> Images:
    mean = jnp.mean(images, (1, 2, 3), keepdims=True)
    return mean + (images - mean) * jax.random.uniform(key, mean.shape, minval=0.5, maxval=1.5)


def translation(images: Images, key: PRNGKeyArray) -> Images:
    """By up to an eighth of the side, filling with zeros."""
    n, size = images.shape[:2]
    offsets = jax.random.randint(key, (2, n), -(size // 8), size // 8 + 1)
    return shift(images, offsets) * _square(offsets, size, size)


def cutout(images: Images, key: PRNGKeyArray) -> Images:
    """Zeroes a square of half the side, centred anywhere."""
    n, size = images.shape[:2]
    return images * ~_square(jax.random.randint(key, (2, n), 0, size + 1) - size // 4, size // 2, size)


TRANSFORMS = {transform.__name__: transform for transform in (brightness, contrast, translation, cutout)}


class DiffAugmentOptions(Options):
    section = "diffaugment"

    enabled: bool = False
    policy: tuple[Literal["brightness", "contrast", "translation", "cutout"], ...] = tuple(TRANSFORMS)  # type: ignore[arg-type]


class DiffAugment(Addon):
    """Every transform, on every image that the discriminator sees."""

    name, switch = "diffaugment", "diffaugment.enabled"
    options: DiffAugmentOptions

    def augment(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Images:
        for name in self.options.policy:
            images = TRANSFORMS[name](images, named_key(key, name))
        return images
