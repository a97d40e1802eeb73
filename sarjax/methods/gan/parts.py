"""The parts of a GAN: one backbone, and any add-ons that the config switches on.

The generator's parameters are `params["generator"]`. A part's own discriminator parameters are
`params["discriminator"][part.name]`, and its other state is whatever it adds to `stats`.
"""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.methods.contract import (
    Batch,
    Condition,
    Images,
    Optimizer,
    Outcome,
    Phase,
    Scalars,
    Step,
    Task,
    TrainOptions,
    Tree,
    Trees,
    Variables,
    named_key,
)
from sarjax.methods.gan.losses import called_fake, called_real
from sarjax.models.precision import compute_dtype
from sarjax.options import Options
from sarjax.physics.geometry import angle_code

Logits = Float[Array, " n"]

REAL_KEY, FAKE_KEY = "judge real", "judge fake"  # a key's name seeds it, so stored runs fix these


class DiscriminatorOutput(NamedTuple):
    logits: Callable[[Condition], Logits]  # that the images are real chips of these views
    features: tuple[Array, ...] = ()  # the strided maps, finest first
    hidden: Float[Array, "n d"] | None = None  # the last layer, which further heads may read
    twin_features: tuple[Array, ...] = ()  # those of a second discriminator, where there is one
    stats: Mapping[str, Tree] = {}  # new stats, kept only in the discriminator's phase


class Forward(NamedTuple):
    """Real and generated chips of the same views, and the discriminator's output on each.

    XLA drops whatever no term uses, so the generator's phase pays for `on_real` only if it asks for it.
    """

    players: "Players"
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
    """Hooks into the game. Each does nothing until a subclass says otherwise."""

    name: str
    sections: ClassVar[tuple[type[Options], ...]] = ()  # of the config, that it reads
    needs: Mapping[str, ConfigDict] = {}  # see `Method.needs`
    negative_share = 0.0  # of the discriminator's negatives, that it supplies in place of generated chips

    def __init__(self, config: ConfigDict, task: Task) -> None:
        self.config, self.task, self.train = config, task, TrainOptions.of(config)
        self.dtype = compute_dtype(self.train.precision)
        self.planned_steps = 1000 * (task.planned_kimg or self.train.kimg) / self.train.batch_size

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Initial:
        return Initial()

    def augment(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Images:
        """Changes what every discriminator sees."""
        return images

    def revise(
        self, variables: Variables, images: Images, output: DiscriminatorOutput, key: PRNGKeyArray
    ) -> DiscriminatorOutput:
        """Changes the discriminator's output on these (augmented) images."""
        return output

    def generator_terms(self, forward: Forward) -> Outcome:
        return Outcome({})

    def discriminator_terms(self, forward: Forward) -> Outcome:
        return Outcome({})

    def gradient_penalties(self, players: "Players", variables: Variables, step: Step) -> Scalars:
        """Terms of the lazy R1 phase, where the backbone has one."""
        return {}

    def rests_discriminator(self, step: int) -> bool:
        """Whether the discriminator skips this step, counted from the first adversarial one."""
        return False

    def phases(self, players: "Players") -> Sequence[Phase]:
        """Further phases. Each follows the main phase of its optimiser's group."""
        return ()


class Backbone(Part, abc.ABC):
    """A generator and its discriminator, with the logistic losses and any phases of their own."""

    conditional = True  # whether the logit depends on the condition

    def __init__(self, config: ConfigDict, task: Task, name: str = "backbone") -> None:
        super().__init__(config, task)
        self.name = name

    @abc.abstractmethod
    def generate(
        self, params: Tree, stats: Tree, condition: Condition, key: PRNGKeyArray, training: bool
    ) -> tuple[Images, Tree]:
        """Chips, and the new value of `stats`, which is `Variables.stats["generator"]` ({} at first)."""

    @abc.abstractmethod
    def discriminate(
        self, variables: Variables, images: Images, key: PRNGKeyArray
    ) -> DiscriminatorOutput: ...

    def generator_terms(self, forward: Forward) -> Outcome:
        return Outcome({"adversarial": called_real(forward.fake_logits)})  # eq. 27

    def discriminator_terms(self, forward: Forward) -> Outcome:
        real, fake = forward.real_logits, forward.fake_logits
        share = 1 - sum(part.negative_share for part in forward.players.parts)
        terms = {"real": called_real(real), "fake": share * called_fake(fake)}  # eq. 26
        return Outcome(terms, forward.on_real.stats, {"real_logit": real.mean(), "fake_logit": fake.mean()})

    def layers(self, params: Tree, condition: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        """See `GenerativeMethod.layers`."""
        return {}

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
        super().__init__(backbone.config, backbone.task)


class Players:
    """The whole generator and the whole discriminator, as the parts make them up."""

    def __init__(self, backbone: Backbone, addons: Sequence[Addon]) -> None:
        self.backbone, self.parts = backbone, (backbone, *addons)
        # Adam's moments are one vector a network: many small arrays cost more to launch than to update.
        self.optimizers = {
            group: Optimizer(group, group, optax.flatten(backbone.optimizer(group)))
            for group in ("generator", "discriminator")
        }

    def generate(self, variables: Variables, step: Step) -> tuple[Images, Trees]:
        """Chips of the batch's views from the generator in training, and its new stats."""
        params, stats = variables.params["generator"], variables.stats["generator"]
        fake, stats = self.backbone.generate(params, stats, step.batch.condition, step.key("fake"), True)
        return fake, {"generator": stats}

    def augment(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Images:
        for part in self.parts:
            images = part.augment(variables, images, named_key(key, part.name))
        return images

    def discriminate(self, variables: Variables, images: Images, key: PRNGKeyArray) -> DiscriminatorOutput:
        """Augmentation, the backbone's discriminator, and the add-ons' revisions."""
        images = self.augment(variables, images, named_key(key, "augment"))
        output = self.backbone.discriminate(variables, images, named_key(key, "discriminate"))
        for part in self.parts:
            output = part.revise(variables, images, output, named_key(key, part.name))
        return output

    def forward(self, variables: Variables, step: Step, fake: Images) -> Forward:
        real, views = step.batch.images, step.batch.condition
        on_real = self.discriminate(variables, real, step.key(REAL_KEY))
        on_fake = self.discriminate(variables, fake, step.key(FAKE_KEY))
        return Forward(
            self, variables, step, real, fake, on_real, on_fake, on_real.logits(views), on_fake.logits(views)
        )
