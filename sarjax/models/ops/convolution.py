"""Convolution, and the rearrangements that turn strided convolutions into plain ones."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Maps = Float[Array, "n h w c"]
Kernel = Float[Array, "side side cin cout"]

LAYOUT = ("NHWC", "HWIO", "NHWC")

# Below 32 output channels XLA's CPU convolution runs at a third of its speed, and below 16 a matrix product
# leaves vector lanes empty. A thinner layer treats several neighbouring pixels as one, with their channels.
CONV_CHANNELS, PRODUCT_CHANNELS = 32, 16
LONGEST_SPAN = 8
LARGE_MAP = 1024  # pixels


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


def pixel_products(a: Float[Array, "n i pixels"], b: Float[Array, "n pixels j"]) -> Float[Array, "i j"]:
    """Sums over chips and pixels. Large maps go chip by chip, which keeps them in the CPU's cache."""
    return (a @ b).sum(0) if b.shape[1] >= LARGE_MAP else jnp.einsum("nip,npj->ij", a, b)


def planes(x: Maps) -> Float[Array, "n c h*w"]:
    return jax.lax.collapse(x, 1, 3).swapaxes(1, 2)


def _span(channels: int, wanted: int) -> int:
    return min(max(wanted // channels, 1), LONGEST_SPAN)


@functools.partial(jax.custom_vjp, nondiff_argnums=(2,))
def _cpu_conv(x: Maps, kernel: Kernel, pad: int) -> Maps:
    if len(kernel) == 1:
        return x @ kernel[0, 0]
    span, width = _span(kernel.shape[-1], CONV_CHANNELS), x.shape[2] + 2 * pad - len(kernel) + 1
    placed = [jnp.pad(kernel, ((0, 0), (i, span - 1 - i), (0, 0), (0, 0))) for i in range(span)]
    padding = (pad, pad), (pad, pad + -width % span)
    wide = jnp.concatenate(placed, -1)
    y = jax.lax.conv_general_dilated(x, wide, (1, span), padding, dimension_numbers=LAYOUT)
    return y.reshape(*y.shape[:2], -1, kernel.shape[-1])[:, :, :width]


def _kernel_gradient(x: Maps, g: Maps, side: int, pad: int) -> Kernel:
    """One product of g's row shifts with windows along x's rows, `span` pixels at a time."""
    (n, h, w, cin), cout = x.shape, g.shape[-1]
    span = _span(cout, PRODUCT_CHANNELS)
    cells, reach = -(-g.shape[2] // span), span + side - 1

    x = jnp.pad(x, ((0, 0), (0, 0), (pad, cells * span + reach - w - pad), (0, 0)))
    pieces = [x[:, :, i : i + cells * span].reshape(n, h * cells, -1) for i in range(0, reach, span)]
    windows = jnp.concatenate(pieces, -1)[..., : reach * cin]

    g = jnp.pad(g, ((0, 0), (0, 0), (0, cells * span - g.shape[2]), (0, 0)))
    g, margin = planes(g.reshape(n, -1, cells, span * cout)), (side - 1 - pad) * cells
    g = jnp.pad(g, ((0, 0), (0, 0), (margin, margin)))
    rows = jnp.concatenate([g[..., i * cells : (i + h) * cells] for i in reversed(range(side))], 1)

    sums = pixel_products(rows, windows).reshape(side, span, cout, reach, cin)
    return jnp.stack([sums[:, i, :, i : i + side] for i in range(span)]).sum(0).transpose(0, 2, 3, 1)


def _backward(pad: int, saved: tuple[Maps, Kernel], g: Maps) -> tuple[Maps, Kernel]:
    """The input's gradient is again a `_cpu_conv`, so a gradient penalty's derivative is as fast."""
    x, kernel = saved
    back = _cpu_conv(g, kernel[::-1, ::-1].swapaxes(2, 3), len(kernel) - 1 - pad)
    return back, _kernel_gradient(x, g, len(kernel), pad)


_cpu_conv.defvjp(lambda x, kernel, pad: (_cpu_conv(x, kernel, pad), (x, kernel)), _backward)


def space_to_depth(x: Float[Array, "n h w c"]) -> Float[Array, "n h/2 w/2 4*c"]:
    """Stacks each 2×2 cell's pixels as channels, ordered (row, column, channel)."""
    n, h, w, c = x.shape
    return x.reshape(n, h // 2, 2, w // 2, 2 * c).swapaxes(2, 3).reshape(n, h // 2, w // 2, 4 * c)


def depth_to_space(x: Float[Array, "n h w c"]) -> Float[Array, "n 2*h 2*w c/4"]:
    """The inverse of `space_to_depth`."""
    n, h, w, c = x.shape
    return x.reshape(n, h, w, 2, c // 2).swapaxes(2, 3).reshape(n, 2 * h, 2 * w, c // 4)


def doubling_conv(x: Maps, kernel: Float[Array, "4 4 cin cout"]) -> Float[Array, "n 2*h+2 2*w+2 cout"]:
    """The whole transposed convolution at stride two, as a plain one that gives 2×2 cells of pixels."""
    cin, cout = kernel.shape[2:]
    by_cell = kernel.reshape(2, 2, 2, 2, cin, cout)[::-1, :, ::-1].transpose(0, 2, 4, 1, 3, 5)
    return depth_to_space(conv2d(x, by_cell.reshape(2, 2, cin, 4 * cout), 1))


def average_pool(x: Float[Array, "n h w c"], factor: int) -> Float[Array, "n h/factor w/factor c"]:
    n, h, w, c = x.shape
    return x.reshape(n, h // factor, factor, w // factor, factor, c).mean((2, 4))
