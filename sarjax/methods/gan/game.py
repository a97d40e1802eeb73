"""The game that every adversarial method plays, written once."""

import dataclasses
from collections.abc import Sequence
from typing import ClassVar

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.methods.contract import (
    Batch,
    Condition,
    GenerativeMethod,
    Images,
    Outcome,
    Phase,
    Step,
    Task,
    Trees,
    Variables,
    named_key,
)
from sarjax.methods.gan.ada import Ada
from sarjax.methods.gan.aids import Aids
from sarjax.methods.gan.diffaugment import DiffAugment
from sarjax.methods.gan.diggan import DigGAN
from sarjax.methods.gan.lecam import LeCam
from sarjax.methods.gan.losses import merged
from sarjax.methods.gan.parts import Addon, Backbone, Players
from sarjax.methods.gan.phi import Phi
from sarjax.options import Changes, Options

# Any backbone with a discriminator of images takes these.
REGULARISERS = (Ada, DiffAugment, LeCam, DigGAN, Phi, Aids)

# Early on, the average's half-life is at most this share of the images seen, so it forgets the start.
EMA_RAMP = 0.05


class GAN(GenerativeMethod):
    """A generator's step, then a discriminator's, with each part's terms added to both (eq. 31, 32)."""

    backbone_type: ClassVar[type[Backbone]]
    addon_types: ClassVar[tuple[type[Addon], ...]] = REGULARISERS

    def __init__(self, config: ConfigDict, task: Task) -> None:
        super().__init__(config, task)
        self.backbone = self.backbone_type(config, task)
        addons = [
            addon(self.backbone) for addon in self.addon_types if not addon.switch or config[addon.switch]
        ]
        self.players = Players(self.backbone, addons)
        self.parts = self.players.parts
        self.needs = {name: settings for part in self.parts for name, settings in part.needs.items()}

    @classmethod
    def sections(cls) -> Sequence[type[Options]]:
        return [section for part in (cls.backbone_type, *cls.addon_types) for section in part.sections]

    @classmethod
    def preset(cls, scale: str) -> Changes:
        return {"aids.enabled": scale != "paper"}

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

        phases = [
            Phase("generator", self.generator_loss, self.players.optimizers["generator"], after=self.average),
            Phase("discriminator", self.discriminator_loss, self.players.optimizers["discriminator"], active),
            *(phase for part in self.parts for phase in part.phases(self.players)),
        ]
        phases.sort(key=lambda phase: phase.optimizer.group != "generator")
        for aids in self.parts:
            if isinstance(aids, Aids) and aids.warm_steps:
                warm_start = dataclasses.replace(aids.warm_start(self.players), after=self.average)
                return [warm_start, *(_delayed(phase, aids.warm_steps) for phase in phases)]
        return phases

    def weights(self, variables: Variables) -> Trees:
        stats = variables.stats["generator"]
        return {"params": variables.stats["average"]} | ({"stats": stats} if stats else {})

    def sample(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> Images:
        return self.backbone.generate(weights["params"], weights.get("stats", {}), condition, key, False)[0]

    def layers(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        return self.backbone.layers(weights["params"], condition, key)

    def generator_loss(self, variables: Variables, step: Step) -> Outcome:
        fake, stats = self.players.generate(variables, step)
        forward = self.players.forward(variables, step, fake)
        return merged([Outcome({}, stats), *(part.generator_terms(forward) for part in self.parts)])

    def discriminator_loss(self, variables: Variables, step: Step) -> Outcome:
        forward = self.players.forward(variables, step, self.players.generate(variables, step)[0])
        return merged([part.discriminator_terms(forward) for part in self.parts])

    def average(self, variables: Variables, step: Step) -> Trees:
        """The moving average of the generator, which is what `sample` uses."""
        seen = (step.number + 1.0) * self.batch_size
        half_life = jnp.minimum(1000 * self.train.ema_kimg, EMA_RAMP * seen)
        share = 1 - 0.5 ** (self.batch_size / half_life)
        params, average = variables.params["generator"], variables.stats["average"]
        return {"average": optax.incremental_update(params, average, share)}


def _delayed(phase: Phase, start: int) -> Phase:
    return dataclasses.replace(phase, runs_on=lambda step: step >= start and phase.runs_on(step - start))
