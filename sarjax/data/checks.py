"""What is worth knowing of a data set before training on it."""

import collections
import hashlib
import logging
import math
from collections.abc import Iterator, Sequence

import numpy as np

from sarjax.data.chips import Chips, Split
from sarjax.data.conventions import findings
from sarjax.data.manifest import records_of
from sarjax.data.names import respellings
from sarjax.data.options import DataOptions
from sarjax.data.records import Record
from sarjax.errors import InputError

log = logging.getLogger(__name__)

CONSTANT = "every pixel has the same value"
DARK = 0.1  # of full scale: a chip whose brightest pixel is below this has few levels left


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
    for first_name, name in respellings(counts):
        yield f"{first_name} and {name} are taken as two classes, but look like spellings of one"
    azimuths = {record.azimuth_deg for record in records if not math.isnan(record.azimuth_deg)}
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
    if (dark := split.train.images.max((1, 2)) < DARK).any():
        example = split.train.paths[dark][0]
        log.warning("%d training chips, such as %s, are nearly black.", dark.sum(), example)


def check_depressions(depressions_deg: np.ndarray) -> None:
    """NaN is an unknown one, and passes."""
    if len(impossible := depressions_deg[(depressions_deg <= 0) | (depressions_deg >= 90)]):
        raise InputError(f"the depression must be above 0° and below 90°, not {impossible[0]:g}")


def check_conventions(chips: Chips, options: DataOptions, which: str = "training chips") -> None:
    """Refuses chips that plainly contradict how they were said to be turned and centred."""
    found = list(findings(chips, options))
    if faults := [finding.words for finding in found if finding.certain and options.check_conventions]:
        raise InputError(f"{'; '.join(faults[:3])}. To go on regardless, set data.check_conventions=false")
    for finding in found:
        log.warning("In the %s, %s.", which, finding.words)
