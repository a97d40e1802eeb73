"""The main paper's tables 1 and 2, which describe the data. They take `provenance.describe_data`."""

from collections.abc import Mapping
from typing import Any

from sarjax.reports.provenance import caveats
from sarjax.reports.table import Cell, Table
from sarjax.tables.layout import PROTOCOL_NAMES
from sarjax.tables.notes import NOTHING_RUN
from sarjax.tables.results import NOT_RUN

Data = Mapping[str, Any]

PAPER_CLASSES = ("2S1", "BRDM2", "D7", "T62", "ZIL131")
_PAPER_COVERAGE = ("72", "0°–355°", "5°")
_PAPER_COUNTS = {"interpolation": ("180", "180"), "holdout": ("300", "60")}
_QUOTED = "Figures in brackets are quoted from the paper."


def _cells(own: tuple[str, ...], quoted: tuple[str, ...]) -> list[Cell]:
    return [Cell(text, aside) for text, aside in zip(own, quoted, strict=True)]


def classes_table(name: str, data: Mapping[str, Data]) -> Table:
    """`data` holds the protocols that could be loaded, here and below."""
    found = next(iter(data.values()), None)
    coverage = dict.fromkeys(PAPER_CLASSES, (NOT_RUN,) * 3)
    if found:
        coverage = {
            vehicle: (str(c["chips"]), f"{c['first_deg']:g}°–{c['last_deg']:g}°", f"{c['step_deg']:g}°")
            for vehicle, c in found["classes"].items()
        }
    rows = [
        [Cell(vehicle), *_cells(own, _PAPER_COVERAGE if vehicle in PAPER_CLASSES else ("",) * 3)]
        for vehicle, own in coverage.items()
    ]
    rows.append(
        [
            Cell("Total"),
            Cell(str(found["train"] + found["test"]) if found else NOT_RUN, "360"),
            Cell(""),
            Cell(""),
        ]
    )
    notes = [
        *(caveats(found) if found else [NOTHING_RUN]),
        "Azimuths are the chips' own, not their places on the grid.",
        _QUOTED,
    ]
    return Table(
        f"{name}. The chips",
        ["Class", "Chips", "Azimuths", "Median step"],
        rows,
        notes,
        "quoted from the paper",
    )


def protocols_table(name: str, data: Mapping[str, Data]) -> Table:
    rows = []
    for protocol, quoted in _PAPER_COUNTS.items():
        own = (
            (str(data[protocol]["train"]), str(data[protocol]["test"]))
            if protocol in data
            else (NOT_RUN,) * 2
        )
        rows.append([Cell(PROTOCOL_NAMES[protocol]), *_cells(own, quoted)])
    notes = [f"Data, {each['description']}." for each in data.values()] or [NOTHING_RUN]
    notes += dict.fromkeys(words for each in data.values() for words in caveats(each))
    columns = ["Protocol", "Training chips", "Test chips"]
    return Table(f"{name}. The protocols", columns, rows, [*notes, _QUOTED], "quoted from the paper")
