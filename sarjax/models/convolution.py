"""Convolution, and the rearrangements that turn strided convolutions into plain ones."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Padding = str | tuple[tuple[int, int], tuple[int, int]]

LAYOUT = ("NHWC", "HWIO", "NHWC")


# Up to this many output channels, XLA's CPU convolution leaves half of its vector lanes empty.
THIN = 8


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def conv2d(
    x: Float[Array, "n h w cin"], kernel: Float[Array, "kh kw cin cout"], padding: Padding = "SAME"
) -> Float[Array, "n h2 w2 cout"]:
    """Stride-1 correlation, in the precision of `x`."""
    kernel = kernel.astype(x.dtype)
    if on_cpu() and padding == "SAME" and kernel.shape[:2] == (1, 1):
        return x @ kernel[0, 0]
    if on_cpu() and padding == "SAME" and kernel.shape[:2] == (3, 3):
        return _cpu_conv(x, kernel)
    return jax.lax.conv_general_dilated(x, kernel, (1, 1), padding, dimension_numbers=LAYOUT)


@jax.custom_vjp
def _cpu_conv(x: Float[Array, "n h w cin"], kernel: Float[Array, "3 3 cin cout"]) -> Array:
    """A thin layer computes two neighbouring pixels at once, as twice the channels."""
    span = 2 if kernel.shape[-1] <= THIN and x.shape[2] % 2 == 0 else 1
    placed = [jnp.pad(kernel, ((0, 0), (i, span - 1 - i), (0, 0), (0, 0))) for i in range(span)]
    y = jax.lax.conv_general_dilated(
        x, jnp.concatenate(placed, -1), (1, span), ((1, 1), (1, 1)), dimension_numbers=LAYOUT
    )
    return y.reshape(*x.shape[:3], -1)


def _kernel_gradient(x: Float[Array, "n h w cin"], g: Float[Array, "n h w cout"]) -> Array:
    """One product of x's three column shifts with g's three row shifts.

    XLA's own form transposes both arrays first, and then runs at half the speed.
    """
    _, h, w, cin = x.shape
    x, g = jnp.pad(x, ((0, 0), (0, 0), (1, 1), (0, 0))), jnp.pad(g, ((0, 0), (1, 1), (0, 0), (0, 0)))
    columns = jnp.concatenate([x[:, :, i : i + w] for i in (0, 1, 2)], -1)
    rows = jnp.concatenate([g[:, i : i + h] for i in (2, 1, 0)], -1)
    return jnp.tensordot(columns, rows, ((0, 1, 2), (0, 1, 2))).reshape(3, cin, 3, -1).transpose(2, 0, 1, 3)


def _cpu_conv_backward(saved: tuple[Array, Array], g: Array) -> tuple[Array, Array]:
    x, kernel = saved
    return _cpu_conv(g, kernel[::-1, ::-1].swapaxes(2, 3)), _kernel_gradient(x, g)


_cpu_conv.defvjp(lambda x, kernel: (_cpu_conv(x, kernel), (x, kernel)), _cpu_conv_backward)


def space_to_depth(x: Float[Array, "n h w c"]) -> Float[Array, "n h/2 w/2 4*c"]:
    """Stacks each 2×2 cell's pixels as channels, ordered (row, column, channel)."""
    n, h, w, c = x.shape
    return x.reshape(n, h // 2, 2, w // 2, 2 * c).swapaxes(2, 3).reshape(n, h // 2, w // 2, 4 * c)


def depth_to_space(x: Float[Array, "n h w c"]) -> Float[Array, "n 2*h 2*w c/4"]:
    """The inverse of `space_to_depth`."""
    n, h, w, c = x.shape
    return x.reshape(n, h, w, 2, c // 2).swapaxes(2, 3).reshape(n, 2 * h, 2 * w, c // 4)


def average_pool(x: Float[Array, "n h w c"], factor: int) -> Float[Array, "n h/factor w/factor c"]:
    n, h, w, c = x.shape
    return x.reshape(n, h // factor, factor, w // factor, factor, c).mean((2, 4))
