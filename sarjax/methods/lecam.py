"""LeCam regularisation (Tseng et al., 2021), which Φ-GAN's tables call RLC."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import PRNGKeyArray

from sarjax.methods.addon import Addon, Round, Start
from sarjax.methods.contract import Batch, Outcome, Trees


class LeCam(Addon):
    """Keeps the logits of each kind of chip from running past the moving average of the other kind's."""

    name = "lecam"

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Start:
        return Start(stats={self.name: {"real": jnp.zeros(()), "fake": jnp.zeros(())}})

    def discriminator_terms(self, played: Round) -> Outcome:
        options, real, fake = self.config.lecam, played.real_logits, played.fake_logits
        means = jax.lax.stop_gradient({"real": real.mean(), "fake": fake.mean()})
        anchors = optax.incremental_update(means, played.variables.stats[self.name], 1 - options.decay)
        excess = jnp.square(jax.nn.relu(real - anchors["fake"])) + jnp.square(
            jax.nn.relu(anchors["real"] - fake)
        )
        return Outcome({self.name: options.weight * jnp.mean(excess)}, {self.name: anchors})
