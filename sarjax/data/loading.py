"""From the `data` section of a config to a checked `Split`."""

import dataclasses
import itertools
import logging
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from ml_collections import ConfigDict

from sarjax.data import protocols
from sarjax.data.azimuth_lists import has_azimuths
from sarjax.data.checks import check_conventions, check_split
from sarjax.data.chips import Chips, Split
from sarjax.data.files import MAX_SIDE
from sarjax.data.framing import USUAL_SIDE, centre_square
from sarjax.data.names import STANDARD_SERIALS, MissingClassError, match_classes, standard_name
from sarjax.data.options import DataOptions
from sarjax.data.preparation import prepare
from sarjax.data.reading import select
from sarjax.data.records import Record
from sarjax.errors import InputError
from sarjax.physics.location import target_reach

log = logging.getLogger(__name__)


_HOW_TO_LABEL = (
    "put a manifest.csv with the columns path,class,azimuth_deg in the folder, "
    "name a list of file names and azimuths (--azimuth-list, or data.azimuth_list), "
    "or let `sarjax fit` estimate them"
)


def load_split(
    section: ConfigDict | Mapping[str, Any], takes_side: Callable[[int], bool] = lambda side: True
) -> Split:
    """Reads `data.path`, or simulates vehicles if it is empty, and applies the protocol.

    Unless `data.size` is set, chips whose side the method does not take are brought to one that it does.
    """
    config = DataOptions.of({"data": section})
    wanted = config.classes or (config.protocol_classes if config.path else ())
    chips = prepare(_records(config, wanted), config) if config.path else _simulated(config)
    present = sorted(set(chips.classes.tolist()))
    names = list(dict.fromkeys(match_classes(wanted, present).values())) or present
    split = protocols.split_chips(chips, config, names)
    check_split(split)
    if config.path:
        check_conventions(split.train, config)
    if config.protocol != "custom" and ("test" in split.train.splits or "train" in split.test.splits):
        log.warning("The chips' own split into train and test is followed by the custom protocol only.")
    elif config.protocol == "custom" and len(split.unused):
        log.warning("%d chips are marked as neither train nor test, and are not used.", len(split.unused))
    return split if config.size or takes_side(chips.images.shape[1]) else _reframed(split, takes_side)


def _records(config: DataOptions, classes: tuple[str, ...]) -> list[Record]:
    try:
        records = select(config.path, dataclasses.replace(config, classes=classes))
    except MissingClassError as error:
        hint = f". {config.protocol} takes the paper's classes unless data.classes names others"
        raise InputError(f"{error}{'' if config.classes else hint}") from None
    if not has_azimuths(records):
        raise InputError(f"{config.path}: no azimuth for any of {len(records):,} images; {_HOW_TO_LABEL}")
    if blank := [record.path for record in records if math.isnan(record.azimuth_deg)]:
        raise InputError(
            f"azimuth_deg is empty for {len(blank):,} chips, such as {blank[0]}: `sarjax fit` estimates them"
        )
    return of_serials(records, config)


def _reframed(split: Split, takes_side: Callable[[int], bool]) -> Split:
    """Crops the chips if that plainly leaves the targets whole, and else pads them with their clutter."""
    side, reach = split.train.images.shape[1], target_reach(split.train.images)
    smaller = (each for each in range(side, 0, -1) if 0 < reach < each / 2)
    size = next(filter(takes_side, itertools.chain(smaller, range(side, MAX_SIDE + 1))), side)
    how = "cropped" if size < side else "padded with copies of their own clutter"
    log.warning("This method cannot take %d-pixel chips, so they are %s to %d.", side, how, size)

    def framed(chips: Chips) -> Chips:
        images = [centre_square(image, size, clutter=True) for image in chips.images]
        return dataclasses.replace(chips, images=np.array(images, np.float32).reshape(-1, size, size))

    parts = {part: framed(getattr(split, part)) for part in ("train", "test", "unused", "reference")}
    return dataclasses.replace(split, **parts)  # type: ignore[arg-type]


def of_serials(records: list[Record], config: DataOptions) -> list[Record]:
    """A class that has a wanted serial loses its others, except those held out for testing."""
    serials = {serial.lower() for serial in config.serials}
    if unknown := serials - {record.serial.lower() for record in records}:
        raise InputError(f"data.serials has {min(unknown)!r}, but no chip has that serial")
    if serials:
        narrowed = {record.class_name for record in records if record.serial.lower() in serials}
    else:
        standard = STANDARD_SERIALS if config.standard_serials else {}
        narrowed = {r.class_name for r in records if standard.get(standard_name(r.class_name)) == r.serial}
        serials = set(standard.values())
    serials |= {serial.lower() for serial in config.test_serials}
    kept = [r for r in records if r.class_name not in narrowed or r.serial.lower() in serials]
    if len(kept) < len(records):
        log.info("Left out %d chips of other serials.", len(records) - len(kept))
    return kept


def _simulated(config: DataOptions) -> Chips:
    """Only the views that the protocol uses, some that it leaves unused, and reference views."""
    from sarjax.data.simulation import VEHICLES, simulate_chips

    names = list(match_classes(config.classes, VEHICLES)) or list(VEHICLES)
    period = config.azimuth_period_deg or 360.0
    depression = 15.0 if config.depression_deg is None else config.depression_deg
    tested = depression if config.test_depression_deg is None else config.test_depression_deg
    count = config.chips_per_class or -(-config.train_chips // len(names))
    needed = np.arange(count) * period / count if count else protocols.grid_slots(config, period)
    spare = (np.arange(config.simulated_views) * period / config.simulated_views + 1.7) % period
    views = [(needed, depression)]
    if config.protocol != "custom":
        views.append((spare, depression))
    if tested != depression:
        views.append((spare if count else needed, tested))
    elif config.depression_deg is not None:
        views.append((spare, 15.0 if depression == 17 else depression + 2))
    rows = [(name, azimuth, angle) for azimuths, angle in views for name in names for azimuth in azimuths]
    classes, azimuths, depressions = map(np.array, zip(*rows, strict=True))
    chips = simulate_chips(classes.tolist(), azimuths, depressions, size=config.size or USUAL_SIDE)
    return dataclasses.replace(chips, azimuth_period_deg=period)
