"""Finds the chips behind a path."""

from pathlib import Path

from sarjax.data import manifest, phoenix
from sarjax.data.files import blaming, read_bytes
from sarjax.data.records import Catalogue
from sarjax.errors import InputError


def find_chips(path: str | Path, azimuth_list: str | Path = "") -> Catalogue:
    path = Path(path).expanduser().resolve()
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if (path / manifest.MANIFEST_NAME).is_file():
        path /= manifest.MANIFEST_NAME
    if path.suffix == ".csv":
        return Catalogue(manifest.read_manifest(path), provenance=manifest.read_provenance(path))
    catalogue = Catalogue()
    for file in map(str, sorted(path.rglob("*")) if path.is_dir() else [path]):
        if Path(file).is_file() and phoenix.is_phoenix(head := read_bytes(file, phoenix.MAX_HEADER_BYTES)):
            with blaming(file):
                catalogue.records.append(phoenix.record(file, phoenix.parse_header(head)))
    if not catalogue.records:
        raise InputError(f"{path}: no chips and no manifest.csv")
    return catalogue
