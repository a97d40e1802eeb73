"""What the training loop asks of a method. GANs, physical models and auxiliary networks all fit it."""

import abc
import dataclasses
import hashlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

import jax
import numpy as np
import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.errors import InputError
from sarjax.options import FREE, Changes, Count, Options, Positive, Rule, Weight, Whole
from sarjax.physics.sensor import Sensor

SURE_MARGIN = 4.0  # log odds: a match that leads another class or azimuth by less is in doubt

Tree = Any
Trees = dict[str, Tree]
Scalars = dict[str, Float[Array, ""]]
Images = Float[Array, "n h w 1"]  # in [-1, 1]
Columns = Mapping[str, np.ndarray]
Betas = Annotated[
    tuple[float, ...],
    Rule(
        lambda betas: len(betas) == 2 and all(0 <= beta < 1 for beta in betas),
        "two numbers from 0 to below 1",
    ),
]
_QUICK_ADAM = {"learning_rate": 5e-3, "betas": (0.5, 0.99)}


class TrainOptions(Options):
    """The defaults are the main paper's."""

    section = "train"
    scales = {
        "gpu": _QUICK_ADAM | {"kimg": 300.0, "checkpoints": 4},
        "cpu": _QUICK_ADAM | {"kimg": 60.0, "batch_size": 8, "ema_kimg": 2.0, "checkpoints": 12},
        "smoke": {"kimg": 0.128, "batch_size": 4, "ema_kimg": 0.01, "checkpoints": 2},
    }

    kimg: Positive = 1500.0  # the budget, in thousands of chips
    batch_size: Count = 32  # over all devices
    learning_rate: Weight = 2e-3  # Adam's
    betas: Betas = (0.0, 0.99)  # Adam's
    ema_kimg: Weight = 10.0  # half-life of the generator's average; 0 samples from the last weights
    harmonics: Count = 1  # of the azimuth code; one is eq. 4
    precision: Literal["auto", "float32", "bfloat16"] = "auto"  # auto follows the device
    checkpoints: Annotated[Whole, FREE] = 20  # in a whole run; one in four is kept, and so are the newest two
    checkpoint_minutes: Annotated[Weight, FREE] = 15.0  # the longest time between two

    @property
    def steps(self) -> int:
        return math.ceil(1000 * self.kimg / self.batch_size)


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
    missing_sector_deg: float = 0.0  # the widest gap in a class's azimuths that is far wider than its others
    pixel_mean: float = 0.0  # of the training chips, on [-1, 1]
    pixel_deviation: float = 1.0  # and their standard deviation
    azimuth_sources: tuple[str, ...] = ()  # of each class: "" if some were given, else as in `Chips`
    planned_kimg: float = 0.0  # the budget that the run began with. Its early phases stay if that is raised

    def __post_init__(self) -> None:
        for name in ("class_names", "class_depressions_deg", "depression_range_deg", "azimuth_sources"):
            object.__setattr__(self, name, tuple(getattr(self, name)))  # JSON has only lists

    def usual_depressions(self, labels: Int[np.ndarray, " n"]) -> Float[np.ndarray, " n"]:
        """For each label, the depression at which its class was most often seen. NaN if unknown."""
        return np.array(self.class_depressions_deg or [self.depression_deg] * len(self.class_names))[labels]

    def sources_of(self, labels: Int[np.ndarray, " n"]) -> np.ndarray:
        """For each label, how its class came by the azimuths that it was trained on."""
        return np.array(self.azimuth_sources or [""] * len(self.class_names))[labels]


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
    paced: Callable[[Tree, Array], Tree] = lambda updates, number: updates  # rescales them, by the step


@dataclasses.dataclass(frozen=True)
class Phase:
    """One kind of update. Each is compiled by itself, and `runs_on` is plain Python."""

    name: str
    loss: Callable[[Variables, Step], Outcome]
    optimizer: Optimizer
    runs_on: Callable[[int], bool] = lambda step: True
    after: Callable[[Variables, Step], Trees] = lambda variables, step: {}  # new stats, from new params


class Matches(NamedTuple):
    """The views that best explain some chips. Margins are log odds."""

    label: Int[np.ndarray, " n"]
    azimuth_deg: Float[np.ndarray, " n"]
    runner_up: Int[np.ndarray, " n"]  # the next best class; -1 if there is none
    class_margin: Float[np.ndarray, " n"]  # over that class
    azimuth_margin: Float[np.ndarray, " n"]  # over the same class at a far azimuth
    explained: Float[np.ndarray, " n"]  # from 0 to 1, where only speckle is left
    unexplained: Bool[np.ndarray, " n"]  # whether too much is left for a chip of that class
    rescaled: Bool[np.ndarray, " n"]  # whether its speckle was unlike the training chips', and was converted

    @property
    def doubtful(self) -> Bool[np.ndarray, " n"]:
        return self.unexplained | (np.minimum(self.class_margin, self.azimuth_margin) < SURE_MARGIN)


class Labeller(abc.ABC):
    """Reads upright chips in [0, 1], whose side is at most that of the training chips."""

    @abc.abstractmethod
    def match(
        self,
        images: Float[np.ndarray, "n s s"],
        depression_deg: float,
        labels: Int[np.ndarray, " n"] | None = None,
        resampled: bool = False,
    ) -> Matches:
        """With `labels`, only the azimuth is searched. A depression of NaN is each class's usual one.

        Chips that were `resampled` have lost speckle, which must not be taken for another scaling.
        """


class Method(abc.ABC):
    """Something that the loop can train."""

    batch_size: int
    steps: int
    needs: Mapping[str, ConfigDict] = {}  # the frozen networks that it is given, each with its settings

    @abc.abstractmethod
    def init(self, key: PRNGKeyArray, data: Batch, frozen: Trees) -> Variables:
        """The variables before training. It is traced, so `data` has no concrete values."""

    @abc.abstractmethod
    def phases(self) -> Sequence[Phase]:
        """The updates of one step, in order."""


class GenerativeMethod(Method):
    """A method that makes chips. It is built as `cls(config, task)`."""

    follows_depression = False  # whether `sample` can show another depression than it was trained on
    has_confidence = False  # whether it defines `confidence`
    separates_noise = False  # whether it defines `sample_with_noise`
    monitored_layers: tuple[str, ...] = ()  # those that TensorBoard shows beside the samples

    def __init__(self, config: ConfigDict, task: Task) -> None:
        self.config, self.task, self.train = config, task, TrainOptions.of(config)
        self.batch_size, self.steps = self.train.batch_size, self.train.steps

    @classmethod
    def sections(cls) -> Sequence[type[Options]]:
        """The sections of the config that it reads, besides those that all methods share."""
        return ()

    @classmethod
    def preset(cls, scale: str) -> Changes:
        """What it changes in the defaults."""
        return {}

    @classmethod
    def fitted_defaults(cls, config: ConfigDict, task: Task) -> Changes:
        """Defaults that depend on the training chips. A new run takes those that its user did not set."""
        return {}

    @classmethod
    def takes_side(cls, side: int) -> bool:
        return True

    @abc.abstractmethod
    def weights(self, variables: Variables) -> Trees:
        """The part of the variables that `sample` needs, as nested dicts of arrays."""

    @abc.abstractmethod
    def sample(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> Images:
        """One chip for each view. Callers clip it to [-1, 1]."""

    def sample_with_noise(
        self, weights: Trees, condition: Condition, key: PRNGKeyArray, noise_key: PRNGKeyArray
    ) -> Images:
        """`sample`, with whatever is drawn pixel by pixel taken from a key of its own."""
        return self.sample(weights, condition, key)

    def layers(self, weights: Trees, condition: Condition, key: PRNGKeyArray) -> dict[str, Array]:
        """Other (n, h, w) maps behind the chips that `sample` makes from this key, by name."""
        return {}

    def scatterers(self, weights: Trees, label: int) -> Columns:
        raise InputError(f"{self.config.method} has no model of the target's scatterers")

    def confidence(self, weights: Trees, condition: Condition) -> Float[Array, " n"]:
        raise InputError(f"{self.config.method} has no measure of its confidence")

    def labeller(self, weights: Trees) -> Labeller:
        raise InputError(
            f"{self.config.method} has no likelihood to read chips by: `sarjax fit` gives a model that has"
        )

    def tables(self, weights: Trees) -> Mapping[str, Sequence[Columns]]:
        """Further CSV files of its work folder, by name. Each has columns for each class."""
        return {}

    def figures(self, weights: Trees, tables: Mapping[str, Sequence[Columns]]) -> Iterable[Any]:
        """Further figures of its report, each a `canvas.Plate`."""
        return ()


def named_key(key: PRNGKeyArray, name: str) -> PRNGKeyArray:
    """Another key for each name, and for each order of names.

    Threefry gives independent streams for any two keys that differ, so a multiply and an add will do.
    `fold_in` is a whole hash, which XLA would compile dozens of times in each phase.
    """
    offset = np.frombuffer(hashlib.sha256(name.encode()).digest()[:8], "<u4")
    return jax.random.wrap_key_data(jax.random.key_data(key) * np.uint32(0x9E3779B1) + offset)
