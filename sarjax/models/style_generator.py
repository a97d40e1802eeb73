"""StyleGAN2's skip generator (Karras et al., 2020), with the structural prior as an option."""

import itertools
from collections.abc import Iterator

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float, PRNGKeyArray

from sarjax.models.equalised import Dense, activate, add_bias, scaled_kernel
from sarjax.models.ops.convolution import conv2d
from sarjax.models.ops.resampling import upsample, upsampling_conv
from sarjax.models.structural_prior import Injection, StructuralPrior


class StyledConv(nn.Module):
    """A modulated and demodulated 3×3 convolution, then noise, bias and activation.

    Scaling the activations on both sides of one shared kernel equals giving each chip its own kernel.
    """

    features: int
    initial_noise: float
    up: bool = False

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"], w: Float[Array, "n d"], noise: Array) -> Array:
        kernel = scaled_kernel(self, "kernel", 3, 3, x.shape[-1], self.features)
        style = Dense(x.shape[-1], initial_bias=1.0, name="affine")(w)
        norm = jax.lax.rsqrt(jnp.square(style) @ jnp.square(kernel).sum((0, 1)) + 1e-8)
        strength = self.param("noise_strength", nn.initializers.constant(self.initial_noise), ())
        x = (upsampling_conv if self.up else conv2d)(x * style[:, None, None].astype(x.dtype), kernel)
        x = x * norm[:, None, None].astype(x.dtype) + (strength * noise).astype(x.dtype)
        return activate(add_bias(self, "bias", x))


class ToImage(nn.Module):
    """A modulated 1×1 convolution to one channel, in float32."""

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"], w: Float[Array, "n d"]) -> Float[Array, "n h w 1"]:
        style = Dense(x.shape[-1], initial_bias=1.0, name="affine")(w)
        kernel = style * scaled_kernel(self, "kernel", x.shape[-1], 1)[:, 0]
        return add_bias(self, "bias", jnp.sum(x * kernel[:, None, None], -1, keepdims=True))


class Synthesis(nn.Module):
    """Styles to an image, and the structural map that guided it if there is one."""

    widths: tuple[int, ...]  # channels at 4×4, 8×8, ...
    initial_noise: float = 0.0
    centres: int = 0  # K; 0 leaves the structural prior out
    guided_stages: int = 4
    dtype: DTypeLike = jnp.float32

    @property
    def num_styles(self) -> int:
        return 2 * len(self.widths)

    @nn.compact
    def __call__(
        self, ws: Float[Array, "n styles d"], azimuth_deg: Float[Array, " n"], key: PRNGKeyArray
    ) -> tuple[Float[Array, "n s s 1"], Float[Array, "n s s 1"] | None]:
        sizes = [4 << stage for stage in range(len(self.widths))]
        noise = _noise_maps(key, len(ws), sorted(2 * sizes)[1:])
        structure, guided = None, []
        if self.centres:
            structure = StructuralPrior(sizes[-1], self.centres, name="prior")(ws[:, 0], azimuth_deg)
            guided = sizes[:-1][-self.guided_stages :]

        constant = self.param("constant", nn.initializers.normal(1.0), (4, 4, self.widths[0]))
        x = jnp.broadcast_to(constant.astype(self.dtype), (len(ws), *constant.shape))
        for stage, (size, width) in enumerate(zip(sizes, self.widths, strict=True)):
            if stage:
                up = StyledConv(width, self.initial_noise, up=True, name=f"up{size}")
                x = up(x, ws[:, 2 * stage - 1], next(noise))
            if structure is not None and size in guided:
                x = Injection(name=f"inject{size}")(x, structure)
            x = StyledConv(width, self.initial_noise, name=f"conv{size}")(x, ws[:, 2 * stage], next(noise))
            detail = ToImage(name=f"image{size}")(x, ws[:, 2 * stage + 1])
            image: Array = upsample(image) + detail if stage else detail
        return image, structure


def _noise_maps(key: PRNGKeyArray, count: int, sizes: list[int]) -> Iterator[Array]:
    """One draw serves every layer, because each draw takes XLA long to compile."""
    ends = list(itertools.accumulate(size * size for size in sizes))
    parts = jnp.split(jax.random.normal(key, (count, ends[-1])), ends[:-1], axis=1)
    return (part.reshape(count, size, size, 1) for part, size in zip(parts, sizes, strict=True))
