"""Scores a generator, beside the reference rows. The result is what metrics.json holds."""

import logging
from typing import Any

import numpy as np
from jaxtyping import Float
from ml_collections import ConfigDict

from sarjax.configs.evaluation import EvaluationOptions
from sarjax.data.chips import Chips, Split
from sarjax.errors import InputError
from sarjax.evaluation.catalogue import DIVERSITY_PARTS
from sarjax.evaluation.comparison import Comparison, Render, Samples, evenly_spread
from sarjax.evaluation.recognition import validate_recognition
from sarjax.evaluation.references import reference_rows
from sarjax.evaluation.scorer import Scorer
from sarjax.evaluation.xfake import evaluate_utility
from sarjax.metrics.novelty import target_distance

logger = logging.getLogger(__name__)


class Evaluator:
    """Building it does all the work that needs no generator. `config` has `evaluation` and `auxiliary`."""

    def __init__(self, comparison: Comparison, config: ConfigDict) -> None:
        self.comparison, self.scorer = comparison, Scorer(comparison, config)
        self.references = reference_rows(self.scorer)

    def scores(self, samples: Samples) -> dict[str, Any]:
        comparison, scorer = self.comparison, self.scorer
        logger.info("%s", comparison.description)
        inception_n = min(len(comparison.real), scorer.settings.inception_chips)
        return {
            **scorer.row(samples),
            **self.references,
            "comparison": {
                "against": comparison.against,
                "description": comparison.description,
                "samples_per_chip": int(np.bincount(samples.real_rows).max()),
                "judges": comparison.reference_source if len(comparison.reference) else None,
                "simulated": bool(comparison.real.simulated),
            },
            "judges": scorer.judges_record(),
            "inception": scorer.inception and {**scorer.inception.record, "n": inception_n},
        }


class RunEvaluator(Evaluator):
    """For a generator that can be asked for any view."""

    def __init__(self, split: Split, config: ConfigDict) -> None:
        self.split, self.config, self.settings = split, config, EvaluationOptions.of(config)
        super().__init__(_comparison(split, self.settings.max_training_chips), config)

    def run(self, render: Render, has_noise_seed: bool = False) -> dict[str, Any]:
        """Renders the views of the test chips and scores them."""
        real = self.comparison.real
        samples = _rendered(render, real, self.settings)
        if has_noise_seed:
            samples.diversity_parts.update(_diversity_parts(render, real, samples, self.settings.seed))
        return self.scores(samples) | _validations(render, self.split, self.config)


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


def _rendered(render: Render, real: Chips, settings: EvaluationOptions) -> Samples:
    """Diversity needs a second draw, even where one is scored."""
    samples = settings.samples(len(real))
    draws = [_draw(render, real, settings.seed + index) for index in range(max(samples, 2))]
    diversity = np.concatenate([target_distance(draws[index], draws[index - 1]) for index in range(samples)])
    real_rows = np.tile(np.arange(len(real)), samples)
    return Samples(np.concatenate(draws[:samples]), real_rows, real.azimuths_deg[real_rows], diversity)


def _diversity_parts(render: Render, real: Chips, samples: Samples, seed: int) -> dict[str, np.ndarray]:
    """How far each view's first draw moves with another z alone, and with other noise alone."""
    first, others = samples.images[: len(real)], np.full(len(samples.images) - len(real), np.nan)
    redrawn = _draw(render, real, seed + 1, noise_seed=seed), _draw(render, real, seed, noise_seed=seed + 1)
    return {
        key: np.append(target_distance(first, images), others)
        for key, images in zip(DIVERSITY_PARTS, redrawn, strict=True)
    }


def _draw(render: Render, real: Chips, seed: int, **options: int) -> Float[np.ndarray, "n h w"]:
    images = np.asarray(
        render(real.classes, real.azimuths_deg, real.depressions_deg, seed, **options), np.float32
    )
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
