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
    for field in zip(*outcomes, strict=True):
        names = [name for part in field for name in part]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"two parts of the method both define {', '.join(sorted(repeated))}")
    return Outcome(
        *({name: x for part in field for name, x in part.items()} for field in zip(*outcomes, strict=True))
    )
