"""A variational autoencoder of real chips' central views, in whose code counterfactuals are sought."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.models.classifier import Views
from sarjax.models.convnet import resized
from sarjax.models.ops.convolution import depth_to_space

Codes = Float[Array, "n latent"]


class ChipVAE(nn.Module):
    widths: tuple[int, ...]  # each block halves the resolution
    side: int  # views are resized to this: a multiple of 2 ** len(widths)
    latent_size: int

    def __call__(self, views: Views, train: bool = False) -> tuple[Views, Codes, Codes]:
        """A reconstruction from a drawn code, and the mean and log σ that it was drawn from."""
        mean, log_sigma = self.encode(views)
        code = mean + jnp.exp(log_sigma) * jax.random.normal(self.make_rng("noise"), mean.shape)
        return self.decode(code), mean, log_sigma

    @nn.compact
    def encode(self, views: Views) -> tuple[Codes, Codes]:
        x = resized(views, self.side)
        for level, width in enumerate(self.widths):
            x = nn.silu(nn.Conv(width, (4, 4), 2, name=f"down_{level}")(x))
        x = nn.Dense(2 * self.latent_size, name="code")(x.reshape(len(x), -1)).reshape(len(x), 2, -1)
        return x[:, 0], -nn.softplus(x[:, 1])

    @nn.compact
    def decode(self, codes: Codes) -> Float[Array, "n side side 1"]:
        side, width = self.side >> len(self.widths), self.widths[-1]
        x = nn.Dense(side * side * width, name="seed")(codes).reshape(-1, side, side, width)
        for level, width in reversed(list(enumerate((1, *self.widths[:-1])))):
            x = depth_to_space(nn.Conv(4 * width, (3, 3), name=f"up_{level}")(nn.silu(x)))
        return x
