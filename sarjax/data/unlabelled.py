"""Images that no list gives an azimuth, as chips beside those that have one."""

import collections
import math
from collections.abc import Mapping, Sequence
from pathlib import PurePath

from sarjax.data import azimuth_lists, layout
from sarjax.data.files import parts
from sarjax.data.names import folder_class, folder_depression
from sarjax.data.provenance import CHIP_NAME
from sarjax.data.records import Catalogue, Record
from sarjax.data.search import NO_AZIMUTH


def add_unlabelled(catalogue: Catalogue, blank_rows: Mapping[str, Sequence[Record]]) -> None:
    """Each has the labels of its row in a list, or else a class from its folder, which may be none."""
    files = [file for file, reason in catalogue.skipped.items() if reason == NO_AZIMUTH]
    files = [file for file in files if not CHIP_NAME.fullmatch(parts(file)[-1])]  # layers of generated chips
    classes = collections.defaultdict(set)
    for record in catalogue.records:
        classes[tuple(parts(record.path)[:-1])].add(record.class_name)
    depths = set(map(len, classes))
    records = {record.path: record for record in catalogue.records}
    for file in files:
        folder = tuple(parts(file)[:-1])
        if folder in classes:
            name = min(classes[folder]) if len(classes[folder]) == 1 else ""
        else:
            name = _class_folder(file) if len(folder) in depths else ""
        records[file] = Record(file, name, math.nan, folder_depression(file))
        del catalogue.skipped[file]
    blank = [file for file, record in records.items() if math.isnan(record.azimuth_deg)]
    for source, rows in blank_rows.items():
        records |= {
            image: azimuth_lists.record_of(image, row)
            for row, image in azimuth_lists.matched(blank, rows, source)
        }
    catalogue.records = [records[file] for file in sorted(records)]


def _class_folder(file: str) -> str:
    """In a layout such as T72/test/, the folder above."""
    name = folder_class(file)
    return folder_class(str(PurePath(file).parent)) if layout.split_named(name, strictly=True) else name
