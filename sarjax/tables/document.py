"""Tables in a Markdown page, between the lines that mark their places."""

import collections
import logging
import re
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path

from sarjax.errors import InputError
from sarjax.reports.provenance import SIMULATED
from sarjax.reports.table import markdown_note
from sarjax.storage import replacing
from sarjax.tables.notes import General
from sarjax.tables.views import FullTable, as_markdown, measured_protocols

log = logging.getLogger(__name__)

_PLACE = re.compile(
    r"(<!-- table (\S+) (\S+) -->\n)((?:(?!<!-- table ).)*?)(?=<!-- end table -->)", re.DOTALL
)
_NOTES = re.compile(r"(?<=<!-- notes -->\n)(?:(?!<!-- table ).)*?(?=<!-- end notes -->)", re.DOTALL)
_NOTE = re.compile(r"^(- .*) <!-- (.*) -->$", re.MULTILINE)
_RESULT = re.compile(r"(?<=\| )(?:\**-?\d[-\d.%°–± ]*\**|n/a) (?:\||\*\[)")  # a cell, but no heading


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


def update_document(path: Path, tables: Mapping[str, FullTable], scale: str) -> None:
    """Rewrites the marked tables of this scale, but for any that would lose figures, and then the notes."""
    page = path.read_text("utf-8")
    has_notes = bool(_NOTES.search(page))
    written: dict[str, FullTable] = {}

    def refill(place: re.Match) -> str:
        opening, name, its_scale, old = place.groups()
        if name not in tables or its_scale != scale:
            return place[0]
        new = _text(tables[name], has_notes)
        if _loses_results(old, new):
            log.warning("Left %s as it was, since some of its runs were not found. Empty it to go on.", name)
            return place[0]
        written[f"{name}/{scale}"] = tables[name]
        return f"{opening}{new}\n"

    page = _PLACE.sub(refill, page)
    places = [f"{name}/{its_scale}" for _, name, its_scale, _ in _PLACE.findall(page)]
    page = _NOTES.sub(lambda old: _collected(old[0], written, places), page, count=1)
    with replacing(path.resolve()) as scratch:
        scratch.write_text(page, "utf-8")
        shutil.copymode(path, scratch)


def _text(table: FullTable, has_notes: bool) -> str:
    if not measured_protocols(table):
        return f"{table.unmeasured}\n"
    if not has_notes:
        return as_markdown(table, table.notes)
    own = " ".join(note for note in table.notes if not isinstance(note, General))
    return as_markdown(table, [own] if own else [])


def _results(text: str) -> collections.Counter[str]:
    """How many cells of each row hold a result."""
    rows = (line for line in text.splitlines() if line.startswith("| "))
    return collections.Counter(row.split(" | ")[0] for row in rows for _ in _RESULT.findall(row))


def _loses_results(old: str, new: str) -> bool:
    """A row may go altogether, as one from --add does, unless the whole grid goes with it."""
    return any(f"{row} | " in new or "|" not in new for row in _results(old) - _results(new))


def _collected(old: str, written: Mapping[str, FullTable], places: Collection[str]) -> str:
    """Each general note once, with a comment that lists its tables.

    The comments let a command keep the notes of the tables that it does not write, and drop those that no
    table needs any more. Sorting makes the result the same in whatever order the commands run.
    """
    needed: dict[str, set[str]] = collections.defaultdict(set)
    for line, names in _NOTE.findall(old):
        needed[line] |= {name for name in names.split() if name in places and name not in written}
    for name, table in written.items():
        for note in table.notes if measured_protocols(table) else ():
            if isinstance(note, General):
                needed[markdown_note(note)].add(name)
    return "".join(
        f"{line} <!-- {' '.join(sorted(names))} -->\n" for line, names in sorted(needed.items()) if names
    )
