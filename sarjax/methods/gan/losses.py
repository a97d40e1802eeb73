"""The logistic GAN losses (main paper, eq. 26-29), the gradient penalty, and sums of terms."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.methods.contract import Images, Outcome


def called_real(logits: Float[Array, " n"]) -> Float[Array, ""]:
    """-E[log D]: small when the images are taken for real."""
    return jnp.mean(jax.nn.softplus(-logits))


def called_fake(logits: Float[Array, " n"]) -> Float[Array, ""]:
    """-E[log(1 - D)]: small when the images are taken for fake."""
    return jnp.mean(jax.nn.softplus(logits))


def squared_gradient(critic: Callable[[Images], Float[Array, " n"]], images: Images) -> Float[Array, " n"]:
    """|∂D/∂x|² for each image."""
    return jnp.sum(jnp.square(jax.grad(lambda x: critic(x).sum())(images)), (1, 2, 3))


def merged(outcomes: Sequence[Outcome]) -> Outcome:
    """Joins the parts' terms, stats and logs. No part may take a name that another has."""
    joined: tuple[dict, dict, dict] = {}, {}, {}
    for outcome in outcomes:
        for whole, part in zip(joined, outcome, strict=True):
            if repeated := whole.keys() & part.keys():
                raise ValueError(f"two parts of the method both define {', '.join(sorted(repeated))}")
            whole.update(part)
    return Outcome(*joined)
