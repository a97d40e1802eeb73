"""2×2 pooling."""

from jaxtyping import Array, Float


def max_pool(x: Float[Array, "n h w c"]) -> Float[Array, "n h//2 w//2 c"]:
    """As `flax.linen.max_pool`, whose gradient is several times slower on a CPU."""
    n, h, w, c = x.shape
    return x[:, : h // 2 * 2, : w // 2 * 2].reshape(n, h // 2, 2, w // 2, 2, c).max((2, 4))
