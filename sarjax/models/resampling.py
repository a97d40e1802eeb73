"""StyleGAN2's resampling by two with the [1, 3, 3, 1] filter, in forms that XLA runs fast.

The filters are linear, and the transpose of each is another filter. Declaring that keeps every derivative,
R1's second included, as cheap as the forward pass; left to itself, XLA differentiates a sum of slices into
a chain of pads that is ten times slower.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from sarjax.models.convolution import LAYOUT, conv2d, depth_to_space, space_to_depth

Maps = Float[Array, "n h w c"]
Kernel = Float[Array, "3 3 cin cout"]

TAPS = (0.125, 0.375, 0.375, 0.125)

# Folding the filter into a kernel quadruples its FLOPs and saves a pass over the maps. That pays while the
# high-resolution side has at most this many channels.
FOLD_UP_TO = {"cpu": 16, "gpu": 64}


def _filter(x: Maps, pad: int, stride: int) -> Maps:
    x = jnp.pad(x, ((0, 0), (pad, pad), (pad, pad), (0, 0)))
    for axis in (1, 2):
        span = x.shape[axis] - 3
        a, b, c, d = (jax.lax.slice_in_dim(x, i, i + span, stride, axis) for i in range(4))
        x = TAPS[0] * (a + d) + TAPS[1] * (b + c)
    return x


@functools.partial(jax.custom_vjp, nondiff_argnums=1)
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


def _with_blur(kernel: Kernel) -> Float[Array, "3 2 3 2 cin cout"]:
    """The 6×6 kernel that blurs too, with each axis split into (low-resolution offset, phase)."""
    spread = np.stack([np.convolve(impulse, TAPS) for impulse in np.eye(3)]).astype(np.float32)
    wide = jnp.einsum("ay,bx,abio->yxio", spread, spread, kernel, precision="highest")
    return wide.reshape(3, 2, 3, 2, *kernel.shape[2:])


def _folds(channels: int) -> bool:
    return channels <= FOLD_UP_TO["cpu" if jax.default_backend() == "cpu" else "gpu"]


def upsampling_conv(x: Maps, kernel: Kernel) -> Float[Array, "n 2*h 2*w cout"]:
    """Inserts zeros, correlates with `kernel`, and blurs with a gain of four."""
    cin, cout = kernel.shape[2:]
    if _folds(cout):
        phases = _with_blur(4 * kernel)[:, ::-1, :, ::-1].transpose(0, 2, 4, 1, 3, 5)
        return depth_to_space(conv2d(x, phases.reshape(3, 3, cin, 4 * cout)))
    spread = jax.lax.conv_general_dilated(
        x, 4 * kernel.astype(x.dtype), (1, 1), ((2, 2), (2, 2)), (2, 2), dimension_numbers=LAYOUT
    )
    return blur(spread, 1)


def downsampling_conv(x: Maps, kernel: Kernel) -> Float[Array, "n h/2 w/2 cout"]:
    """Blurs, and correlates with `kernel` at stride two."""
    cin, cout = kernel.shape[2:]
    if _folds(cin):
        return conv2d(space_to_depth(x), _with_blur(kernel).swapaxes(1, 2).reshape(3, 3, 4 * cin, cout))
    return jax.lax.conv_general_dilated(
        blur(x, 2), kernel.astype(x.dtype), (2, 2), "VALID", dimension_numbers=LAYOUT
    )
