"""The game that every adversarial method plays, and its parts: one backbone, and any add-ons.

The generator's parameters are `params["generator"]`. A part's own discriminator parameters are
`params["discriminator"][part.name]`, and its other state is whatever it adds to `stats`.
"""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, get_type_hints

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.methods.contract import (
    Batch,
    Condition,
    GenerativeMethod,
    Images,
    Optimizer,
    Outcome,
    Phase,
    Step,
    Task,
    TrainOptions,
    Tree,
    Trees,
    Variables,
    named_key,
)
from sarjax.methods.gan.losses import called_fake, called_real, merged
from sarjax.models.precision import compute_dtype
from sarjax.options import Changes, Options, Share, is_section
from sarjax.physics.geometry import angle_code

Logits = Float[Array, " n"]

REAL_KEY, FAKE_KEY = "judge real", "judge fake"  # a key's name seeds it, so stored runs fix these
# Early on, the average's half-life is at most this share of the images seen, so it forgets the start.
EMA_RAMP = 0.05


class GANOptions(Options):
    section = "gan"
    scales = {scale: {"standardise": True, "decay": 0.5} for scale in ("gpu", "cpu", "smoke")}

    standardise: bool = False  # the networks take and give pixels less their mean, over their deviation
    decay: Share = 0.0  # the last share of the budget, in which the learning rates fall in a line


class DiscriminatorOutput(NamedTuple):
    logits: Callable[[Condition], Logits]  # that the images are real chips of these views
    features: tuple[Array, ...] = ()  # the strided maps, finest first
    hidden: Float[Array, "n d"] | None = None  # the last layer, which further heads may read
    twin_features: tuple[Array, ...] = ()  # those of a second discriminator, where there is one
    twin_logits: tuple[Callable[[Condition], Logits], ...] = ()  # and those of each, before they are mixed
    stats: Mapping[str, Tree] = {}  # new stats, kept only in the discriminator's phase


class Forward(NamedTuple):
    """Real and generated chips of the same views, and the discriminator's output on each.

    XLA drops whatever no term uses, so the generator's phase pays for `on_real` only if it asks for it.
    """

    game: "GAN"
    variables: Variables
    step: Step
    real: Images  # not augmented
    fake: Images  # not augmented
    on_real: DiscriminatorOutput
    on_fake: DiscriminatorOutput
    real_logits: Logits
    fake_logits: Logits


class Initial(NamedTuple):
    """A part's variables before training."""

    generator: Tree = None  # from the backbone only
    discriminator: Tree = None
    stats: Mapping[str, Tree] = {}


class Part:
    """Hooks into the game. Each does nothing until a subclass says otherwise.

    An attribute that is declared as a kind of `Options` holds that section of the config.
    """

    name: str
    needs: Mapping[str, ConfigDict] = {}  # see `Method.needs`
    rate = 1.0  # on the learning rate of its own discriminator

    def __init__(self, config: ConfigDict, task: Task) -> None:
        self.config, self.task, self.train = config, task, TrainOptions.of(config)
        self.dtype = compute_dtype(self.train.precision)
        self.planned_steps = 1000 * (task.planned_kimg or self.train.kimg) / self.train.batch_size
        for attribute, section in self.sections().items():
            setattr(self, attribute, section.of(config))
        self.setup()

    @classmethod
    def sections(cls) -> dict[str, type[Options]]:
        return {attribute: kind for attribute, kind in get_type_hints(cls).items() if is_section(kind)}

    def setup(self) -> None:
        """Builds its networks."""

    def init(self, key: PRNGKeyArray, batch: Batch) -> Initial:
        return Initial()

    def augment(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Images:
        """Changes what every discriminator sees."""
        return images

    def revise(
        self, variables: Variables, images: Images, output: DiscriminatorOutput, key: PRNGKeyArray
    ) -> DiscriminatorOutput:
        """Changes the discriminator's output on these (augmented) images."""
        return output

    def shown_to_generator(self, forward: Forward) -> Forward:
        """Changes what the generator's terms are computed from."""
        return forward

    def generator_terms(self, forward: Forward) -> Outcome:
        return Outcome({})

    def discriminator_terms(self, forward: Forward) -> Outcome:
        return Outcome({})

    def gradient_penalties(self, game: "GAN", variables: Variables, step: Step) -> Outcome:
        """Terms of the lazy R1 phase, where the backbone has one."""
        return Outcome({})

    def schedule(self, game: "GAN", phases: list[Phase]) -> list[Phase]:
        """Changes the phases so far, which begin as the generator's and the discriminator's."""
        return phases


class Backbone(Part, abc.ABC):
    """A generator and its discriminator, with the logistic losses and any phases of their own."""

    name = "backbone"
    shared: GANOptions

    @property
    def pixel_mean(self) -> float:
        return self.task.pixel_mean if self.shared.standardise else 0.0

    @property
    def pixel_unit(self) -> float:
        """What the networks' unit is on [-1, 1]. Gradient penalties and path lengths are measured in it."""
        return self.task.pixel_deviation if self.shared.standardise else 1.0

    def standardised(self, images: Images) -> Images:
        """On [-1, 1], all the clutter lies on one side of a first layer's kinks, and far from its padding."""
        return (images - self.pixel_mean) / self.pixel_unit

    @abc.abstractmethod
    def generate(
        self, params: Tree, stats: Tree, condition: Condition, key: PRNGKeyArray, training: bool
    ) -> tuple[Images, Tree]:
        """Chips, and the new value of `stats`, which is `Variables.stats["generator"]` ({} at first)."""

    @abc.abstractmethod
    def discriminate(self, variables: Variables, images: Images, key: PRNGKeyArray) -> DiscriminatorOutput:
        """What the discriminator makes of these (augmented and standardised) images."""

    def generator_terms(self, forward: Forward) -> Outcome:
        return Outcome({"adversarial": called_real(forward.fake_logits)})  # eq. 27

    def discriminator_terms(self, forward: Forward) -> Outcome:
        real, fake = forward.real_logits, forward.fake_logits
        terms = {"real": called_real(real), "fake": called_fake(fake)}  # eq. 26
        return Outcome(terms, forward.on_real.stats, {"real_logit": real.mean(), "fake_logit": fake.mean()})

    def optimizer(self, group: str) -> optax.GradientTransformation:
        return optax.adam(self.train.learning_rate, *self.train.betas)

    def encode(self, condition: Condition) -> Float[Array, "n code"]:
        """Eq. 24: the class, one-hot, then the azimuth's harmonics."""
        angle = angle_code(condition.azimuth_deg, self.train.harmonics, self.task.azimuth_period_deg)
        return jnp.concatenate([jax.nn.one_hot(condition.label, len(self.task.class_names)), angle], -1)


class Addon(Part):
    """Further losses, networks or augmentations for a backbone."""

    switch = ""  # the config field that turns it on, unless it always is

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone
        super().__init__(backbone.config, backbone.task)


class GAN(GenerativeMethod):
    """A generator's step, then a discriminator's, with each part's terms added to both (eq. 31, 32)."""

    backbone_type: type[Backbone]
    addon_types: Sequence[type[Addon]]
    switched_on: Sequence[str] = ()  # the config fields that its preset sets
    widest_crossed_deg = 45.0  # in a wider gap, higher harmonics give a code unlike any that was trained on
    separates_noise = True  # trivially, in a generator that has none

    def __init__(self, config: ConfigDict, task: Task) -> None:
        super().__init__(config, task)
        self.backbone = backbone = self.backbone_type(config, task)
        addons = (addon(backbone) for addon in self.addon_types if not addon.switch or config[addon.switch])
        self.parts = (backbone, *addons)
        self.needs = {name: settings for part in self.parts for name, settings in part.needs.items()}
        # Adam's moments are one vector a network: many small arrays cost more to launch than to update.
        self.optimizers = {
            group: Optimizer(group, group, optax.flatten(backbone.optimizer(group)), self.paced)
            for group in ("generator", "discriminator")
        }

    @classmethod
    def sections(cls) -> Sequence[type[Options]]:
        return [each for part in (cls.backbone_type, *cls.addon_types) for each in part.sections().values()]

    @classmethod
    def preset(cls, scale: str) -> Changes:
        return dict.fromkeys(cls.switched_on, True)

    @classmethod
    def fitted_defaults(cls, config: ConfigDict, task: Task) -> Changes:
        return {"train.harmonics": 1} if task.missing_sector_deg > cls.widest_crossed_deg else {}

    def paced(self, updates: Trees, number: Array) -> Trees:
        """An optimiser's updates, at each part's own rate and at that of this step."""
        decay, rates = self.backbone.shared.decay, {part.name: part.rate for part in self.parts}
        now = jnp.minimum((1 - number / self.steps) / decay, 1) if decay else 1.0
        return {name: optax.tree.scale(now * rates.get(name, 1.0), tree) for name, tree in updates.items()}

    def init(self, key: PRNGKeyArray, data: Batch, frozen: Trees) -> Variables:
        batch = jax.tree.map(lambda column: column[:1], data)
        starts = {part.name: part.init(named_key(key, part.name), batch) for part in self.parts}
        generator = starts[self.backbone.name].generator
        critics = {name: start.discriminator for name, start in starts.items() if start.discriminator}
        stats = {"generator": {}, "average": generator}
        for start in starts.values():
            stats |= start.stats
        return Variables({"generator": generator, "discriminator": critics}, stats, frozen)

    def phases(self) -> Sequence[Phase]:
        phases = [
            Phase("generator", self.generator_loss, self.optimizers["generator"], after=self.average),
            Phase("discriminator", self.discriminator_loss, self.optimizers["discriminator"]),
        ]
        for part in self.parts:
            phases = part.schedule(self, phases)
        return sorted(phases, key=lambda phase: phase.optimizer.group != "generator")

    def weights(self, variables: Variables) -> Trees:
        stats = variables.stats["generator"]
        return {"params": variables.stats["average"]} | ({"stats": stats} if stats else {})

    def sample(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> Images:
        return self.backbone.generate(weights["params"], weights.get("stats", {}), condition, key, False)[0]

    def generate(self, variables: Variables, step: Step) -> Images:
        """Chips of the batch's views, from the generator in training."""
        params, stats = variables.params["generator"], variables.stats["generator"]
        return self.backbone.generate(params, stats, step.batch.condition, step.key("fake"), True)[0]

    def augment(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Images:
        for part in self.parts:
            images = part.augment(variables, images, named_key(key, part.name))
        return images

    def discriminate(self, variables: Variables, images: Images, key: PRNGKeyArray) -> DiscriminatorOutput:
        """Augmentation, the backbone's discriminator, and the add-ons' revisions."""
        images = self.augment(variables, images, named_key(key, "augment"))
        output = self.backbone.discriminate(
            variables, self.backbone.standardised(images), named_key(key, "discriminate")
        )
        for part in self.parts:
            output = part.revise(variables, images, output, named_key(key, part.name))
        return output

    def forward(self, variables: Variables, step: Step, fake: Images) -> Forward:
        real, views = step.batch.images, step.batch.condition
        on_real = self.discriminate(variables, real, step.key(REAL_KEY))
        on_fake = self.discriminate(variables, fake, step.key(FAKE_KEY))
        logits = on_real.logits(views), on_fake.logits(views)
        return Forward(self, variables, step, real, fake, on_real, on_fake, *logits)

    def generator_loss(self, variables: Variables, step: Step) -> Outcome:
        forward = self.forward(variables, step, self.generate(variables, step))
        for part in self.parts:
            forward = part.shown_to_generator(forward)
        return merged([part.generator_terms(forward) for part in self.parts])

    def discriminator_loss(self, variables: Variables, step: Step) -> Outcome:
        forward = self.forward(variables, step, self.generate(variables, step))
        return merged([part.discriminator_terms(forward) for part in self.parts])

    def average(self, variables: Variables, step: Step) -> Trees:
        """The moving average of the generator, which is what `sample` uses, and its own batch statistics."""
        seen = (step.number + 1.0) * self.batch_size
        half_life = jnp.minimum(1000 * self.train.ema_kimg, EMA_RAMP * seen)
        share = 1 - 0.5 ** (self.batch_size / half_life)
        params, average = variables.params["generator"], variables.stats["average"]
        average, stats = optax.incremental_update(params, average, share), variables.stats["generator"]
        if stats:
            stats = self.backbone.generate(average, stats, step.batch.condition, step.key("fake"), True)[1]
        return {"average": average, "generator": stats}
