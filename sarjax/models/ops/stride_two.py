"""The 3×3 correlation at stride two, and its transpose.

With the kernel's gradient they form a set that is closed under differentiation, and saying so keeps XLA from
deriving a convolution with a dilated input. Neither Eigen nor cuDNN has a fast kernel gradient for that one:
on an H100 it takes five times as long as the rest of the step.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.models.ops import convolution
from sarjax.models.ops.convolution import LAYOUT, doubling_conv, pixel_products, planes

Fine = Float[Array, "n 2*h+1 2*w+1 fine"]
Coarse = Float[Array, "n h w coarse"]
Kernel = Float[Array, "3 3 fine coarse"]


def _plain(x: Fine, kernel: Kernel) -> Coarse:
    return jax.lax.conv_general_dilated(x, kernel, (2, 2), "VALID", dimension_numbers=LAYOUT)


def _patches(x: Fine) -> Float[Array, "n h w 9*fine"]:
    h, w = x.shape[1] - 1, x.shape[2] - 1
    return jnp.concatenate([x[:, i : i + h : 2, j : j + w : 2] for i in range(3) for j in range(3)], -1)


gather = jax.custom_vjp(_plain)


@jax.custom_vjp
def spread(y: Coarse, kernel: Kernel) -> Fine:
    if convolution.on_cpu():
        taps = jnp.pad(kernel.swapaxes(2, 3), ((0, 1), (0, 1), (0, 0), (0, 0)))
        return doubling_conv(y, taps)[:, :-1, :-1]
    n, h, w, _ = y.shape
    fine = jax.ShapeDtypeStruct((n, 2 * h + 1, 2 * w + 1, kernel.shape[2]), y.dtype)
    return jax.linear_transpose(lambda x: _plain(x, kernel), fine)(y)[0]


def _kernel_gradient(x: Fine, y: Coarse) -> Kernel:
    kernel = jax.ShapeDtypeStruct((3, 3, x.shape[-1], y.shape[-1]), x.dtype)
    if convolution.on_cpu():
        return pixel_products(planes(y), jax.lax.collapse(_patches(x), 1, 3)).T.reshape(kernel.shape)
    return jax.linear_transpose(lambda kernel: _plain(x, kernel), kernel)(y)[0]


gather.defvjp(
    lambda x, kernel: (gather(x, kernel), (x, kernel)),
    lambda saved, g: (spread(g, saved[1]), _kernel_gradient(saved[0], g)),
)
spread.defvjp(
    lambda y, kernel: (spread(y, kernel), (y, kernel)),
    lambda saved, g: (gather(g, saved[1]), _kernel_gradient(g, saved[0])),
)
