"""Inception v3 (Szegedy et al. 2016) up to its pooled features, for inference only.

Layers have torchvision's names, and each batch norm is folded into its convolution.
"""

from collections.abc import Mapping

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

Maps = Float[Array, "n h w c"]

SIDE = 299
_BATCH_NORM = ("weight", "bias", "running_mean", "running_var")
_BATCH_NORM_EPSILON = 1e-3


def _conv(
    x: Maps, name: str, width: int, kernel: tuple[int, int] = (1, 1), padding: str = "SAME", stride: int = 1
) -> Maps:
    # Without full precision a GPU would give other scores than a CPU.
    return nn.relu(nn.Conv(width, kernel, stride, padding, precision="highest", name=name)(x))


def _strided(x: Maps, name: str, width: int) -> Maps:
    return _conv(x, name, width, (3, 3), "VALID", stride=2)


def _branch(x: Maps, name: str, *layers: tuple[int, int, int]) -> Maps:
    """Numbered convolutions, each given as (width, kernel rows, kernel columns)."""
    for number, (width, rows, columns) in enumerate(layers, 1):
        x = _conv(x, f"{name}_{number}", width, (rows, columns))
    return x


def _halved(x: Maps) -> Maps:
    return nn.max_pool(x, (3, 3), (2, 2))


def _block_35(x: Maps, pooled: Maps, name: str, pool_width: int) -> list[Maps]:
    return [
        _conv(x, f"{name}.branch1x1", 64),
        _branch(x, f"{name}.branch5x5", (48, 1, 1), (64, 5, 5)),
        _branch(x, f"{name}.branch3x3dbl", (64, 1, 1), (96, 3, 3), (96, 3, 3)),
        _conv(pooled, f"{name}.branch_pool", pool_width),
    ]


def _reduce_35(x: Maps, name: str) -> list[Maps]:
    deep = _branch(x, f"{name}.branch3x3dbl", (64, 1, 1), (96, 3, 3))
    return [_strided(x, f"{name}.branch3x3", 384), _strided(deep, f"{name}.branch3x3dbl_3", 96), _halved(x)]


def _block_17(x: Maps, pooled: Maps, name: str, c: int) -> list[Maps]:
    return [
        _conv(x, f"{name}.branch1x1", 192),
        _branch(x, f"{name}.branch7x7", (c, 1, 1), (c, 1, 7), (192, 7, 1)),
        _branch(x, f"{name}.branch7x7dbl", (c, 1, 1), (c, 7, 1), (c, 1, 7), (c, 7, 1), (192, 1, 7)),
        _conv(pooled, f"{name}.branch_pool", 192),
    ]


def _reduce_17(x: Maps, name: str) -> list[Maps]:
    shallow = _strided(_branch(x, f"{name}.branch3x3", (192, 1, 1)), f"{name}.branch3x3_2", 320)
    deep = _branch(x, f"{name}.branch7x7x3", (192, 1, 1), (192, 1, 7), (192, 7, 1))
    return [shallow, _strided(deep, f"{name}.branch7x7x3_4", 192), _halved(x)]


def _block_8(x: Maps, pooled: Maps, name: str) -> list[Maps]:
    shallow = _branch(x, f"{name}.branch3x3", (384, 1, 1))
    deep = _branch(x, f"{name}.branch3x3dbl", (448, 1, 1), (384, 3, 3))
    return [
        _conv(x, f"{name}.branch1x1", 320),
        _conv(shallow, f"{name}.branch3x3_2a", 384, (1, 3)),
        _conv(shallow, f"{name}.branch3x3_2b", 384, (3, 1)),
        _conv(deep, f"{name}.branch3x3dbl_3a", 384, (1, 3)),
        _conv(deep, f"{name}.branch3x3dbl_3b", 384, (3, 1)),
        _conv(pooled, f"{name}.branch_pool", 192),
    ]


class InceptionV3(nn.Module):
    """One-channel images of any size in [-1, 1], to 2,048 features."""

    graph_2015: bool = False  # published FIDs: averages leave out the padding, and the last one is a maximum

    @nn.compact
    def __call__(self, images: Float[Array, "n h w 1"]) -> Float[Array, "n 2048"]:
        def mean(x: Maps) -> Maps:
            return nn.avg_pool(x, (3, 3), padding="SAME", count_include_pad=not self.graph_2015)

        x = jax.image.resize(images, (len(images), SIDE, SIDE, 1), "bilinear", antialias=False)
        x = _strided(jnp.repeat(x, 3, -1), "Conv2d_1a_3x3", 32)
        x = _conv(x, "Conv2d_2a_3x3", 32, (3, 3), "VALID")
        x = _halved(_conv(x, "Conv2d_2b_3x3", 64, (3, 3)))
        x = _conv(x, "Conv2d_3b_1x1", 80)
        x = _halved(_conv(x, "Conv2d_4a_3x3", 192, (3, 3), "VALID"))
        for letter, width in zip("bcd", (32, 64, 64), strict=True):
            x = jnp.concatenate(_block_35(x, mean(x), f"Mixed_5{letter}", width), -1)
        x = jnp.concatenate(_reduce_35(x, "Mixed_6a"), -1)
        for letter, width in zip("bcde", (128, 160, 160, 192), strict=True):
            x = jnp.concatenate(_block_17(x, mean(x), f"Mixed_6{letter}", width), -1)
        x = jnp.concatenate(_reduce_17(x, "Mixed_7a"), -1)
        x = jnp.concatenate(_block_8(x, mean(x), "Mixed_7b"), -1)
        pooled = nn.max_pool(x, (3, 3), padding="SAME") if self.graph_2015 else mean(x)
        return jnp.concatenate(_block_8(x, pooled, "Mixed_7c"), -1).mean((1, 2))


def folded_parameters(tensors: Mapping[str, np.ndarray]) -> dict[str, dict[str, np.ndarray]]:
    """`InceptionV3`'s parameters from a state dict in torchvision's layout."""
    parameters = {}
    for key, kernel in tensors.items():
        if key.endswith(".conv.weight") and not key.startswith("AuxLogits"):
            layer = key.removesuffix(".conv.weight")
            scale, bias, mean, variance = (tensors[f"{layer}.bn.{name}"] for name in _BATCH_NORM)
            gain = scale / np.sqrt(variance + _BATCH_NORM_EPSILON)
            parameters[layer] = {"kernel": kernel.transpose(2, 3, 1, 0) * gain, "bias": bias - gain * mean}
    return parameters
