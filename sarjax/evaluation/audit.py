"""What each judge makes of the real chips. One that fails on them gives no score."""

import json
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from sarjax.auxiliary.extractor import peak_maps, target_labels
from sarjax.auxiliary.judges import Judges
from sarjax.auxiliary.supervised import in_chunks
from sarjax.data.chips import Chips
from sarjax.evaluation.catalogue import AZIMUTH_SCORES
from sarjax.metrics.similarity import cosine
from sarjax.physics.angles import circular_distance, flipped
from sarjax.physics.location import sampled_rows


class Audit(NamedTuple):
    settings: ConfigDict
    own: dict[str, float]  # its scores on the real chips
    failed: dict[str, str]  # the scores that it must not give, each with the reason

    def record(self) -> dict[str, Any]:
        settings = json.loads(self.settings.to_json())  # with lists for tuples, as it will be read back
        return {"settings": settings, "on_real": self.own, "failed": self.failed}


def audit_recognizer(judges: Judges, real: Chips, limits: ConfigDict) -> Audit:
    """A class that it was never shown is not held against it."""
    real = real[np.isin(real.classes, judges.reference.classes)] or real
    errors = circular_distance(judges.azimuths(real.images), real.azimuths_deg, judges.period_deg)
    accuracy = float(np.mean(judges.class_logits(real.images).argmax(1) == real.labels(judges.class_names)))
    own = {
        "cmae_deg": float(errors.mean()),
        "median_angle_error_deg": float(np.median(errors)),
        "flip_rate": float(flipped(errors).mean()),
        "class_accuracy": accuracy,
    }
    failed = _azimuth_failure("recognizer", own["cmae_deg"], judges, limits, *AZIMUTH_SCORES)
    if accuracy < limits.least_judge_accuracy:
        failed["class_accuracy"] = (
            f"the recognizer names only {accuracy:.0%} of the real chips "
            f"(evaluation.least_judge_accuracy is {limits.least_judge_accuracy:.0%})"
        )
    if "cmae_deg" in failed and ("class_accuracy" in failed or len(judges.class_names) < 2):
        failed["sar_fd"] = failed["cmae_deg"]  # its features serve while it reads either label
    return Audit(judges.config.recognizer, own, failed)


def audit_estimator(judges: Judges, real: Chips, limits: ConfigDict) -> Audit:
    errors = circular_distance(judges.paper_azimuths(real.images), real.azimuths_deg, judges.period_deg)
    error = float(errors.mean())
    failed = _azimuth_failure("paper's estimator", error, judges, limits, "paper_cmae_deg")
    return Audit(judges.config.estimator, {"paper_cmae_deg": error}, failed)


def audit_extractor(judges: Judges, real: Chips, limits: ConfigDict) -> Audit:
    """An extractor that draws one map for every chip would give any generator a high AFS."""
    images = real.images[sampled_rows(len(real))]
    peaks = np.asarray(target_labels(in_chunks(peak_maps, images))).reshape(len(images), -1)
    match = float(cosine(judges.scatterer_maps(images), peaks).mean())
    reason = (
        f"the extractor's maps of the real chips have a cosine of only {match:.2f} with their peaks "
        f"(evaluation.least_judge_cosine is {limits.least_judge_cosine:g})"
    )
    failed = {} if match >= limits.least_judge_cosine else {"afs": reason}
    return Audit(judges.config.extractor, {"peak_cosine": match}, failed)


def _azimuth_failure(
    name: str, error: float, judges: Judges, limits: ConfigDict, *keys: str
) -> dict[str, str]:
    limit = limits.worst_judge_error_deg * judges.period_deg / 360
    allowed = f"evaluation.worst_judge_error_deg allows {limit:g}°"
    reason = f"the {name} errs by {error:.0f}° on the real chips ({allowed})"
    return {} if error <= limit else dict.fromkeys(keys, reason)
