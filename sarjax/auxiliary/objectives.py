"""How each network that learns from labelled chips is trained, and how its azimuths are decoded."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import scipy.special
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict
from optax import softmax_cross_entropy_with_integer_labels as class_error

from sarjax.auxiliary.augmentation import augment, mirrored_and_turned
from sarjax.auxiliary.supervised import Supervised
from sarjax.methods.contract import Batch, Images, Scalars, Tree
from sarjax.models.bayesian import BayesianCNN, gaussian_divergence, prior_divergence
from sarjax.models.chip_vae import ChipVAE
from sarjax.models.classifier import AZIMUTH_BINS, Classifier, PatchCNN, Reading, Recognizer, SmallCNN
from sarjax.models.convnet import resized
from sarjax.models.estimator import PaperEstimator
from sarjax.models.resnet import ResNet18
from sarjax.physics.geometry import angle_code

BIN_PHASES = 2 * np.pi * np.arange(AZIMUTH_BINS) / AZIMUTH_BINS
LABEL_SPREAD = np.deg2rad(5.0)  # σ of the bump that stands for a true azimuth
MODE_REACH = np.deg2rad(22.0)  # bins this near the most probable heading are averaged
FRONT_WEIGHT = 1.5  # on the half of the circle that holds the true azimuth: one flip outweighs many degrees
TRUNKS = {"resnet18": ResNet18, "small": SmallCNN}
AZIMUTH_WEIGHT = 4.0  # in the Bayesian CNN's loss


class ClassOnly(Supervised):
    """A plain classifier, on the trunk that `settings.network` names."""

    def __init__(self, settings: ConfigDict, num_classes: int) -> None:
        trunk = TRUNKS[settings.network](tuple(settings.widths), settings.side)
        super().__init__(Classifier(trunk, num_classes), settings)

    def terms(self, outputs: Array, batch: Batch, params: Tree) -> Scalars:
        return {"class": class_error(outputs, batch.condition.label).mean()}


class AugmentedClassOnly(ClassOnly):
    """The same classifier, as a practitioner with no generator would train it."""

    def varied(self, batch: Batch, key: PRNGKeyArray) -> Batch:
        images = super().varied(batch, key).images
        return batch._replace(images=mirrored_and_turned(images, key, self.settings.turn_deg))


class ClassAndAzimuth(Supervised):
    """Classification of both class and azimuth.

    Regression splits the difference when front and back look alike. A distribution keeps both answers.
    """

    def __init__(self, settings: ConfigDict, num_classes: int, period_deg: float) -> None:
        super().__init__(Recognizer(PatchCNN(tuple(settings.widths), settings.side), num_classes), settings)
        self.period_deg = period_deg

    def terms(self, outputs: Reading, batch: Batch, params: Tree) -> Scalars:
        bumps = azimuth_bumps(batch.condition.azimuth_deg, self.period_deg)
        phases = 2 * jnp.pi * batch.condition.azimuth_deg[:, None] / self.period_deg
        right_way = jax.nn.logsumexp(
            jax.nn.log_softmax(outputs.azimuth_logits), 1, where=jnp.cos(phases - BIN_PHASES) > 0
        )
        return {
            "front": -FRONT_WEIGHT * right_way.mean(),
            "class": class_error(outputs.class_logits, batch.condition.label).mean(),
            "azimuth": optax.softmax_cross_entropy(outputs.azimuth_logits, bumps).mean(),
        }


class Estimation(Supervised):
    """The main paper's estimator: regression on the azimuth's sine and cosine, from the whole chip."""

    def __init__(self, settings: ConfigDict, period_deg: float) -> None:
        super().__init__(PaperEstimator(tuple(settings.widths), settings.side), settings)
        self.period_deg = period_deg

    def inputs(self, images: Images, key: PRNGKeyArray) -> Images:
        return augment(images, key, self.settings.augmentation, images.shape[1])

    def terms(self, outputs: Array, batch: Batch, params: Tree) -> Scalars:
        true_codes = angle_code(batch.condition.azimuth_deg, period_deg=self.period_deg)
        return {"azimuth": code_error(outputs, true_codes).mean()}


class BayesByBackprop(Supervised):
    """The X-Fake-style evaluator: class and azimuth, under one draw of the weights in each step."""

    def __init__(self, settings: ConfigDict, num_classes: int, period_deg: float) -> None:
        super().__init__(BayesianCNN(num_classes, tuple(settings.widths), settings.side), settings)
        self.period_deg = period_deg

    def terms(self, outputs: Tree, batch: Batch, params: Tree) -> Scalars:
        logits, codes = outputs
        true_codes = angle_code(batch.condition.azimuth_deg, period_deg=self.period_deg)
        return {
            "class": class_error(logits, batch.condition.label).mean(),
            "azimuth": AZIMUTH_WEIGHT * code_error(codes, true_codes).mean(),
            "prior": self.settings.kl_weight * prior_divergence(params),
        }


class Autoencoding(Supervised):
    """The X-Fake-style explainer's VAE, on the negative evidence lower bound."""

    def __init__(self, settings: ConfigDict) -> None:
        super().__init__(ChipVAE(tuple(settings.widths), settings.side, settings.latent_size), settings)

    def inputs(self, images: Images, key: PRNGKeyArray) -> Images:
        return resized(super().inputs(images, key), self.settings.side)

    def terms(self, outputs: Tree, batch: Batch, params: Tree) -> Scalars:
        decoded, mean, log_sigma = outputs
        misfit = jnp.square((decoded - batch.images) / self.settings.pixel_sigma) / 2
        return {
            "reconstruction": misfit.sum((1, 2, 3)).mean(),
            "prior": gaussian_divergence(mean, log_sigma).sum(1).mean(),
        }


def code_error(predicted: Float[Array, "*n 2"], wanted: Float[Array, "*n 2"]) -> Float[Array, "*n"]:
    """Eq. 43, chip by chip."""
    return jnp.square(predicted - wanted).sum(-1)


def code_azimuths(codes: Float[np.ndarray, "n 2"], period_deg: float) -> Float[np.ndarray, " n"]:
    """The azimuths that (sine, cosine) pairs point to."""
    return np.arctan2(codes[:, 0], codes[:, 1]) / (2 * np.pi) * period_deg % period_deg


def azimuth_bumps(azimuths_deg: Float[Array, " n"], period_deg: float) -> Float[Array, "n bins"]:
    """A von Mises distribution over the bins, round each azimuth."""
    phases = 2 * jnp.pi * azimuths_deg[:, None] / period_deg
    return jax.nn.softmax(jnp.cos(phases - BIN_PHASES) / LABEL_SPREAD**2)


def modal_azimuths(logits: Float[np.ndarray, "n bins"], period_deg: float) -> Float[np.ndarray, " n"]:
    """The circular mean of the distribution's heaviest mode."""
    near = np.cos(BIN_PHASES[:, None] - BIN_PHASES) > np.cos(MODE_REACH)
    probabilities = scipy.special.softmax(logits, axis=1)
    mode = near[np.argmax(probabilities @ near, axis=1)] * probabilities
    return code_azimuths(mode @ np.stack([np.sin(BIN_PHASES), np.cos(BIN_PHASES)], axis=1), period_deg)
