"""Networks that read class and azimuth from the centre of a chip."""

from typing import NamedTuple

import flax.linen as nn
from jaxtyping import Array, Float

from sarjax.models.convnet import ConvNorm, batch_norm, resized
from sarjax.models.ops.pooling import max_pool
from sarjax.physics.regions import Images, centre_crop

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


def central_view(images: Images) -> Images:
    """The central 64×64 of a 128×128 chip, and its like at other sizes."""
    return centre_crop(images, view_side(images.shape[1]))


class SmallCNN(nn.Module):
    """Features of a view. The last map is read whole, since where a feature lies tells front from back."""

    widths: tuple[int, ...]  # each block halves the resolution
    side: int  # views are resized to this
    dropout: float = 0.2

    @nn.compact
    def __call__(self, views: Views, train: bool) -> Float[Array, "n features"]:
        x = nn.relu(ConvNorm(self.widths[0], kernel=4, stride=2)(resized(views, self.side), train))
        for width in self.widths[1:]:
            x = nn.relu(max_pool(ConvNorm(width)(x, train)))
        x = nn.Dropout(self.dropout, rng_collection="noise")(x.reshape(len(x), -1), deterministic=not train)
        return nn.relu(batch_norm(nn.Dense(self.widths[-1], use_bias=False)(x), train))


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
