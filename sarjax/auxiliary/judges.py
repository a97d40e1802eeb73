"""The networks that score generated chips. They learn from real chips alone."""

import functools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from ml_collections import ConfigDict

from sarjax.auxiliary.extractor import pretrained_extractor
from sarjax.auxiliary.objectives import ClassAndAzimuth, Estimation, code_azimuths, modal_azimuths
from sarjax.auxiliary.supervised import Amplitude, predict, pretrained
from sarjax.data.chips import Chips
from sarjax.models.classifier import Reading, central_view
from sarjax.models.extractor import ASCExtractor
from sarjax.training.fitting import side_by_side


class Judges:
    """Each method takes any number of chips in [0, 1], of the reference chips' size."""

    def __init__(self, reference: Chips, class_names: tuple[str, ...], config: ConfigDict) -> None:
        self.class_names, self.period_deg = class_names, reference.azimuth_period_deg
        recognizer = ClassAndAzimuth(config.recognizer, len(class_names), self.period_deg)
        estimator = Estimation(config.estimator, self.period_deg)
        reading, estimating = side_by_side(
            lambda: pretrained("recognizer", recognizer, reference, class_names),
            lambda: pretrained("angle estimator", estimator, reference, class_names),
        )
        self._read = functools.partial(predict, recognizer.network, reading)
        self._estimate = functools.partial(predict, estimator.network, estimating)

    def read(self, images: Amplitude) -> Reading:
        """Class logits, azimuth logits and features in one pass."""
        return self._read(central_view(images))

    def azimuths(self, images: Amplitude) -> Float[np.ndarray, " n"]:
        """Degrees, by the more accurate of the two estimators."""
        return modal_azimuths(np.asarray(self.read(images).azimuth_logits), self.period_deg)

    def paper_azimuths(self, images: Amplitude) -> Float[np.ndarray, " n"]:
        """Degrees, by the main paper's estimator."""
        return code_azimuths(self._estimate(images), self.period_deg)

    def class_logits(self, images: Amplitude) -> Float[np.ndarray, "n classes"]:
        """In the order of `class_names`."""
        return np.asarray(self.read(images).class_logits)

    def features(self, images: Amplitude) -> Float[np.ndarray, "n features"]:
        """The layer from which class and azimuth are read, for a Fréchet distance."""
        return np.asarray(self.read(images).features)


def train_judges(reference: Chips, class_names: Sequence[str], config: ConfigDict) -> Judges:
    """Trains the judges on the reference chips, or finds them in the cache."""
    return Judges(reference, tuple(class_names), config)


def scatterer_features(
    images: Amplitude, reference: Chips | None, config: ConfigDict
) -> Float[np.ndarray, "n pixels"]:
    """E_asc(x_t) of eq. 40. With no reference chips, the extractor learns from simulation alone."""
    params = pretrained_extractor(reference, config, "judge")
    maps = predict(ASCExtractor(), {"params": params}, images, ASCExtractor.scatterer_map)
    return maps.reshape(len(maps), maps.shape[1] * maps.shape[2])
