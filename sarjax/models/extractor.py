"""The ASC extractor E_asc (main paper, eq. 16), which maps a target region to its scatterers."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.models.ops.convolution import conv2d
from sarjax.models.ops.pooling import max_pool
from sarjax.physics.regions import centre_crop, target_mask

WIDTHS = (8, 16, 32, 32)  # of the encoder, finest resolution first
PRIOR_LOGIT = -4.0  # few pixels hold a scatterer


def target_patch(images: Float[Array, "n h w 1"]) -> Float[Array, "n h//2 w//2 1"]:
    """x_t of eq. 15, less most of the zeros round it: the central half of the masked chip."""
    height, width = images.shape[1:3]
    return centre_crop(images * target_mask(height, width)[..., None], height // 2)


class ASCExtractor(nn.Module):
    """A convolutional encoder-decoder from a target patch to the logits of a sparse scatterer map."""

    @nn.compact
    def __call__(self, patch: Float[Array, "n h w 1"], train: bool = False) -> Float[Array, "n h w"]:
        x, skips = patch, []
        for level, width in enumerate(WIDTHS):
            x = _conv(max_pool(x) if level else x, width, f"encoder_{level}")
            skips.append(x)
        for level in reversed(range(len(WIDTHS) - 1)):
            x = nn.Dense(WIDTHS[level], name=f"lateral_{level}")(x)
            x = skips[level] + _doubled(x, skips[level].shape[1])
            x = _conv(x, WIDTHS[level], f"decoder_{level}")
        return nn.Dense(1, name="scatterers")(x)[..., 0] + PRIOR_LOGIT

    def scatterer_map(self, images: Float[Array, "n h w 1"]) -> Float[Array, "n h//2 w//2"]:
        """Eq. 16, from whole chips: scatterer amplitudes in [0, 1]."""
        return nn.sigmoid(self(target_patch(images)))


def _doubled(x: Float[Array, "n h h c"], side: int) -> Float[Array, "n side side c"]:
    """Nearest-neighbour upsampling, with zeros for the row and column that pooling an odd side drops."""
    odd = (0, side % 2)
    return jnp.pad(x.repeat(2, 1).repeat(2, 2), ((0, 0), odd, odd, (0, 0)))


def _conv(x: Array, width: int, name: str) -> Array:
    """By `conv2d`, which a CPU runs several times as fast as XLA's own on layers this thin."""
    layer = nn.Conv(
        width,
        (3, 3),
        conv_general_dilated=lambda x, kernel, *_, **__: conv2d(x, kernel),
        kernel_init=nn.initializers.he_normal(),
        name=name,
    )
    return nn.leaky_relu(layer(x), 0.2)


def encoder_kernels(params: dict) -> list[Float[Array, "3 3 _in _out"]]:
    """The W_asc of eq. 17, finest resolution first: 64, 32, 16 and 8 pixels for a chip of 128."""
    return [params[f"encoder_{level}"]["kernel"] for level in range(len(WIDTHS))]
