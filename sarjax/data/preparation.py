"""From records to `Chips`. Each chip's size, units, scaling and orientation are decided here alone."""

import dataclasses
import itertools
import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sarjax.data import scaling
from sarjax.data.chips import Chips
from sarjax.data.framing import USUAL_SIDE, centre_square, centred_on_target, natural_side, resized
from sarjax.data.names import match_classes
from sarjax.data.options import Preprocessing
from sarjax.data.pixels import read_pixels
from sarjax.data.records import Provenance, Record
from sarjax.errors import InputError
from sarjax.physics.location import SIDES
from sarjax.physics.sensor import Sensor

log = logging.getLogger(__name__)


class _Source(NamedTuple):
    """All that is known of one file but its pixels."""

    path: str
    side: int  # the shorter one
    dtype: np.dtype
    provenance: Provenance
    scaled: bool  # 8-bit images and sarjax's own chips are never rescaled
    units: scaling.Evidence


def prepare(records: Sequence[Record], options: Preprocessing, side: int = 0) -> Chips:
    """Decodes, frames and scales the chips. A caller that gives the `side` sees to any padding itself."""
    images, sources = _framed(records, options, side) if side else _at_common_side(records, options)
    names = _scale_in_place(images, sources, options)
    found = [source.provenance for source in sources]
    period = options.azimuth_period_deg or min(each.azimuth_period_deg for each in found)
    paths, classes, _, depressions, serials, splits = map(
        np.array, zip(*(r[:6] for r in records), strict=True)
    )
    return Chips(
        images,
        classes,
        azimuths_of(records, options),
        depressions,
        serials,
        paths,
        "+".join(sorted(names)),
        _common_sensor([each.sensor for each in found]),
        period,
        any(each.simulated for each in found),
        splits,
        np.array([source.side for source in sources]),
        azimuth_sources=np.array([record.azimuth_source for record in records]),
    )


def _upright(chip: scaling.Chip, options: Preprocessing) -> scaling.Chip:
    chip = np.rot90(chip, SIDES.index(options.shadow))
    return centred_on_target(chip) if options.centre else chip


def prepare_arrays(chips: Chips, options: Preprocessing) -> Chips:
    """What is left to do for chips that are in memory, and so scaled already."""
    if options.units != "auto" or options.scaling != "auto":
        raise InputError("data.units and data.scaling are for files: give units= and scaling= to Chips")
    if options.classes:
        chips = chips[np.isin(chips.classes, list(match_classes(options.classes, chips.classes)))]
    side = options.size or (USUAL_SIDE if options.resize else min(USUAL_SIDE, *chips.images.shape[1:]))
    images = np.empty((len(chips), side, side), np.float32)
    for image, chip in zip(images, chips.images, strict=True):
        image[:] = _at_side(_upright(chip, options), side, options)
    zoom = min(chips.images.shape[1:]) / side if options.resize else 1
    sensor = chips.sensor and _zoomed(chips.sensor, zoom)
    period = options.azimuth_period_deg or chips.azimuth_period_deg
    azimuths = _our_azimuths(chips.azimuths_deg, options)
    return dataclasses.replace(
        chips, images=images, azimuths_deg=azimuths, sensor=sensor, azimuth_period_deg=period
    )


def _at_side(chip: scaling.Chip, side: int, options: Preprocessing) -> scaling.Chip:
    return resized(chip, side) if options.resize else centre_square(chip, side, clutter=not options.size)


def _our_azimuths(stated_deg: np.ndarray, options: Preprocessing) -> np.ndarray:
    turned = (
        np.add if options.azimuth_sense == "clockwise" else np.subtract
    )  # negating would change a NaN's bits
    return turned(options.azimuth_offset_deg, stated_deg)


def azimuths_of(records: Sequence[Record], options: Preprocessing) -> np.ndarray:
    """The rows' azimuths in our convention, which some of them are in already."""
    stated = np.array([record.azimuth_deg for record in records], float)
    return np.where([record.converted for record in records], stated, _our_azimuths(stated, options))


def _at_common_side(records: Sequence[Record], options: Preprocessing) -> tuple[np.ndarray, list[_Source]]:
    """Takes the first chip's side for that of all, and reads them again if it is not."""
    if options.size or options.resize:
        images, sources = _framed(records, options, options.size or USUAL_SIDE)
    else:
        images, sources = _framed(
            records, options, min(USUAL_SIDE, *read_pixels(records[0].path).values.shape)
        )
        if (side := natural_side(np.array([source.side for source in sources]))) != images.shape[1]:
            del images
            images, sources = _framed(records, options, side)
    side, sides = images.shape[1], [source.side for source in sources]
    if min(sides) < side and not options.resize:
        fill = "black, which is then taken for clutter" if options.size else "copies of their own clutter"
        count = sum(each < side for each in sides)
        log.warning(
            "%d chips, as small as %d pixels, are padded to %d with %s.", count, min(sides), side, fill
        )
    elif not options.size and side < min(max(sides), USUAL_SIDE):
        log.warning("The chips are cropped to the side of the smallest, %d pixels.", side)
    return images, sources


def _framed(records: Sequence[Record], options: Preprocessing, side: int) -> tuple[np.ndarray, list[_Source]]:
    try:
        images = np.empty((len(records), side, side), np.float32)
    except MemoryError:
        need = f"{len(records):,} chips of {side} pixels need {len(records) * side**2 / 2**28:.0f} GiB"
        raise InputError(
            f"{need}, which is more memory than there is: take fewer, or lower data.size"
        ) from None
    sources = []
    for image, record in zip(images, records, strict=True):
        values, sensor, name, period = read_pixels(record.path)
        chip = scaling.magnitude(values)
        chip = chip if record.provenance else _upright(chip, options)  # sarjax's own are upright already
        image[:] = _at_side(chip, side, options)
        found = record.provenance or Provenance(name, sensor, period)
        if options.resize and found.sensor:
            found = dataclasses.replace(found, sensor=_zoomed(found.sensor, min(chip.shape) / side))
        scaled = bool(record.provenance) or values.dtype == np.uint8
        plain = scaled or values.dtype.kind in "bc" or options.units != "auto"
        units = "amplitude" if plain else scaling.units_shown(values)
        sources.append(_Source(record.path, min(values.shape), values.dtype, found, scaled, units))
    return images, sources


def _scale_in_place(images: np.ndarray, sources: list[_Source], options: Preprocessing) -> set[str]:
    """Files of one type are scaled alike, and as they would be alone. Returns the names of the scalings."""

    def kind(row: int) -> str:
        return "" if sources[row].scaled else sources[row].dtype.kind

    names = {source.provenance.scaling for source in sources if source.scaled}
    if names and (options.scaling not in ("auto", *names) or options.units not in ("auto", "amplitude")):
        log.warning(
            "The scaling and units were not applied to 8-bit images or sarjax's own: they are scaled."
        )
    for letter, rows in itertools.groupby(sorted(range(len(sources)), key=kind), kind):
        chips, paths, _, dtypes, _, _, shown = zip(
            *((images[row], *sources[row]) for row in rows), strict=True
        )
        if letter:
            units = scaling.common_units(shown, paths) if options.units == "auto" else options.units
            names.add(scaling.scale_alike(chips, dtypes, paths, units, options.scaling))
    np.clip(images, 0, 1, out=images)
    if len(names) > 1:
        log.warning("The files are of several kinds, so their scalings differ: %s.", ", ".join(sorted(names)))
    return names


def _zoomed(sensor: Sensor, zoom: float) -> Sensor:
    return dataclasses.replace(
        sensor,
        range_spacing_m=sensor.range_spacing_m * zoom,
        cross_range_spacing_m=sensor.cross_range_spacing_m * zoom,
    )


def _common_sensor(sensors: list[Sensor | None]) -> Sensor | None:
    """The constants that the chips share, to within the 1% by which headers round them."""
    stated = [sensor for sensor in dict.fromkeys(sensors) if sensor]
    constants = [dataclasses.astuple(sensor) for sensor in stated]
    return stated[0] if stated and np.allclose(constants, constants[0], rtol=0.01) else None
