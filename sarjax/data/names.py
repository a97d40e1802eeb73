"""Class names: MSTAR's many spellings, and finding the classes that a user asks for."""

import functools
import re
from collections.abc import Iterable, Sequence

from sarjax.errors import InputError

MSTAR_CLASSES = ("2S1", "BMP2", "BRDM2", "BTR60", "BTR70", "D7", "T62", "T72", "ZIL131", "ZSU234")
_MSTAR_NAME = re.compile(f"({'|'.join(MSTAR_CLASSES)})(?:TANK|GUN|TRUCK|TRANSPORT|BULLDOZER)?")


@functools.lru_cache(maxsize=4096)
def standard_name(name: str) -> str:
    """`BRDM_2`, `brdm2_truck` and `BRDM-2` are all `BRDM2`. A name that is not MSTAR's is left alone."""
    match = _MSTAR_NAME.fullmatch(re.sub(r"[-_/ ]", "", name.upper()))
    return match[1] if match else name


def match_classes(wanted: Sequence[str], available: Iterable[str]) -> dict[str, str]:
    """Maps each available spelling of a wanted class to the first such spelling, in the order wanted."""
    names = sorted(set(map(str, available)))
    matches: dict[str, str] = {}
    for name in map(str, wanted):
        found = [other for other in names if standard_name(other) == standard_name(name)]
        found = found or [other for other in names if other.casefold() == name.casefold()][:1]
        if not found:
            raise InputError(f"no chips of class {name!r}: the classes are {', '.join(names)}")
        matches |= dict.fromkeys(found, found[0])
    return matches
