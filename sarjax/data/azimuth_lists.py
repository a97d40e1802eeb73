"""Azimuth lists as people publish them, and which image each of their rows means."""

import itertools
import logging
import math
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from sarjax.data import manifest, spreadsheet
from sarjax.data.files import folder_of, parts, suffix
from sarjax.data.names import MSTAR_CLASSES, chip_name, folder_class, folder_depression, standard_name
from sarjax.data.pixels import DECODERS
from sarjax.data.records import Record
from sarjax.errors import InputError

log = logging.getLogger(__name__)

COLUMNS = ("path", "azimuth_deg")
_PLAIN_ROW = re.compile(r"([^,;]+?\.\w+)(?:\s+(\d+)(?:\s+(\S+))?)?")


def read_list(path: str, required: Collection[str] = manifest.COLUMNS[:3]) -> list[Record]:
    """A table with a header, or a plain list."""
    return read_plain_list(path) or manifest.read_manifest(path, required)


def read_plain_list(path: str) -> list[Record]:
    """Φ-GAN's lines of a path, then perhaps a class number, then perhaps an azimuth. Other text has none."""
    numbered = enumerate(map(str.strip, spreadsheet.read_text(path).splitlines()), 1)
    lines = [(number, line) for number, line in numbered if line]
    if not lines or not (first := _PLAIN_ROW.fullmatch(lines[0][1][:4096])) or not _names_a_chip(first[1]):
        return []
    folder, numbers, records = folder_of(path), dict[str, str](), []
    form = ("a path", "a path and a class number", "a path, a class number and an azimuth")
    for number, line in lines:
        try:
            if not (row := _PLAIN_ROW.fullmatch(line)) or row.lastindex != first.lastindex:
                raise InputError(f"not {form[(first.lastindex or 1) - 1]}")
            file = manifest.absolute(row[1].strip(), folder)
            if numbers.setdefault(name := folder_class(file), row[2]) != row[2]:
                raise InputError(f"{name} has two class numbers; if those are not classes, add a header")
            azimuth = spreadsheet.parse_angle(row[3], "azimuth") if row[3] else math.nan
            records.append(Record(file, name, azimuth, folder_depression(file)))
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    return records


def _names_a_chip(path: str) -> bool:
    return suffix(path) in (*DECODERS, ".mat") or chip_name(path).number is not None


def has_azimuths(records: Sequence[Record]) -> bool:
    return not all(math.isnan(record.azimuth_deg) for record in records)


def matched(images: Sequence[str], entries: Sequence[Record], source: str) -> list[tuple[Record, str]]:
    """Each row with the image of that name. Formats, letter case and outer folders may differ."""
    by_stem: dict[str, list[str]] = {}
    for path in images:
        by_stem.setdefault(chip_name(path).stem, []).append(path)
    folders, pairs = set(map(_folder, images)), []
    for entry in entries:
        namesakes = by_stem.get(chip_name(entry.path).stem, [])
        if (folder := _folder(entry.path)) in folders:
            namesakes = [image for image in namesakes if _folder(image) == folder]
        if image := _image_of(entry, namesakes, source):
            pairs.append((entry, image))
    if missing := len(entries) - len(pairs):
        log.warning(
            "%s: %d of its %d rows name no image that it can apply to.", source, missing, len(entries)
        )
    return pairs


def label_images(images: Sequence[str], lists: Mapping[str, Sequence[Record]]) -> list[Record]:
    """The images to which the lists give an azimuth."""
    records: dict[str, Record] = {}
    for source, entries in lists.items():
        stated = [entry for entry in entries if not math.isnan(entry.azimuth_deg)]
        for entry, image in matched(images, stated, source):
            if (first := records.setdefault(image, record_of(image, entry)).azimuth_deg) != entry.azimuth_deg:
                raise InputError(
                    f"{source}: {image} is given two azimuths, {first:g}° and {entry.azimuth_deg:g}°"
                )
    return list(records.values())


def _folder(path: str) -> str:
    return "/".join(parts(path)[:-1])


def record_of(image: str, entry: Record) -> Record:
    depression = folder_depression(image) if math.isnan(entry.depression_deg) else entry.depression_deg
    return entry._replace(
        path=image, class_name=entry.class_name or folder_class(image), depression_deg=depression
    )


def _image_of(entry: Record, namesakes: list[str], source: str) -> str | None:
    """MSTAR reuses stems across vehicles, so a row that could mean two images is refused."""
    number = chip_name(entry.path).number
    vehicle = _vehicle(entry, source)
    fits = {
        image: _shared_folders(image, entry.path)
        for image in namesakes
        if number is None or chip_name(image).number in (None, number)
        if not vehicle or folder_class(image) == vehicle or folder_class(image) not in MSTAR_CLASSES
    }
    if _folder(entry.path) != _folder(source) and number is None:  # the row names a folder
        fits = {image: shared for image, shared in fits.items() if shared or folder_class(image) == vehicle}
    best = [image for image, shared in fits.items() if shared == max(fits.values())]
    best = [image for image in best if folder_class(image) == entry.class_name] or best
    best = [image for image in best if image == entry.path] or best
    if len({(_folder(image), chip_name(image)) for image in best}) > 1:
        name = parts(entry.path)[-1]
        raise InputError(f"{source}: {name} could be {best[0]} or {best[-1]}; add its folder to the list")
    return min(best, key=lambda image: suffix(image) in (".jpg", ".jpeg"), default=None)


def _vehicle(entry: Record, source: str) -> str | None:
    """The MSTAR class that a row states, or that its folder or a list named like `t72_tank_132.csv` does."""
    names = (entry.class_name, folder_class(entry.path), Path(source).stem.partition("_")[0])
    return next((name for name in map(standard_name, names) if name in MSTAR_CLASSES), None)


def _shared_folders(a: str, b: str) -> int:
    """How many of the innermost folders two paths have in common."""
    left, right = ([standard_name(name).casefold() for name in parts(path)[-2::-1]] for path in (a, b))
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], zip(left, right, strict=False))))
