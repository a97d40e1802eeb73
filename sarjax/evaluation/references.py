"""Samples that need no model. They show what each score gives away for nothing."""

import dataclasses
import functools
import logging
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import ndimage

from sarjax.auxiliary.cache import cached_json, digest
from sarjax.evaluation.catalogue import JUDGED, REFERENCE_ROWS, SET_DISTANCES
from sarjax.evaluation.comparison import Comparison, Samples, shared_with
from sarjax.evaluation.pairing import nearest_view
from sarjax.evaluation.scorer import Scorer
from sarjax.metrics.novelty import target_distance
from sarjax.training.fitting import stop_if_abandoned

logger = logging.getLogger(__name__)

BLUR_SIGMA = 2.0  # pixels


def reference_rows(scorer: Scorer) -> dict[str, Any]:
    """The real chips' own row is always there: CMAE means little without the judges' own error."""
    rows, missing, fingerprint = {}, {}, scorer.fingerprint()
    for name in REFERENCE_ROWS:
        stop_if_abandoned()
        if name != "real" and not scorer.settings.references:
            missing[name] = "evaluation.references is off"
            continue
        key = digest(fingerprint, scorer.comparison.against, name)
        entry = cached_json(key, functools.partial(_entry, scorer, name))
        if "row" in entry:
            rows[name] = entry["row"]
        else:
            missing[name] = entry["reason"]
    return {"references": rows, "missing_references": missing}


def _entry(scorer: Scorer, name: str) -> dict[str, Any]:
    samples = reference_samples(name, scorer.comparison, scorer.settings.pairing_deg)
    if isinstance(samples, str):
        return {"reason": samples}
    if shared_with(samples.images, scorer.comparison.reference.images).any():
        samples.withheld.update(dict.fromkeys(JUDGED, "the judges learnt from these chips"))
    logger.info("Scoring a reference row, once for these chips: %s", REFERENCE_ROWS[name].lower())
    return {"row": scorer.row(samples)}


def reference_samples(name: str, comparison: Comparison, pairing_deg: float) -> Samples | str:
    """The samples of one of the catalogue's reference rows, or the reason why there are none."""
    if name == "real":
        return _themselves(comparison)
    if not comparison.paired:
        return "needs the chips' classes and azimuths"
    if name == "second_look":
        return _second_look(comparison, pairing_deg)
    real, neighbour = comparison.real, int(comparison.against == "training")
    if name == "mirrored":
        opposite = dataclasses.replace(real, azimuths_deg=-real.azimuths_deg)
        return _copies(comparison, nearest_view(opposite, comparison.training)[0], lambda x: x[:, :, ::-1])
    blur = functools.partial(ndimage.gaussian_filter, sigma=BLUR_SIGMA * (name == "blurred"), axes=(1, 2))
    return _copies(comparison, nearest_view(real, comparison.training, rank=neighbour)[0], blur)


def _themselves(comparison: Comparison) -> Samples:
    real, rank = comparison.real, int(comparison.against == "training")
    rows, diversity = np.arange(len(real)), np.full(len(real), np.nan)
    withheld = dict.fromkeys((*SET_DISTANCES, "diversity"), "needs a second look at each view")
    return Samples(real.images, rows, real.azimuths_deg, diversity, withheld, rank)


def _second_look(comparison: Comparison, pairing_deg: float) -> Samples | str:
    """Every real chip gets its nearest look, even across a gap, so that FID has the generator's n."""
    real, looks = comparison.real, comparison.reference
    for taken in (real, comparison.training):
        looks = looks[~shared_with(looks.images, taken.images)]
    rows, gaps_deg = nearest_view(real, looks)
    if np.median(gaps_deg) > pairing_deg:
        return f"most real chips have no second look within {pairing_deg:g}°"
    real_rows = np.flatnonzero(rows >= 0)
    images = looks.images[rows[real_rows]]
    diversity = target_distance(images, real.images[real_rows])
    return Samples(images, real_rows, real.azimuths_deg[real_rows], diversity)


def _copies(comparison: Comparison, rows: np.ndarray, change: Callable[..., np.ndarray]) -> Samples | str:
    """A lookup table, whose answer never varies. `rows` has a training chip, or -1, for each real one."""
    real, training = comparison.real, comparison.training
    real_rows = np.flatnonzero(rows >= 0)
    if not len(real_rows):
        return "needs other chips of these classes that the generator was trained on"
    images = np.ascontiguousarray(change(training.images[rows[real_rows]]))
    return Samples(images, real_rows, real.azimuths_deg[real_rows], target_distance(images, images))
