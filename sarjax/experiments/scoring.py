"""Scores chips from any generator against real ones."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sarjax.data.chips import Chips
from sarjax.data.names import standard_name
from sarjax.data.preprocessing import Preprocessing
from sarjax.data.reading import read_chips
from sarjax.errors import InputError
from sarjax.evaluation.comparison import Answers, Comparison, shared_with
from sarjax.evaluation.evaluator import check_settings, evaluate
from sarjax.evaluation.pairing import nearest_view
from sarjax.experiments.checks import check_config
from sarjax.experiments.workdir import write_json
from sarjax.metrics.novelty import target_distance
from sarjax.training.placement import use_compilation_cache

logger = logging.getLogger(__name__)


def score_files(
    generated: Path, real: Path, reference: Path | None, training: Path | None, out: Path, config: ConfigDict
) -> dict[str, Any]:
    """Reads each set as `config.data` says, scores them, and writes the result to `out`."""
    check_config(config)
    if out.suffix != ".json" or out.is_dir():
        raise InputError(f"{out} is not the name of a .json file")
    out.parent.mkdir(parents=True, exist_ok=True)
    use_compilation_cache()
    fields = ["classes", *(field.name for field in dataclasses.fields(Preprocessing))]
    options = {name: config.data[name] for name in fields}

    def read_real(path: Path) -> Chips:
        azimuth_list = config.data.azimuth_list if path.is_dir() else ""  # a manifest has its own
        return read_chips(path, azimuth_list=azimuth_list, **options)

    metrics = score_chips(
        read_chips(generated, **options),
        _at_depression(read_real(real), config.data.depression_deg),
        config,
        reference=read_real(reference) if reference else None,
        training=read_real(training) if training else None,
    )
    write_json(out, metrics)
    return metrics


def _at_depression(chips: Chips, depression_deg: float | None) -> Chips:
    if depression_deg is None:
        return chips
    if not (kept := np.abs(chips.depressions_deg - depression_deg) <= 0.5).any():
        raise InputError(f"no real chip has the depression of data.depression_deg, {depression_deg:g}°")
    return chips[kept]


def score_chips(
    generated: Chips,
    real: Chips,
    config: ConfigDict,
    *,
    reference: Chips | None = None,
    training: Chips | None = None,
) -> dict[str, Any]:
    """Pairs each generated chip with the real chip of its class at the nearest azimuth, and scores the pairs.

    Args:
        generated: labelled with the class and azimuth that each should show.
        real: what they are compared with.
        config: holds `evaluation` and `auxiliary`.
        reference: other real chips, for the judges to learn from.
        training: the generator's training chips, for the copy check and its reference rows.
    """
    check_settings(config.evaluation)
    generated, real = _standardised(generated), _standardised(real)
    rows, gaps_deg = nearest_view(generated, real)
    paired = gaps_deg <= config.evaluation.pairing_deg + 1e-4  # azimuths may have been through float32
    _check_pairs(generated, real, int(paired.sum()), config.evaluation.pairing_deg)
    partners, owners = np.unique(rows[paired], return_inverse=True)
    unpaired = {
        "generated": _listing(generated, np.flatnonzero(~paired)),
        "real": _listing(real, np.setdiff1d(np.arange(len(real)), partners)),
    }
    if not paired.all():
        first = unpaired["generated"]["chips"][0]
        logger.warning("%d generated chips have no real partner, such as %s", np.sum(~paired), first)
    words = (
        f"Compared {len(owners):,} of {len(generated):,} generated chips with {len(partners):,} of "
        f"{len(real):,} real ones, paired by class and azimuth within {config.evaluation.pairing_deg:g}°."
    )
    comparison = _comparison(words, real[partners], reference, training)
    return {**evaluate(_answers(generated[paired], owners), comparison, config), "unpaired": unpaired}


def _standardised(chips: Chips) -> Chips:
    """Lets two sets spell MSTAR's classes differently."""
    return dataclasses.replace(chips, classes=np.array([standard_name(name) for name in chips.classes], str))


def _check_pairs(generated: Chips, real: Chips, pairs: int, pairing_deg: float) -> None:
    if generated.images.shape[1:] != real.images.shape[1:]:
        sizes = generated.images.shape[1:], real.images.shape[1:]
        raise InputError(f"the generated chips are {sizes[0]} pixels, but the real ones {sizes[1]}")
    if generated.scaling not in (real.scaling, "as-is", "signed"):
        logger.warning(
            "The generated chips' scaling is %s, the real ones' %s", generated.scaling, real.scaling
        )
    if not pairs:
        ours, theirs = (", ".join(np.unique(chips.classes)) for chips in (generated, real))
        raise InputError(
            f"no generated chip ({ours}) has a real chip ({theirs}) of its class within {pairing_deg:g}°"
        )


def _listing(chips: Chips, rows: np.ndarray) -> dict[str, Any]:
    names = [str(chips.paths[row]) or f"{chips.classes[row]} at {chips.azimuths_deg[row]:g}°" for row in rows]
    return {"count": len(names), "chips": names}


def _comparison(words: str, real: Chips, reference: Chips | None, training: Chips | None) -> Comparison:
    """The judges learn the scored classes only, and never from a chip that is scored."""
    names = tuple(np.unique(real.classes).tolist())
    reference, training = (
        real[:0] if chips is None else _standardised(chips) for chips in (reference, training)
    )
    scored = shared_with(reference.images, real.images)
    if scored.any():
        logger.warning("%d reference chips are scored too, so the judges will not see them", scored.sum())
    if leaked := int(shared_with(real.images, training.images).sum()):
        words += f" {leaked:,} of those real chips were trained on."
    reference = reference[np.isin(reference.classes, names) & ~scored]
    return Comparison("files", words, names, real, training, reference, f"{len(reference):,} reference chips")


def _answers(generated: Chips, owners: np.ndarray) -> Answers:
    """Diversity is measured between chips whose labels are the same."""
    labels = np.stack([owners, generated.azimuths_deg, np.nan_to_num(generated.depressions_deg)])
    order = np.lexsort(labels)
    repeats = np.flatnonzero(~np.diff(labels[:, order]).any(0))
    earlier, later = order[repeats], order[repeats + 1]
    diversity = np.full(len(generated), np.nan)
    diversity[later] = target_distance(generated.images[earlier], generated.images[later])
    return Answers(generated.images, owners, generated.azimuths_deg, diversity)
