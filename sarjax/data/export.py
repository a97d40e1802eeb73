"""A protocol's chips as three manifests, for generators outside sarjax."""

import os
from pathlib import Path

from sarjax.data.chips import Chips, Split
from sarjax.data.manifest import MANIFEST_NAME, read_manifest, records_of, write_records
from sarjax.data.options import DataOptions
from sarjax.data.preparation import prepare
from sarjax.data.records import Record
from sarjax.data.writing import write_chips
from sarjax.errors import InputError
from sarjax.ownership import check_replaceable

PARTS = {"train": "train", "test": "test", "reference": ""}  # each with what its split column says


def check_export(folder: Path, overwrite: bool) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    for part in PARTS:
        check_replaceable(path := folder / f"{part}.csv", "manifest")
        if os.path.lexists(path) and not overwrite:
            raise InputError(f"{path} exists: choose another folder, or give --overwrite")


def export_split(split: Split, folder: Path, file_format: str | None, overwrite: bool) -> bool:
    """Returns whether the chips were copied, as they are if their own files would read as other chips."""
    if not len(split.test):
        raise InputError(f"there are no test chips to export ({split.description})")
    parts: dict[str, Chips] = {part: getattr(split, part) for part in PARTS}
    copied = bool(file_format) or not all(map(_read_back_unchanged, parts.values()))
    listed = {
        part: _copies(chips, folder / part, file_format or "npy", overwrite) if copied else records_of(chips)
        for part, chips in parts.items()
    }
    for part, records in listed.items():
        write_records(folder / f"{part}.csv", [record._replace(split=PARTS[part]) for record in records])
    return copied


def _read_back_unchanged(chips: Chips) -> bool:
    """Whether the files give these chips with no options, which is how `sarjax evaluate` will read them."""
    if "" in chips.paths:
        return False
    try:
        again = prepare(records_of(chips), DataOptions())
    except InputError:
        return False
    return (again.fingerprint(), again.azimuth_period_deg) == (chips.fingerprint(), chips.azimuth_period_deg)


def _copies(chips: Chips, folder: Path, file_format: str, overwrite: bool) -> list[Record]:
    write_chips(folder, chips, file_format, overwrite)
    return read_manifest(folder.resolve() / MANIFEST_NAME)
