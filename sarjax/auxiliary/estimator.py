"""Training of the main paper's aspect-angle estimator."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.auxiliary.augmentation import augment
from sarjax.auxiliary.supervised import Supervised
from sarjax.methods.contract import Batch, Scalars, Tree
from sarjax.models.estimator import PaperEstimator
from sarjax.physics.geometry import angle_code


class Estimation(Supervised):
    """Regression on the azimuth's sine and cosine."""

    def __init__(self, settings: ConfigDict, period_deg: float) -> None:
        super().__init__(PaperEstimator(tuple(settings.widths), settings.side), settings)
        self.period_deg = period_deg

    def examples(self, batch: Batch, key: PRNGKeyArray) -> tuple[Array, Tree]:
        images = augment(batch.images, key, self.settings.augmentation, batch.images.shape[1])
        return images, angle_code(batch.condition.azimuth_deg, period_deg=self.period_deg)

    def terms(self, outputs: Tree, wanted: Tree, params: Tree) -> Scalars:
        return {"azimuth": code_error(outputs, wanted).mean()}


def code_error(predicted: Float[Array, "*n 2"], wanted: Float[Array, "*n 2"]) -> Float[Array, "*n"]:
    """Eq. 43, chip by chip."""
    return jnp.square(predicted - wanted).sum(-1)


def code_azimuths(codes: Float[np.ndarray, "n 2"], period_deg: float) -> Float[np.ndarray, " n"]:
    """The azimuths that (sine, cosine) pairs point to."""
    return np.arctan2(codes[:, 0], codes[:, 1]) / (2 * np.pi) * period_deg % period_deg
