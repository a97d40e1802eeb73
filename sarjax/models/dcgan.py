"""The networks of DCGAN and its descendants here: ACGAN, Φ-GAN, and the two autoencoders."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Float

from sarjax.models.strided import Linear, Maps, Projection, StridedConv, TransposedConv, Weighting

SLOPE = 0.2  # of every leaky ReLU
MOMENTUM = 0.99  # of batch normalisation's running statistics
OUTPUT_GAIN = 0.25  # of equalised weights before a tanh, so that it does not start saturated
OUTPUT_OFFSET = -1.0  # with them, chips start as dark as clutter: on a short run, learning that leaves a grid

# Checkpoints know the layers by these names.
PROJECTION, TRANSPOSED, STRIDED = "Spreading_0", "Doubling_{}", "Halving_{}"


def _batch_normalised(x: Maps) -> Maps:
    """Batch normalisation for a network that is only ever trained, and so needs no running statistics."""
    return nn.LayerNorm(1e-5, x.dtype, reduction_axes=(0, 1, 2))(x)


def low_passed(x: Maps) -> Maps:
    """With no pattern of period two, which real chips lack too. White noise keeps its variance."""
    for axis in (1, 2):
        x = (jnp.roll(x, 1, axis) + 2 * x + jnp.roll(x, -1, axis)) / math.sqrt(6)
    return x


class Generator(nn.Module):
    """A latent and its condition to a chip, doubling the side once for each width."""

    widths: tuple[int, ...]  # coarsest first
    size: int
    weighting: Weighting
    batch_norm: bool = False  # with ReLU, as in DCGAN. Without it, leaky ReLU, as in Φ-GAN
    dtype: DTypeLike = jnp.float32
    low_pass: bool = False  # before the tanh

    @nn.compact
    def __call__(self, code: Float[Array, "n d"], training: bool = True) -> Float[Array, "n size size 1"]:
        def activate(x: Maps) -> Maps:
            if self.batch_norm:
                return nn.relu(nn.BatchNorm(not training, momentum=MOMENTUM, dtype=self.dtype)(x))
            return nn.leaky_relu(x, SLOPE)

        side, last = self.size >> len(self.widths), len(self.widths) - 1
        x = Projection(self.widths[0], self.weighting, side, name=PROJECTION)(code).astype(self.dtype)
        for layer, width in enumerate(self.widths[1:]):
            x = TransposedConv(width, self.weighting, name=TRANSPOSED.format(layer))(activate(x))
        x = TransposedConv(1, self.weighting, OUTPUT_GAIN, name=TRANSPOSED.format(last))(activate(x))
        x = x.astype(jnp.float32)
        if self.low_pass:
            x = low_passed(x)
        return jnp.tanh(x + OUTPUT_OFFSET if self.weighting.equalised else x)


class Pyramid(nn.Module):
    """An image to its strided maps, finest first."""

    widths: tuple[int, ...]
    weighting: Weighting
    batch_norm: bool = False  # on all layers but the first
    dropout: float = 0.0  # before each later layer. The maps are returned without it
    dtype: DTypeLike = jnp.float32

    @nn.compact
    def __call__(self, images: Float[Array, "n s s 1"]) -> tuple[Maps, ...]:
        maps = [images.astype(self.dtype)]
        for layer, width in enumerate(self.widths):
            x = nn.Dropout(self.dropout, deterministic=False)(maps[-1]) if layer else maps[-1]
            x = StridedConv(width, self.weighting, name=STRIDED.format(layer))(x)
            maps.append(nn.leaky_relu(_batch_normalised(x) if self.batch_norm and layer else x, SLOPE))
        return tuple(maps[1:])


class Tower(nn.Module):
    """An image, and a code if there is one, to some outputs, the hidden layer behind them, and the maps."""

    pyramid: Pyramid
    hidden: int
    outputs: int

    @nn.compact
    def __call__(
        self, images: Float[Array, "n s s 1"], code: Float[Array, "n d"] | None = None
    ) -> tuple[Float[Array, "n outputs"], Float[Array, "n hidden"], tuple[Maps, ...]]:
        weighting, drop = self.pyramid.weighting, nn.Dropout(self.pyramid.dropout, deterministic=False)
        maps = self.pyramid(images)
        x = Linear(self.hidden, weighting)(drop(maps[-1]))
        if code is not None:
            x += Linear(self.hidden, weighting, name="code")(code)
        hidden = drop(nn.leaky_relu(x, SLOPE))
        return Linear(self.outputs, weighting, gain=1.0)(hidden), hidden, maps


class Perceptron(nn.Module):
    """One hidden layer: ACGAN's heads, and the critic of latents."""

    hidden: int
    outputs: int
    weighting: Weighting

    @nn.compact
    def __call__(self, x: Float[Array, "n d"]) -> Float[Array, "n outputs"]:
        x = nn.leaky_relu(Linear(self.hidden, self.weighting)(x), SLOPE)
        return Linear(self.outputs, self.weighting, gain=1.0)(x)


class ConditionalHead(nn.Module):
    """DCGAN's last two layers, with the condition laid beside every pixel of the maps (Reed et al., 2016).

    The first layer's maps of the condition are the same everywhere, so a dense layer makes them.
    """

    features: int
    weighting: Weighting

    @nn.compact
    def __call__(self, maps: Maps, code: Float[Array, "n d"]) -> Float[Array, " n"]:
        x = _batch_normalised(StridedConv(self.features, self.weighting, name=STRIDED.format(0))(maps))
        x += jax.lax.expand_dims(Linear(self.features, self.weighting)(code), (1, 2)).astype(x.dtype)
        return Linear(1, self.weighting, gain=1.0)(nn.leaky_relu(x, SLOPE))[:, 0]
