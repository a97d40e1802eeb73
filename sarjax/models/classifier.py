"""A small CNN that reads class and azimuth from the centre of a chip."""

from typing import NamedTuple

import flax.linen as nn
import jax
from jaxtyping import Array, Float

from sarjax.models.estimator import ConvNorm
from sarjax.models.pooling import max_pool
from sarjax.physics.regions import centre_crop

AZIMUTH_BINS = 72
SMALLEST_VIEW = 64


class Reading(NamedTuple):
    class_logits: Float[Array, "n classes"]
    azimuth_logits: Float[Array, "n bins"]  # bin k is centred on k / bins of the azimuth's period
    features: Float[Array, "n features"]


def view_side(size: int) -> int:
    """The central half of a chip holds the target and little clutter. Small chips are kept whole."""
    return min(size, max(size // 2, SMALLEST_VIEW))


def central_view(images: Float[Array, "n h w 1"], side: int) -> Float[Array, "n side side 1"]:
    """The central 64×64 of a 128×128 chip, and its like at other sizes, resized to `side`."""
    view = centre_crop(images, view_side(min(images.shape[1:3])))
    return jax.image.resize(view, (len(images), side, side, 1), "linear")


class Recognizer(nn.Module):
    """The head sees the last map whole, since where a feature lies tells front from back."""

    num_classes: int
    widths: tuple[int, ...]  # each block halves the resolution
    side: int
    dropout: float = 0.2

    @nn.compact
    def __call__(self, images: Float[Array, "n h w 1"], train: bool = False) -> Reading:
        x = nn.relu(ConvNorm(self.widths[0], kernel=4, stride=2)(central_view(images, self.side), train))
        for width in self.widths[1:]:
            x = nn.relu(max_pool(ConvNorm(width)(x, train)))
        x = nn.Dropout(self.dropout, rng_collection="noise")(x.reshape(len(x), -1), deterministic=not train)
        x = nn.Dense(self.widths[-1], use_bias=False)(x)
        features = nn.relu(nn.BatchNorm(use_running_average=not train, momentum=0.9)(x))
        return Reading(nn.Dense(self.num_classes)(features), nn.Dense(AZIMUTH_BINS)(features), features)
