"""The logistic GAN losses (main paper, eq. 26-29) and the gradient penalty."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.methods.contract import Images


def called_real(logits: Float[Array, " n"]) -> Float[Array, ""]:
    """-E[log D]: small when the images are taken for real."""
    return jnp.mean(jax.nn.softplus(-logits))


def called_fake(logits: Float[Array, " n"]) -> Float[Array, ""]:
    """-E[log(1 - D)]: small when the images are taken for fake."""
    return jnp.mean(jax.nn.softplus(logits))


def squared_gradient(critic: Callable[[Images], Float[Array, " n"]], images: Images) -> Float[Array, " n"]:
    """|∂D/∂x|² for each image."""
    return jnp.sum(jnp.square(jax.grad(lambda x: critic(x).sum())(images)), (1, 2, 3))
