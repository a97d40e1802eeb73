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
from sarjax.metrics.novelty import copy_distance, target_crop
from sarjax.physics.angles import circular_distance
from sarjax.training.fitting import side_by_side

logger = logging.getLogger(__name__)

FLIP_REACH_DEG = 30.0
JUDGED = ("cmae_deg", "paper_cmae_deg", "median_angle_error_deg", "flip_rate", "class_accuracy")
SET_DISTANCES = ("fid", "kid", "sar_fd")
_UNPAIRED = {"fid", "kid", "copy_distance"}
_PAIRWISE: dict[str, Callable[[similarity.Chip, similarity.Draws], similarity.Scores]] = {
    "ssim": similarity.ssim,
    "target_ssim": lambda real, draws: similarity.ssim(target_crop(real[None])[0], target_crop(draws)),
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
        self._auxiliary, reference = config.auxiliary, comparison.reference
        self._judges, self._real_scatterers = side_by_side(
            lambda: train_judges(reference, comparison.class_names, config.auxiliary) if reference else None,
            lambda: self._scatterers(self.real.images),
        )
        self._real_features = self._judges.features(self.real.images) if self._judges else np.empty(0)
        self._real_background = _background(self.real.images)
        self._gaps_deg = nearest_view(self.real, comparison.training)[1]

    def row(self, answers: Answers) -> dict[str, Any]:
        """One row of the tables: every score, overall and by class, with intervals."""
        missing = {**self.missing, **answers.withheld}
        values = {**self._pairwise(answers), **self._physical(answers), "diversity": answers.diversity}
        if len(training := self.comparison.training.images) > answers.copy_rank:
            values["copy_distance"] = copy_distance(answers.images, training, answers.copy_rank)
        if self.inception and "fid" not in missing:
            values["fid"] = values["kid"] = self._inception_sets(self.inception, answers)
        if self._judges:
            values |= self._judged(self._judges, answers)
        measured = Measurements(answers.real_rows, values, missing)
        return summarise(measured, self.real, self._gaps_deg, self.settings)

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

    def _scatterers(self, images: Amplitude) -> np.ndarray:
        if "afs" in self.missing:
            return np.ones((len(images), 1), np.float32)
        return scatterer_features(images, self.comparison.reference or None, self._auxiliary)

    def _pairwise(self, answers: Answers) -> dict[str, np.ndarray]:
        """Takes a real chip's draws together, so that its own maps are made once."""
        values = {key: np.empty(len(answers.real_rows)) for key in _PAIRWISE if key not in self.missing}

        def measure(draws: np.ndarray) -> None:
            real, images = self.real.images[answers.real_rows[draws[0]]], answers.images[draws]
            for key, column in values.items():
                column[draws] = _PAIRWISE[key](real, images)

        order = np.argsort(answers.real_rows)
        groups = np.split(order, np.flatnonzero(np.diff(answers.real_rows[order])) + 1)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:  # more only queue for the GIL
            list(pool.map(measure, groups))
        return values

    def _physical(self, answers: Answers) -> Values:
        """Eq. 40 to 42, and the speckle's grain."""
        looks, variance, grain = (
            np.abs(real[answers.real_rows] - generated)
            for real, generated in zip(self._real_background, _background(answers.images), strict=True)
        )
        afs = similarity.cosine(self._real_scatterers[answers.real_rows], self._scatterers(answers.images))
        return {"afs": afs, "delta_enl": looks, "bve": variance, "speckle_acf_error": grain.mean(1)}

    def _judged(self, judges: Judges, answers: Answers) -> Values:
        """Eq. 44 by both estimators, and what else the judges read."""
        period, wanted = judges.period_deg, answers.azimuths_deg
        class_logits, azimuth_logits, features = map(np.asarray, judges.read(answers.images))
        error = circular_distance(modal_azimuths(azimuth_logits, period), wanted, period)
        labels = self.real.labels(self.comparison.class_names)[answers.real_rows]
        real_rows, first = np.unique(answers.real_rows, return_index=True)
        return {
            "cmae_deg": error,
            "paper_cmae_deg": circular_distance(judges.paper_azimuths(answers.images), wanted, period),
            "median_angle_error_deg": error,
            "flip_rate": error >= 180 - FLIP_REACH_DEG,
            "class_accuracy": class_logits.argmax(1) == labels,
            "sar_fd": FeatureSets(real_rows, self._real_features[real_rows], features[first]),
        }

    def _inception_sets(self, inception: Inception, answers: Answers) -> FeatureSets:
        """One draw for each real chip, since FID's bias depends on how many there are."""
        chosen = evenly_spread(len(self.real), self.settings.inception_chips)
        real_rows, among_chosen, first = np.intersect1d(chosen, answers.real_rows, return_indices=True)
        real = inception.remembered_features(self.real.images[chosen])[among_chosen]
        return FeatureSets(real_rows, real, inception.features(answers.images[first]))


def _background(images: Amplitude) -> tuple[np.ndarray, ...]:
    return in_chunks(lambda chunk: (*looks_and_variance(chunk), autocorrelation(chunk)), images)


def _impossible_scores(comparison: Comparison, settings: ConfigDict) -> dict[str, str]:
    """The scores that no answers could get here, each with its reason. A later reason wins."""
    real = comparison.real
    side, target_side = min(real.images.shape[1:]), target_crop(real.images).shape[1]
    absent = ", ".join(sorted(set(real.classes) - set(comparison.reference.classes)))
    vif_side, ssim_side = similarity.VIF_MIN_SIDE, similarity.SSIM_MIN_SIDE
    conditions = (
        (not settings.inception, ("fid", "kid"), "evaluation.inception is off"),
        (side < vif_side, ("vif",), f"needs chips of {vif_side} pixels or more"),
        (not settings.image_quality, ("vif", "fsim", "gmsd"), "evaluation.image_quality is off"),
        (target_side < ssim_side, ("target_ssim",), "the target is smaller than SSIM's window"),
        (real.azimuth_period_deg < 360, ("flip_rate",), "these azimuths do not tell front from back"),
        (len(comparison.class_names) < 2, ("class_accuracy",), "there is only one class"),
        (bool(absent), ("class_accuracy",), f"the reference chips lack {absent}"),
        (not len(comparison.reference), (*JUDGED, "sar_fd"), "no reference chips to train the judges on"),
        (not comparison.paired, METRICS.keys() - _UNPAIRED, "needs the chips' classes and azimuths"),
        (len(comparison.training) < 2, ("copy_distance",), "needs the generator's training chips"),
    )
    return {key: reason for applies, keys, reason in conditions if applies for key in keys}
