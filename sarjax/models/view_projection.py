"""A projection (Miyato and Koyama, 2018) that can tell a view from its opposite early in training."""

import math
from collections.abc import Sequence

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.models.equalised import Dense
from sarjax.models.ops.convolution import average_pool
from sarjax.physics.regions import centre_crop

FEATURE_GAIN = 0.3  # of the maps at an eighth of the side, against the pixels


class ViewProjection(nn.Module):
    """A logit for each entry of a view's code.

    Besides the discriminator's last layer it reads the middle of the chip, and of one block's maps, through
    weights that start at zero. In them the logit is linear, so there is no false optimum a half turn away.
    """

    entries: int

    @nn.compact
    def __call__(
        self, embedding: Float[Array, "n d"], images: Float[Array, "n s s 1"], features: Sequence[Array]
    ) -> Float[Array, "n entries"]:
        logits = Dense(self.entries, name="deep")(embedding)
        for name, maps, gain in (
            ("pixels", average_pool(images, 2), 1),
            ("maps", features[:3][-1], FEATURE_GAIN),
        ):
            x = centre_crop(maps, maps.shape[1] // 2).reshape(len(maps), -1).astype(jnp.float32)
            kernel = self.param(name, nn.initializers.zeros, (x.shape[1], self.entries))
            logits += gain / math.sqrt(x.shape[1]) * (x @ kernel)
        return logits
