"""Convolution, and the rearrangements that turn strided convolutions into plain ones."""

import jax
from jaxtyping import Array, Float

Padding = str | tuple[tuple[int, int], tuple[int, int]]

LAYOUT = ("NHWC", "HWIO", "NHWC")


def conv2d(
    x: Float[Array, "n h w cin"], kernel: Float[Array, "kh kw cin cout"], padding: Padding = "SAME"
) -> Float[Array, "n h2 w2 cout"]:
    """Stride-1 correlation, in the precision of `x`."""
    return jax.lax.conv_general_dilated(x, kernel.astype(x.dtype), (1, 1), padding, dimension_numbers=LAYOUT)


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
