"""Networks that read class and azimuth from the centre of a chip."""

from collections.abc import Iterator
from typing import NamedTuple

import flax.linen as nn
import numpy as np
from jaxtyping import Array, Float

from sarjax.models.convnet import ConvNorm, batch_norm, resized
from sarjax.models.ops.convolution import conv2d, space_to_depth
from sarjax.models.ops.pooling import max_pool
from sarjax.models.strided import strided_conv
from sarjax.physics.regions import centre_crop

AZIMUTH_BINS = 72
SMALLEST_VIEW = 64

Views = Float[Array, "n h w 1"]  # from `central_view`, in [-1, 1]


class Reading(NamedTuple):
    class_logits: Float[Array, "n classes"]
    azimuth_logits: Float[Array, "n bins"]  # bin k is centred on k / bins of the azimuth's period
    features: Float[Array, "n features"]


def view_side(size: int) -> int:
    """The central half of a chip holds the target and little clutter. Small chips are kept whole."""
    return min(size, max(size // 2, SMALLEST_VIEW))


def central_view[Images: (np.ndarray, Array)](images: Images) -> Images:
    """The central 64×64 of a 128×128 chip, and its like at other sizes."""
    return centre_crop(images, view_side(images.shape[1]))


def shifted_views(images: Float[np.ndarray, "n h w"]) -> Iterator[Float[np.ndarray, "n side side"]]:
    """The central view, and the four that lie a pixel off it along the diagonals."""
    side = view_side(images.shape[1])
    if images.shape[1] < side + 2:
        images = np.pad(images, ((0, 0), (1, 1), (1, 1)), "reflect")
    wider = centre_crop(images, side + 2)
    return (wider[:, y : y + side, x : x + side] for y, x in ((1, 1), (0, 0), (0, 2), (2, 0), (2, 2)))


def _features(maps: Array, count: int, dropout: float, train: bool) -> Float[Array, "n count"]:
    """The last map is read whole, since where a feature lies tells front from back."""
    x = nn.Dropout(dropout, rng_collection="noise")(maps.reshape(len(maps), -1), deterministic=not train)
    return nn.relu(batch_norm(nn.Dense(count, use_bias=False)(x), train))


class PatchCNN(nn.Module):
    """Features of a view, from overlapping 8×8 patches. It learns azimuth much sooner than `SmallCNN`."""

    widths: tuple[int, ...]  # the first layer quarters the resolution, and every other one after it halves it
    side: int  # views are resized to this

    @nn.compact
    def __call__(self, views: Views, train: bool) -> Float[Array, "n features"]:
        x = resized(views, self.side)
        for layer, width in enumerate(self.widths):
            side = 3 if layer % 2 else 4
            x = x if layer else space_to_depth(x)
            kernel = self.param(
                f"kernel_{layer}", nn.initializers.lecun_normal(), (side, side, x.shape[-1], width)
            )
            x = nn.relu(batch_norm((conv2d if layer % 2 else strided_conv)(x, kernel), train))
        return _features(x, 2 * self.widths[-1], 0.1, train)


class SmallCNN(nn.Module):
    """Features of a view, by convolution and pooling."""

    widths: tuple[int, ...]  # each block halves the resolution
    side: int  # views are resized to this

    @nn.compact
    def __call__(self, views: Views, train: bool) -> Float[Array, "n features"]:
        x = nn.relu(ConvNorm(self.widths[0], kernel=4, stride=2)(resized(views, self.side), train))
        for width in self.widths[1:]:
            x = nn.relu(max_pool(ConvNorm(width)(x, train)))
        return _features(x, self.widths[-1], 0.2, train)


class Classifier(nn.Module):
    """Class logits from a trunk's features."""

    trunk: nn.Module
    num_classes: int

    @nn.compact
    def __call__(self, views: Views, train: bool = False) -> Float[Array, "n classes"]:
        return nn.Dense(self.num_classes)(self.trunk(views, train))


class Recognizer(nn.Module):
    """Class and azimuth logits from a trunk's features."""

    trunk: nn.Module
    num_classes: int

    @nn.compact
    def __call__(self, views: Views, train: bool = False) -> Reading:
        features = self.trunk(views, train)
        return Reading(nn.Dense(self.num_classes)(features), nn.Dense(AZIMUTH_BINS)(features), features)
