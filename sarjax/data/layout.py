"""The split that a data set's layout states: train and test folders, and lists such as train.txt."""

import contextlib
import logging
import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from sarjax.data.azimuth_lists import matched, read_plain_list
from sarjax.data.chips import SPLITS
from sarjax.data.files import folder_of, parts
from sarjax.data.manifest import absolute
from sarjax.data.names import standard_name
from sarjax.data.records import Catalogue, Record
from sarjax.data.spreadsheet import read_text
from sarjax.errors import InputError

log = logging.getLogger(__name__)

Lists = Mapping[str, Sequence[Record]]  # the rows of each file

_FILLER = re.compile(r"(sets?|list|data|images?|imgs?|chips|split|deg|degrees?)$")
_DEPRESSION = re.compile(r"\d\d[-_ ]?deg", re.IGNORECASE)


def split_named(name: str, strictly: bool = False) -> str:
    """The part that a name such as `TEST_15deg` or `val.txt` says, or "". `strictly`: and nothing else."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    named = {SPLITS.get(_FILLER.sub("", word), "other") for word in words} - {"", "" if strictly else "other"}
    return named.pop() if len(named) == 1 and "other" not in named else ""


def marked_by_folders(records: list[Record]) -> list[Record]:
    """If some chips lie in a test or validation folder, and there is no split column. The others train."""
    if any(record.split for record in records):
        return records
    folders = [tuple(parts(record.path)[:-1]) for record in records]
    shared = len(os.path.commonprefix(list(set(folders))))  # noqa: RUF071 (these are tuples of names)
    named = {each: [split_named(name, strictly=True) for name in each[shared:]] for each in set(folders)}
    marks = {each: next(filter(None, reversed(found)), "train") for each, found in named.items()}
    if len(set(marks.values())) < 2:
        return records
    return [record._replace(split=marks[folder]) for record, folder in zip(records, folders, strict=True)]


def with_classes_from_above(records: list[Record]) -> list[Record]:
    """If every chip's folder is a part or a depression, as in `truck/train/` and `truck/15_DEG/`."""
    folders = {(record.class_name, *parts(record.path)[-2:-1]) for record in records}
    if all(
        name == folder and (split_named(name, True) or _DEPRESSION.fullmatch(name))
        for name, folder in folders
    ):
        return [record._replace(class_name=standard_name(parts(record.path)[-3])) for record in records]
    return records


def rows_of(file: str) -> list[Record]:
    """The chips that a text file lists. One that is named like a part may say anything after each name."""
    with contextlib.suppress(InputError):
        if rows := read_plain_list(file):
            return rows
    lines = read_text(file).splitlines() if split_named(Path(file).name) else []
    names = (re.sub(r"(\.\w+)[\s,;].*|[,;\t].*", r"\1", line.strip()) for line in lines)
    return [Record(absolute(name, folder_of(file)), "", math.nan) for name in names if name]


def keep_listed(catalogue: Catalogue, source: str, rows: Sequence[Record]) -> None:
    """Narrows the chips to those of a list that the user named."""
    listed = set(_paths(catalogue, source, rows))
    if not listed:
        raise InputError(f"{source}: no chip was found for any of its {len(rows):,} rows")
    _leave_out(catalogue, listed, source)


def follow_lists(catalogue: Catalogue, lists: Lists) -> None:
    """Marks the chips of train.txt and its like. With a list to train on, unlisted chips are left out."""
    marks: dict[str, str] = {}  # the list of each chip
    for source, rows in lists.items():
        if Path(source).stem == "trainval" and str(Path(source).with_stem("train")) in lists:
            continue  # it only joins the training and validation lists
        if not split_named(Path(source).name):
            log.warning("%s lists chips, but was not used: name it as the path to read only those.", source)
            continue
        for path in _paths(catalogue, source, rows):
            if (other := marks.setdefault(path, source)) != source:
                raise InputError(
                    f"{path} is in both {other} and {source}: name the list to read, as the path"
                )
    splits = {source: split_named(Path(source).name) for source in dict.fromkeys(marks.values())}
    if "train" in splits.values():
        _leave_out(catalogue, set(marks), " or ".join(splits))
    marked = [splits.get(marks.get(record.path, ""), "train") for record in catalogue.records]
    if len(set(marked)) > 1:
        pairs = zip(catalogue.records, marked, strict=True)
        catalogue.records = [record._replace(split=record.split or mark) for record, mark in pairs]


def _paths(catalogue: Catalogue, source: str, rows: Sequence[Record]) -> list[str]:
    return [path for _, path in matched([record.path for record in catalogue.records], rows, source)]


def _leave_out(catalogue: Catalogue, listed: set[str], source: str) -> None:
    if others := [record.path for record in catalogue.records if record.path not in listed]:
        log.warning("Left out %d chips that are not in %s.", len(others), source)
        catalogue.skipped |= dict.fromkeys(others, "not in the list of chips to use")
        catalogue.records = [record for record in catalogue.records if record.path in listed]
