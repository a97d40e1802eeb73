"""The layers that the small supervised networks share."""

import flax.linen as nn
import jax
from jaxtyping import Array, Float


def resized(images: Float[Array, "n h w c"], side: int) -> Float[Array, "n side side c"]:
    return jax.image.resize(images, (len(images), side, side, images.shape[-1]), "linear")


def batch_norm(x: Array, train: bool) -> Array:
    """With a short memory, to suit short trainings."""
    return nn.BatchNorm(use_running_average=not train, momentum=0.9)(x)


class ConvNorm(nn.Module):
    """A convolution and batch normalisation."""

    width: int
    kernel: int = 3
    stride: int = 1

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"], train: bool) -> Float[Array, "n _h _w width"]:
        x = nn.Conv(self.width, (self.kernel, self.kernel), self.stride, use_bias=False)(x)
        return batch_norm(x, train)
