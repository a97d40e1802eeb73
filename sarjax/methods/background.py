"""B, background statistical consistency (main paper, eq. 23 and 30)."""

import jax.numpy as jnp

from sarjax.methods.addon import Addon, Round
from sarjax.methods.contract import Outcome
from sarjax.physics.enl import enl


class BackgroundConsistency(Addon):
    name = "background"

    def generator_terms(self, played: Round) -> Outcome:
        real, fake = (enl((images[..., 0] + 1) / 2) for images in (played.real, played.fake))
        return Outcome({"background": self.config.ascgan.background_weight * jnp.mean(jnp.abs(real - fake))})
