"""StyleGAN2's resampling by two with the [1, 3, 3, 1] filter, in forms that XLA runs fast.

The filters are linear, and the transpose of each is another filter. Declaring that keeps every derivative,
R1's second included, as cheap as the forward pass; left to itself, XLA differentiates a sum of slices into
a chain of pads that is ten times slower.
"""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.models.ops.stride_two import gather, spread

Maps = Float[Array, "n h w c"]
Kernel = Float[Array, "3 3 cin cout"]


def _filter(x: Maps, pad: int, stride: int) -> Maps:
    x = jnp.pad(x, ((0, 0), (pad, pad), (pad, pad), (0, 0)))
    for axis in (1, 2):
        span = x.shape[axis] - 3
        a, b, c, d = (jax.lax.slice_in_dim(x, i, i + span, stride, axis) for i in range(4))
        x = 0.125 * (a + d) + 0.375 * (b + c)
    return x


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
def blur(x: Maps, pad: int) -> Maps:
    """Filters after `pad` zeros on every side."""
    return _filter(x, pad, 1)


@jax.custom_vjp
def downsample(x: Maps) -> Float[Array, "n h/2 w/2 c"]:
    return _filter(x, 1, 2)


@jax.custom_vjp
def upsample(x: Maps) -> Float[Array, "n 2*h 2*w c"]:
    x = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    for axis in (1, 2):
        span = x.shape[axis] - 2
        before, here, after = (jax.lax.slice_in_dim(x, i, i + span, axis=axis) for i in range(3))
        pair = jnp.stack([0.75 * here + 0.25 * before, 0.75 * here + 0.25 * after], axis + 1)
        x = jax.lax.collapse(pair, axis, axis + 2)
    return x


blur.defvjp(lambda x, pad: (blur(x, pad), None), lambda pad, _, g: (blur(g, 3 - pad),))
downsample.defvjp(lambda x: (downsample(x), None), lambda _, g: (upsample(g) / 4,))
upsample.defvjp(lambda x: (upsample(x), None), lambda _, g: (downsample(g) * 4,))


def upsampling_conv(x: Maps, kernel: Kernel) -> Float[Array, "n 2*h 2*w cout"]:
    """Inserts zeros, correlates with `kernel`, and blurs with a gain of four."""
    return blur(spread(x, (4 * kernel[::-1, ::-1].swapaxes(2, 3)).astype(x.dtype)), 1)


def downsampling_conv(x: Maps, kernel: Kernel) -> Float[Array, "n h/2 w/2 cout"]:
    """Blurs, and correlates with `kernel` at stride two."""
    return gather(blur(x, 2), kernel.astype(x.dtype))
