"""DigGAN's gradient-gap regularisation (Fang et al., 2022), which Φ-GAN's tables call DIG."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from sarjax.methods.addon import Addon, Start
from sarjax.methods.adversarial import Game
from sarjax.methods.contract import Batch, Images, Outcome, Phase, Step, Trees, Variables
from sarjax.methods.losses import squared_gradient

EPSILON = 1e-12


class DigGAN(Addon):
    """Keeps |∂D/∂x| alike on real and generated chips. Like lazy R1, it takes an update of its own."""

    name = "diggan"

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Start:
        return Start(stats={self.name: jnp.zeros((2, self.config.train.batch_size))})

    def phases(self, game: Game) -> Sequence[Phase]:
        options = self.config.diggan

        def loss(variables: Variables, step: Step) -> Outcome:
            def slopes(images: Images, kind: str) -> Float[Array, " n"]:
                key, views = step.key(kind), step.batch.condition
                squares = squared_gradient(lambda x: game.judge(variables, x, key).score(views), images)
                return jnp.sqrt(squares + EPSILON)

            now = jnp.stack(
                [slopes(step.batch.images, "real"), slopes(game.forge(variables, step)[0], "fake")]
            )
            norms = (now + variables.stats[self.name]) / 2
            gap = jnp.mean(jnp.square(norms[0] - norms[1]))
            return Outcome({"penalty": options.weight * gap}, {self.name: jax.lax.stop_gradient(norms)})

        return (Phase(self.name, loss, game.optimizers["discriminator"], lambda n: n % options.every == 0),)
