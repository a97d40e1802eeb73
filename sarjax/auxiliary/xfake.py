"""Training of the two networks behind the X-Fake-style evaluation."""

import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray
from ml_collections import ConfigDict
from optax import softmax_cross_entropy_with_integer_labels as class_error

from sarjax.auxiliary.augmentation import augmented_views
from sarjax.auxiliary.estimator import code_error
from sarjax.auxiliary.supervised import Supervised
from sarjax.methods.contract import Batch, Condition, Scalars, Tree
from sarjax.models.bayesian import BayesianCNN, gaussian_divergence, prior_divergence
from sarjax.models.chip_vae import ChipVAE
from sarjax.models.convnet import resized
from sarjax.physics.geometry import angle_code

AZIMUTH_WEIGHT = 4.0


class BayesByBackprop(Supervised):
    """Class and azimuth, under one draw of the weights in each step."""

    def __init__(self, settings: ConfigDict, num_classes: int, period_deg: float) -> None:
        super().__init__(BayesianCNN(num_classes, tuple(settings.widths), settings.side), settings)
        self.period_deg = period_deg

    def examples(self, batch: Batch, key: PRNGKeyArray) -> tuple[Array, Condition]:
        return augmented_views(batch.images, key, self.settings.augmentation), batch.condition

    def terms(self, outputs: Tree, wanted: Condition, params: Tree) -> Scalars:
        logits, codes = outputs
        true_codes = angle_code(wanted.azimuth_deg, period_deg=self.period_deg)
        return {
            "class": class_error(logits, wanted.label).mean(),
            "azimuth": AZIMUTH_WEIGHT * code_error(codes, true_codes).mean(),
            "prior": self.settings.kl_weight * prior_divergence(params),
        }


class Autoencoding(Supervised):
    """The negative evidence lower bound."""

    def __init__(self, settings: ConfigDict) -> None:
        super().__init__(ChipVAE(tuple(settings.widths), settings.side, settings.latent_size), settings)

    def examples(self, batch: Batch, key: PRNGKeyArray) -> tuple[Array, Array]:
        views = resized(augmented_views(batch.images, key, self.settings.augmentation), self.settings.side)
        return views, views

    def terms(self, outputs: Tree, wanted: Array, params: Tree) -> Scalars:
        decoded, mean, log_sigma = outputs
        misfit = jnp.square((decoded - wanted) / self.settings.pixel_sigma) / 2
        return {
            "reconstruction": misfit.sum((1, 2, 3)).mean(),
            "prior": gaussian_divergence(mean, log_sigma).sum(1).mean(),
        }
