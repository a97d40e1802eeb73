"""From the `data` section of a config to a checked `Split`."""

import dataclasses
import logging
from collections.abc import Sequence

import numpy as np
from ml_collections import ConfigDict

from sarjax.data import protocols
from sarjax.data.checks import check_split
from sarjax.data.chips import Chips, Split
from sarjax.data.names import STANDARD_SERIALS, MissingClassError, match_classes, standard_name
from sarjax.data.preprocessing import Preprocessing
from sarjax.data.reading import select
from sarjax.data.records import Record
from sarjax.errors import InputError

log = logging.getLogger(__name__)


def load_split(config: ConfigDict) -> Split:
    """Reads `config.path`, or simulates vehicles if it is empty, and applies the protocol."""
    options = Preprocessing.from_fields(config)
    wanted = config.classes or (config.protocol_classes if config.path else ())
    chips, marks = _from_files(config, wanted, options) if config.path else (_simulated(config), None)
    present = sorted(set(chips.classes.tolist()))
    names = list(dict.fromkeys(match_classes(wanted, present).values())) or present
    if marks is not None and (marks != "").any() and config.protocol != "custom":
        log.warning("The manifest's split column is followed by the custom protocol only.")
    split = protocols.split_chips(chips, config, names, marks)
    check_split(split)
    return split


def _from_files(
    config: ConfigDict, classes: Sequence[str], options: Preprocessing
) -> tuple[Chips, np.ndarray]:
    """The chips, and the manifest's split column."""
    try:
        catalogue = select(config.path, classes, config.azimuth_list)
    except MissingClassError as error:
        hint = (
            ""
            if config.classes
            else f". {config.protocol} takes the paper's classes unless data.classes names others"
        )
        raise InputError(f"{error}{hint}") from None
    catalogue.records = _of_serials(catalogue.records, config)
    from sarjax.data.builder import cached_chips  # after the path is known to be good: TFDS is slow to import

    return cached_chips(catalogue, options), np.array([record.split for record in catalogue.records])


def _of_serials(records: list[Record], config: ConfigDict) -> list[Record]:
    """A class that has a wanted serial loses its others, except those held out for testing."""
    serials = {str(serial).lower() for serial in config.serials}
    if unknown := serials - {record.serial.lower() for record in records}:
        raise InputError(f"data.serials has {min(unknown)!r}, but no chip has that serial")
    if serials:
        narrowed = {record.class_name for record in records if record.serial.lower() in serials}
    else:
        standard = STANDARD_SERIALS if config.standard_serials else {}
        narrowed = {r.class_name for r in records if standard.get(standard_name(r.class_name)) == r.serial}
        serials = set(standard.values())
    serials |= {str(serial).lower() for serial in config.test_serials}
    kept = [r for r in records if r.class_name not in narrowed or r.serial.lower() in serials]
    if len(kept) < len(records):
        log.info("Left out %d chips of other serials.", len(records) - len(kept))
    return kept


def _simulated(config: ConfigDict) -> Chips:
    """Only the views that the protocol uses, some that it leaves unused, and reference views."""
    from sarjax.data.simulation import VEHICLES, simulate_chips

    names = list(match_classes(config.classes, VEHICLES)) or list(VEHICLES)
    period = config.azimuth_period_deg or 360.0
    if config.simulated_views < 1:
        raise InputError(f"data.simulated_views is {config.simulated_views}, and must be at least 1")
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
    chips = simulate_chips(classes.tolist(), azimuths, depressions, size=config.size)
    return dataclasses.replace(chips, azimuth_period_deg=period)
