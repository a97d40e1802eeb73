"""A view's target and shadow, each as one piece."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from sarjax.physics.gaussians import blur_matrix
from sarjax.physics.scene import pixel_grid

Mask = Bool[Array, "size size"]

BRIGHT = 2.5  # the target is where its echo, smoothed in logs, is this much brighter than open ground
SMOOTHING = 1.2  # pixels: σ of a blur that leaves no lone faint scatterer
_NORMALS = np.exp(1j * np.pi * np.arange(12) / 12)  # of the sides of a target's outline


def _smoothed(image: Float[Array, "size size"]) -> Float[Array, "size size"]:
    blur = blur_matrix(len(image), SMOOTHING)
    return blur @ image @ blur.T


def target_mask(echo: Float[Array, "size size"]) -> Mask:
    """The convex outline of the bright parts, which takes in the dark ones between them."""
    bright, grid = _smoothed(jnp.log1p(echo)) > np.log1p(BRIGHT), pixel_grid(len(echo))
    along = _NORMALS.real[:, None, None] * grid + _NORMALS.imag[:, None, None] * grid[:, None]
    low = jnp.min(along, (1, 2), where=bright, initial=jnp.inf, keepdims=True)
    high = jnp.max(along, (1, 2), where=bright, initial=-jnp.inf, keepdims=True)
    return jnp.all((along > low - 0.25) & (along < high + 0.25), 0)


def shadow_mask(lit: Float[Array, "size size"], target: Mask) -> Mask:
    """The deepest patch of half-hidden ground that is beyond the target, or beside it."""
    hidden = 1 - _smoothed(lit)
    reached = jnp.cumsum(target, 0) > 0  # from the target's far edge toward the radar
    passed = ~(jnp.cumsum(target.any(1)[::-1]) > 0)[::-1, None] & target.any()
    dark = (hidden > 0.5) & ~reached & ~passed
    depth = _smoothed(_smoothed(hidden * dark)) * dark
    return _flooded((depth == depth.max()) & dark, dark)


def _flooded(seed: Mask, within: Mask) -> Mask:
    def grown(state: tuple[Mask, Array]) -> tuple[Mask, Array]:
        x = jnp.pad(state[0], 1)
        mask = within & (state[0] | x[2:, 1:-1] | x[:-2, 1:-1] | x[1:-1, 2:] | x[1:-1, :-2])
        return mask, jnp.any(mask != state[0])

    return jax.lax.while_loop(lambda state: state[1], grown, (seed, jnp.array(True)))[0]
