"""The layers that the small supervised networks share."""

from typing import Any

import flax.linen as nn
import jax
from jaxtyping import Array, Float

from sarjax.models.ops.convolution import conv2d


def resized(images: Float[Array, "n h w c"], side: int) -> Float[Array, "n side side c"]:
    return jax.image.resize(images, (len(images), side, side, images.shape[-1]), "linear")


def same_conv(width: int, kernel: int = 3, **options: Any) -> nn.Conv:
    """Flax's convolution at stride one, by `conv2d`, which a CPU runs much faster on thin layers."""
    return nn.Conv(
        width, (kernel, kernel), conv_general_dilated=lambda x, k, *_, **__: conv2d(x, k), **options
    )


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
        if self.stride == 1:
            return batch_norm(same_conv(self.width, self.kernel, use_bias=False)(x), train)
        return batch_norm(nn.Conv(self.width, 2 * (self.kernel,), self.stride, use_bias=False)(x), train)
