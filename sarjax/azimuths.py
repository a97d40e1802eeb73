"""Estimates the azimuths that chips of known classes lack, so that any method can train on them.

Each class is put in order by its chips' likeness. A physical model is then fitted to those azimuths, and
reads them again, a few times over.
"""

import dataclasses
import logging
import math
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float, Int
from ml_collections import ConfigDict

from sarjax.configs.loading import load_config
from sarjax.data import protocols
from sarjax.data.checks import check_conventions
from sarjax.data.chips import ESTIMATED, UNSURE, Chips
from sarjax.data.loading import of_serials
from sarjax.data.manifest import read_manifest, write_records
from sarjax.data.options import DataOptions
from sarjax.data.preparation import azimuths_of, prepare
from sarjax.data.reading import select
from sarjax.data.records import Record
from sarjax.errors import InputError
from sarjax.labels import match_all
from sarjax.methods.contract import Labeller
from sarjax.methods.registry import METHODS, QUICK_METHOD, build_method
from sarjax.ownership import check_replaceable
from sarjax.physics import ordering
from sarjax.physics.angles import circular_distance, widest_gap
from sarjax.physics.location import target_reach
from sarjax.training.checkpoints import Checkpoints
from sarjax.training.fitting import fit
from sarjax.training.placement import use_compilation_cache
from sarjax.training.task import describe_task, training_set
from sarjax.training.workdir import AZIMUTHS_FILE, claimed

log = logging.getLogger(__name__)

ROUNDS = 5
ROUND_KIMG = 1.5  # at most, for each class
MOST_ORDERED = 400  # chips of a class that take part in the rounds; the last model reads the others
WIDEST_GAP_DEG = 45.0  # between given azimuths that are enough to fit to by themselves
FEWEST_CHIPS = 30  # in which an order can be checked
LEAST_COHERENCE = 0.92  # of a sound order,
LEAST_IF_UNANIMOUS = 0.8  # or this, if
UNANIMOUS = 0.96  # the rings' vote has this lead
MOST_TURNED = 0.1  # the share of a sound order's chips that the model may turn round

Rows = Int[np.ndarray, " k"]


def complete_azimuths(config: ConfigDict, workdir: Path) -> None:
    """If some chips have no azimuth, points `config` at a manifest in the work folder that has them all."""
    options, manifest = DataOptions.of(config), workdir / AZIMUTHS_FILE
    begun = bool(Checkpoints(workdir).steps())
    if begun and not manifest.exists():
        return
    found = select(options.path, options, unlabelled=True)
    records = of_serials([record for record in found if record.class_name], options)
    if not any(math.isnan(record.azimuth_deg) for record in records):
        return
    if classless := [record.path for record in found if not record.class_name]:
        log.warning("Left out %d images that have no class, such as %s.", len(classless), classless[0])
    with claimed(workdir):
        if begun:
            azimuths, sources = _stored(manifest, records, options)
        else:
            check_replaceable(manifest, "run")
            chips = prepare(records, options)
            training = protocols.custom(chips, dataclasses.replace(options, holdout_deg=())).train
            check_conventions(chips[training], options)
            azimuths, sources = estimate_azimuths(chips, training, config)
        rows = zip(records, azimuths.tolist(), sources.tolist(), strict=True)
        completed = [
            each._replace(azimuth_deg=x, converted=True, azimuth_source=how) for each, x, how in rows
        ]
        write_records(manifest, completed, "run")  # again after a resume, since the chips may have moved
    config.data.update(path=str(manifest), azimuth_list="")


def _stored(
    manifest: Path, records: list[Record], options: DataOptions
) -> tuple[Float[np.ndarray, " n"], np.ndarray]:
    """The estimates that a run began with, if these are its chips. Resuming checks their pixels."""

    def labels(rows: list[Record]) -> list[str]:
        return [f"{Path(r.path).name} {r.class_name} {r.depression_deg:g} {r.serial} {r.split}" for r in rows]

    stored, period = read_manifest(manifest), options.azimuth_period_deg or 360
    azimuths, given = azimuths_of(stored, options), azimuths_of(records, options)
    if labels(stored) != labels(records) or (circular_distance(azimuths, given, period) > 1e-3).any():
        raise InputError(f"{manifest.parent} was trained on other chips or labels than these: choose another")
    return azimuths, np.array([record.azimuth_source for record in stored])


def estimate_azimuths(
    chips: Chips, training: Bool[np.ndarray, " n"], config: ConfigDict
) -> tuple[Float[np.ndarray, " n"], np.ndarray]:
    """Every chip's azimuth, and its source. Given azimuths stay, and only `training` chips are fitted to."""
    names, given = tuple(np.unique(chips.classes).tolist()), np.isfinite(chips.azimuths_deg)
    if untrained := set(names) - set(chips.classes[training]):
        raise InputError(f"class {min(untrained)} has no training chip")
    log.info("Estimating the azimuths of %d chips.", np.sum(~given))
    members = {
        name: _taking_part(np.flatnonzero(training & (chips.classes == name)), given) for name in names
    }
    orders = {name: Order(chips[rows]) for name, rows in members.items()}
    rows, azimuths = np.concatenate(list(members.values())), chips.azimuths_deg.copy()
    azimuths[rows] = np.concatenate([order.first_deg for order in orders.values()])
    doubtful = np.zeros(len(chips), bool)
    for left in reversed(range(ROUNDS)):
        fitted = dataclasses.replace(chips, azimuths_deg=azimuths)[rows[np.isfinite(azimuths[rows])]]
        read = rows[~given[rows]] if left else np.flatnonzero(~given)
        if len(read):
            part = dataclasses.replace(chips, file_sides=np.full(len(chips), chips.images.shape[1]))[read]
            views = part.__getitem__, part.depressions_deg, part.labels(names)
            found = match_all(_fitted_labeller(fitted, names, config), *views, resampled=config.data.resize)
            azimuths[read], doubtful[read] = found.azimuth_deg.astype(float).round(1), found.doubtful
    doubts = {name: doubt for name in names if (doubt := orders[name].doubt(azimuths[members[name]]))}
    _announce(doubts, [name for name in names if not given[members[name]].any()], chips.azimuth_period_deg)
    sources = np.where(doubtful | np.isin(chips.classes, list(doubts)), UNSURE, ESTIMATED)
    return azimuths, np.where(given, chips.azimuth_sources, sources)


def _taking_part(rows: Rows, given: Bool[np.ndarray, " n"]) -> Rows:
    """All of a class, or else a sample that favours the chips with an azimuth."""
    shuffled = np.random.default_rng(0).permutation(rows)
    return np.sort(shuffled[np.argsort(~given[shuffled], kind="stable")][:MOST_ORDERED])


class Order:
    """One class's azimuths before any model is fitted: NaN where the given ones are enough to start from."""

    def __init__(self, chips: Chips) -> None:
        given_deg, self.period = chips.azimuths_deg, chips.azimuth_period_deg
        self.given, self.first_deg, self.alike = np.isfinite(given_deg), given_deg, None
        known = given_deg[self.given]
        if len(known) and (
            2 * len(known) > len(chips) or widest_gap(known, self.period)[1] <= WIDEST_GAP_DEG
        ):
            return
        self.alike = ordering.likeness(chips.images, target_reach(chips.images))
        self.own_deg, self.lead = ordering.first_azimuths(chips.images, self.alike, self.period)
        backward = circular_distance(self.own_deg, given_deg)[self.given] > 90
        self.own_deg = (self.own_deg + 180 * (2 * backward.sum() > len(known))) % self.period
        self.first_deg = np.where(self.given, given_deg, self.own_deg)

    def doubt(self, azimuths_deg: Float[np.ndarray, " n"]) -> str:
        """Why the azimuths that the rounds ended with may be wrong, if they may."""
        if self.alike is None:
            return ""
        if len(azimuths_deg) < FEWEST_CHIPS:
            return f"it has under {FEWEST_CHIPS} chips"
        turned = circular_distance(azimuths_deg, self.own_deg, self.period) > 45
        if turned[self.given].any():
            return "the order of its chips disagrees with the azimuths that were given"
        least = LEAST_IF_UNANIMOUS if self.lead.mean() >= UNANIMOUS else LEAST_COHERENCE
        if turned.mean() > MOST_TURNED or ordering.coherence(azimuths_deg, self.alike, self.period) < least:
            return "its chips fall into no clear order"
        return ""


def _fitted_labeller(chips: Chips, names: tuple[str, ...], asked: ConfigDict) -> Labeller:
    config = load_config(f"custom:method={QUICK_METHOD},scale={asked.scale}")
    task = describe_task(chips, names)
    config[QUICK_METHOD] = asked[QUICK_METHOD]
    config.train.kimg = min(
        METHODS[QUICK_METHOD].fitted_defaults(config, task)["train.kimg"], ROUND_KIMG * len(names)
    )
    use_compilation_cache()
    method = build_method(config, task)
    return method.labeller(
        method.weights(fit(method, training_set(chips, names), asked.seed, "azimuth model"))
    )


def _announce(doubts: dict[str, str], unanchored: list[str], period_deg: float) -> None:
    for name, doubt in doubts.items():
        log.warning(
            "The azimuths of %s are unsure, and are marked so, since %s. "
            "Give more chips, or the azimuths of eight all round.",
            name,
            doubt,
        )
    if unanchored and period_deg == 360:
        log.warning(
            "Front and back may be swapped throughout %s: "
            "only a chip with a given azimuth can tell them apart.",
            ", ".join(unanchored),
        )
