"""Layers with an equalised learning rate: weights are stored at unit variance and scaled on use."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def activate(x: Array, gain: float = 1.0) -> Array:
    """Leaky ReLU, scaled to keep the variance."""
    gain *= math.sqrt(2)
    return x * jnp.where(x >= 0, jnp.asarray(gain, x.dtype), jnp.asarray(0.2 * gain, x.dtype))


def unit_power(x: Float[Array, "n d"]) -> Float[Array, "n d"]:
    return x * jax.lax.rsqrt(jnp.mean(jnp.square(x), -1, keepdims=True) + 1e-8)


def scaled_kernel(module: nn.Module, name: str, *shape: int, rate: float = 1.0) -> Array:
    """A parameter of `module`, whose last axis is the output, divided by the root of its fan-in."""
    stored = module.param(name, nn.initializers.normal(1 / rate), shape)
    return stored * (rate / math.sqrt(math.prod(shape[:-1])))


def add_bias(module: nn.Module, name: str, x: Array) -> Array:
    return x + module.param(name, nn.initializers.zeros, x.shape[-1:]).astype(x.dtype)


class Dense(nn.Module):
    features: int
    rate: float = 1.0  # multiplies the learning rate
    initial_bias: float = 0.0

    @nn.compact
    def __call__(self, x: Float[Array, "n d"]) -> Float[Array, "n features"]:
        kernel = scaled_kernel(self, "kernel", x.shape[-1], self.features, rate=self.rate)
        bias = self.param("bias", nn.initializers.constant(self.initial_bias / self.rate), (self.features,))
        return x @ kernel + self.rate * bias


class Mapping(nn.Module):
    """Eq. 7: a condition, and a latent if there is one, to w."""

    features: int
    depth: int
    rate: float
    latent_gain: float = 1.0

    @nn.compact
    def __call__(
        self, code: Float[Array, "n c"], z: Float[Array, "n z"] | None = None
    ) -> Float[Array, "n features"]:
        x = unit_power(Dense(self.features, name="embed")(code))
        if z is not None:
            x = jnp.concatenate([self.latent_gain * unit_power(z), x], -1)
        for _ in range(self.depth):
            x = activate(Dense(self.features, self.rate)(x))
        return x
