"""StyleGAN2's resampling by two with the [1, 3, 3, 1] filter, in forms that XLA runs fast.

The filters are linear, and the transpose of each is another filter. Declaring that keeps every derivative,
R1's second included, as cheap as the forward pass; left to itself, XLA differentiates a sum of slices into
a chain of pads that is ten times slower.
"""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.models.convolution import LAYOUT, depth_to_space, on_cpu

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


@jax.custom_vjp
def _patches(x: Float[Array, "n 2*h+1 2*w+1 c"]) -> Float[Array, "n h w 9*c"]:
    """The 3×3 patches at stride two."""
    h, w = x.shape[1] - 1, x.shape[2] - 1
    return jnp.concatenate([x[:, i : i + h : 2, j : j + w : 2] for i in range(3) for j in range(3)], -1)


@jax.custom_vjp
def _overlaid(patches: Float[Array, "n h w 9*c"]) -> Float[Array, "n 2*h+1 2*w+1 c"]:
    """The transpose of `_patches`: lays them out at stride two, and adds where they overlap."""
    _, h, w, _ = patches.shape
    taps = jnp.split(jnp.pad(patches, ((0, 0), (1, 1), (1, 1), (0, 0))), 9, -1)

    def placed(i: int, j: int) -> Array:
        return taps[3 * i + j][:, 1 - i // 2 : h + 2 - i // 2, 1 - j // 2 : w + 2 - j // 2]

    parities = ((0, 2), (1,))
    phases = [sum(placed(i, j) for i in rows for j in columns) for rows in parities for columns in parities]
    return depth_to_space(jnp.concatenate(phases, -1))[:, :-1, :-1]


blur.defvjp(lambda x, pad: (blur(x, pad), None), lambda pad, _, g: (blur(g, 3 - pad),))
downsample.defvjp(lambda x: (downsample(x), None), lambda _, g: (upsample(g) / 4,))
upsample.defvjp(lambda x: (upsample(x), None), lambda _, g: (downsample(g) * 4,))
_patches.defvjp(lambda x: (_patches(x), None), lambda _, g: (_overlaid(g),))
_overlaid.defvjp(lambda x: (_overlaid(x), None), lambda _, g: (_patches(g),))


def upsampling_conv(x: Maps, kernel: Kernel) -> Float[Array, "n 2*h 2*w cout"]:
    """Inserts zeros, correlates with `kernel`, and blurs with a gain of four."""
    kernel = 4 * kernel.astype(x.dtype)
    if on_cpu():  # where a dilated convolution, and so a strided one's gradient, is many times slower
        return blur(_overlaid(x @ jnp.moveaxis(kernel[::-1, ::-1], 2, 0).reshape(x.shape[-1], -1)), 1)
    padding = ((2, 2), (2, 2))
    return blur(jax.lax.conv_general_dilated(x, kernel, (1, 1), padding, (2, 2), dimension_numbers=LAYOUT), 1)


def downsampling_conv(x: Maps, kernel: Kernel) -> Float[Array, "n h/2 w/2 cout"]:
    """Blurs, and correlates with `kernel` at stride two."""
    x, kernel = blur(x, 2), kernel.astype(x.dtype)
    if on_cpu():
        return _patches(x) @ kernel.reshape(-1, kernel.shape[-1])
    return jax.lax.conv_general_dilated(x, kernel, (2, 2), "VALID", dimension_numbers=LAYOUT)
