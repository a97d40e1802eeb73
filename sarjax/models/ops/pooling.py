"""2×2 pooling."""

import jax.numpy as jnp
from jaxtyping import Array, Float


def max_pool(x: Float[Array, "n h w c"]) -> Float[Array, "n h//2 w//2 c"]:
    """As `flax.linen.max_pool`, whose gradient is several times slower on a CPU.

    It selects, because the gradient of `max` divides by the number of inputs equal to the result:
    zero, if the compiler recomputes them with other rounding.
    """
    n, h, w, c = x.shape
    x = x[:, : h // 2 * 2, : w // 2 * 2].reshape(n, h // 2, 2, w // 2, 2, c)
    for axis in (2, 3):
        first, second = jnp.unstack(x, axis=axis)
        x = jnp.where(first >= second, first, second)
    return x
