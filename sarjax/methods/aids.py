"""The short-budget aids, the same for every adversarial method. Neither paper has them.

On a short budget the published objective often misses class and angle. So the generator first learns alone
to redraw the training chip of each view, keeps that loss afterwards, and the discriminator
is shown real chips under the wrong view as further negatives.
"""

from typing import TYPE_CHECKING

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from sarjax.methods.addon import Addon, Round
from sarjax.methods.contract import Condition, Images, Optimizer, Outcome, Phase, Step, Task, Variables
from sarjax.methods.losses import called_fake
from sarjax.models.convolution import average_pool
from sarjax.physics.regions import centre_crop

if TYPE_CHECKING:
    from sarjax.methods.adversarial import Game

# A view turned by less than this is too like the true one to call wrong.
LEAST_TURN_DEG = 15.0


def wrong_views(views: Condition, task: Task, key: PRNGKeyArray) -> Condition:
    """Each view with another class or, as often, another azimuth."""
    classes, period = len(task.class_names), task.azimuth_period_deg
    choice, amount = jax.random.uniform(key, (2, len(views.label)))
    relabel = (choice < 0.5) & (classes > 1)
    label = (views.label + 1 + (amount * (classes - 1)).astype(int)) % classes
    turn = LEAST_TURN_DEG + amount * (period - 2 * LEAST_TURN_DEG)
    return views._replace(
        label=jnp.where(relabel, label, views.label),
        azimuth_deg=jnp.where(relabel, views.azimuth_deg, views.azimuth_deg + turn),
    )


def _bright(images: Images) -> Bool[Array, "n h w 1"]:
    """The 4×4 cells that are more than twice as bright as their chip."""
    cells = average_pool(images + 1, 4)
    return (cells > 2 * cells.mean((1, 2), keepdims=True)).repeat(4, 1).repeat(4, 2)


class Aids(Addon):
    name = "aids"

    @property
    def warm_steps(self) -> int:
        asked = 1000 * self.config.aids.warm_start_kimg / self.config.train.batch_size
        return round(min(asked, self.planned_steps / 2)) if self.config.aids.enabled else 0

    def paired_error(self, fake: Images, real: Images) -> Float[Array, ""]:
        """Squared error in what two looks at one view share. Pixel by pixel it would iron out the speckle."""
        aids, error = self.config.aids, fake - real
        scene = jnp.mean(jnp.square(average_pool(error, 8)))
        centre = jnp.mean(jnp.square(average_pool(centre_crop(error, self.task.image_size // 2), 4)))
        vehicle = jnp.mean(jnp.square(error) * (_bright(fake) | _bright(real)))
        return scene + aids.centre_weight * centre + aids.vehicle_weight * vehicle

    def warm_start(self, game: "Game") -> Phase:
        def loss(variables: Variables, step: Step) -> Outcome:
            fake, stats = game.forge(variables, step)
            return Outcome({"paired": self.paired_error(fake, step.batch.images)}, stats)

        peak = self.config.aids.warm_start_rate
        rate = optax.warmup_cosine_decay_schedule(0, peak, self.warm_steps // 20, self.warm_steps, peak / 10)
        optimizer = Optimizer("warm_start", "generator", optax.flatten(optax.adam(rate, 0.9, 0.99)))
        return Phase("warm_start", loss, optimizer, lambda step: step < self.warm_steps, game.average)

    def generator_terms(self, played: Round) -> Outcome:
        return Outcome(
            {"paired": self.config.aids.paired_weight * self.paired_error(played.fake, played.real)}
        )

    def discriminator_terms(self, played: Round) -> Outcome:
        """Gives part of the weight of the generated negatives to mismatched ones."""
        if not played.game.backbone.conditional:
            return Outcome({})
        share = self.config.aids.mismatched_share
        views = wrong_views(played.step.batch.condition, self.task, played.step.key("wrong views"))
        return Outcome(
            {
                "fake": (1 - share) * called_fake(played.fake_logits),
                "mismatched": share * called_fake(played.on_real.score(views)),
            }
        )
