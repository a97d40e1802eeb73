"""Scores chips from any generator against real ones."""

import contextlib
import dataclasses
import logging
from typing import Any, NamedTuple

import numpy as np
from ml_collections import ConfigDict

from sarjax.data.chips import Chips, Split
from sarjax.data.conventions import findings
from sarjax.data.files import parts
from sarjax.data.layout import split_named
from sarjax.data.names import MissingClassError, find_class
from sarjax.data.options import DataOptions
from sarjax.data.protocols import DEPRESSION_TOLERANCE_DEG
from sarjax.errors import InputError
from sarjax.evaluation import comparability
from sarjax.evaluation.comparability import DEPRESSION_GAP_DEG
from sarjax.evaluation.comparison import Comparison, Samples, evenly_spread, shared_with
from sarjax.evaluation.evaluator import Evaluator
from sarjax.evaluation.pairing import nearest_view
from sarjax.metrics.novelty import target_distance

logger = logging.getLogger(__name__)

Rows = np.ndarray


def _at_depression(chips: Chips, depression_deg: float | None) -> Chips:
    if depression_deg is None:
        return chips
    if not (kept := np.abs(chips.depressions_deg - depression_deg) <= DEPRESSION_TOLERANCE_DEG).any():
        raise InputError(f"no real chip has the depression of data.depression_deg, {depression_deg:g}°")
    return chips[kept]


class Matched(NamedTuple):
    """Generated chips, each with the real one that it stands for."""

    generated: Chips
    real_rows: Rows
    comparison: Comparison
    unpaired: dict[str, Any]

    def scores(self, config: ConfigDict) -> dict[str, Any]:
        metrics = Evaluator(self.comparison, config).scores(_samples(self.generated, self.real_rows))
        return metrics | {"unpaired": self.unpaired}

    def split(self) -> Split:
        """The real chips as a report takes them."""
        its = self.comparison
        training = its.training[np.isin(its.training.classes, its.class_names) | (not its.paired)]
        parts = training, its.real, its.real[:0], its.reference
        return Split(its.class_names, *parts, its.reference_source, its.description)

    def render(self, classes: np.ndarray, azimuths_deg: np.ndarray, *_: Any) -> np.ndarray:
        """The generated chip that is nearest to each view."""
        wanted = Chips(np.empty((len(classes), 0, 0)), classes, azimuths_deg)
        return self.generated.images[nearest_view(wanted, self.generated)[0]]


def match_chips(
    config: ConfigDict,
    generated: Chips,
    real: Chips,
    reference: Chips | None = None,
    training: Chips | None = None,
) -> Matched:
    """Pairs the sets, or refuses them if they do not compare. Real rows marked train serve as `training`."""
    real, marked_training, notes = _test_rows(real)
    real = _at_depression(real, config.data.depression_deg)
    if training is not None and "train" in training.splits:
        training = training[training.splits == "train"]
    sets = {"generated": generated, "reference": reference, "training": training or marked_training}
    generated, reference, training = (_like(real, name, chips, config.data) for name, chips in sets.items())
    comparability.check_scalings(generated, real)
    labelled = not (np.isnan(generated.azimuths_deg).all() or np.isnan(real.azimuths_deg).all())
    rows, partners = (
        _pairs(generated, real, config.evaluation.pairing_deg, notes)
        if labelled
        else _equal_numbers(generated, real, notes)
    )
    unpaired = {
        "generated": _listing(generated, np.setdiff1d(np.arange(len(generated)), rows)),
        "real": _listing(real, np.setdiff1d(np.arange(len(real)), partners)),
    }
    generated, counterparts = generated[rows], real[partners]
    if config.data.check_conventions:
        comparability.check_orientation(generated, counterparts, labelled)
    doubts = [
        f"In the real chips, {each.words}." for each in findings(real, DataOptions.of(config)) if each.certain
    ]
    for caution in (*doubts, *comparability.cautions(generated, counterparts, labelled)):
        logger.warning("%s", caution)
        notes.append(caution)
    scored, real_rows = np.unique(partners, return_inverse=True)
    comparison = _comparison(notes, real[scored], reference, training, labelled)
    return Matched(generated, real_rows, comparison, unpaired)


def _test_rows(chips: Chips) -> tuple[Chips, Chips, list[str]]:
    """The chips to score against, those that are marked as training chips, and a sentence if any are."""
    tested = chips.splits == "test" if "test" in chips.splits else chips.splits != "train"
    if not tested.any():
        raise InputError("every real chip is marked as a training chip, and none is ever scored against")
    notes = [f"{np.sum(~tested):,} real chips are not marked test, and are set aside."] * (not tested.all())
    if "test" not in chips.splits and any(
        split_named(name, True) == "train" for name in parts(chips.paths[0])[-3:-1]
    ):
        notes.append("The real chips lie in a folder of training chips.")
        logger.warning("%s", notes[-1])
    return chips[tested], chips[chips.splits == "train"], notes


def _like(real: Chips, name: str, chips: Chips | None, data: ConfigDict) -> Chips:
    """Another set, checked against the real one, and with its spellings of the classes."""
    if not chips:
        return real[:0]
    if not data.resize or chips.images.shape[1:] != real.images.shape[1:]:
        comparability.check_sizes(name, chips, real, stated=bool(data.size))
    present = np.unique(real.classes).tolist()
    names, rows = np.unique(chips.classes, return_inverse=True)
    for number, own in enumerate(spelt := names.tolist()):
        with contextlib.suppress(MissingClassError):
            spelt[number] = find_class(own, present)
    return dataclasses.replace(chips, classes=np.array(spelt)[rows])


def _pairs(generated: Chips, real: Chips, pairing_deg: float, notes: list[str]) -> tuple[Rows, Rows]:
    """The generated chips that have a real partner, and their partners, from the nearest depression."""
    partners, gaps_deg = np.full(len(generated), -1), np.full(len(generated), np.inf)
    depressions = np.round(np.nan_to_num(generated.depressions_deg, nan=-1))
    for depression in np.unique(depressions):
        apart = np.nan_to_num(np.abs(real.depressions_deg - depression)) * (depression >= 0)
        near = np.flatnonzero((apart <= apart.min() + DEPRESSION_GAP_DEG) & ~np.isnan(real.azimuths_deg))
        asking = (depressions == depression) & ~np.isnan(generated.azimuths_deg)
        if len(near):
            nearest, gaps_deg[asking] = nearest_view(generated[asking], real[near])
            partners[asking] = near[nearest]
    rows = np.flatnonzero(gaps_deg <= pairing_deg + 1e-4)  # azimuths may have been through float32
    if not len(rows):
        ours, theirs = (", ".join(np.unique(chips.classes)) for chips in (generated, real))
        cause = f"no generated chip ({ours}) has a real chip ({theirs}) of its class within {pairing_deg:g}°"
        raise InputError(". ".join([cause, *notes]))
    if len(rows) < len(generated):
        logger.warning("%d generated chips have no real partner.", len(generated) - len(rows))
    notes.insert(
        0,
        f"Compared {len(rows):,} of {len(generated):,} generated chips with {len(set(partners[rows])):,} of "
        f"{len(real):,} real ones, paired by class and azimuth within {pairing_deg:g}°.",
    )
    return rows, partners[rows]


def _equal_numbers(generated: Chips, real: Chips, notes: list[str]) -> tuple[Rows, Rows]:
    """Without azimuths there are no pairs, only two sets. FID's bias depends on their size."""
    count = min(len(generated), len(real))
    notes.insert(0, f"Compared {count:,} generated chips with as many real ones, as sets with no labels.")
    return evenly_spread(len(generated), count), evenly_spread(len(real), count)


def _listing(chips: Chips, rows: np.ndarray) -> dict[str, Any]:
    names = [str(chips.paths[row]) or f"{chips.classes[row]} at {chips.azimuths_deg[row]:g}°" for row in rows]
    return {"count": len(names), "chips": names}


def _comparison(
    notes: list[str], real: Chips, reference: Chips, training: Chips, labelled: bool
) -> Comparison:
    """The judges learn the scored classes only, and never from a chip that is scored."""
    real = real if labelled else dataclasses.replace(real, classes=np.full(len(real), "all"))
    names = tuple(np.unique(real.classes).tolist())
    scored = shared_with(reference.images, real.images)
    if scored.any():
        logger.warning("%d reference chips are scored too, so the judges will not see them", scored.sum())
    if leaked := int(shared_with(real.images, training.images).sum()):
        notes = [*notes, f"{leaked:,} of those real chips were trained on."]
        logger.warning("%s", notes[-1])
    reference = reference[np.isin(reference.classes, names) & ~scored & ~np.isnan(reference.azimuths_deg)]
    source = f"{len(reference):,} reference chips"
    return Comparison("files", " ".join(notes), names, real, training, reference, source, labelled)


def _samples(generated: Chips, real_rows: np.ndarray) -> Samples:
    """Diversity is measured between chips whose labels are the same."""
    labels = np.stack([real_rows, generated.azimuths_deg, np.nan_to_num(generated.depressions_deg)])
    order = np.lexsort(labels)
    repeats = np.flatnonzero(~np.diff(labels[:, order]).any(0))
    earlier, later = order[repeats], order[repeats + 1]
    diversity = np.full(len(generated), np.nan)
    diversity[later] = target_distance(generated.images[earlier], generated.images[later])
    return Samples(generated.images, real_rows, generated.azimuths_deg, diversity)
