"""E, the sparse scattering-structure prior (main paper, eq. 8-14)."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.models.equalised import Dense, activate, scaled_kernel
from sarjax.models.ops.convolution import average_pool
from sarjax.physics.gaussians import gaussian_map
from sarjax.physics.geometry import rotate

# In units of half the chip. A narrower blob would fall between pixels, and a wider one is no scatterer.
SIGMA_RANGE = (0.02, 0.2)
# Targets are centred, so the centres start within the middle of the chip.
INITIAL_SPREAD = 0.2
# At zero, the head would get no gradient.
INITIAL_GAMMA = 1.0


class StructuralPrior(nn.Module):
    """Predicts scattering centres in the body frame, turns them to the azimuth, and draws them."""

    size: int
    centres: int

    @nn.compact
    def __call__(self, w: Float[Array, "n d"], azimuth_deg: Float[Array, " n"]) -> Float[Array, "n s s 1"]:
        hidden = activate(Dense(w.shape[-1], name="hidden")(w))
        raw = Dense(4 * self.centres, name="attributes")(hidden).reshape(len(w), self.centres, 4)  # eq. 8
        centres = jnp.tanh(INITIAL_SPREAD * raw[..., :2])
        amplitudes = nn.softplus(raw[..., 2])
        narrowest, widest = SIGMA_RANGE
        sigmas = narrowest * (widest / narrowest) ** nn.sigmoid(raw[..., 3])
        scale = self.param("scale", nn.initializers.ones, (2,))
        turned = scale * rotate(centres, azimuth_deg)  # eq. 10, 11
        grid = (2 * jnp.arange(self.size) + 1) / self.size - 1
        return gaussian_map(turned, amplitudes, sigmas, grid)[..., None]  # eq. 12


class Injection(nn.Module):
    """Eq. 13 and 14: adds the map, pooled and projected, to one stage's features."""

    @nn.compact
    def __call__(self, x: Float[Array, "n h w c"], structure: Float[Array, "n s s 1"]) -> Array:
        pooled = average_pool(structure, structure.shape[1] // x.shape[1])
        gamma = self.param("gamma", nn.initializers.constant(INITIAL_GAMMA), ())
        return x + (pooled * (gamma * scaled_kernel(self, "projection", 1, x.shape[-1])[0])).astype(x.dtype)
