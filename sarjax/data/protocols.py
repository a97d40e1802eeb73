"""The protocols: which chips train, which test, and which teach the networks that score them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from sarjax.data.chips import Chips, Split
from sarjax.data.options import DataOptions
from sarjax.errors import InputError
from sarjax.options import one_of
from sarjax.physics.angles import assign_slots, circular_distance

DEPRESSION_TOLERANCE_DEG = 0.5
MAX_SLOT_ERROR_DEG = 15.0  # MSTAR's widest gap is 14°
MIN_REFERENCE_CHIPS = 10  # of each class
GOLDEN_SECTION = 0.381966  # its multiples spread evenly between 0 and 1, however many are taken

Mask = Bool[np.ndarray, " n"]


class Division(NamedTuple):
    train: Mask
    test: Mask
    description: str


def in_sectors(azimuths_deg: np.ndarray, holdout_deg: Sequence, period_deg: float = 360.0) -> Mask:
    """Each sector runs clockwise from its first angle to its second, and includes both."""
    start, end = np.reshape(holdout_deg, (-1, 2)).T
    width = np.where(end - start >= period_deg, period_deg, (end - start) % period_deg)
    return ((azimuths_deg[:, None] - start) % period_deg <= width + 1e-9).any(axis=1)


def at_depression(chips: Chips, depression_deg: float | None) -> Mask:
    """Every chip, if no depression is asked for or none is known."""
    if depression_deg is None or np.isnan(chips.depressions_deg).all():
        return np.ones(len(chips), bool)
    mask = np.abs(chips.depressions_deg - depression_deg) <= DEPRESSION_TOLERANCE_DEG
    if not mask.any():
        known = ", ".join(f"{angle:g}°" for angle in _depressions(chips.depressions_deg))
        raise InputError(
            f"no chips at {depression_deg:g}° depression, only at {known}: "
            "set data.depression_deg or data.test_depression_deg"
        )
    return mask


def _depressions(depressions_deg: np.ndarray) -> np.ndarray:
    return np.unique(np.round(depressions_deg[~np.isnan(depressions_deg)]))


def _where(chips: Chips, depression_deg: float | None) -> str:
    unknown = depression_deg is None or np.isnan(chips.depressions_deg).all()
    return "" if unknown else f" at {depression_deg:g}° depression"


def _sector_words(holdout_deg: Sequence) -> str:
    return " and ".join(f"{start:g}°–{end:g}°" for start, end in np.reshape(holdout_deg, (-1, 2)))


def _fill_slots(
    chips: Chips,
    name: str,
    depression_deg: float | None,
    slots_deg: np.ndarray,
    barred: np.ndarray,
    limit_deg: float,
) -> Int[np.ndarray, " k"]:
    """The rows of one class's chips that stand for the slots. `barred` is (slots, chips)."""
    rows = np.flatnonzero(at_depression(chips, depression_deg) & (chips.classes == name))
    subject, advice = f"class {name}{_where(chips, depression_deg)}", "the custom protocol takes any azimuths"
    if len(rows) < len(slots_deg):
        raise InputError(
            f"{subject} has {len(rows)} chips, and the protocol needs {len(slots_deg)}; {advice}"
        )
    period = chips.azimuth_period_deg
    chosen = rows[assign_slots(chips.azimuths_deg[rows], slots_deg, period, barred[:, rows])]
    error = circular_distance(chips.azimuths_deg[chosen], slots_deg, period)
    error[barred[np.arange(len(chosen)), chosen]] = np.inf
    if error.max() > limit_deg:
        raise InputError(
            f"{subject} has no chip to spare near azimuth {slots_deg[error.argmax()]:g}°; {advice}"
        )
    return chosen


def grid_slots(config: DataOptions, period_deg: float) -> np.ndarray:
    if not 0.1 <= config.grid_step_deg <= period_deg / 2:
        raise InputError(
            f"data.grid_step_deg is {config.grid_step_deg:g}, and must be from 0.1 to {period_deg / 2:g}"
        )
    return np.arange(0, period_deg, config.grid_step_deg)


def _on_grid(chips: Chips, config: DataOptions, tested: np.ndarray, what: str) -> Division:
    """Fills the grid of each class. No training slot takes a chip from a held-out sector."""
    slots = grid_slots(config, chips.azimuth_period_deg)
    held = in_sectors(chips.azimuths_deg, config.holdout_deg, chips.azimuth_period_deg)
    tested = tested | in_sectors(slots, config.holdout_deg, chips.azimuth_period_deg)
    train, test = np.zeros((2, len(chips)), bool)
    for name in np.unique(chips.classes):
        rows = _fill_slots(
            chips, name, config.depression_deg, slots, np.outer(~tested, held), MAX_SLOT_ERROR_DEG
        )
        train[rows[~tested]] = True
        if _tests_elsewhere(chips, config):
            barred = np.zeros((len(slots), len(chips)), bool)
            rows = _fill_slots(chips, name, config.test_depression_deg, slots, barred, MAX_SLOT_ERROR_DEG)
        test[rows[tested]] = True
    where = _where(chips, config.depression_deg)
    there = _where(chips, config.test_depression_deg) if _tests_elsewhere(chips, config) else ""
    return Division(train, test, f"a {config.grid_step_deg:g}° grid{where}, tested on {what}{there}")


def _tests_elsewhere(chips: Chips, config: DataOptions) -> bool:
    """Whether the test chips come from a depression of their own."""
    if config.test_depression_deg in (None, config.depression_deg):
        return False
    if np.isnan(chips.depressions_deg).all():
        raise InputError(
            f"the protocol tests at {config.test_depression_deg:g}° depression, but no chip states one"
        )
    return True


def interpolation(chips: Chips, config: DataOptions) -> Division:
    """Main paper, eq. 34-35: even slots train, and odd slots test."""
    odd = np.arange(len(grid_slots(config, chips.azimuth_period_deg))) % 2 == 1
    also = f" and {_sector_words(config.holdout_deg)}" if config.holdout_deg else ""
    return _on_grid(chips, config, odd, f"every other angle{also}")


def holdout(chips: Chips, config: DataOptions) -> Division:
    """Main paper, eq. 36-37: the slots in a sector test, and the others train."""
    return _on_grid(chips, config, np.array(False), f"the sector {_sector_words(config.holdout_deg)}")


def shares(counts: Int[np.ndarray, " c"], total: int) -> Int[np.ndarray, " c"]:
    """Divides a total among classes in proportion to their sizes, by largest remainder."""
    exact = counts * total / counts.sum()
    whole = np.floor(exact).astype(int)
    whole[np.argsort(whole - exact, kind="stable")[: total - whole.sum()]] += 1
    return whole


def subset(chips: Chips, config: DataOptions) -> Division:
    """Φ-GAN, section 4.1, and few-shot: a few chips, even in azimuth, train, and all others test."""
    period, tested = chips.azimuth_period_deg, config.test_depression_deg
    held = in_sectors(chips.azimuths_deg, config.holdout_deg, period)
    pool = at_depression(chips, config.depression_deg) & ~held
    names = np.unique(chips.classes)
    spaced = config.chips_per_class > 0 and not config.holdout_deg  # a share of the data may be uneven
    train = np.zeros(len(chips), bool)
    for name, quota in zip(names, _quotas(chips, config, pool), strict=True):
        slots = (np.arange(quota) + config.draw * GOLDEN_SECTION % 1) * period / quota
        barred = np.tile(held, (quota, 1))
        train[
            _fill_slots(
                chips, name, config.depression_deg, slots, barred, period / quota if spaced else period
            )
        ] = True
    tested = tested if _tests_elsewhere(chips, config) else config.depression_deg
    what = f"chips even in azimuth{_where(chips, config.depression_deg)}"
    what += f" outside {_sector_words(config.holdout_deg)}" if config.holdout_deg else ""
    return Division(
        train, at_depression(chips, tested) & ~train, f"{what}, tested on all others{_where(chips, tested)}"
    )


def _quotas(chips: Chips, config: DataOptions, pool: Mask) -> np.ndarray:
    counts = np.array([np.sum(pool & (chips.classes == name)) for name in np.unique(chips.classes)])
    if config.chips_per_class > 0:
        return np.full(len(counts), config.chips_per_class)
    if not len(counts) <= config.train_chips <= counts.sum():
        raise InputError(
            f"data.train_chips is {config.train_chips}, but there are {counts.sum()} chips "
            f"of {len(counts)} classes{_where(chips, config.depression_deg)}"
        )
    return np.maximum(shares(counts, config.train_chips), 1)


def custom(chips: Chips, config: DataOptions) -> Division:
    """A chip tests if any of the user's rules holds it out. The rest train."""
    marks = chips.splits
    pool = at_depression(chips, config.depression_deg) & (marks != "unused")
    if (marks == "train").any():
        pool &= marks != ""
    rules = {}
    if (marks == "test").any():
        rules["the chips marked test"] = pool & (marks == "test")
    if config.holdout_deg:
        held = in_sectors(chips.azimuths_deg, config.holdout_deg, chips.azimuth_period_deg)
        rules[f"azimuths {_sector_words(config.holdout_deg)}"] = pool & held
    for serial in config.test_serials:
        rules[f"serial {serial}"] = pool & (np.char.lower(chips.serials) == serial.lower())
    if _tests_elsewhere(chips, config):
        there = at_depression(chips, config.test_depression_deg) & (marks != "unused")
        rules[f"{config.test_depression_deg:g}° depression"] = there
    test = np.zeros(len(chips), bool)
    for words, mask in rules.items():
        if not mask.any():
            raise InputError(f"there are no chips to hold out for {words}")
        test |= mask
    tested = f"tested on {', '.join(rules)}" if rules else "with none held out"
    return Division(pool & ~test, test, f"all chips{_where(chips, config.depression_deg)}, {tested}")


def another_depression(chips: Chips, config: DataOptions) -> Division:
    """All the chips at one depression train, and all at another test."""
    if config.depression_deg is None or not _tests_elsewhere(chips, config):
        raise InputError("data.depression_deg and data.test_depression_deg must be two different depressions")
    angles = config.depression_deg, config.test_depression_deg
    train, test = (at_depression(chips, angle) for angle in angles)
    if config.holdout_deg:
        train &= ~in_sectors(chips.azimuths_deg, config.holdout_deg, chips.azimuth_period_deg)
    outside = f" outside {_sector_words(config.holdout_deg)}" if config.holdout_deg else ""
    words = f"all chips{_where(chips, angles[0])}{outside}, tested on all{_where(chips, angles[1])}"
    return Division(train, test & ~train, words)


RULES: dict[str, Callable[[Chips, DataOptions], Division]] = {
    "holdout": holdout,
    "interpolation": interpolation,
    "custom": custom,
    "depression": another_depression,
    **dict.fromkeys(("few_shot", "mstar_10pct", "mstar_5pct", "opensarship", "sar_airplane"), subset),
}


def _reference(chips: Chips, train: Mask, test: Mask, unused: Mask) -> tuple[Mask, str]:
    """The nearest depression that has no test chip, else the unused chips, else the training chips."""
    taken = chips.depressions_deg[test if test.any() else train]
    others = np.setdiff1d(_depressions(chips.depressions_deg), _depressions(taken))
    candidates = []
    for depression in sorted(others, key=lambda angle: np.nan_to_num(abs(angle - np.median(taken)))):
        mask = (np.round(chips.depressions_deg) == depression) & ~test
        shared = ", training chips included" if (mask & train).any() else ""
        candidates.append((mask, f"chips at {depression:g}° depression{shared}"))
    for mask, words in [*candidates, (unused, "chips that neither train nor test")]:
        if all(
            np.sum(chips.classes[mask] == name) >= MIN_REFERENCE_CHIPS for name in np.unique(chips.classes)
        ):
            return mask, f"{mask.sum():,} {words}"
    return train, f"the {train.sum():,} training chips"


def split_chips(chips: Chips, config: DataOptions, class_names: Sequence[str]) -> Split:
    """Applies the protocol. Only `custom` follows the chips' own split."""
    if config.test_serials and config.protocol != "custom":
        raise InputError("data.test_serials belongs to the custom protocol")
    train, test, words = RULES[one_of("data.protocol", config.protocol, RULES)](chips, config)
    if untrained := [name for name in class_names if name not in chips.classes[train]]:
        raise InputError(f"class {untrained[0]} has no training chip under the protocol: {words}")
    if not test.any() and config.protocol != "custom":
        raise InputError(f"no chip is left to test under the protocol: {words}")
    unused = at_depression(chips, config.depression_deg) & ~train & ~test
    reference, source = _reference(chips, train, test, unused)
    description = f"{config.protocol}: {words} ({train.sum():,} training and {test.sum():,} test chips)"
    return Split(
        tuple(class_names), chips[train], chips[test], chips[unused], chips[reference], source, description
    )
