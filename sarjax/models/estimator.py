"""The aspect-angle estimator R_θ as the main paper describes it (section 3.1.4)."""

import flax.linen as nn
from jaxtyping import Array, Float

from sarjax.models.convnet import ConvNorm, resized
from sarjax.models.ops.pooling import max_pool


class PaperEstimator(nn.Module):
    """Four blocks, global average pooling and two dense layers, from a whole chip to (sin θ, cos θ)."""

    widths: tuple[int, ...] = (16, 32, 64, 128)
    side: int = 128

    @nn.compact
    def __call__(self, images: Float[Array, "n h w 1"], train: bool = False) -> Float[Array, "n 2"]:
        x = resized(images, self.side)
        for width in self.widths:
            x = nn.relu(max_pool(ConvNorm(width)(x, train)))  # the two commute, and this order is cheaper
        return nn.Dense(2)(nn.relu(nn.Dense(self.widths[-1])(x.mean((1, 2)))))
