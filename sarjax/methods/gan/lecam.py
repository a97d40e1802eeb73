"""LeCam regularisation (Tseng et al., 2021), which Φ-GAN's tables call RLC."""

import jax
import jax.numpy as jnp
import optax
from jaxtyping import PRNGKeyArray

from sarjax.methods.contract import Batch, Outcome
from sarjax.methods.gan.game import Addon, Forward, Initial
from sarjax.options import Options, Weight


class LeCamOptions(Options):
    section = "lecam"

    enabled: bool = False
    weight: Weight = 0.03  # λ
    decay: Weight = 0.99  # of the moving averages of the logits


class LeCam(Addon):
    """Keeps the logits of each kind of chip from running past the moving average of the other kind's."""

    name, switch = "lecam", "lecam.enabled"
    options: LeCamOptions

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        return Initial(stats={self.name: {"real": jnp.zeros(()), "fake": jnp.zeros(())}})

    def discriminator_terms(self, forward: Forward) -> Outcome:
        options, real, fake = self.options, forward.real_logits, forward.fake_logits
        means = jax.lax.stop_gradient({"real": real.mean(), "fake": fake.mean()})
        anchors = optax.incremental_update(means, forward.variables.stats[self.name], 1 - options.decay)
        above, below = jax.nn.relu(real - anchors["fake"]), jax.nn.relu(anchors["real"] - fake)
        excess = jnp.square(above) + jnp.square(below)
        return Outcome({self.name: options.weight * jnp.mean(excess)}, {self.name: anchors})
