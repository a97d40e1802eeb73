"""The 3×3 correlation at stride two, and its transpose.

With the kernel's gradient they form a set that is closed under differentiation, and saying so keeps XLA from
deriving a convolution with a dilated input. Neither Eigen nor cuDNN has a fast kernel gradient for that one:
on an H100 it takes five times as long as the rest of the step.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.models.ops import convolution
from sarjax.models.ops.convolution import doubling_conv, kernel_gradient, valid_conv

Fine = Float[Array, "n 2*h+1 2*w+1 fine"]
Coarse = Float[Array, "n h w coarse"]
Kernel = Float[Array, "3 3 fine coarse"]


@jax.custom_vjp
def gather(x: Fine, kernel: Kernel) -> Coarse:
    return valid_conv(x, kernel, 2)


@jax.custom_vjp
def spread(y: Coarse, kernel: Kernel) -> Fine:
    if convolution.on_cpu():
        taps = jnp.pad(kernel.swapaxes(2, 3), ((0, 1), (0, 1), (0, 0), (0, 0)))
        return doubling_conv(y, taps)[:, :-1, :-1]
    n, h, w, _ = y.shape
    fine = jax.ShapeDtypeStruct((n, 2 * h + 1, 2 * w + 1, kernel.shape[2]), y.dtype)
    return jax.linear_transpose(lambda x: valid_conv(x, kernel, 2), fine)(y)[0]


gather.defvjp(
    lambda x, kernel: (gather(x, kernel), (x, kernel)),
    lambda saved, g: (spread(g, saved[1]), kernel_gradient(saved[0], g, 3, 2)),
)
spread.defvjp(
    lambda y, kernel: (spread(y, kernel), (y, kernel)),
    lambda saved, g: (gather(g, saved[1]), kernel_gradient(g, saved[0], 3, 2)),
)
