"""DigGAN's gradient-gap regularisation (Fang et al., 2022), which Φ-GAN's tables call DIG."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sarjax.methods.contract import Batch, Images, Outcome, Phase, Step, Variables
from sarjax.methods.gan.game import GAN, Addon, Initial
from sarjax.methods.gan.losses import squared_gradient
from sarjax.options import Count, Options, Weight

EPSILON = 1e-12


class DigGANOptions(Options):
    section = "diggan"

    enabled: bool = False
    weight: Weight = 1000.0  # λ
    every: Count = 4  # steps


class DigGAN(Addon):
    """Keeps |∂D/∂x| alike on real and generated chips. Like lazy R1, it takes an update of its own."""

    name, switch = "diggan", "diggan.enabled"
    options: DigGANOptions

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        return Initial(stats={self.name: jnp.zeros((2, self.train.batch_size))})

    def schedule(self, game: GAN, phases: list[Phase]) -> list[Phase]:
        def loss(variables: Variables, step: Step) -> Outcome:
            def slopes(chips: Images, kind: str) -> Float[Array, " n"]:
                key, views = step.key(kind), step.batch.condition
                square = squared_gradient(lambda x: game.discriminate(variables, x, key).logits(views), chips)
                return self.backbone.pixel_unit * jnp.sqrt(square + EPSILON)

            real, fake = slopes(step.batch.images, "real"), slopes(game.generate(variables, step), "fake")
            norms = (jnp.stack([real, fake]) + variables.stats[self.name]) / 2
            gap = jnp.mean(jnp.square(norms[0] - norms[1]))
            return Outcome({"penalty": self.options.weight * gap}, {self.name: jax.lax.stop_gradient(norms)})

        optimizer = game.optimizers["discriminator"]
        return [*phases, Phase(self.name, loss, optimizer, lambda step: step % self.options.every == 0)]
