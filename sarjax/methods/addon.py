"""The parts of an adversarial method: one backbone, and any add-ons that the config switches on.

The generator's parameters are `params["generator"]`. A part's own discriminator parameters are
`params["discriminator"][part.name]`, and its other state is whatever it adds to `stats`.
"""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.methods.contract import (
    Batch,
    Condition,
    Images,
    Outcome,
    Phase,
    Scalars,
    Step,
    Task,
    Tree,
    Trees,
    Variables,
)
from sarjax.models.precision import compute_dtype
from sarjax.physics.geometry import angle_code

if TYPE_CHECKING:
    from sarjax.methods.adversarial import Game

Logits = Float[Array, " n"]


class Verdict(NamedTuple):
    """What a discriminator makes of some images."""

    score: Callable[[Condition], Logits]  # the logit that they are real chips of these views
    features: tuple[Array, ...] = ()  # the strided maps, finest first
    extras: Mapping[str, Tree] = {}  # auxiliary heads, and whatever an add-on attaches
    stats: Mapping[str, Tree] = {}  # new stats, kept only in the discriminator's phase


class Round(NamedTuple):
    """Real and generated chips of the same views, and the verdicts on them.

    XLA drops whatever no term uses, so the generator's phase pays for `on_real` only if it asks for it.
    """

    game: "Game"
    variables: Variables
    step: Step
    real: Images  # not augmented
    fake: Images  # not augmented
    on_real: Verdict
    on_fake: Verdict
    real_logits: Logits
    fake_logits: Logits


class Start(NamedTuple):
    """A part's variables before training."""

    generator: Tree = None  # from the backbone only
    discriminator: Tree = None
    stats: Mapping[str, Tree] = {}


class Addon:
    """Hooks into the game. Each does nothing until a subclass says otherwise."""

    name: str
    needs: tuple[str, ...] = ()  # names of frozen networks

    def __init__(self, config: ConfigDict, task: Task) -> None:
        self.config, self.task = config, task
        self.dtype = compute_dtype(config.train.precision)

    @property
    def planned_steps(self) -> float:
        """The budget that the run began with. Schedules follow it, so a longer one leaves them in place."""
        train = self.config.train
        return 1000 * (train.first_kimg or train.kimg) / train.batch_size

    def init(self, key: PRNGKeyArray, batch: Batch, frozen: Trees) -> Start:
        return Start()

    def augment(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Images:
        """Changes what every discriminator sees."""
        return images

    def revise(self, variables: Variables, images: Images, verdict: Verdict, key: PRNGKeyArray) -> Verdict:
        """Changes the verdict on these (augmented) images."""
        return verdict

    def generator_terms(self, played: Round) -> Outcome:
        return Outcome({})

    def discriminator_terms(self, played: Round) -> Outcome:
        return Outcome({})

    def gradient_penalties(self, game: "Game", variables: Variables, step: Step) -> Scalars:
        """Terms of the lazy R1 phase, where the backbone has one."""
        return {}

    def rests_discriminator(self, step: int) -> bool:
        """Whether the discriminator skips this step, counted from the first adversarial one."""
        return False

    def phases(self, game: "Game") -> Sequence[Phase]:
        """Further phases. Each follows the main phase of its optimiser's group."""
        return ()


class Backbone(Addon, abc.ABC):
    """A generator and its discriminator, with any losses and phases of their own."""

    name = "backbone"
    conditional = True  # whether the logit depends on the condition

    @abc.abstractmethod
    def generate(
        self, params: Tree, stats: Tree, condition: Condition, key: PRNGKeyArray, training: bool
    ) -> tuple[Images, Tree]:
        """Chips, and the new value of `stats`, which is `Variables.stats["generator"]` ({} at first)."""

    @abc.abstractmethod
    def discriminate(self, variables: Variables, images: Images, key: PRNGKeyArray) -> Verdict: ...

    def layers(self, params: Tree, condition: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        """See `GenerativeMethod.layers`."""
        return {}

    def optimizer(self, group: str) -> optax.GradientTransformation:
        return optax.adam(self.config.train.learning_rate, *self.config.train.betas)

    def encode(self, condition: Condition) -> Float[Array, "n code"]:
        """Eq. 24: the class, one-hot, then the azimuth's harmonics."""
        angle = angle_code(condition.azimuth_deg, self.config.train.harmonics, self.task.azimuth_period_deg)
        return jnp.concatenate([jax.nn.one_hot(condition.label, len(self.task.class_names)), angle], -1)
