"""Writes chips as a data set that `read_chips` gives back unchanged."""

import collections
import functools
import itertools
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from sarjax.data.chips import Chips
from sarjax.data.manifest import COLUMNS, MANIFEST_NAME, read_manifest, records_of, write_records
from sarjax.data.provenance import CHIP_NAME, SIDECAR_NAME, provenance_text, read_provenance
from sarjax.data.records import Provenance, Record
from sarjax.errors import InputError
from sarjax.ownership import Ledger, write_text

FORMATS = ("png", "npy")
FEWEST_LEVELS = 6  # of 255: darker clutter than this would lose its speckle in 8 bits


class Beside(NamedTuple):
    """What goes with a batch of chips. Each has a column in the manifest."""

    layers: Mapping[str, tuple[np.ndarray, str]]  # maps behind the chips, and the format of their files
    columns: Mapping[str, Sequence[str]]


def write_chips(
    folder: str | Path,
    batches: Chips | Iterable[Chips],
    file_format: str = "png",
    overwrite: bool = False,
    beside: Iterable[Beside] = itertools.repeat(Beside({}, {})),
) -> int:
    """Writes a file a chip, one batch at a time, and then the manifest. Returns the number of chips.

    A folder that is not empty is refused before the first batch is drawn. With `overwrite`, chips from
    an earlier call are removed once the first batch has come, and all other files stay.
    PNGs have 8 bits, or 16 if the first batch needs them. An .npy holds any values as they are.
    """
    if file_format not in FORMATS:
        raise InputError(f"the format is {file_format!r}, and must be one of {', '.join(FORMATS)}")
    ledger = _claimed(Path(folder).expanduser().resolve(), overwrite)
    records: list[Record] = []
    more: dict[str, list[str]] = collections.defaultdict(list)
    for chips, others in zip(
        filter(len, [batches] if isinstance(batches, Chips) else batches), beside, strict=False
    ):
        for images, suffix in ((chips.images, file_format), *others.layers.values()):
            if not np.isfinite(images).all():
                raise InputError("a chip has NaN or infinite pixels")
            if suffix == "png" and np.iscomplexobj(images):
                raise InputError("a PNG cannot hold complex values: choose the format npy")
        if not records:
            ledger.remove(list(ledger.digests))
            write_text(ledger.folder / SIDECAR_NAME, provenance_text(Provenance.of(chips)), "chips")
            dark = chips.images.dtype.kind == "f" and np.median(chips.images) < FEWEST_LEVELS / 255
            save = functools.partial(_save, ledger, np.uint16 if dark else np.uint8)
        for row, record in enumerate(records_of(chips)):
            for layer, (images, suffix) in others.layers.items():
                more[layer].append(save(_stem(len(records), record, layer), suffix, images[row]).name)
            records.append(
                record._replace(path=str(save(_stem(len(records), record), file_format, chips.images[row])))
            )
        for heading, cells in others.columns.items():
            more[heading] += cells
    if not records:
        raise InputError("there are no chips to write")
    write_records(ledger.folder / MANIFEST_NAME, records, "chips", more)
    return len(records)


def _claimed(folder: Path, overwrite: bool) -> Ledger:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    if not overwrite and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty: choose another folder, or ask to overwrite it")
    ledger = Ledger(folder, "chips")
    if not ledger.digests and read_provenance(folder / SIDECAR_NAME):
        ledger.adopt(_listed_set(folder))
    ledger.check(MANIFEST_NAME)
    ledger.check(SIDECAR_NAME)
    return ledger


def _listed_set(folder: Path) -> list[str]:
    """The files of a set that has no ledger, if its manifest lists only the chips that sarjax numbered."""
    if not (folder / MANIFEST_NAME).exists():
        return [SIDECAR_NAME]
    headings = ",".join(COLUMNS[:5]).encode()
    if not (folder / MANIFEST_NAME).read_bytes().startswith((headings + b"\n", headings + b",confidence\n")):
        return []
    paths = [Path(record.path) for record in read_manifest(folder / MANIFEST_NAME)]
    for number, path in enumerate(paths):
        if path.parent != folder or not (name := CHIP_NAME.fullmatch(path.name)) or int(name[1]) != number:
            return []
    return [SIDECAR_NAME, MANIFEST_NAME, *(path.name for path in paths)]


def _stem(number: int, record: Record, layer: str = "") -> str:
    """The number keeps names apart, so the class can be cut down to what every file system takes."""
    name = re.sub(r"[^\w-]+", "-", record.class_name).strip("-")[:40] + (layer and f"-{layer}")
    return f"{number:06d}_{name}_{np.nan_to_num(record.azimuth_deg) % 360:06.2f}"


def _save(ledger: Ledger, depth: type[np.unsignedinteger], stem: str, suffix: str, image: np.ndarray) -> Path:
    while os.path.lexists(path := ledger.folder / f"{stem}.{suffix}"):  # somebody else's
        stem += "-"
    with ledger.writing(path.name) as scratch:
        if suffix == "npy":
            np.save(scratch, image.astype(np.float32) if image.dtype.kind == "f" else image)
        else:
            levels = np.round(float(np.iinfo(depth).max) * np.clip(image, 0, 1))
            Image.fromarray(levels.astype(depth)).save(scratch, compress_level=1)
    return path
