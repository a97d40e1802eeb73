"""Answers that need no model. They show what each score gives away for nothing."""

import dataclasses

import numpy as np
from scipy import ndimage

from sarjax.evaluation.comparison import Answers, Comparison, shared_with
from sarjax.evaluation.pairing import nearest_view
from sarjax.evaluation.scorer import JUDGED, SET_DISTANCES
from sarjax.metrics.novelty import target_distance

BLUR_SIGMA = 2.0  # pixels


def reference_answers(name: str, comparison: Comparison, pairing_deg: float) -> Answers | str:
    """The answers of one of the catalogue's reference rows, or the reason why there are none."""
    if not comparison.paired and name != "real":
        return "needs the chips' classes and azimuths"
    answers = {
        "real": lambda: _themselves(comparison),
        "second_look": lambda: _second_look(comparison, pairing_deg),
        "nearest_training": lambda: _nearest_training(comparison, 0.0),
        "blurred": lambda: _nearest_training(comparison, BLUR_SIGMA),
    }[name]()
    if isinstance(answers, str) or not shared_with(answers.images, comparison.reference.images).any():
        return answers
    learnt = dict.fromkeys(JUDGED, "the judges learnt from these chips")
    return dataclasses.replace(answers, withheld={**answers.withheld, **learnt})


def _themselves(comparison: Comparison) -> Answers:
    real = comparison.real
    withheld = dict.fromkeys((*SET_DISTANCES, "diversity"), "needs a second look at each view")
    return Answers(
        real.images,
        np.arange(len(real)),
        real.azimuths_deg,
        np.full(len(real), np.nan),
        withheld,
        copy_rank=int(comparison.against == "training"),
    )


def _second_look(comparison: Comparison, pairing_deg: float) -> Answers | str:
    """Every real chip gets its nearest look, even across a gap, so that FID has the generator's n."""
    real, looks = comparison.real, comparison.reference
    for taken in (real, comparison.training):
        looks = looks[~shared_with(looks.images, taken.images)]
    rows, gaps_deg = nearest_view(real, looks)
    if np.median(gaps_deg) > pairing_deg:
        return f"most real chips have no second look within {pairing_deg:g}°"
    owners = np.flatnonzero(rows >= 0)
    images = looks.images[rows[owners]]
    return Answers(images, owners, real.azimuths_deg[owners], target_distance(images, real.images[owners]))


def _nearest_training(comparison: Comparison, sigma: float) -> Answers | str:
    """A lookup table, whose answer never varies. A training chip is answered by its neighbour."""
    real, training = comparison.real, comparison.training
    rows, _ = nearest_view(real, training, rank=int(comparison.against == "training"))
    owners = np.flatnonzero(rows >= 0)
    if not len(owners):
        return "needs other chips of these classes that the generator was trained on"
    images = ndimage.gaussian_filter(training.images[rows[owners]], sigma, axes=(1, 2))
    return Answers(images, owners, real.azimuths_deg[owners], target_distance(images, images))
