"""Measures any samples against one set of real chips."""

import logging
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sarjax.auxiliary.cache import NETWORK_REVISION, digest
from sarjax.auxiliary.judges import Judges
from sarjax.auxiliary.objectives import modal_azimuths
from sarjax.auxiliary.supervised import Amplitude, in_chunks
from sarjax.evaluation.audit import Audit, audit_estimator, audit_extractor, audit_recognizer
from sarjax.evaluation.catalogue import DIVERSITY_PARTS, JUDGED, METRICS
from sarjax.evaluation.comparison import Comparison, Samples, evenly_spread, shared_with
from sarjax.evaluation.inception import DownloadError, Inception
from sarjax.evaluation.pairing import nearest_view
from sarjax.evaluation.summary import FeatureSets, Measurements, Values, summarise
from sarjax.metrics import similarity
from sarjax.metrics.background import autocorrelation, looks_and_variance
from sarjax.metrics.novelty import copy_distance, target_crop
from sarjax.physics.angles import circular_distance, flipped
from sarjax.progress import progress_bar
from sarjax.training.fitting import side_by_side

logger = logging.getLogger(__name__)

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
        self._judges = Judges(comparison.reference, tuple(sorted(comparison.class_names)), config.auxiliary)
        # Inception leaves Python free, which the judges keep busy while they are traced.
        self._audits, self._real_inception = side_by_side(self._audited, self._inception_of_real)
        for audit in self._audits.values():
            for reason in dict.fromkeys(audit.failed[key] for key in audit.failed if key not in self.missing):
                logger.warning("A judge has failed, and gives no score: %s.", reason)
            self.missing = audit.failed | self.missing
        self._real_scatterers = self._scatterers(self.real.images)
        judged = "recognizer" in self._audits
        self._real_features = self._judges.features(self.real.images) if judged else np.empty(0)
        self._real_background = _background(self.real.images)
        self._gaps_deg = nearest_view(self.real, comparison.training)[1]

    def row(self, samples: Samples) -> dict[str, Any]:
        """One row of the tables: every score, overall and by class, with intervals."""
        unsplit = DIVERSITY_PARTS - samples.diversity_parts.keys()
        missing = dict.fromkeys(unsplit, "needs a generator whose noise can be drawn apart from its z")
        missing |= self.missing | samples.withheld
        own, sets = side_by_side(
            lambda: self._pairwise(samples) | self._physical(samples),
            lambda: {} if "fid" in missing else self._inception_sets(samples),
        )
        values: Values = {**own, **sets, "diversity": samples.diversity, **samples.diversity_parts}
        if len(training := self.comparison.training.images) > samples.copy_rank:
            values["copy_distance"] = copy_distance(samples.images, training, samples.copy_rank)
        if "recognizer" in self._audits:
            values |= self._judged(samples)
        measured = Measurements(samples.real_rows, values, missing)
        return summarise(measured, self.real, self._gaps_deg, self.settings)

    def fingerprint(self) -> str:
        """A hash of all that a row depends on besides its samples. The judges enter by what they read."""
        comparison, settings = self.comparison, self.settings
        return digest(
            [chips.fingerprint() for chips in (self.real, comparison.training, comparison.reference)],
            [comparison.class_names, self.real.azimuth_period_deg, self.missing],
            [settings.resamples, settings.seed, settings.inception_chips, settings.pairing_deg],
            self.inception and self.inception.record,
            self._real_scatterers,
            self._real_features,
            [audit.own for audit in self._audits.values()],
        )

    def judges_record(self) -> dict[str, Any]:
        """Each judge's settings and its own scores. Rows compare where their judges have one `identity`."""
        reference = self.comparison.reference
        learnt = [NETWORK_REVISION, reference.fingerprint()]
        held_out = not shared_with(self.real.images, reference.images).any()
        return {
            name: audit.record()
            | {"identity": digest(learnt, audit.settings.to_dict()), "held_out": held_out}
            for name, audit in self._audits.items()
        }

    def _audited(self) -> dict[str, Audit]:
        """Trains the judges that some score needs, and no others."""

        def audited(name: str, audit: Callable[..., Audit], score: str) -> dict[str, Audit]:
            return {} if score in self.missing else {name: audit(self._judges, self.real, self.settings)}

        first, second = side_by_side(
            lambda: (
                audited("recognizer", audit_recognizer, "cmae_deg")
                | audited("estimator", audit_estimator, "paper_cmae_deg")
            ),
            lambda: audited("extractor", audit_extractor, "afs"),
        )
        return first | second

    def _load_inception(self) -> Inception | None:
        if not self.settings.inception:
            return None
        try:
            return Inception(self.settings)
        except DownloadError as error:
            logger.warning("No FID or KID: %s", error)
            self.missing |= dict.fromkeys(("fid", "kid"), str(error))
            return None

    def _inception_of_real(self) -> np.ndarray:
        chosen = evenly_spread(len(self.real), self.settings.inception_chips)
        return self.inception.remembered_features(self.real.images[chosen]) if self.inception else np.empty(0)

    def _scatterers(self, images: Amplitude) -> np.ndarray:
        if "afs" in self.missing:
            return np.ones((len(images), 1), np.float32)
        return self._judges.scatterer_maps(images)

    def _pairwise(self, samples: Samples) -> dict[str, np.ndarray]:
        """Takes a real chip's draws together, so that its own maps are made once."""
        values = {key: np.empty(len(samples.real_rows)) for key in _PAIRWISE if key not in self.missing}

        def measure(draws: np.ndarray) -> None:
            real, images = self.real.images[samples.real_rows[draws[0]]], samples.images[draws]
            for key, column in values.items():
                column[draws] = _PAIRWISE[key](real, images)

        order = np.argsort(samples.real_rows)
        groups = np.split(order, np.flatnonzero(np.diff(samples.real_rows[order])) + 1)
        threads = min(os.cpu_count() or 1, 4)  # more only queue for the GIL
        with ThreadPoolExecutor(threads) as pool, progress_bar("Comparing", len(groups), "chip") as bar:
            for _ in pool.map(measure, groups):
                bar.update()
        return values

    def _physical(self, samples: Samples) -> dict[str, np.ndarray]:
        """Eq. 40 to 42, and the speckle's grain."""
        looks, variance, grain = (
            np.abs(real[samples.real_rows] - generated)
            for real, generated in zip(self._real_background, _background(samples.images), strict=True)
        )
        afs = similarity.cosine(self._real_scatterers[samples.real_rows], self._scatterers(samples.images))
        return {"afs": afs, "delta_enl": looks, "bve": variance, "speckle_acf_error": grain.mean(1)}

    def _judged(self, samples: Samples) -> Values:
        """Eq. 44 by both estimators, and what else the judges read."""
        judges, period, wanted = self._judges, self._judges.period_deg, samples.azimuths_deg
        class_logits, azimuth_logits, features = map(np.asarray, judges.read(samples.images))
        error = circular_distance(modal_azimuths(azimuth_logits, period), wanted, period)
        labels = self.real.labels(judges.class_names)[samples.real_rows]
        real_rows, first = np.unique(samples.real_rows, return_index=True)
        values: Values = {
            "cmae_deg": error,
            "median_angle_error_deg": error,
            "flip_rate": flipped(error),
            "class_accuracy": class_logits.argmax(1) == labels,
            "sar_fd": FeatureSets(real_rows, self._real_features[real_rows], features[first]),
        }
        if "paper_cmae_deg" not in self.missing:
            values["paper_cmae_deg"] = circular_distance(
                judges.paper_azimuths(samples.images), wanted, period
            )
        return values

    def _inception_sets(self, samples: Samples) -> Values:
        """One draw for each real chip, since FID's bias depends on how many there are."""
        if not (inception := self.inception):
            return {}
        chosen = evenly_spread(len(self.real), self.settings.inception_chips)
        real_rows, among_chosen, first = np.intersect1d(chosen, samples.real_rows, return_indices=True)
        real = self._real_inception[among_chosen]
        return dict.fromkeys(
            ("fid", "kid"), FeatureSets(real_rows, real, inception.features(samples.images[first]))
        )


def _background(images: Amplitude) -> tuple[np.ndarray, ...]:
    return in_chunks(lambda chunk: (*looks_and_variance(chunk), autocorrelation(chunk)), images)


def _impossible_scores(comparison: Comparison, settings: ConfigDict) -> dict[str, str]:
    """The scores that no samples could get here, each with its reason. A later reason wins."""
    real = comparison.real
    side, target_side = min(real.images.shape[1:]), target_crop(real.images).shape[1]
    absent = ", ".join(sorted(set(real.classes) - set(comparison.reference.classes)))
    vif_side, ssim_side = similarity.VIF_MIN_SIDE, similarity.SSIM_MIN_SIDE
    conditions = (
        (not settings.inception, ("fid", "kid"), "evaluation.inception is off"),
        (not settings.afs, ("afs",), "evaluation.afs is off"),
        (not settings.paper_cmae, ("paper_cmae_deg",), "evaluation.paper_cmae is off"),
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
