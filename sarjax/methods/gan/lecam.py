"""LeCam regularisation (Tseng et al., 2021), which Φ-GAN's tables call RLC."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import PRNGKeyArray

from sarjax.methods.contract import Batch, Outcome, Trees
from sarjax.methods.gan.parts import Addon, Forward, Initial
from sarjax.options import Options, Weight


class LeCamOptions(Options):
    section = "lecam"

    enabled: bool = False
    weight: Weight = 0.03  # λ
    decay: Weight = 0.99  # of the moving averages of the logits


class LeCam(Addon):
    """Keeps the logits of each kind of chip from running past the moving average of the other kind's."""

    name = "lecam"
    sections, switch = (LeCamOptions,), "lecam.enabled"

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Initial:
        return Initial(stats={self.name: {"real": jnp.zeros(()), "fake": jnp.zeros(())}})

    def discriminator_terms(self, forward: Forward) -> Outcome:
        options, real, fake = LeCamOptions.of(self.config), forward.real_logits, forward.fake_logits
        means = jax.lax.stop_gradient({"real": real.mean(), "fake": fake.mean()})
        anchors = optax.incremental_update(means, forward.variables.stats[self.name], 1 - options.decay)
        excess = jnp.square(jax.nn.relu(real - anchors["fake"])) + jnp.square(
            jax.nn.relu(anchors["real"] - fake)
        )
        return Outcome({self.name: options.weight * jnp.mean(excess)}, {self.name: anchors})
