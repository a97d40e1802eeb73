"""StyleGAN2's residual discriminator, with the main paper's kernel injection as an option."""

import math
from collections.abc import Sequence

import flax.linen as nn
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from sarjax.models.equalised import Dense, activate, add_bias, scaled_kernel
from sarjax.models.ops.convolution import conv2d
from sarjax.models.ops.resampling import downsample, downsampling_conv

GROUP_SIZE = 4
INITIAL_ALPHA = 0.5


class KernelInjection(nn.Module):
    """Eq. 17's α T(W_asc). T mixes input and output channels, and leaves the spatial patterns as they are."""

    features: int

    @nn.compact
    def __call__(self, frozen: Float[Array, "3 3 i o"]) -> Float[Array, "3 3 features features"]:
        inputs = scaled_kernel(self, "inputs", frozen.shape[2], self.features)
        outputs = scaled_kernel(self, "outputs", frozen.shape[3], self.features)
        alpha = self.param("alpha", nn.initializers.constant(INITIAL_ALPHA), ())
        # At the size of the kernel that it joins, α is the share that it has in the sum.
        frozen = frozen / jnp.sqrt(9 * self.features * jnp.mean(jnp.square(frozen)))
        return alpha * jnp.einsum("hwio,ia,ob->hwab", frozen, inputs, outputs)


class ResidualBlock(nn.Module):
    features: int

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"], injected: Array | None) -> Array:
        channels, share = x.shape[-1], math.sqrt(0.5)
        skip = conv2d(downsample(x), share * scaled_kernel(self, "skip", 1, 1, channels, self.features))
        kernel = scaled_kernel(self, "conv", 3, 3, channels, channels)
        if injected is not None:
            kernel += KernelInjection(channels, name="injection")(injected)
        x = activate(add_bias(self, "conv_bias", conv2d(x, kernel)))  # eq. 18
        x = downsampling_conv(x, scaled_kernel(self, "down", 3, 3, channels, self.features))
        return skip + activate(add_bias(self, "down_bias", x), share)


def minibatch_deviation(x: Float[Array, "n h w c"]) -> Float[Array, "n h w 1"]:
    """Each group's mean standard deviation. Groups are neighbours in the batch, so each is on one device."""
    size = math.gcd(GROUP_SIZE, len(x))
    deviation = jnp.sqrt(jnp.var(x.reshape(len(x) // size, size, -1), 1) + 1e-8).mean(-1)
    return jnp.broadcast_to(jnp.repeat(deviation, size)[:, None, None, None], (*x.shape[:3], 1))


class StyleDiscriminator(nn.Module):
    """An image to `outputs` numbers, and each block's features, finest first."""

    widths: tuple[int, ...]  # channels at 4×4, 8×8, ...
    outputs: int
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(
        self, images: Float[Array, "n s s 1"], injected: Sequence[Array] = ()
    ) -> tuple[Float[Array, "n outputs"], tuple[Array, ...]]:
        x = images * scaled_kernel(self, "from_image", 1, self.widths[-1])[0]
        x = activate(add_bias(self, "from_image_bias", x)).astype(self.dtype)
        features, kernels = [], iter(injected)
        for width in self.widths[-2::-1]:
            x = ResidualBlock(width, name=f"block{x.shape[1]}")(x, next(kernels, None))
            features.append(x)

        x, width = x.astype(jnp.float32), self.widths[0]
        kernel = scaled_kernel(self, "conv", 3, 3, width + 1, width)
        # Apart, so that the wide convolution keeps a channel count that tensor cores take.
        x = conv2d(x, kernel[:, :, :-1]) + conv2d(minibatch_deviation(x), kernel[:, :, -1:])
        x = activate(add_bias(self, "conv_bias", x))
        x = activate(Dense(width, name="hidden")(x.reshape(len(x), -1)))
        return Dense(self.outputs, name="output")(x), tuple(features)
