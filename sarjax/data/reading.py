"""From a manifest or a folder to `Chips`."""

import logging
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from sarjax.data.chips import Chips
from sarjax.data.discovery import find_chips
from sarjax.data.names import match_classes, respellings
from sarjax.data.options import Preprocessing
from sarjax.data.preparation import prepare
from sarjax.data.provenance import with_provenance
from sarjax.data.records import Record
from sarjax.data.search import NO_AZIMUTH
from sarjax.errors import InputError
from sarjax.options import as_path

log = logging.getLogger(__name__)


def read_chips(path: str | os.PathLike, size: int | None = None, **options: Any) -> Chips:
    """Reads a manifest, a folder, an archive or one chip. An azimuth that nothing states is NaN.

    Args:
        path: what to read.
        size: the side that chips are centre-cropped or padded to; by default their own, up to 128.
        **options: the other fields of `Preprocessing`, such as `classes`, `azimuth_list` and `shadow`.
    """
    preprocessing = Preprocessing.given(size=size, **options)
    return prepare(select(path, preprocessing), preprocessing)


def read_image(path: str | os.PathLike, size: int | None = None, **options: Any) -> Chips:
    """One chip that needs no labels. Its class is "" and its angles are NaN."""
    record = Record(str(as_path(path, "path").absolute()), "", np.nan)
    return prepare(with_provenance([record]), Preprocessing.given(size=size, **options))


def select(path: str | os.PathLike, options: Preprocessing, unlabelled: bool = False) -> list[Record]:
    """The records of the chosen classes. A damaged chip is an error, never a silent gap."""
    catalogue = find_chips(path, options.azimuth_list, options.follow_layout, unlabelled)
    if catalogue.faults:
        raise InputError(catalogue.faults[0])
    if count := sum(reason == NO_AZIMUTH for reason in catalogue.skipped.values()):
        log.warning("Left out %d images that have no azimuth; `sarjax data` names them.", count)
    return _of_classes(catalogue.records, options.classes) if options.classes else catalogue.records


def _of_classes(records: list[Record], classes: Sequence[str]) -> list[Record]:
    present = sorted({record.class_name for record in records})
    names = match_classes(classes, present)
    for first, other in respellings(present):
        if first in names and names.get(other) == names[first]:
            log.warning("%s and %s are taken as spellings of one class.", first, other)
        elif (first in names) != (other in names):
            log.warning("Only one of %s and %s is read, but they look like one class.", first, other)
    return [each._replace(class_name=names[each.class_name]) for each in records if each.class_name in names]
