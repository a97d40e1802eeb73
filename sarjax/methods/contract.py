"""What the training loop asks of a method. GANs, physical models and auxiliary networks all fit it."""

import abc
import dataclasses
import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from sarjax.physics.sensor import Sensor

Tree = Any
Trees = dict[str, Tree]
Scalars = dict[str, Float[Array, ""]]
Images = Float[Array, "n h w 1"]  # in [-1, 1]


@dataclasses.dataclass(frozen=True)
class Task:
    """What a method knows of the data without seeing it. Checkpoints store it."""

    class_names: tuple[str, ...]
    image_size: int
    num_chips: int
    depression_deg: float  # the usual one among the training chips; NaN if unknown
    scaling: str = "as-is"
    sensor: Sensor | None = None
    azimuth_period_deg: float = 360.0
    simulated: bool = False
    class_depressions_deg: tuple[float, ...] = ()  # each class's usual one; () for `depression_deg`
    depression_range_deg: tuple[float, ...] = ()  # the least and the greatest; () if unknown
    target_reach: float = 0.0  # pixels from the middle of the chip, along x or y; 0 if not measured
    white: float = 1.0  # the level at which the chips' pixels end: below 1 in a dim set

    def __post_init__(self) -> None:
        for name in ("class_names", "class_depressions_deg", "depression_range_deg"):  # JSON has only lists
            object.__setattr__(self, name, tuple(getattr(self, name)))

    def usual_depressions(self, labels: Int[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
        """For each label, the depression at which its class was most often seen. NaN if unknown."""
        return np.array(self.class_depressions_deg or [self.depression_deg] * len(self.class_names))[labels]


class Condition(NamedTuple):
    """The view that a chip shows, or is asked to show."""

    label: Int[Array, " n"]
    azimuth_deg: Float[Array, " n"]
    depression_deg: Float[Array, " n"]  # NaN where unknown


class Batch(NamedTuple):
    """Some training chips, or all of them."""

    images: Images
    index: Int[Array, " n"]  # type: ignore[assignment]  # position in the training set
    condition: Condition
    targets: Tree = None  # further arrays with a row for each chip


class Variables(NamedTuple):
    """All that a method has learned or been given."""

    params: Trees  # by parameter group
    stats: Trees  # updated without gradients: averages, ADA's p, spectral vectors
    frozen: Trees  # pretrained networks, by the names in `Method.needs`


class Step(NamedTuple):
    """What a loss is told of the step that it runs in."""

    number: Int[Array, ""]
    batch: Batch
    data: Batch  # the whole training set
    root_key: PRNGKeyArray  # differs by seed, step and phase

    def key(self, consumer: str) -> PRNGKeyArray:
        """Each consumer has its own key, so switching one on leaves the others' draws as they were."""
        return named_key(self.root_key, consumer)


class Outcome(NamedTuple):
    """A loss, term by term."""

    terms: Scalars  # already weighted: their sum is minimised, and each is logged
    stats: Mapping[str, Tree] = {}  # entries of `Variables.stats` to replace
    logs: Mapping[str, Float[Array, ""]] = {}  # logged only


class Optimizer(NamedTuple):
    """Phases that name the same optimiser share its moments."""

    name: str
    group: str  # the entry of `Variables.params` that it updates
    transform: optax.GradientTransformation


@dataclasses.dataclass(frozen=True)
class Phase:
    """One kind of update. Each is compiled by itself, and `runs_on` is plain Python."""

    name: str
    loss: Callable[[Variables, Step], Outcome]
    optimizer: Optimizer
    runs_on: Callable[[int], bool] = lambda step: True
    after: Callable[[Variables, Step], Trees] = lambda variables, step: {}  # new stats, from new params


class Method(abc.ABC):
    """Something that the loop can train."""

    batch_size: int
    steps: int
    needs: tuple[str, ...] = ()  # names of frozen networks

    @abc.abstractmethod
    def init(self, key: PRNGKeyArray, data: Batch, frozen: Trees) -> Variables:
        """The variables before training. It is traced, so `data` has no concrete values."""

    @abc.abstractmethod
    def phases(self) -> Sequence[Phase]:
        """The updates of one step, in order."""


class GenerativeMethod(Method):
    """A method that makes chips. It is built as `cls(config, task)`."""

    follows_depression = False  # whether `sample` can show another depression than it was trained on

    @abc.abstractmethod
    def weights(self, variables: Variables) -> Trees:
        """The part of the variables that `sample` needs, as nested dicts of arrays."""

    @abc.abstractmethod
    def sample(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> Images:
        """One chip for each view. Callers clip it to [-1, 1]."""

    def layers(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        """Other (n, h, w) maps behind the chips that `sample` makes from this key, by name."""
        return {}


def named_key(key: PRNGKeyArray, name: str) -> PRNGKeyArray:
    """Another key for each name, and for each order of names.

    Threefry gives independent streams for any two keys that differ, so a multiply and an add will do.
    `fold_in` is a whole hash, which XLA would compile dozens of times in each phase.
    """
    offset = np.frombuffer(hashlib.sha256(name.encode()).digest()[:8], "<u4")
    return jax.random.wrap_key_data(jax.random.key_data(key) * np.uint32(0x9E3779B1) + offset)
