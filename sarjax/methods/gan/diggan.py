"""DigGAN's gradient-gap regularisation (Fang et al., 2022), which Φ-GAN's tables call DIG."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sarjax.methods.contract import Batch, Images, Outcome, Phase, Step, Trees, Variables
from sarjax.methods.gan.losses import squared_gradient
from sarjax.methods.gan.parts import Addon, Initial, Players
from sarjax.options import Count, Options, Weight

EPSILON = 1e-12


class DigGANOptions(Options):
    section = "diggan"

    enabled: bool = False
    weight: Weight = 1000.0  # λ
    every: Count = 4  # steps


class DigGAN(Addon):
    """Keeps |∂D/∂x| alike on real and generated chips. Like lazy R1, it takes an update of its own."""

    name = "diggan"
    sections, switch = (DigGANOptions,), "diggan.enabled"

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Initial:
        return Initial(stats={self.name: jnp.zeros((2, self.train.batch_size))})

    def phases(self, players: Players) -> Sequence[Phase]:
        options = DigGANOptions.of(self.config)

        def loss(variables: Variables, step: Step) -> Outcome:
            def slopes(images: Images, kind: str) -> Float[Array, " n"]:
                key, views = step.key(kind), step.batch.condition
                squares = squared_gradient(
                    lambda x: players.discriminate(variables, x, key).logits(views), images
                )
                return jnp.sqrt(squares + EPSILON)

            now = jnp.stack(
                [slopes(step.batch.images, "real"), slopes(players.generate(variables, step)[0], "fake")]
            )
            norms = (now + variables.stats[self.name]) / 2
            gap = jnp.mean(jnp.square(norms[0] - norms[1]))
            return Outcome({"penalty": options.weight * gap}, {self.name: jax.lax.stop_gradient(norms)})

        return (
            Phase(self.name, loss, players.optimizers["discriminator"], lambda n: n % options.every == 0),
        )
