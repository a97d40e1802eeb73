"""From a manifest or a folder to `Chips`."""

import dataclasses
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sarjax.data.chips import Chips
from sarjax.data.discovery import NO_AZIMUTH, find_chips
from sarjax.data.files import blaming
from sarjax.data.names import match_classes
from sarjax.data.pixels import Pixels, read_pixels
from sarjax.data.preprocessing import Preprocessing, amplitude, scale
from sarjax.data.records import Catalogue, Provenance, Record
from sarjax.errors import InputError
from sarjax.physics.sensor import Sensor

log = logging.getLogger(__name__)


def read_chips(
    path: str | Path,
    size: int = 128,
    *,
    classes: Sequence[str] = (),
    azimuth_list: str | Path = "",
    **options: Any,
) -> Chips:
    """Reads a manifest, a folder, an archive or one labelled chip.

    Args:
        path: what to read.
        size: the side that chips are centre-cropped or padded to.
        classes: the classes to keep; all of them if empty.
        azimuth_list: a file with the azimuths of images in class folders.
        **options: the other fields of `Preprocessing`, such as `scaling` and `shadow`.
    """
    preprocessing = Preprocessing(size, **options)
    return prepare(select(path, classes, azimuth_list), preprocessing)


def read_image(path: str | Path, size: int = 128, **options: Any) -> Chips:
    """One chip that needs no labels. Its class is "" and its angles are NaN."""
    record = Record(str(Path(path).expanduser().absolute()), "", np.nan)
    return prepare(Catalogue([record]), Preprocessing(size, **options))


def select(path: str | Path, classes: Sequence[str] = (), azimuth_list: str | Path = "") -> Catalogue:
    """The records of the chosen classes. A damaged chip is an error, never a silent gap."""
    catalogue = find_chips(path, azimuth_list)
    if catalogue.faults:
        raise InputError(catalogue.faults[0])
    if unlabelled := sum(reason == NO_AZIMUTH for reason in catalogue.skipped.values()):
        log.warning("Left out %d images that have no azimuth; `sarjax data` names them.", unlabelled)
    if classes:
        wanted = [classes] if isinstance(classes, str) else classes
        names = match_classes(wanted, (record.class_name for record in catalogue.records))
        kept = (record for record in catalogue.records if record.class_name in names)
        catalogue.records = [record._replace(class_name=names[record.class_name]) for record in kept]
    return catalogue


def prepare(catalogue: Catalogue, options: Preprocessing) -> Chips:
    """Decodes, frames and scales every chip of a catalogue."""
    images = np.empty((len(catalogue.records), options.size, options.size), np.float32)
    options, smallest = options.of(catalogue), options.size
    sources = []  # of each file, all but its pixels
    for image, record in zip(images, catalogue.records, strict=True):
        pixels = read_pixels(record.path)
        smallest = min(smallest, *pixels.values.shape)
        image[:], zoom = options.frame(amplitude(pixels.values))
        sensor = catalogue.provenance.sensor if catalogue.provenance else pixels.sensor
        sources.append(pixels._replace(values=np.empty(0, pixels.values.dtype), sensor=_zoomed(sensor, zoom)))
    if smallest < options.size and not options.resize:
        log.warning(
            "Chips as small as %d pixels are padded to %d. Background losses and scores count the padding: "
            "lower data.size to avoid it.",
            smallest,
            options.size,
        )
    found = catalogue.provenance or Provenance(azimuth_period_deg=min(p.azimuth_period_deg for p in sources))
    provenance = Provenance(
        _scale_in_place(images, sources, catalogue, options.scaling),
        _common_sensor([pixels.sensor for pixels in sources]),
        options.azimuth_period_deg or found.azimuth_period_deg,
        found.simulated,
    )
    return labelled(images, catalogue.records, provenance, options)


def labelled(
    images: np.ndarray, records: Sequence[Record], provenance: Provenance, options: Preprocessing
) -> Chips:
    paths, classes, azimuths, depressions, serials, _ = map(np.array, zip(*records, strict=True))
    azimuths = options.azimuths(azimuths, provenance.azimuth_period_deg)
    return Chips(images, classes, azimuths, depressions, serials, paths, **vars(provenance))


def _scale_in_place(images: np.ndarray, sources: list[Pixels], catalogue: Catalogue, asked: str) -> str:
    """Returns the name of the scaling that the images now have."""
    if catalogue.provenance:
        np.clip(images, 0, 1, out=images)
        names = {catalogue.provenance.scaling}
    else:
        names = set(_scale_each(images, sources, catalogue.records, asked))
    scaling = "+".join(sorted(names))
    if len(names) > 1:
        log.warning("The files are of several kinds, so their scalings differ: %s.", scaling)
    elif asked not in ("auto", scaling):
        log.warning("Scaling %s was not applied: 8-bit images and sarjax's output are scaled already.", asked)
    return scaling


def _scale_each(
    images: np.ndarray, sources: list[Pixels], records: list[Record], asked: str
) -> Iterator[str]:
    """Real numbers are judged together, so that all of them get the same scaling."""
    real = [image for image, pixels in zip(images, sources, strict=True) if pixels.values.dtype.kind != "c"]
    for_real = "as-is" if all(image.min() >= 0 and image.max() <= 1 for image in real) else "linear"
    for image, pixels, record in zip(images, sources, records, strict=True):
        if pixels.values.dtype == np.uint8:
            yield pixels.scaling
            continue
        name = asked if asked != "auto" else "clipped" if pixels.values.dtype.kind == "c" else for_real
        with blaming(record.path):
            image[:] = scale(image, name)
        yield name


def _zoomed(sensor: Sensor | None, zoom: float) -> Sensor | None:
    return sensor and dataclasses.replace(
        sensor,
        range_spacing_m=sensor.range_spacing_m * zoom,
        cross_range_spacing_m=sensor.cross_range_spacing_m * zoom,
    )


def _common_sensor(sensors: list[Sensor | None]) -> Sensor | None:
    """The constants that the chips share, to within the 1% by which headers round them."""
    stated = [sensor for sensor in dict.fromkeys(sensors) if sensor]
    constants = [dataclasses.astuple(sensor) for sensor in stated]
    return stated[0] if stated and np.allclose(constants, constants[0], rtol=0.01) else None
