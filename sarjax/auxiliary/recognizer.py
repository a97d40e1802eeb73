"""Training of the networks that read a chip's class, alone or with its azimuth."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import scipy.special
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict
from optax import softmax_cross_entropy_with_integer_labels as class_error

from sarjax.auxiliary.augmentation import augmented_views
from sarjax.auxiliary.estimator import code_azimuths
from sarjax.auxiliary.supervised import Supervised
from sarjax.methods.contract import Batch, Condition, Scalars, Tree
from sarjax.models.classifier import AZIMUTH_BINS, Classifier, Reading, Recognizer, SmallCNN
from sarjax.models.resnet import ResNet18

BIN_PHASES = 2 * np.pi * np.arange(AZIMUTH_BINS) / AZIMUTH_BINS
LABEL_SPREAD = np.deg2rad(5.0)  # σ of the bump that stands for a true azimuth
MODE_REACH = np.deg2rad(22.0)  # bins this near the most probable heading are averaged
TRUNKS = {"resnet18": ResNet18, "small": SmallCNN}


class ClassOnly(Supervised):
    """A plain classifier, on the trunk that `settings.network` names."""

    def __init__(self, settings: ConfigDict, num_classes: int) -> None:
        trunk = TRUNKS[settings.network](tuple(settings.widths), settings.side)
        super().__init__(Classifier(trunk, num_classes), settings)

    def examples(self, batch: Batch, key: PRNGKeyArray) -> tuple[Array, Array]:
        return augmented_views(batch.images, key, self.settings.augmentation), batch.condition.label

    def terms(self, outputs: Array, wanted: Array, params: Tree) -> Scalars:
        return {"class": class_error(outputs, wanted).mean()}


class ClassAndAzimuth(Supervised):
    """Classification of both class and azimuth.

    Regression splits the difference when front and back look alike. A distribution keeps both answers.
    """

    def __init__(self, settings: ConfigDict, num_classes: int, period_deg: float) -> None:
        super().__init__(Recognizer(SmallCNN(tuple(settings.widths), settings.side), num_classes), settings)
        self.period_deg = period_deg

    def examples(self, batch: Batch, key: PRNGKeyArray) -> tuple[Array, Condition]:
        return augmented_views(batch.images, key, self.settings.augmentation), batch.condition

    def terms(self, outputs: Reading, wanted: Condition, params: Tree) -> Scalars:
        bumps = azimuth_bumps(wanted.azimuth_deg, self.period_deg)
        return {
            "class": class_error(outputs.class_logits, wanted.label).mean(),
            "azimuth": optax.softmax_cross_entropy(outputs.azimuth_logits, bumps).mean(),
        }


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
