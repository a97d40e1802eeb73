"""Writes chips as a data set that `read_chips` gives back unchanged."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from sarjax.data import manifest
from sarjax.data.chips import Chips
from sarjax.data.records import Provenance, Record
from sarjax.errors import InputError

FORMATS = ("png", "npy")
_CHIP_NAME = re.compile(r"\d{6,}_[\w-]*_\d{3}\.\d\d\.(png|npy)")


def write_chips(
    folder: str | Path, batches: Chips | Iterable[Chips], file_format: str = "png", overwrite: bool = False
) -> int:
    """Writes a file a chip, one batch at a time, and then the manifest. Returns the number of chips.

    A folder that is not empty is refused before the first batch is drawn. With `overwrite`, chips from
    an earlier call are removed once the first batch has come, and all other files stay.
    An .npy holds complex, boolean and unbounded values as they are.
    """
    folder = Path(folder).expanduser().resolve()
    if file_format not in FORMATS:
        raise InputError(f"the format is {file_format!r}, and must be one of {', '.join(FORMATS)}")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, not a folder")
    if not overwrite and folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty: choose another folder, or ask to overwrite it")
    index = folder / manifest.MANIFEST_NAME
    if index.exists() and not manifest.provenance_path(index).exists():
        raise InputError(f"{index} was not written by sarjax, and will not be overwritten")
    records: list[Record] = []
    for chips in [batches] if isinstance(batches, Chips) else batches:
        if not np.isfinite(chips.images).all():
            raise InputError("a chip has NaN or infinite pixels")
        if file_format == "png" and np.iscomplexobj(chips.images):
            raise InputError("a PNG cannot hold complex values: choose the format npy")
        if len(chips) and not records:
            _clear(folder)
            manifest.write_provenance(index, Provenance.of(chips))
        for image, record in zip(chips.images, manifest.records_of(chips), strict=True):
            path = folder / f"{_stem(len(records), record)}.{file_format}"
            _save(path, image)
            records.append(record._replace(path=str(path)))
    if not records:
        raise InputError("there are no chips to write")
    manifest.write_records(index, records)
    return len(records)


def _stem(number: int, record: Record) -> str:
    """The number keeps names apart, so the class can be cut down to what every file system takes."""
    name = re.sub(r"[^\w-]+", "-", record.class_name).strip("-")[:40]
    return f"{number:06d}_{name}_{record.azimuth_deg % 360:06.2f}"


def _clear(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / manifest.MANIFEST_NAME).unlink(missing_ok=True)
    for path in folder.iterdir():
        if _CHIP_NAME.fullmatch(path.name):
            path.unlink()


def _save(path: Path, image: np.ndarray) -> None:
    with path.open("xb") as file:
        if path.suffix == ".npy":
            np.save(file, image.astype(np.float32) if image.dtype.kind == "f" else image)
        else:
            Image.fromarray(np.round(255.0 * np.clip(image, 0, 1)).astype(np.uint8)).save(
                file, "PNG", compress_level=1
            )
