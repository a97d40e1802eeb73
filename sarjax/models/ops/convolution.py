"""Convolution, and the rearrangements that turn strided convolutions into plain ones."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Maps = Float[Array, "n h w c"]
Kernel = Float[Array, "side side cin cout"]

LAYOUT = ("NHWC", "HWIO", "NHWC")

# Below this many output channels XLA's CPU convolution runs at a third of its speed. A thinner layer treats
# several neighbouring pixels as one, with their channels.
CONV_CHANNELS = 32
LONGEST_SPAN = 8
CACHED_VALUES = 2**19  # that a CPU's convolution can take as its kernel, and still run at speed
WIDE = 64  # channels, from which a larger kernel gradient is quicker as a matrix product for each tap


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def conv2d(x: Maps, kernel: Kernel, pad: int | None = None) -> Maps:
    """Stride-1 correlation after `pad` zeros on every side, in the precision of `x`.

    By default, a kernel with an odd side keeps the size of the maps.
    """
    kernel, pad = kernel.astype(x.dtype), len(kernel) // 2 if pad is None else pad
    if on_cpu():
        return _cpu_conv(x, kernel, pad)
    return jax.lax.conv_general_dilated(x, kernel, (1, 1), 2 * [(pad, pad)], dimension_numbers=LAYOUT)


def valid_conv(x: Maps, kernel: Kernel, stride: int = 1) -> Maps:
    """Correlation with no padding."""
    return jax.lax.conv_general_dilated(x, kernel, (stride, stride), "VALID", dimension_numbers=LAYOUT)


def kernel_gradient(x: Maps, g: Maps, side: int, stride: int = 1) -> Kernel:
    """That of `valid_conv`: a convolution with `g` for a kernel, so a CPU takes a few chips at a time."""
    kernel = jax.ShapeDtypeStruct((side, side, x.shape[-1], g.shape[-1]), x.dtype)

    def of(chips: slice) -> Kernel:
        return jax.linear_transpose(lambda kernel: valid_conv(x[chips], kernel, stride), kernel)(g[chips])[0]

    fitting = CACHED_VALUES * len(g) // g.size if on_cpu() else len(g)  # chips
    if not fitting and g.shape[-1] >= WIDE:
        taps = (x[:, i::stride, j::stride][:, : g.shape[1], : g.shape[2]] for i, j in np.ndindex(side, side))
        return jnp.stack([jnp.einsum("nhwi,nhwo->io", tap, g) for tap in taps]).reshape(kernel.shape)
    count = max(fitting, 1)
    return functools.reduce(jnp.add, (of(slice(i, i + count)) for i in range(0, len(g), count)))


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _cpu_conv(x: Maps, kernel: Kernel, pad: int) -> Maps:
    if len(kernel) == 1:
        return x @ kernel[0, 0]
    span = min(max(CONV_CHANNELS // kernel.shape[-1], 1), LONGEST_SPAN)
    width = x.shape[2] + 2 * pad - len(kernel) + 1
    placed = [jnp.pad(kernel, ((0, 0), (i, span - 1 - i), (0, 0), (0, 0))) for i in range(span)]
    padding = (pad, pad), (pad, pad + -width % span)
    wide = jnp.concatenate(placed, -1)
    y = jax.lax.conv_general_dilated(x, wide, (1, span), padding, dimension_numbers=LAYOUT)
    return y.reshape(*y.shape[:2], -1, kernel.shape[-1])[:, :, :width]


def _backward(pad: int, saved: tuple[Maps, Kernel], g: Maps) -> tuple[Maps, Kernel]:
    """The input's gradient is again a `_cpu_conv`, so a gradient penalty's derivative is as fast."""
    x, kernel = saved
    back = _cpu_conv(g, kernel[::-1, ::-1].swapaxes(2, 3), len(kernel) - 1 - pad)
    return back, kernel_gradient(jnp.pad(x, ((0, 0), (pad, pad), (pad, pad), (0, 0))), g, len(kernel))


_cpu_conv.defvjp(lambda x, kernel, pad: (_cpu_conv(x, kernel, pad), (x, kernel)), _backward)


def space_to_depth(x: Float[Array, "n h w c"]) -> Float[Array, "n h/2 w/2 4*c"]:
    """Stacks each 2×2 cell's pixels as channels, ordered (row, column, channel)."""
    n, h, w, c = x.shape
    return x.reshape(n, h // 2, 2, w // 2, 2 * c).swapaxes(2, 3).reshape(n, h // 2, w // 2, 4 * c)


def depth_to_space(x: Float[Array, "n h w c"]) -> Float[Array, "n 2*h 2*w c/4"]:
    """The inverse of `space_to_depth`."""
    n, h, w, c = x.shape
    return x.reshape(n, h, w, 2, c // 2).swapaxes(2, 3).reshape(n, 2 * h, 2 * w, c // 4)


def doubling_conv(
    x: Maps, kernel: Float[Array, "4 4 cin cout"], wrapped: bool = False
) -> Float[Array, "n 2*h+2 2*w+2 cout"]:
    """The whole transposed convolution at stride two, as a plain one that gives 2×2 cells of pixels.

    Beyond its edges, `x` is zero or else `wrapped` round.
    """
    cin, cout = kernel.shape[2:]
    by_cell = kernel.reshape(2, 2, 2, 2, cin, cout)[::-1, :, ::-1].transpose(0, 2, 4, 1, 3, 5)
    if wrapped:
        x = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)), "wrap")
    return depth_to_space(conv2d(x, by_cell.reshape(2, 2, cin, 4 * cout), 0 if wrapped else 1))


def average_pool(x: Float[Array, "n h w c"], factor: int) -> Float[Array, "n h/factor w/factor c"]:
    n, h, w, c = x.shape
    return x.reshape(n, h // factor, factor, w // factor, factor, c).mean((2, 4))
