"""ResNet-18 (He et al., 2016), the recognition network of the main paper's table 9."""

import flax.linen as nn
from jaxtyping import Array, Float

from sarjax.models.convnet import ConvNorm, resized


class BasicBlock(nn.Module):
    width: int
    stride: int

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"], train: bool) -> Float[Array, "n _h _w width"]:
        residual = nn.relu(ConvNorm(self.width, stride=self.stride)(x, train))
        residual = ConvNorm(self.width)(residual, train)
        if x.shape != residual.shape:
            x = ConvNorm(self.width, kernel=1, stride=self.stride)(x, train)
        return nn.relu(x + residual)


class ResNet18(nn.Module):
    """The trunk, up to the pooled features. The published widths are 64, 128, 256 and 512."""

    widths: tuple[int, ...]  # of each stage of two blocks
    side: int  # images are resized to this

    @nn.compact
    def __call__(self, images: Float[Array, "n h w 1"], train: bool) -> Float[Array, "n features"]:
        x = nn.relu(ConvNorm(self.widths[0], kernel=7, stride=2)(resized(images, self.side), train))
        x = nn.max_pool(x, (3, 3), (2, 2), "SAME")
        for stage, width in enumerate(self.widths):
            x = BasicBlock(width, stride=2 if stage else 1)(x, train)
            x = BasicBlock(width, stride=1)(x, train)
        return x.mean((1, 2))
