"""The main paper's tables 1 and 2, which describe the data. They take `provenance.describe_data`."""

from collections.abc import Mapping
from typing import Any

from sarjax.reports.table import Cell
from sarjax.tables.layout import PROTOCOL_NAMES
from sarjax.tables.notes import NOTHING_RUN, QUOTED, General, data_caveats, data_notes
from sarjax.tables.views import NOT_RUN, FullTable

Data = Mapping[str, Any]

PAPER_CLASSES = ("2S1", "BRDM2", "D7", "T62", "ZIL131")
_PAPER_COVERAGE = ("72", "0°–355°", "5°")
_PAPER_COUNTS = {"interpolation": ("180", "180"), "holdout": ("300", "60")}


def _cells(own: tuple[str, ...], quoted: tuple[str, ...]) -> list[Cell]:
    return [Cell(text, aside) for text, aside in zip(own, quoted, strict=True)]


def _table(
    name: str, title: str, columns: list[str], rows: list[list[Cell]], notes: list[str], found: bool
) -> FullTable:
    return FullTable(
        f"{name}. {title}",
        columns,
        rows,
        [*([] if found else [NOTHING_RUN]), *notes, QUOTED],
        protocols=[""] * (len(columns) - 1),
        unmeasured="" if found else f"Table {name} has no results; a run with --data would fill it.",
    )


def classes_table(name: str, data: Mapping[str, Data]) -> FullTable:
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
        *data_caveats([found] if found else []),
        General("A class's azimuths are its chips' own, not their places on the grid."),
    ]
    return _table(name, "The chips", ["Class", "Chips", "Azimuths", "Median step"], rows, notes, bool(data))


def protocols_table(name: str, data: Mapping[str, Data]) -> FullTable:
    rows = []
    for protocol, quoted in _PAPER_COUNTS.items():
        own = (
            (str(data[protocol]["train"]), str(data[protocol]["test"]))
            if protocol in data
            else (NOT_RUN,) * 2
        )
        rows.append([Cell(PROTOCOL_NAMES[protocol]), *_cells(own, quoted)])
    columns = ["Protocol", "Training chips", "Test chips"]
    return _table(name, "The protocols", columns, rows, data_notes(list(data.values())), bool(data))
