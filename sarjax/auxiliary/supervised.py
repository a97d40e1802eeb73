"""What the auxiliary networks share: one supervised method, and inference in chunks."""

import abc
import functools
from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.auxiliary.augmentation import augment, exchanged_clutter
from sarjax.auxiliary.cache import cached
from sarjax.data.chips import Chips
from sarjax.errors import InputError
from sarjax.methods.contract import (
    Batch,
    Method,
    Optimizer,
    Outcome,
    Phase,
    Scalars,
    Step,
    Tree,
    Trees,
    Variables,
)
from sarjax.models.classifier import view_side
from sarjax.physics.location import silhouette
from sarjax.training.fitting import fit
from sarjax.training.task import training_set

CHUNK = 32  # chips in each compiled call
WARM_UP = 0.1  # of the steps

Amplitude = Float[np.ndarray, "n h w"]  # in [0, 1]


class Supervised(Method):
    """One network, called as `network(inputs, train)`, with a warm-up and cosine decay.

    `settings` holds `seed`, `steps`, `batch_size`, `learning_rate`, `weight_decay` and `muon`.
    """

    def __init__(self, network: nn.Module, settings: ConfigDict) -> None:
        self.network, self.settings = network, settings
        self.steps, self.batch_size = settings.steps, settings.batch_size

    def targets(self, chips: Chips) -> Tree:
        """What it needs of each chip besides the labels."""
        return np.stack(list(map(silhouette, chips.images))) if self.settings.augmentation.exchange else None

    def varied(self, batch: Batch, key: PRNGKeyArray) -> Batch:
        """The changes that need more than a chip's own pixels, or that alter its labels."""
        if not self.settings.augmentation.exchange:
            return batch
        return batch._replace(images=exchanged_clutter(batch.images, batch.targets))

    def inputs(self, images: Array, key: PRNGKeyArray) -> Array:
        """What the network sees of the chips: by default, an augmented `central_view`."""
        return augment(images, key, self.settings.augmentation, view_side(images.shape[1]))

    @abc.abstractmethod
    def terms(self, outputs: Tree, batch: Batch, params: Tree) -> Scalars:
        """The loss, term by term. The batch's images are the network's inputs."""

    def init(self, key: PRNGKeyArray, data: Batch, frozen: Trees) -> Variables:
        inputs = self.inputs(data.images[:1], key)
        collections = dict(self.network.init({"params": key, "noise": key}, inputs))
        return Variables({"network": collections.pop("params")}, collections, frozen)

    def phases(self) -> Sequence[Phase]:
        return [Phase("fit", self._loss, Optimizer("network", "network", _optimizer(self.settings)))]

    def trained(self, data: Batch, seed: int, name: str) -> Trees:
        """Trains the network, and returns its Flax variables."""
        variables = fit(self, data, seed, name)
        return {"params": variables.params["network"], **variables.stats}

    def _loss(self, variables: Variables, step: Step) -> Outcome:
        batch = self.varied(step.batch, step.key("variation"))
        inputs = self.inputs(batch.images, step.key("augmentation"))
        params, rngs = variables.params["network"], {"noise": step.key("noise")}
        outputs, stats = self.network.apply(
            {"params": params, **variables.stats}, inputs, train=True, rngs=rngs, mutable=[*variables.stats]
        )
        return Outcome(self.terms(outputs, batch._replace(images=inputs), params), stats)


def _optimizer(settings: ConfigDict) -> optax.GradientTransformation:
    steps, decay = settings.steps, settings.weight_decay
    rate = optax.warmup_cosine_decay_schedule(0.0, settings.learning_rate, int(WARM_UP * steps), steps)
    if not settings.muon:
        return optax.adamw(rate, b2=0.99, weight_decay=decay, mask=_is_kernel)
    return optax.contrib.muon(
        rate, beta=0.9, weight_decay=decay, muon_weight_dimension_numbers=_as_matrices, consistent_rms=0.2
    )


def _is_kernel(params: Tree) -> Tree:
    return jax.tree.map(lambda param: param.ndim > 1, params)


def _as_matrices(params: Tree) -> Tree:
    """Muon takes the convolutions' kernels (not a Bayesian layer's spreads), and leaves the rest to Adam."""
    matrix = optax.contrib.MuonDimensionNumbers(reduction_axis=(0, 1, 2), output_axis=3)
    return jax.tree.map_with_path(
        lambda path, param: matrix if param.ndim == 4 and path[-1].key != "spread" else None, params
    )


def pretrained(name: str, method: Supervised, chips: Chips, class_names: tuple[str, ...]) -> Trees:
    """A network's Flax variables after training on labelled chips, through the cache."""
    if not len(chips):
        raise InputError(f"the {name} has no chips to learn from")
    if unknown := sorted(set(chips.classes) - set(class_names)):
        raise InputError(f"the {name} cannot learn from {', '.join(unknown)}: not among the classes scored")
    settings = {"network": method.settings, "classes": class_names, "period": chips.azimuth_period_deg}

    def train() -> Trees:
        return method.trained(
            training_set(chips, class_names, method.targets(chips)), method.settings.seed, name
        )

    return cached(name, settings, chips, train)


def in_chunks(function: Callable[..., Tree], *columns: np.ndarray) -> Tree:
    """Applies a jitted row-by-row function to any number of rows, always CHUNK at a time."""
    count, results = len(columns[0]), []
    for start in range(0, max(count, 1), CHUNK):
        chunks = (column[start : start + CHUNK] for column in columns)
        padded = (np.pad(rows, [(0, CHUNK - len(rows))] + [(0, 0)] * (rows.ndim - 1)) for rows in chunks)
        results.append(jax.device_get(function(*padded)))
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *results)


def predict(network: nn.Module, variables: Trees, images: Amplitude, method: Any = None) -> Tree:
    """A trained network's outputs for chips in [0, 1], as NumPy arrays."""
    function = functools.partial(_apply, network, method, jax.device_put(variables))
    return in_chunks(function, np.asarray(images, np.float32))


@functools.partial(jax.jit, static_argnums=(0, 1))
def _apply(network: nn.Module, method: Any, variables: Trees, amplitude: Array) -> Tree:
    return network.apply(variables, 2 * amplitude[..., None] - 1, method=method)
