"""Scores a generator, beside the reference rows. The result is what metrics.json holds."""

import functools
import logging
from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Float
from ml_collections import ConfigDict

from sarjax.auxiliary.cache import cached_json, digest
from sarjax.data.chips import Chips, Split
from sarjax.errors import InputError
from sarjax.evaluation.catalogue import REFERENCE_ROWS
from sarjax.evaluation.comparison import Against, Answers, Comparison, evenly_spread
from sarjax.evaluation.recognition import validate_recognition
from sarjax.evaluation.references import reference_answers
from sarjax.evaluation.scorer import Scorer
from sarjax.evaluation.xfake import evaluate_utility
from sarjax.metrics.novelty import target_distance

logger = logging.getLogger(__name__)

# render(classes, azimuths_deg, depressions_deg, seed) gives one chip in [0, 1] for each row.
Render = Callable[..., Float[np.ndarray, "n h w"]]


def evaluate_run(render: Render, split: Split, config: ConfigDict) -> dict[str, Any]:
    """Renders the views of the test chips and scores them. `config` has `evaluation` and `auxiliary`."""
    comparison = _comparison(split, config.evaluation.max_training_chips)
    answers = _rendered(render, comparison.real, config.evaluation)
    return evaluate(answers, comparison, config) | _validations(render, split, config)


def evaluate(answers: Answers, comparison: Comparison, config: ConfigDict) -> dict[str, Any]:
    logger.info("%s", comparison.description)
    scorer = Scorer(comparison, config)
    inception_n = min(len(comparison.real), config.evaluation.inception_chips)
    return {
        **scorer.row(answers),
        **_references(scorer),
        "comparison": {
            "against": comparison.against,
            "description": comparison.description,
            "samples_per_chip": int(np.bincount(answers.owners).max()),
            "judges": comparison.reference_source if len(comparison.reference) else None,
            "simulated": bool(comparison.real.simulated),
        },
        "inception": scorer.inception and {**scorer.inception.record, "n": inception_n},
    }


def _comparison(split: Split, max_training_chips: int) -> Comparison:
    against: Against = "test"
    real, words = split.test, f"Compared with {len(split.test):,} test chips that the generator never saw."
    if not len(real):
        against, real = "training", split.train[evenly_spread(len(split.train), max_training_chips)]
        words = (
            f"There are no test chips, so these scores compare with {len(real):,} training chips: "
            "they measure fit, and say nothing of unseen angles."
        )
    return Comparison(
        against, words, split.class_names, real, split.train, split.reference, split.reference_source
    )


def _rendered(render: Render, real: Chips, settings: ConfigDict) -> Answers:
    """Diversity needs a second draw, even where one is scored."""
    samples = settings.samples_per_chip
    draws = [_draw(render, real, settings.seed + index) for index in range(max(samples, 2))]
    diversity = [target_distance(draws[index], draws[index - 1]) for index in range(samples)]
    owners = np.tile(np.arange(len(real)), samples)
    return Answers(
        np.concatenate(draws[:samples]), owners, real.azimuths_deg[owners], np.concatenate(diversity)
    )


def _draw(render: Render, real: Chips, seed: int) -> Float[np.ndarray, "n h w"]:
    images = np.asarray(render(real.classes, real.azimuths_deg, real.depressions_deg, seed), np.float32)
    if images.shape != real.images.shape:
        raise InputError(f"the generator gave chips of shape {images.shape}, not {real.images.shape}")
    if not np.isfinite(images).all():
        raise InputError("the generator gave pixels that are not finite, so it cannot be scored")
    return images


def _validations(render: Render, split: Split, config: ConfigDict) -> dict[str, Any]:
    """The studies that train networks of their own. One that cannot run must not cost the other scores."""
    results, missing = {}, {}
    for name, validate in (("recognition", validate_recognition), ("xfake", evaluate_utility)):
        if config.auxiliary[name].enabled:
            try:
                results[name] = validate(render, split, config)
            except InputError as error:
                logger.warning("Left out %s: %s", name, error)
                missing[name] = str(error)
    return {**results, "missing_validations": missing}


def _references(scorer: Scorer) -> dict[str, Any]:
    """The real chips' own row is always there: CMAE means little without the judges' own error."""
    rows, missing, fingerprint = {}, {}, scorer.fingerprint()
    for name in REFERENCE_ROWS:
        if name != "real" and not scorer.settings.references:
            missing[name] = "evaluation.references is off"
            continue
        key = digest(fingerprint, scorer.comparison.against, name)
        entry = cached_json(key, functools.partial(_reference_entry, scorer, name))
        if "row" in entry:
            rows[name] = entry["row"]
        else:
            missing[name] = entry["reason"]
    return {"references": rows, "missing_references": missing}


def _reference_entry(scorer: Scorer, name: str) -> dict[str, Any]:
    answers = reference_answers(name, scorer.comparison, scorer.settings.pairing_deg)
    if isinstance(answers, str):
        return {"reason": answers}
    logger.info("Scoring a reference row, once for these chips: %s", REFERENCE_ROWS[name].lower())
    return {"row": scorer.row(answers)}
