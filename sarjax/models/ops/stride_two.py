"""The 3×3 correlation at stride two, and its transpose.

With the kernel's gradient they form a set that is closed under differentiation, and saying so keeps XLA from
deriving a convolution with a dilated input. Neither Eigen nor cuDNN has a fast kernel gradient for that one:
on an H100 it takes five times as long as the rest of the step. On a CPU all three are matrix products.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.models.ops import convolution
from sarjax.models.ops.convolution import LAYOUT, depth_to_space, pixel_products, planes

Fine = Float[Array, "n 2*h+1 2*w+1 fine"]
Coarse = Float[Array, "n h w coarse"]
Kernel = Float[Array, "3 3 fine coarse"]


def _plain(x: Fine, kernel: Kernel) -> Coarse:
    return jax.lax.conv_general_dilated(x, kernel, (2, 2), "VALID", dimension_numbers=LAYOUT)


def _patches(x: Fine) -> Float[Array, "n h w 9*fine"]:
    h, w = x.shape[1] - 1, x.shape[2] - 1
    return jnp.concatenate([x[:, i : i + h : 2, j : j + w : 2] for i in range(3) for j in range(3)], -1)


def _overlaid(patches: Float[Array, "n h w 9*fine"]) -> Fine:
    """The transpose of `_patches`: lays them out at stride two, and adds where they overlap."""
    _, h, w, _ = patches.shape
    taps = jnp.split(jnp.pad(patches, ((0, 0), (1, 1), (1, 1), (0, 0))), 9, -1)

    def placed(i: int, j: int) -> Array:
        return taps[3 * i + j][:, 1 - i // 2 : h + 2 - i // 2, 1 - j // 2 : w + 2 - j // 2]

    parities = ((0, 2), (1,))
    phases = [sum(placed(i, j) for i in rows for j in columns) for rows in parities for columns in parities]
    return depth_to_space(jnp.concatenate(phases, -1))[:, :-1, :-1]


@jax.custom_vjp
def gather(x: Fine, kernel: Kernel) -> Coarse:
    if convolution.on_cpu():
        return _patches(x) @ kernel.reshape(-1, kernel.shape[-1])
    return _plain(x, kernel)


@jax.custom_vjp
def spread(y: Coarse, kernel: Kernel) -> Fine:
    if convolution.on_cpu():
        return _overlaid(y @ kernel.reshape(-1, kernel.shape[-1]).T)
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
