"""What a reader sees of a table: the part that was measured. Only the CSV has every row and column."""

import dataclasses
from collections.abc import Collection, Sequence

from sarjax.evaluation.catalogue import REFERENCE_ROWS
from sarjax.reports.table import Table, comma_separated, latex, markdown

NOT_RUN = "not run"
SUFFIXES = ("md", "csv", "tex")  # of `files`
WIDEST = 8  # columns of scores that one Markdown grid can show legibly


@dataclasses.dataclass(frozen=True, kw_only=True)
class FullTable(Table):
    aside_name: str = "quoted from the paper"
    protocols: Sequence[str]  # of each column but the first, by the name that may begin its heading
    unmeasured: str  # the sentence about the protocols that have no result, if there are any


def measured_protocols(table: FullTable) -> list[str]:
    return list(
        dict.fromkeys(
            protocol
            for column, protocol in enumerate(table.protocols, 1)
            if any(row[column].text not in (NOT_RUN, "") for row in table.rows)
        )
    )


def _part(table: FullTable, protocols: Collection[str]) -> Table:
    """These protocols' columns, less the reference rows that have no figure in them."""
    kept = [0, *(column for column, at in enumerate(table.protocols, 1) if at in protocols)]
    rows = [
        [row[column] for column in kept]
        for row in table.rows
        if row[0].text not in REFERENCE_ROWS.values()
        or any(row[column].text not in (NOT_RUN, "n/a") for column in kept[1:])
    ]
    return Table(table.title, [table.columns[column] for column in kept], rows)


def _grids(table: FullTable) -> list[Table]:
    """Where a grid has one of several protocols, its title names that in place of each heading."""
    shown = measured_protocols(table) or table.protocols
    whole = _part(table, shown)
    if len(set(table.protocols)) == 1 or (len(shown) > 1 and len(whole.columns) - 1 <= WIDEST):
        return [whole]
    parts = {at: _part(table, [at]) for at in shown}
    return [
        Table(f"{part.title}: {at}", [name.removeprefix(f"{at}: ") for name in part.columns], part.rows)
        for at, part in parts.items()
    ]


def as_markdown(table: FullTable, notes: Sequence[str]) -> str:
    *grids, last = _grids(table)
    return "\n".join(map(markdown, [*grids, dataclasses.replace(last, notes=notes)]))


def files(table: FullTable) -> dict[str, str]:
    """The table's own files, by suffix. If nothing was measured, they still show the paper's figures."""
    shown = _part(table, measured_protocols(table) or table.protocols)
    return {
        "md": as_markdown(table, table.notes),
        "csv": comma_separated(table),
        "tex": latex(dataclasses.replace(shown, notes=table.notes)),
    }
