"""Tables in a Markdown page, between the lines that mark their places."""

import logging
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from sarjax.errors import InputError
from sarjax.reports.provenance import SIMULATED
from sarjax.reports.table import Table, markdown
from sarjax.storage import replacing
from sarjax.tables.results import NOT_RUN

log = logging.getLogger(__name__)

_PLACE = re.compile(
    r"(<!-- table (\S+) (\S+) -->\n)((?:(?!<!-- table ).)*?)(?=<!-- end table -->)", re.DOTALL
)


def check_document(path: Path, names: Collection[str], scale: str, simulated: bool) -> None:
    """The page must mark where tables go, and simulated figures never take the place of measured ones."""
    places = {
        name: old for _, name, its_scale, old in _PLACE.findall(path.read_text("utf-8")) if its_scale == scale
    }
    if not places:
        raise InputError(
            f"{path} has no lines <!-- table NAME {scale} --> and <!-- end table --> to write between"
        )
    for name in places.keys() & names:
        if simulated and re.search(r"\| *[*]*-?\d", places[name]) and SIMULATED not in places[name]:
            raise InputError(f"{name} in {path} was measured, and these chips are simulated: give --data")


def update_document(path: Path, tables: Mapping[str, Table], scale: str) -> None:
    """Rewrites the marked tables of this scale, but for any that would lose figures."""

    def refill(place: re.Match) -> str:
        opening, name, its_scale, old = place.groups()
        new = markdown(tables[name]) + "\n" if name in tables and its_scale == scale else old
        if "|" in old and new.count(NOT_RUN) > old.count(NOT_RUN):
            log.warning("Left %s as it was, since some of its runs were not found. Empty it to go on.", name)
            return place[0]
        return opening + new

    with replacing(path.resolve()) as scratch:
        scratch.write_text(_PLACE.sub(refill, path.read_text("utf-8")), "utf-8")
        shutil.copymode(path, scratch)
