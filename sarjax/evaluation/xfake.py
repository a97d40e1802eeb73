"""An X-Fake-style evaluator and counterfactual explainer (Φ-GAN, section 4.4 and figure 4).

The recipe is our own reading of X-Fake's description. A Bayesian CNN that has seen real chips alone says
how well, and how surely, it recognises generated ones. The explainer says what it would have changed.
"""

import functools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.auxiliary.objectives import Autoencoding, BayesByBackprop, code_azimuths, code_error
from sarjax.auxiliary.supervised import Amplitude, in_chunks, pretrained
from sarjax.data.chips import Chips, Split
from sarjax.errors import InputError
from sarjax.evaluation.comparison import Render
from sarjax.methods.contract import Tree, Trees
from sarjax.models.chip_vae import Codes
from sarjax.models.classifier import Views, central_view
from sarjax.models.convnet import resized
from sarjax.physics.angles import circular_distance
from sarjax.physics.geometry import angle_code

Assessments = dict[str, np.ndarray]  # a value for each chip


class Explanation(NamedTuple):
    """Central views in [0, 1], and the evaluator's assessments of them."""

    images: Amplitude
    counterfactuals: Amplitude
    differences: Float[np.ndarray, "n h w"]  # Δ: positive where scattering is missing
    before: Assessments
    after: Assessments


class Evaluator:
    """The Bayesian CNN, trained on a split's reference chips or found in the cache."""

    def __init__(self, split: Split, settings: ConfigDict) -> None:
        self.class_names, self.period_deg = split.class_names, split.reference.azimuth_period_deg
        method = BayesByBackprop(settings.evaluator, len(self.class_names), self.period_deg)
        self.network, self.draws = method.network, settings.draws
        self.variables = pretrained("Bayesian evaluator", method, split.reference, self.class_names)

    def assess(self, views: Amplitude, wanted: Chips) -> Assessments:
        """How far central views show the classes and azimuths of `wanted`. All meet the same draws."""
        outputs = functools.partial(_drawn, self.network, self.variables, jax.random.key(0), self.draws)
        logits, codes = in_chunks(outputs, 2 * views[..., None] - 1)
        probabilities = np.asarray(jax.nn.softmax(logits))
        mean, labels = probabilities.mean(1), wanted.labels(self.class_names)
        azimuths = code_azimuths(codes.mean(1), self.period_deg)
        aleatoric, epistemic = uncertainties(probabilities)
        return {
            "accuracy": (mean.argmax(1) == labels).astype(float),
            "probability": mean[np.arange(len(mean)), labels],
            "angle_error_deg": circular_distance(azimuths, wanted.azimuths_deg, self.period_deg),
            "uncertainty": aleatoric + epistemic,
            "aleatoric": aleatoric,
            "epistemic": epistemic,
        }


def uncertainties(probabilities: Float[np.ndarray, "n draws k"]) -> tuple[np.ndarray, np.ndarray]:
    """The variance of the one-hot answer within draws (aleatoric), and between them (epistemic)."""
    return (probabilities * (1 - probabilities)).mean(1).sum(-1), probabilities.var(1).sum(-1)


def evaluate_utility(render: Render, split: Split, config: ConfigDict) -> dict[str, Any]:
    """The evaluator's mean assessments of the test chips, and of generated chips of the same views."""
    test = split.test
    if not len(test):
        raise InputError("the X-Fake-style evaluation needs test chips, and this protocol leaves none")
    evaluator = Evaluator(split, config.auxiliary.xfake)
    generated = render(test.classes, test.azimuths_deg, test.depressions_deg, seed=config.evaluation.seed)
    rows = {}
    for row, images in {"real": test.images, "generated": generated}.items():
        assessments = evaluator.assess(central_view(images), test)
        rows[row] = {name: float(values.mean()) for name, values in assessments.items()}
    description = f"X-Fake-style: a Bayesian CNN trained on {split.reference_source}."
    return {"description": description, "n": len(test), "rows": rows}


def explain(generated: Chips, split: Split, config: ConfigDict) -> Explanation:
    """The least change, among those that real chips show, after which each chip fits its labels."""
    settings = config.auxiliary.xfake
    evaluator, method = Evaluator(split, settings), Autoencoding(settings.autoencoder)
    weights = {
        "evaluator": evaluator.variables,
        "autoencoder": pretrained("autoencoder", method, split.reference, split.class_names),
    }
    search = _Search(evaluator.network, method.network, settings.explainer)
    images = central_view(generated.images)
    wanted_codes = angle_code(jnp.asarray(generated.azimuths_deg), period_deg=evaluator.period_deg)
    rows = 2 * images[..., None] - 1, generated.labels(split.class_names), np.asarray(wanted_codes)
    changed = (in_chunks(functools.partial(search.run, weights), *rows)[..., 0] + 1) / 2
    before, after = (evaluator.assess(views, generated) for views in (images, changed))
    return Explanation(images, changed, changed - images, before, after)


class _Problem(NamedTuple):
    weights: Trees
    views: Views
    labels: Array
    angle_codes: Array
    start: Codes
    reconstruction: Views


class _Search:
    """Gradient descent on each chip's code. The loop is in Python, as convolutions are slow in `scan`."""

    def __init__(self, evaluator: nn.Module, autoencoder: nn.Module, settings: ConfigDict) -> None:
        self.evaluator, self.autoencoder, self.settings = evaluator, autoencoder, settings
        self.optimizer = optax.adam(optax.cosine_decay_schedule(settings.learning_rate, settings.steps))
        self.pose, self.step, self.changed = jax.jit(self._pose), jax.jit(self._step), jax.jit(self._changed)

    def run(self, weights: Trees, views: Views, labels: Array, angle_codes: Array) -> Views:
        problem = self.pose(weights, views, labels, angle_codes)
        codes, moments = problem.start, self.optimizer.init(problem.start)
        for number in range(self.settings.steps):
            codes, moments = self.step(codes, moments, problem, number)
        return self.changed(codes, problem)

    def _pose(self, weights: Trees, views: Views, labels: Array, angle_codes: Array) -> _Problem:
        start, _ = self.autoencoder.apply(weights["autoencoder"], views, method="encode")
        return _Problem(weights, views, labels, angle_codes, start, self._decode(weights, start))

    def _decode(self, weights: Trees, codes: Codes) -> Any:
        return self.autoencoder.apply(weights["autoencoder"], codes, method="decode")

    def _changed(self, codes: Codes, problem: _Problem) -> Views:
        """The decoded code less the plain reconstruction's error, so the chip keeps its own speckle."""
        change = self._decode(problem.weights, codes) - problem.reconstruction
        return jnp.clip(problem.views + resized(change, problem.views.shape[1]), -1, 1)

    def _loss(self, codes: Codes, problem: _Problem, key: PRNGKeyArray) -> Float[Array, ""]:
        views, settings = self._changed(codes, problem), self.settings
        logits, angles = _drawn(self.evaluator, problem.weights["evaluator"], key, settings.draws, views)
        log_mean = jax.nn.logmeanexp(jax.nn.log_softmax(logits), axis=1)
        entropy = -(jnp.exp(log_mean) * log_mean).sum(-1)
        wrong_class = optax.softmax_cross_entropy_with_integer_labels(log_mean, problem.labels)
        wrong_angle = settings.azimuth_weight * code_error(angles.mean(1), problem.angle_codes)
        distance = settings.distance_weight * jnp.square(codes - problem.start).sum(-1) / 2
        change = settings.change_weight * jnp.abs(views - problem.views).mean((1, 2, 3))
        return (entropy + wrong_class + wrong_angle + distance + change).sum()

    def _step(self, codes: Codes, moments: Tree, problem: _Problem, number: Array) -> tuple[Tree, Tree]:
        key = jax.random.fold_in(jax.random.key(1), number)  # not the draws that give the assessments
        updates, moments = self.optimizer.update(jax.grad(self._loss)(codes, problem, key), moments)
        return optax.apply_updates(codes, updates), moments


def _drawn(
    network: nn.Module, variables: Trees, key: PRNGKeyArray, count: int, views: Views
) -> tuple[Float[Array, "n count classes"], Float[Array, "n count 2"]]:
    """Class logits and azimuth codes under `count` draws of the weights."""
    draws = [_draw(network, variables, views, key, number) for number in range(count)]
    return jax.tree.map(lambda *parts: jnp.stack(parts, 1), *draws)


@functools.partial(jax.jit, static_argnums=0)
def _draw(network: nn.Module, variables: Trees, views: Views, key: PRNGKeyArray, number: int) -> Tree:
    return network.apply(variables, views, rngs={"noise": jax.random.fold_in(key, number)})
