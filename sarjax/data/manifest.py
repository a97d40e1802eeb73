"""Manifests: a row of labels for each chip."""

import collections
import csv
import logging
import math
import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from sarjax.data import spreadsheet
from sarjax.data.chips import ESTIMATED, SPLITS, UNSURE, Chips, Split
from sarjax.data.files import folder_of, split_member
from sarjax.data.provenance import with_provenance
from sarjax.data.records import Record
from sarjax.errors import InputError
from sarjax.ownership import Kind, writing

log = logging.getLogger(__name__)

MANIFEST_NAME = "manifest.csv"
COLUMNS = (
    "path",
    "class",
    "azimuth_deg",
    "depression_deg",
    "serial",
    "split",
    "azimuth_convention",
    "azimuth_source",
)
OUR_CONVENTION = "sarjax"
_UNKNOWN = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")


def read_manifest(path: str | Path, required: Collection[str] = COLUMNS[:3]) -> list[Record]:
    """Every row, in order, with absolute paths. No chip is opened.

    The `required` columns must be there and filled, but for azimuths, which are NaN where they are blank.
    """
    path, records = Path(path), []
    folder = folder_of(str(path))
    of_a_run = path.name == "split.csv" and is_work_folder(folder)
    rows = spreadsheet.read_rows(str(path), spreadsheet.read_text(str(path)), required)
    for line, cells in rows:
        try:
            if empty := [column for column in required if not cells[column] and column != "azimuth_deg"]:
                raise InputError(f"{empty[0]} is empty")
            records.append(_record(collections.defaultdict(str, cells), folder, of_a_run))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    if not records:
        raise InputError(f"{path}: no rows below the header")
    if any(record.depression_deg < 0 for record in records):
        log.warning("%s: negative depressions are read as the same angles below the horizon.", path)
        records = [record._replace(depression_deg=abs(record.depression_deg)) for record in records]
    return with_provenance(records, path)


def is_work_folder(folder: str) -> bool:
    return Path(folder, "checkpoints").is_dir() and Path(folder, "split.csv").is_file()


def _record(cells: dict[str, str], folder: str, of_a_run: bool) -> Record:
    if cells["split"].lower() not in SPLITS:
        raise InputError(f"split is {cells['split']!r}, and must be train, test or unused")
    if cells["convention"].lower() not in ("", OUR_CONVENTION):
        raise InputError(
            f"azimuth_convention is {cells['convention']!r}, and must be blank or {OUR_CONVENTION}"
        )
    if (source := cells["azimuth_source"].lower()) not in ("", ESTIMATED, UNSURE):
        raise InputError(f"azimuth_source is {source!r}, and must be blank, {ESTIMATED} or {UNSURE}")
    azimuth, depression = ("" if cells[name].lower() in _UNKNOWN else cells[name] for name in COLUMNS[2:4])
    return Record(
        cells["path"] and absolute(cells["path"], folder),
        spreadsheet.parse_name(cells["class"], "class"),
        spreadsheet.parse_angle(azimuth, "azimuth_deg") if azimuth else math.nan,
        spreadsheet.parse_angle(depression, "depression_deg", 90) if depression else math.nan,
        spreadsheet.parse_name(cells["serial"], "serial"),
        SPLITS[cells["split"].lower()],
        of_a_run or bool(cells["convention"]),
        azimuth_source=source if azimuth else "",
    )


def absolute(path: str, folder: str) -> str:
    """A listed path, with either kind of slash, taken from the list's folder."""
    file, member = split_member(path.replace("\\", "/"))
    return os.path.normpath(Path(folder, file)) + (member and f"!{member}")


def write_records(
    path: str | Path,
    records: Sequence[Record],
    kind: Kind = "manifest",
    more: Mapping[str, Sequence[str]] = {},
) -> None:
    """Paths below the manifest's folder are written relative to it. The file appears whole or not at all.

    `more` are further columns, by their headings.
    """
    path = Path(path)
    prefix = f"{path.parent.resolve()}{os.sep}"
    estimated = any(record.azimuth_source for record in records)
    converted = any(record.converted and not record.provenance for record in records)
    width = 8 if estimated else 7 if converted else 6 if any(record.split for record in records) else 5
    with writing(path, kind) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow([*COLUMNS[:width], *more])
        for record, *cells in zip(records, *more.values(), strict=True):
            writer.writerow(_cells(record, prefix)[:width] + cells)


def _cells(record: Record, prefix: str) -> list[str]:
    path = record.path.removeprefix(prefix).replace(os.sep, "/")
    angles = (record.azimuth_deg, record.depression_deg)
    return [
        path if path == spreadsheet.text_cell(path).strip() else f"./{path}",
        spreadsheet.text_cell(record.class_name),
        *("" if math.isnan(angle) else repr(float(angle)).removesuffix(".0") for angle in angles),
        spreadsheet.text_cell(record.serial),
        record.split,
        OUR_CONVENTION * record.converted,
        record.azimuth_source,
    ]


def records_of(chips: Chips, split: str = "") -> list[Record]:
    columns = (
        chips.paths,
        chips.classes,
        chips.azimuths_deg,
        chips.depressions_deg,
        chips.serials,
        chips.splits,
    )
    records = (Record(*row) for row in zip(*(column.tolist() for column in columns), strict=True))
    return [
        record._replace(split=split or record.split, azimuth_source=source)
        for record, source in zip(records, chips.azimuth_sources.tolist(), strict=True)
    ]


def write_split(path: str | Path, split: Split, converted: bool = False) -> None:
    """`converted` says that the azimuths differ from the source's, which each row then states."""
    records = records_of(split.train, "train") + records_of(split.test, "test")
    write_records(path, [record._replace(converted=converted) for record in records], "run")
