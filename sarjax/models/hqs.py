"""F_est: half-quadratic splitting, unrolled (Φ-GAN, section 3.3).

Eq. 10 as printed subtracts an image from a coefficient vector, and inverts a singular matrix. Each stage
here solves eq. 8, from which it was derived.
"""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.physics.point_scatterers import Dictionary, Field, shrink

# (μ, t, ρ) of each stage, for chips from `in_clutter_units`. The first sharpens and thresholds. The
# second starts at μ = λ₁, for which eq. 8's first line is eq. 11.
INITIAL = ((0.25, 1.8, 1.1), (100.0, 1.0, 0.02))


class Estimate(NamedTuple):
    fitted: Field  # o, which explains the chip
    sparse: Field  # p, the scatterers' coefficients


def stage(psi: Dictionary, image: Field, sparse: Field, scalars: Float[Array, "3"]) -> Estimate:
    """Eq. 8: o in closed form, then one proximal gradient step on p."""
    mu, t, rho = scalars
    correction = psi.correction(image, sparse, mu)
    return Estimate(sparse + correction, shrink(sparse + t * correction, rho))


class UnrolledHQS(nn.Module):
    """Two stages, and six scalars. They are learned as logarithms, which keeps them positive."""

    @nn.compact
    def __call__(self, psi: Dictionary, image: Field) -> Estimate:
        logarithms = self.param("log_mu_t_rho", lambda key: jnp.log(jnp.array(INITIAL)))

        def advance(_: nn.Module, last: Estimate, scalars: Array) -> tuple[Estimate, None]:
            return stage(psi, image, last.sparse, scalars), None

        start = psi.correlate(image)
        return nn.scan(advance, unroll=len(INITIAL))(self, Estimate(start, start), jnp.exp(logarithms))[0]
