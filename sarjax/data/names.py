"""What names say: MSTAR's many spellings of its classes, and the labels in folder and file names."""

import functools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sarjax.data.files import parts
from sarjax.errors import InputError

MSTAR_CLASSES = ("2S1", "BMP2", "BRDM2", "BTR60", "BTR70", "D7", "T62", "T72", "ZIL131", "ZSU234")
STANDARD_SERIALS = {"BMP2": "9563", "T72": "132"}  # of the ten-class split; the archives have more
_MSTAR_NAME = re.compile(f"({'|'.join(MSTAR_CLASSES)})(?:TANK|GUN|TRUCK|TRANSPORT|BULLDOZER)?")


@functools.lru_cache(maxsize=4096)
def standard_name(name: str) -> str:
    """`BRDM_2`, `brdm2_truck` and `BRDM-2` are all `BRDM2`. A name that is not MSTAR's is left alone."""
    match = _MSTAR_NAME.fullmatch(re.sub(r"[-_/ ]", "", name.upper()))
    return match[1] if match else name


class ChipName(NamedTuple):
    stem: str
    number: int | None  # MSTAR's numeric extension, which tells apart the vehicles of one scene


def chip_name(path: str) -> ChipName:
    """`HB03333.015`, `hb03333.0015` and `HB03333_015.jpeg` are one chip."""
    name = parts(path)[-1].casefold()
    if mstar := re.fullmatch(r"(h[a-z]\d{5})[._](\d{3,4})(\.[a-z]+)?", name):
        return ChipName(mstar[1], int(mstar[2]))
    return ChipName(re.sub(r"\.[a-z]{3,4}$", "", name), None)


def folder_class(path: str) -> str:
    """A file's folder, or the one above if that is an MSTAR class, as in `T72/SN_132/`."""
    folders = [standard_name(name) for name in parts(path)[-2:-4:-1]]
    return next((name for name in folders if name in MSTAR_CLASSES), folders[0])


def folder_depression(path: str) -> float:
    """From the innermost of five folders that is named like `15_DEG` or `TEST_15deg`; else NaN."""
    found = re.findall(r"(?<![\d.])(\d\d)[-_ ]?deg\b", "/".join(parts(path)[-6:-1]), re.IGNORECASE)
    return float(found[-1]) if found else math.nan


class MissingClassError(InputError):
    """A class was asked for that the chips do not have."""


def respellings(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs of names that differ only in letter case, spaces and hyphens, or are one MSTAR class."""
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(_skeleton(name), name)) != name:
            yield other, name


def _skeleton(name: str) -> str:
    return re.sub(r"[-_\s]", "", standard_name(name).casefold())


def find_class(name: str, available: Sequence[str]) -> str:
    """The class of exactly this name, or else the only one that is spelt like it."""
    if name in available:
        return name
    alike = [other for other in available if _skeleton(other) == _skeleton(name)]
    if len(alike) > 1:
        raise InputError(f"the class {name!r} could be {' or '.join(alike)}: give one of those names")
    if not alike:
        raise MissingClassError(f"no chips of class {name!r}: the classes are {', '.join(sorted(available))}")
    return alike[0]


def match_classes(wanted: Sequence[str], available: Iterable[str]) -> dict[str, str]:
    """Maps each available spelling of a wanted class to the first such spelling, in the order wanted."""
    names = sorted(set(map(str, available)))
    matches: dict[str, str] = {}
    for name in map(str, wanted):
        found = [other for other in names if standard_name(other) == standard_name(name)]
        found = found or [find_class(name, names)]
        matches |= dict.fromkeys(found, found[0])
    return matches
