"""The short-budget aids, for any adversarial method. Neither paper has them, and they are off by default.

The generator first learns alone to redraw the training chip of each view, and keeps that loss afterwards.
That buys class and angle in a short run, and costs realistic clutter and variety.
"""

import dataclasses

import jax.numpy as jnp
import optax
from jaxtyping import Array, Bool, Float

from sarjax.methods.contract import Images, Optimizer, Outcome, Phase, Step, Variables
from sarjax.methods.gan.game import GAN, Addon, Forward
from sarjax.models.ops.convolution import average_pool
from sarjax.options import Options, Weight
from sarjax.physics.regions import centre_crop


class AidsOptions(Options):
    section = "aids"
    scales = {
        "gpu": {"warm_start_kimg": 80.0, "warm_start_rate": 0.01},
        "cpu": {"warm_start_kimg": 30.0},
        "smoke": {"warm_start_kimg": 0.048},
    }

    enabled: bool = False
    warm_start_kimg: Weight = 0.0  # in which the generator trains alone; at most half the budget
    warm_start_rate: Weight = 0.02  # Adam's, at the top of its schedule
    centre_weight: Weight = 2.0  # in the paired error, of the central half; the whole chip's is 1
    vehicle_weight: Weight = 16.0  # and of the bright pixels
    paired_weight: Weight = 20.0  # of that error in the adversarial stage


def _bright(images: Images) -> Bool[Array, "n h w 1"]:
    """The 4×4 cells that are more than twice as bright as their chip."""
    cells = average_pool(images + 1, 4)
    return (cells > 2 * cells.mean((1, 2), keepdims=True)).repeat(4, 1).repeat(4, 2)


class Aids(Addon):
    name, switch = "aids", "aids.enabled"
    options: AidsOptions

    def paired_error(self, fake: Images, real: Images) -> Float[Array, ""]:
        """Squared error in what two looks at one view share. Pixel by pixel it would iron out the speckle."""
        aids, error = self.options, fake - real
        scene = jnp.mean(jnp.square(average_pool(error, 8)))
        centre = jnp.mean(jnp.square(average_pool(centre_crop(error, self.task.image_size // 2), 4)))
        vehicle = jnp.mean(jnp.square(error) * (_bright(fake) | _bright(real)))
        return scene + aids.centre_weight * centre + aids.vehicle_weight * vehicle

    def schedule(self, game: GAN, phases: list[Phase]) -> list[Phase]:
        """The warm start. The other phases count their steps from its end."""
        asked = 1000 * self.options.warm_start_kimg / self.train.batch_size
        steps = round(min(asked, self.planned_steps / 2))
        if not steps:
            return phases

        def delayed(phase: Phase) -> Phase:
            return dataclasses.replace(phase, runs_on=lambda n: n >= steps and phase.runs_on(n - steps))

        def loss(variables: Variables, step: Step) -> Outcome:
            return Outcome({"paired": self.paired_error(game.generate(variables, step), step.batch.images)})

        peak = self.options.warm_start_rate
        rate = optax.warmup_cosine_decay_schedule(0, peak, steps // 20, steps, peak / 10)
        optimizer = Optimizer("warm_start", "generator", optax.flatten(optax.adam(rate, 0.9, 0.99)))
        warm_start = Phase("warm_start", loss, optimizer, lambda n: n < steps, after=game.average)
        return [warm_start, *map(delayed, phases)]

    def generator_terms(self, forward: Forward) -> Outcome:
        return Outcome({"paired": self.options.paired_weight * self.paired_error(forward.fake, forward.real)})
