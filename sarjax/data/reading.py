"""From a manifest or a folder to `Chips`."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sarjax.data.chips import Chips
from sarjax.data.discovery import find_chips
from sarjax.data.names import match_classes, respellings
from sarjax.data.preparation import prepare
from sarjax.data.preprocessing import Preprocessing
from sarjax.data.provenance import with_provenance
from sarjax.data.records import Record
from sarjax.data.search import NO_AZIMUTH
from sarjax.errors import InputError

log = logging.getLogger(__name__)


def read_chips(
    path: str | Path,
    size: int | None = None,
    *,
    classes: Sequence[str] = (),
    azimuth_list: str | Path = "",
    follow_layout: bool = True,
    **options: Any,
) -> Chips:
    """Reads a manifest, a folder, an archive or one chip. An azimuth that nothing states is NaN.

    Args:
        path: what to read.
        size: the side that chips are centre-cropped or padded to; by default their own, up to 128.
        classes: the classes to keep; all of them if empty.
        azimuth_list: a file with the azimuths of images in class folders.
        follow_layout: whether train and test folders and lists divide the chips.
        **options: the other fields of `Preprocessing`, such as `scaling` and `shadow`.
    """
    preprocessing = Preprocessing(size, **options)
    return prepare(select(path, classes, azimuth_list, follow_layout), preprocessing)


def read_image(path: str | Path, size: int | None = None, **options: Any) -> Chips:
    """One chip that needs no labels. Its class is "" and its angles are NaN."""
    record = Record(str(Path(path).expanduser().absolute()), "", np.nan)
    return prepare(with_provenance([record]), Preprocessing(size, **options))


def select(
    path: str | Path, classes: Sequence[str] = (), azimuth_list: str | Path = "", follow_layout: bool = True
) -> list[Record]:
    """The records of the chosen classes. A damaged chip is an error, never a silent gap."""
    catalogue = find_chips(path, azimuth_list, follow_layout)
    if catalogue.faults:
        raise InputError(catalogue.faults[0])
    if unlabelled := sum(reason == NO_AZIMUTH for reason in catalogue.skipped.values()):
        log.warning("Left out %d images that have no azimuth; `sarjax data` names them.", unlabelled)
    return _of_classes(catalogue.records, classes) if classes else catalogue.records


def _of_classes(records: list[Record], classes: Sequence[str]) -> list[Record]:
    present = sorted({record.class_name for record in records})
    names = match_classes([classes] if isinstance(classes, str) else classes, present)
    for first, other in respellings(present):
        if first in names and names.get(other) == names[first]:
            log.warning("%s and %s are taken as spellings of one class.", first, other)
        elif (first in names) != (other in names):
            log.warning("Only one of %s and %s is read, but they look like one class.", first, other)
    return [each._replace(class_name=names[each.class_name]) for each in records if each.class_name in names]
