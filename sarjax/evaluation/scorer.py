"""Measures any answers against one set of real chips."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sarjax.auxiliary.cache import digest
from sarjax.auxiliary.judges import Judges, scatterer_features, train_judges
from sarjax.auxiliary.objectives import modal_azimuths
from sarjax.auxiliary.supervised import Amplitude, in_chunks
from sarjax.evaluation.catalogue import METRICS
from sarjax.evaluation.comparison import Answers, Comparison, evenly_spread
from sarjax.evaluation.inception import DownloadError, Inception
from sarjax.evaluation.pairing import nearest_view
from sarjax.evaluation.summary import FeatureSets, Measurements, Values, summarise
from sarjax.metrics import similarity
from sarjax.metrics.background import autocorrelation, looks_and_variance
from sarjax.metrics.distribution import frechet_distance, kernel_distance
from sarjax.metrics.novelty import copy_distance, target_crop
from sarjax.physics.angles import circular_distance
from sarjax.training.fitting import side_by_side

logger = logging.getLogger(__name__)

FLIP_REACH_DEG = 30.0
JUDGED = ("cmae_deg", "paper_cmae_deg", "median_angle_error_deg", "flip_rate", "class_accuracy")
SET_DISTANCES = ("fid", "kid", "sar_fd")
_UNPAIRED = {"fid", "kid", "copy_distance"}


def _target_ssim(real: similarity.Chip, draws: similarity.Draws) -> similarity.Scores:
    return similarity.ssim(target_crop(real[None])[0], target_crop(draws))


_PAIRWISE: dict[str, Callable[[similarity.Chip, similarity.Draws], similarity.Scores]] = {
    "ssim": similarity.ssim,
    "target_ssim": _target_ssim,
    "vif": similarity.vif,
    "fsim": similarity.fsim,
    "gmsd": similarity.gmsd,
}


class Scorer:
    """Holds the networks and what they make of the real chips. `config` has `evaluation` and `auxiliary`."""

    def __init__(self, comparison: Comparison, config: ConfigDict) -> None:
        self.comparison, self.real, self.settings = comparison, comparison.real, config.evaluation
        self.missing = _impossible_scores(comparison, self.settings)
        self.inception = self._load_inception()
        self._auxiliary = config.auxiliary
        self._reference = comparison.reference if len(comparison.reference) else None
        self._judges, self._real_scatterers = side_by_side(
            self._train_judges, lambda: self._scatterers(self.real.images)
        )
        self._real_features = self._judges.features(self.real.images) if self._judges else np.empty(0)
        self._real_background = _background(self.real.images)
        self._gaps_deg = nearest_view(self.real, comparison.training)[1]

    def row(self, answers: Answers) -> dict[str, Any]:
        """One row of the tables: every score, overall and by class, with intervals."""
        missing = {**self.missing, **answers.withheld}
        values = self._pairwise(answers) | self._physical(answers) | self._novelty(answers)
        sets = (
            self._inception_sets(self.inception, answers) if self.inception and "fid" not in missing else {}
        )
        if self._judges:
            judged, sets["sar_fd"] = self._judged(self._judges, answers)
            values |= judged
        measurements = Measurements(answers.owners, values, sets, missing)
        return summarise(measurements, self.real, self._gaps_deg, self.settings.resamples, self.settings.seed)

    def fingerprint(self) -> str:
        """A hash of all that a row depends on besides its answers. The judges enter by what they read."""
        comparison, settings = self.comparison, self.settings
        return digest(
            [chips.fingerprint() for chips in (self.real, comparison.training, comparison.reference)],
            [comparison.class_names, self.real.azimuth_period_deg, self.missing],
            [settings.resamples, settings.seed, settings.inception_chips, settings.pairing_deg],
            self.inception and self.inception.record,
            self._real_scatterers,
            self._real_features,
            self._judges and self._judges.paper_azimuths(self.real.images[:1]),
        )

    def _load_inception(self) -> Inception | None:
        if not self.settings.inception:
            return None
        try:
            return Inception(self.settings)
        except DownloadError as error:
            logger.warning("No FID or KID: %s", error)
            self.missing |= dict.fromkeys(("fid", "kid"), str(error))
            return None

    def _train_judges(self) -> Judges | None:
        if self._reference is None:
            return None
        return train_judges(self._reference, self.comparison.class_names, self._auxiliary)

    def _scatterers(self, images: Amplitude) -> np.ndarray:
        if "afs" in self.missing:
            return np.ones((len(images), 1), np.float32)
        return scatterer_features(images, self._reference, self._auxiliary)

    def _pairwise(self, answers: Answers) -> Values:
        """Takes a real chip's draws together, so that its own maps are made once."""
        values = {key: np.empty(len(answers.owners)) for key in _PAIRWISE if key not in self.missing}

        def measure(draws: np.ndarray) -> None:
            real, images = self.real.images[answers.owners[draws[0]]], answers.images[draws]
            for key, column in values.items():
                column[draws] = _PAIRWISE[key](real, images)

        order = np.argsort(answers.owners)
        groups = np.split(order, np.flatnonzero(np.diff(answers.owners[order])) + 1)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:  # more only queue for the GIL
            list(pool.map(measure, groups))
        return values

    def _physical(self, answers: Answers) -> Values:
        """Eq. 40 to 42, and the speckle's grain."""
        looks, variance, grain = (
            np.abs(real[answers.owners] - generated)
            for real, generated in zip(self._real_background, _background(answers.images), strict=True)
        )
        afs = similarity.cosine(self._real_scatterers[answers.owners], self._scatterers(answers.images))
        return {"afs": afs, "delta_enl": looks, "bve": variance, "speckle_acf_error": grain.mean(1)}

    def _novelty(self, answers: Answers) -> Values:
        values = {"diversity": answers.diversity}
        if len(training := self.comparison.training.images) > answers.copy_rank:
            values["copy_distance"] = copy_distance(answers.images, training, answers.copy_rank)
        return values

    def _judged(self, judges: Judges, answers: Answers) -> tuple[Values, FeatureSets]:
        """Eq. 44 by both estimators, and what else the judges read."""
        period, reading = judges.period_deg, judges.read(answers.images)
        error, paper_error = (
            circular_distance(azimuths, answers.azimuths_deg, period)
            for azimuths in (
                modal_azimuths(np.asarray(reading.azimuth_logits), period),
                judges.paper_azimuths(answers.images),
            )
        )
        labels = self.real.labels(self.comparison.class_names)[answers.owners]
        values = {
            "cmae_deg": error,
            "paper_cmae_deg": paper_error,
            "median_angle_error_deg": error,
            "flip_rate": error >= 180 - FLIP_REACH_DEG,
            "class_accuracy": np.argmax(reading.class_logits, 1) == labels,
        }
        owners, first = np.unique(answers.owners, return_index=True)
        features = np.asarray(reading.features)[first]
        return values, FeatureSets(frechet_distance, owners, self._real_features[owners], features)

    def _inception_sets(self, inception: Inception, answers: Answers) -> dict[str, FeatureSets]:
        """One draw for each real chip, since FID's bias depends on how many there are."""
        chosen = evenly_spread(len(self.real), self.settings.inception_chips)
        owners, among_chosen, first = np.intersect1d(chosen, answers.owners, return_indices=True)
        real = inception.remembered_features(self.real.images[chosen])[among_chosen]
        generated = inception.features(answers.images[first])
        return {
            "fid": FeatureSets(frechet_distance, owners, real, generated),
            "kid": FeatureSets(kernel_distance, owners, real, generated),
        }


def _background(images: Amplitude) -> tuple[np.ndarray, ...]:
    return in_chunks(lambda chunk: (*looks_and_variance(chunk), autocorrelation(chunk)), images)


def _impossible_scores(comparison: Comparison, settings: ConfigDict) -> dict[str, str]:
    """The scores that no answers could get here, each with its reason. A later reason wins."""
    real = comparison.real
    side, target_side = min(real.images.shape[1:]), target_crop(real.images).shape[1]
    unlearnt = ", ".join(sorted(set(real.classes) - set(comparison.reference.classes)))
    obstacles = (
        (not settings.inception, ("fid", "kid"), "evaluation.inception is off"),
        (
            side < similarity.VIF_MIN_SIDE,
            ("vif",),
            f"needs chips of {similarity.VIF_MIN_SIDE} pixels or more",
        ),
        (not settings.image_quality, ("vif", "fsim", "gmsd"), "evaluation.image_quality is off"),
        (
            target_side < similarity.SSIM_MIN_SIDE,
            ("target_ssim",),
            "the target is smaller than SSIM's window",
        ),
        (real.azimuth_period_deg < 360, ("flip_rate",), "these azimuths do not tell front from back"),
        (len(comparison.class_names) < 2, ("class_accuracy",), "there is only one class"),
        (bool(unlearnt), ("class_accuracy",), f"the reference chips lack {unlearnt}"),
        (not len(comparison.reference), (*JUDGED, "sar_fd"), "no reference chips to train the judges on"),
        (not comparison.paired, METRICS.keys() - _UNPAIRED, "needs the chips' classes and azimuths"),
        (len(comparison.training) < 2, ("copy_distance",), "needs the generator's training chips"),
    )
    return {key: reason for applies, keys, reason in obstacles if applies for key in keys}
