"""The game that every adversarial method plays, written once."""

import dataclasses
import math
from collections.abc import Iterable, Sequence

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PRNGKeyArray

from sarjax.methods.addon import Addon, Backbone, Round, Verdict
from sarjax.methods.aids import Aids
from sarjax.methods.contract import (
    Batch,
    Condition,
    GenerativeMethod,
    Images,
    Optimizer,
    Outcome,
    Phase,
    Step,
    Trees,
    Variables,
    named_key,
)
from sarjax.methods.losses import called_fake, called_real

# Early on, the average's half-life is at most this share of the images seen, so it forgets the start.
EMA_RAMP = 0.05


class Game(GenerativeMethod):
    """A generator's step, then a discriminator's, with each part's terms added to both (eq. 31, 32)."""

    def __init__(self, backbone: Backbone, addons: Sequence[Addon]) -> None:
        self.config, self.backbone = backbone.config, backbone
        self.aids = Aids(self.config, backbone.task)
        self.parts = (backbone, *addons, *([self.aids] if self.config.aids.enabled else []))
        self.needs = tuple(name for part in self.parts for name in part.needs)
        self.batch_size = self.config.train.batch_size
        self.steps = math.ceil(1000 * self.config.train.kimg / self.batch_size)
        # Adam's moments are one vector a network: many small arrays cost more to launch than to update.
        self.optimizers = {
            group: Optimizer(group, group, optax.flatten(backbone.optimizer(group)))
            for group in ("generator", "discriminator")
        }

    def init(self, key: PRNGKeyArray, data: Batch, frozen: Trees) -> Variables:
        batch = jax.tree.map(lambda column: column[:1], data)
        starts = {part.name: part.init(named_key(key, part.name), batch, frozen) for part in self.parts}
        generator = starts[self.backbone.name].generator
        critics = {name: start.discriminator for name, start in starts.items() if start.discriminator}
        stats = {"generator": {}, "average": generator}
        for start in starts.values():
            stats |= start.stats
        return Variables({"generator": generator, "discriminator": critics}, stats, frozen)

    def phases(self) -> Sequence[Phase]:
        def active(step: int) -> bool:
            return not any(part.rests_discriminator(step) for part in self.parts)

        main = [
            Phase("generator", self.generator_loss, self.optimizers["generator"], after=self.average),
            Phase("discriminator", self.discriminator_loss, self.optimizers["discriminator"], active),
        ]
        phases = [*main, *(phase for part in self.parts for phase in part.phases(self))]
        phases.sort(key=lambda phase: phase.optimizer.group != "generator")
        if not self.aids.warm_steps:
            return phases
        return [self.aids.warm_start(self), *(_delayed(phase, self.aids.warm_steps) for phase in phases)]

    def weights(self, variables: Variables) -> Trees:
        stats = variables.stats["generator"]
        return {"params": variables.stats["average"]} | ({"stats": stats} if stats else {})

    def sample(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> Images:
        return self.backbone.generate(weights["params"], weights.get("stats", {}), condition, key, False)[0]

    def layers(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        return self.backbone.layers(weights["params"], condition, key)

    def forge(self, variables: Variables, step: Step) -> tuple[Images, Trees]:
        """Chips of the batch's views from the generator in training, and its new stats."""
        params, stats = variables.params["generator"], variables.stats["generator"]
        fake, stats = self.backbone.generate(params, stats, step.batch.condition, step.key("fake"), True)
        return fake, {"generator": stats}

    def augment(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Images:
        for part in self.parts:
            images = part.augment(variables, images, named_key(key, part.name))
        return images

    def judge(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Verdict:
        """The whole discriminator: augmentation, the backbone's verdict, and the add-ons' revisions."""
        images = self.augment(variables, images, named_key(key, "augment"))
        verdict = self.backbone.discriminate(variables, images, named_key(key, "discriminate"))
        for part in self.parts:
            verdict = part.revise(variables, images, verdict, named_key(key, part.name))
        return verdict

    def play(self, variables: Variables, step: Step, fake: Images) -> Round:
        real, views = step.batch.images, step.batch.condition
        on_real = self.judge(variables, real, step.key("judge real"))
        on_fake = self.judge(variables, fake, step.key("judge fake"))
        logits = on_real.score(views), on_fake.score(views)
        return Round(self, variables, step, real, fake, on_real, on_fake, *logits)

    def generator_loss(self, variables: Variables, step: Step) -> Outcome:
        fake, stats = self.forge(variables, step)
        played = self.play(variables, step, fake)
        own = Outcome({"adversarial": called_real(played.fake_logits)}, stats)  # eq. 27
        return _merged([own, *(part.generator_terms(played) for part in self.parts)])

    def discriminator_loss(self, variables: Variables, step: Step) -> Outcome:
        played = self.play(variables, step, self.forge(variables, step)[0])
        real, fake = played.real_logits, played.fake_logits
        terms = {"real": called_real(real), "fake": called_fake(fake)}  # eq. 26
        own = Outcome(terms, played.on_real.stats, {"real_logit": real.mean(), "fake_logit": fake.mean()})
        return _merged([own, *(part.discriminator_terms(played) for part in self.parts)])

    def average(self, variables: Variables, step: Step) -> Trees:
        """The moving average of the generator, which is what `sample` uses."""
        seen = (step.number + 1.0) * self.batch_size
        half_life = jnp.minimum(1000 * self.config.train.ema_kimg, EMA_RAMP * seen)
        share = 1 - 0.5 ** (self.batch_size / half_life)
        params, average = variables.params["generator"], variables.stats["average"]
        return {"average": optax.incremental_update(params, average, share)}


def _delayed(phase: Phase, start: int) -> Phase:
    return dataclasses.replace(phase, runs_on=lambda step: step >= start and phase.runs_on(step - start))


def _merged(outcomes: Iterable[Outcome]) -> Outcome:
    """Joins outcomes. A later term replaces an earlier one of the same name."""
    fields = zip(*outcomes, strict=True)
    return Outcome(*({name: value for part in field for name, value in part.items()} for field in fields))
