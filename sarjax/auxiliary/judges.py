"""The networks that score generated chips. They learn from real chips alone."""

import functools
from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import Float
from ml_collections import ConfigDict

from sarjax.auxiliary.extractor import pretrained_extractor
from sarjax.auxiliary.objectives import ClassAndAzimuth, Estimation, code_azimuths, modal_azimuths
from sarjax.auxiliary.supervised import Amplitude, predict, pretrained
from sarjax.data.chips import Chips
from sarjax.methods.contract import Trees
from sarjax.models.classifier import Reading, shifted_views
from sarjax.models.extractor import ASCExtractor


class Judges:
    """Each method takes any number of chips in [0, 1], of the reference chips' size.

    A network is trained, or found in the cache, when it is first asked.
    """

    def __init__(self, reference: Chips, class_names: tuple[str, ...], config: ConfigDict) -> None:
        self.reference, self.class_names, self.config = reference, class_names, config
        self.period_deg = reference.azimuth_period_deg
        self._recognizer = ClassAndAzimuth(config.recognizer, len(class_names), self.period_deg)
        self._estimator = Estimation(config.estimator, self.period_deg)

    def read(self, images: Amplitude) -> Reading:
        """Class logits, azimuth logits and features in one pass, as means over slightly shifted views."""
        network, variables = self._recognizer.network, self._recognizer_variables
        readings = (predict(network, variables, view) for view in shifted_views(images))
        return jax.tree.map(lambda *parts: np.mean(parts, 0), *readings)

    def azimuths(self, images: Amplitude) -> Float[np.ndarray, " n"]:
        """Degrees, by the more accurate of the two estimators."""
        return modal_azimuths(np.asarray(self.read(images).azimuth_logits), self.period_deg)

    def paper_azimuths(self, images: Amplitude) -> Float[np.ndarray, " n"]:
        """Degrees, by the main paper's estimator."""
        codes = predict(self._estimator.network, self._estimator_variables, images)
        return code_azimuths(codes, self.period_deg)

    def class_logits(self, images: Amplitude) -> Float[np.ndarray, "n classes"]:
        """In the order of `class_names`."""
        return np.asarray(self.read(images).class_logits)

    def features(self, images: Amplitude) -> Float[np.ndarray, "n features"]:
        """The layer from which class and azimuth are read, for a Fréchet distance."""
        return np.asarray(self.read(images).features)

    def scatterer_maps(self, images: Amplitude) -> Float[np.ndarray, "n pixels"]:
        """E_asc(x_t) of eq. 40. With no reference chips, the extractor learns from simulation alone."""
        maps = predict(ASCExtractor(), self._extractor_variables, images, ASCExtractor.scatterer_map)
        return maps.reshape(len(maps), maps.shape[1] * maps.shape[2])

    @functools.cached_property
    def _recognizer_variables(self) -> Trees:
        return pretrained("recognizer", self._recognizer, self.reference, self.class_names)

    @functools.cached_property
    def _estimator_variables(self) -> Trees:
        return pretrained("angle estimator", self._estimator, self.reference, self.class_names)

    @functools.cached_property
    def _extractor_variables(self) -> Trees:
        return {"params": pretrained_extractor(self.reference or None, self.config, "judge")}


def train_judges(reference: Chips, class_names: Sequence[str], config: ConfigDict) -> Judges:
    """Trains the judge of class and azimuth, or finds it in the cache. The others follow when asked."""
    judges = Judges(reference, tuple(class_names), config)
    judges.read(reference.images[:1])
    return judges
