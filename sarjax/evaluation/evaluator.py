"""Scores a generator, beside the reference rows. The result is what metrics.json holds."""

import logging
from typing import Any

import numpy as np
from jaxtyping import Float
from ml_collections import ConfigDict

from sarjax.data.chips import Chips, Split
from sarjax.errors import InputError
from sarjax.evaluation.comparison import Answers, Comparison, Render, evenly_spread
from sarjax.evaluation.recognition import validate_recognition
from sarjax.evaluation.references import reference_rows
from sarjax.evaluation.scorer import Scorer
from sarjax.evaluation.xfake import evaluate_utility
from sarjax.metrics.novelty import target_distance

logger = logging.getLogger(__name__)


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
        **reference_rows(scorer),
        "comparison": {
            "against": comparison.against,
            "description": comparison.description,
            "samples_per_chip": int(np.bincount(answers.real_rows).max()),
            "judges": comparison.reference_source if len(comparison.reference) else None,
            "simulated": bool(comparison.real.simulated),
        },
        "inception": scorer.inception and {**scorer.inception.record, "n": inception_n},
    }


def _comparison(split: Split, max_training_chips: int) -> Comparison:
    known = split.train, split.reference, split.reference_source
    if len(split.test):
        words = f"Compared with {len(split.test):,} test chips that the generator never saw."
        return Comparison("test", words, split.class_names, split.test, *known)
    real = split.train[evenly_spread(len(split.train), max_training_chips)]
    words = (
        f"There are no test chips, so these scores compare with {len(real):,} training chips: "
        "they measure fit, and say nothing of unseen angles."
    )
    return Comparison("training", words, split.class_names, real, *known)


def _rendered(render: Render, real: Chips, settings: ConfigDict) -> Answers:
    """Diversity needs a second draw, even where one is scored."""
    samples = settings.samples_per_chip
    draws = [_draw(render, real, settings.seed + index) for index in range(max(samples, 2))]
    diversity = np.concatenate([target_distance(draws[index], draws[index - 1]) for index in range(samples)])
    real_rows = np.tile(np.arange(len(real)), samples)
    return Answers(np.concatenate(draws[:samples]), real_rows, real.azimuths_deg[real_rows], diversity)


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
