"""What is worth knowing of a data set before training on it."""

import collections
import hashlib
import logging
import math
from collections.abc import Iterator, Sequence

import numpy as np

from sarjax.data.chips import Split
from sarjax.data.manifest import records_of
from sarjax.data.names import standard_name
from sarjax.data.records import Record
from sarjax.errors import InputError

log = logging.getLogger(__name__)

CONSTANT = "every pixel has the same value"
DARK = 0.1  # a set whose brightest pixel is below this has the wrong scaling


def digest(image: np.ndarray) -> bytes:
    return hashlib.sha1(np.ascontiguousarray(image).data, usedforsecurity=False).digest()


def doubts(records: Sequence[Record], digests: Sequence[bytes]) -> Iterator[str]:
    """A line for each thing that is allowed, and is more often a mistake."""
    first: dict[bytes, int] = {}
    repeats = [(first[key], row) for row, key in enumerate(digests) if first.setdefault(key, row) != row]
    if repeats:
        a, b = (records[row].path for row in repeats[0])
        example = f"{a} is listed twice" if a == b else f"{b} has the pixels of {a}"
        yield f"duplicate chips: {len(repeats):,}; for one, {example}"
    counts = collections.Counter(record.class_name for record in records)
    if single := [name for name, count in counts.items() if count == 1]:
        yield f"classes with only one chip, which cannot show how a target turns: {', '.join(single)}"
    spellings: dict[str, str] = {}
    for name in counts:
        if (other := spellings.setdefault(standard_name(name).casefold(), name)) != name:
            yield f"{other} and {name} are taken as two classes, but look like spellings of one"
    azimuths = {record.azimuth_deg for record in records}
    if len(azimuths) > 7 and all(min(angle % 360, -angle % 360) <= 2 * math.pi for angle in azimuths):
        yield "every azimuth is within 6.3° of zero: sarjax takes degrees, and these look like radians"


def check_split(split: Split) -> None:
    """Refuses blank chips and test chips that also train, and logs the doubts about the training chips."""
    for chips in (split.train, split.test):
        if (blank := np.ptp(chips.images, axis=(1, 2)) == 0).any():
            raise InputError(
                f"{chips.paths[blank][0]}: {CONSTANT}; leave it out, as `sarjax data --manifest` does"
            )
    digests = [digest(image) for image in split.train.images]
    trained = dict(zip(digests, split.train.paths, strict=True))
    for image, path in zip(split.test.images, split.test.paths, strict=True):
        if (twin := trained.get(digest(image))) is not None:
            raise InputError(f"test chip {path} is a duplicate of training chip {twin}: remove one")
    for line in doubts(records_of(split.train), digests):
        log.warning("In the training chips, %s.", line)
    if (peak := split.train.images.max()) < DARK:
        log.warning("The brightest training pixel is %.2g of full scale: consider data.scaling=linear.", peak)
