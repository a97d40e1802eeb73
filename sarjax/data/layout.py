"""The split that a data set's layout states: train and test folders, and lists such as train.txt."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from sarjax.data.azimuth_lists import matched
from sarjax.data.files import parts
from sarjax.data.manifest import SPLITS
from sarjax.data.records import Catalogue, Record
from sarjax.errors import InputError

log = logging.getLogger(__name__)

Lists = Mapping[str, Sequence[Record]]  # the rows of each file


def split_named(name: str) -> str:
    """The part that a name such as `train`, `TEST_15deg` or `val.txt` stands for, or ""."""
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    named = {SPLITS.get(re.sub(r"(set|list|data)$", "", word), "") for word in words} - {""}
    return named.pop() if len(named) == 1 else ""


def marked_by_folders(records: list[Record]) -> list[Record]:
    """If there are folders of more than one part, and no split column. Chips in none of them train."""
    if any(record.split for record in records):
        return records
    folders = [tuple(parts(record.path)[:-1]) for record in records]
    shared = len(os.path.commonprefix(list(set(folders))))  # noqa: RUF071 (these are tuples of names)
    marks = {each: next(filter(None, map(split_named, each[shared:][::-1])), "") for each in set(folders)}
    if len(set(marks.values()) - {""}) < 2:
        return records
    return [each._replace(split=marks[at] or "train") for each, at in zip(records, folders, strict=True)]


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
