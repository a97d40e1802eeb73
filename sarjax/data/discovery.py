"""Finds the chips behind a path: through its manifest, its lists, or a search of its files."""

import os
from collections.abc import Sequence
from pathlib import Path

from sarjax.data import azimuth_lists, layout, manifest
from sarjax.data.files import split_member, suffix
from sarjax.data.records import Catalogue, Record
from sarjax.data.search import LIST_SUFFIXES, Search
from sarjax.data.unlabelled import add_unlabelled
from sarjax.errors import InputError
from sarjax.options import as_path


def find_chips(
    path: str | os.PathLike,
    azimuth_list: str | Path = "",
    follow_layout: bool = True,
    unlabelled: bool = False,
) -> Catalogue:
    """`path` is a manifest, a folder, a zip archive or one chip. Files are opened only for their labels.

    With `unlabelled`, images that have no azimuth are chips even where others have one.
    """
    path = as_path(path, "path")
    path = path.parent.resolve() / path.name if path.is_file() else path.resolve()
    if not Path(split_member(str(path))[0]).exists():
        raise InputError(f"{path}: no such file or folder")
    if path.is_file() and path.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise InputError(f'{path} is a workbook: save it as "CSV UTF-8"')
    if not azimuth_list and (path / manifest.MANIFEST_NAME).is_file():
        path /= manifest.MANIFEST_NAME
    lists: dict[str, Sequence[Record]] = {}  # that may divide the chips
    if path.is_file() and path.suffix.lower() in LIST_SUFFIXES:
        if azimuth_list:
            raise InputError(f"{path} has its own azimuths: an azimuth list goes with a folder of images")
        catalogue = _listed(path)
        beside = ("[!.]*.txt", "*/[!.]*.txt") if path.name == manifest.MANIFEST_NAME else ()
        texts = [str(file) for pattern in beside for file in sorted(path.parent.glob(pattern))]
    else:
        search = Search(str(path))
        catalogue = search.run(str(azimuth_list), follow_layout)
        if unlabelled:
            add_unlabelled(catalogue, search.blank_rows)
        texts = [
            file
            for file in search.lists
            if suffix(file) == ".txt" and file not in search.labelling and not azimuth_list
        ]
        lists = {file: rows for file, rows in search.labelling.items() if layout.split_named(Path(file).name)}
    if not catalogue.records:
        example = next((f"; {Path(file).name} is {why}" for file, why in catalogue.skipped.items()), "")
        raise InputError(next(iter(catalogue.faults), f"{path}: no chips and no manifest.csv{example}"))
    if follow_layout:
        layout.follow_lists(
            catalogue, lists | {file: rows for file in texts if (rows := layout.rows_of(file))}
        )
        catalogue.records = layout.marked_by_folders(layout.with_classes_from_above(catalogue.records))
    return catalogue


def _listed(path: Path) -> Catalogue:
    """A manifest's rows. A plain list with no azimuths picks from the labelled chips around it."""
    plain = azimuth_lists.read_plain_list(str(path))
    if not plain or azimuth_lists.has_azimuths(plain):
        return Catalogue(plain or manifest.read_manifest(path))
    folders = {Path(row.path).parent for row in plain}
    elsewhere = all(folder.is_dir() and not folder.is_relative_to(path.parent) for folder in folders)
    catalogue = find_chips(os.path.commonpath(list(folders)) if elsewhere else path.parent, "", False)
    layout.keep_listed(catalogue, str(path), plain)
    return catalogue
