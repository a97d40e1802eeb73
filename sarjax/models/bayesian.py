"""A Bayesian CNN with a Gaussian on each weight (Blundell et al., 2015). Each call draws one network."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.models.classifier import Views
from sarjax.models.convnet import resized
from sarjax.models.ops.convolution import LAYOUT
from sarjax.models.ops.pooling import max_pool

INITIAL_SPREAD = -2.5  # σ is the sigmoid of the spread: above the prior's 1, training diverges
BIAS_SCALE = 0.1  # lets biases share the kernels' high learning rate


class GaussianLayer(nn.Module):
    """A convolution with a drawn kernel, held in units of He's scale, in which the prior is N(0, 1)."""

    width: int
    size: int = 1
    stride: int = 1

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"]) -> Float[Array, "n _h _w width"]:
        shape = (self.size, self.size, x.shape[-1], self.width)
        mean = self.param("mean", nn.initializers.normal(1.0), shape)
        spread = self.param("spread", nn.initializers.constant(INITIAL_SPREAD), shape)
        draw = mean + nn.sigmoid(spread) * jax.random.normal(self.make_rng("noise"), shape)
        x = jax.lax.conv_general_dilated(x, draw, 2 * (self.stride,), "SAME", dimension_numbers=LAYOUT)
        bias = self.param("bias", nn.initializers.zeros, (self.width,))
        return x * math.sqrt(2 / math.prod(shape[:-1])) + BIAS_SCALE * bias


class BayesianCNN(nn.Module):
    """Class logits and the azimuth's (sine, cosine)."""

    num_classes: int
    widths: tuple[int, ...]  # each block halves the resolution
    side: int  # views are resized to this

    @nn.compact
    def __call__(self, views: Views, train: bool = False) -> tuple[Float[Array, "n k"], Float[Array, "n 2"]]:
        x = _activation(GaussianLayer(self.widths[0], 4, 2)(resized(views, self.side)))
        for width in self.widths[1:]:
            x = _activation(max_pool(GaussianLayer(width, 3)(x)))
        x = _activation(GaussianLayer(self.widths[-1])(x.reshape(len(x), 1, 1, -1)))
        x = GaussianLayer(self.num_classes + 2)(x)[:, 0, 0]
        return x[:, :-2], x[:, -2:]


def _activation(x: Array) -> Array:
    """Normalised chip by chip, since running statistics would not fit each draw."""
    return nn.relu(jax.nn.standardize(x, (1, 2, 3)))


def gaussian_divergence(mean: Array, log_sigma: Array) -> Array:
    """KL(N(mean, σ²) ‖ N(0, 1)), element by element."""
    return (jnp.square(mean) + jnp.exp(2 * log_sigma) - 1) / 2 - log_sigma


def prior_divergence(params: dict) -> Float[Array, ""]:
    """The KL divergence of a `BayesianCNN`'s weights from their prior."""
    layers = [gaussian_divergence(p["mean"], nn.log_sigmoid(p["spread"])).sum() for p in params.values()]
    return jnp.stack(layers).sum()
