"""From the `data` section of a config to a checked `Split`."""

import dataclasses

import numpy as np
from ml_collections import ConfigDict

from sarjax.data import protocols
from sarjax.data.chips import Chips, Split
from sarjax.data.names import match_classes
from sarjax.data.preprocessing import Preprocessing
from sarjax.data.reading import prepare, select
from sarjax.data.records import Record


def load_split(config: ConfigDict) -> Split:
    """Reads `config.path`, or simulates vehicles if it is empty, and applies the protocol."""
    options = Preprocessing(**{field.name: config[field.name] for field in dataclasses.fields(Preprocessing)})
    wanted = config.classes
    if config.path:
        wanted = wanted or config.protocol_classes
        catalogue = select(config.path, wanted, config.azimuth_list)
        catalogue.records = _of_serials(catalogue.records, config.serials)
        chips, marks = prepare(catalogue, options), np.array([record.split for record in catalogue.records])
    else:
        chips, marks = _simulated(config), None
    present = sorted(set(chips.classes.tolist()))
    names = list(dict.fromkeys(match_classes(wanted, present).values())) or present
    return protocols.split_chips(chips, config, names, marks)


def _of_serials(records: list[Record], serials: tuple) -> list[Record]:
    """A class that has one of these serials loses its others."""
    wanted = {str(serial).lower() for serial in serials}
    narrowed = {record.class_name for record in records if record.serial.lower() in wanted}
    return [r for r in records if r.class_name not in narrowed or r.serial.lower() in wanted]


def _simulated(config: ConfigDict) -> Chips:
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
    chips = simulate_chips(classes.tolist(), azimuths, depressions, size=config.size)
    return dataclasses.replace(chips, azimuth_period_deg=period)
