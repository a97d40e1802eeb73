"""DCGAN's layers: 4×4 convolutions that halve or double the side, with spectral normalisation as an option.

Both are written as 2×2 convolutions at stride one on 2×2 cells of pixels. That takes the same FLOPs, and
avoids the dilated convolutions that XLA runs slowly on a CPU.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from sarjax.models.equalised import add_bias
from sarjax.models.ops.convolution import Maps, conv2d, doubling_conv, space_to_depth

Kernel = Float[Array, "4 4 cin cout"]

PUBLISHED_DEVIATION = 0.02


def strided_conv(x: Maps, kernel: Kernel) -> Float[Array, "n h/2 w/2 cout"]:
    """Correlation at stride two, after one zero on every side."""
    cin, cout = kernel.shape[2:]
    cells = space_to_depth(jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0))))
    by_cell = kernel.reshape(2, 2, 2, 2, cin, cout).swapaxes(1, 2)
    return conv2d(cells, by_cell.reshape(2, 2, 4 * cin, cout), 0)


def transposed_conv(x: Maps, kernel: Kernel, wrapped: bool = False) -> Float[Array, "n 2*h 2*w cout"]:
    """The transpose of `strided_conv`, but for the order of the kernel's channel axes."""
    return doubling_conv(x, kernel, wrapped)[:, 1:-1, 1:-1]


def even_kernel(key: PRNGKeyArray, shape: tuple[int, ...]) -> Kernel:
    """A random transposed kernel that draws no checkerboard (Aitken et al., 2017).

    It repeats each pixel 2×2 and then applies a random 3×3 kernel, so all four phases have the same sum.
    """
    repeat = (np.eye(4, 3) + np.eye(4, 3, -1)) / math.sqrt(1.5)
    return jnp.einsum("ya,xb,abio->yxio", repeat, repeat, jax.random.normal(key, (3, 3, *shape[2:])))


def power_iteration(matrix: Float[Array, "i o"], u: Float[Array, " o"]) -> tuple[Array, Float[Array, " o"]]:
    """One step toward the largest singular value and its vector (Miyato et al., algorithm 1)."""
    v = jax.lax.stop_gradient(matrix @ u)
    stretched = v @ matrix / jnp.linalg.norm(v)
    sigma = jnp.linalg.norm(stretched)
    return sigma, jax.lax.stop_gradient(stretched / sigma)


class Weighting(NamedTuple):
    """How a layer's stored weights become its kernel."""

    # N(0, 0.02) keeps the signal's size only at the published widths. Equalised weights keep it at any.
    equalised: bool = False
    spectral: bool = False  # the vectors are in the "spectral" collection, and move when it is mutable
    centred: bool = False  # a transposed convolution passes each map's mean by, so that it draws no grid
    wrapped: bool = False  # and pads by wrapping round, so that it draws no border
    spectral_gain: float = 1.0  # the largest singular value of a spectral kernel


class Weighted(nn.Module):
    features: int
    weighting: Weighting

    def weights(self, *shape: int, gain: float = math.sqrt(2), draw: Callable = jax.random.normal) -> Array:
        """`gain` and `draw`, which has unit variance, are for equalised weights."""
        if self.weighting.equalised:
            kernel = self.param("kernel", draw, shape) * (gain / math.sqrt(math.prod(shape[:-1])))
        else:
            kernel = self.param("kernel", nn.initializers.normal(PUBLISHED_DEVIATION), shape)
        if not self.weighting.spectral:
            return kernel
        u = self.variable("spectral", "u", lambda: jax.random.normal(self.make_rng("params"), shape[-1:]))
        sigma, vector = power_iteration(kernel.reshape(-1, shape[-1]), u.value)
        if self.is_mutable_collection("spectral"):
            u.value = vector
        return kernel * (self.weighting.spectral_gain / sigma)


class Linear(Weighted):
    """A dense layer on the flattened input: a convolution that leaves one pixel."""

    gain: float = math.sqrt(2)  # of equalised weights

    @nn.compact
    def __call__(self, x: Float[Array, "n ..."]) -> Float[Array, "n features"]:
        x = x.reshape(len(x), -1)
        kernel = self.weights(x.shape[-1], self.features, gain=self.gain).astype(x.dtype)
        return add_bias(self, "bias", jnp.dot(x, kernel, preferred_element_type=jnp.float32))


class Projection(Weighted):
    """The transposed convolution of one pixel, which makes the generator's first maps."""

    side: int

    @nn.compact
    def __call__(self, x: Float[Array, "n d"]) -> Float[Array, "n side side features"]:
        x = x @ self.weights(x.shape[-1], self.side**2 * self.features)
        return add_bias(self, "bias", x.reshape(len(x), self.side, self.side, self.features))


class StridedConv(Weighted):
    @nn.compact
    def __call__(self, x: Maps) -> Float[Array, "n h/2 w/2 features"]:
        return add_bias(self, "bias", strided_conv(x, self.weights(4, 4, x.shape[-1], self.features)))


class TransposedConv(Weighted):
    gain: float = math.sqrt(2)  # of equalised weights

    @nn.compact
    def __call__(self, x: Maps) -> Float[Array, "n 2*h 2*w features"]:
        gain = 2 * self.gain  # an output pixel meets only four of the sixteen taps
        draw = jax.random.normal if self.weighting.centred else even_kernel
        kernel = self.weights(4, 4, x.shape[-1], self.features, gain=gain, draw=draw)
        if not self.weighting.centred:
            return add_bias(self, "bias", transposed_conv(x, kernel, self.weighting.wrapped))
        mean = x.mean((1, 2), keepdims=True)
        even = mean @ (kernel.sum((0, 1)) / 4).astype(x.dtype)
        return add_bias(self, "bias", transposed_conv(x - mean, kernel, self.weighting.wrapped) + even)
