"""A table of text, and its Markdown, CSV and LaTeX. Whatever a cell holds stays text in each of them."""

import csv
import dataclasses
import io
import itertools
import re
from collections.abc import Iterable, Sequence

from sarjax.data.spreadsheet import text_cell


@dataclasses.dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""  # an interval, a meaning or a quoted figure: set smaller, or in a CSV column of its own
    bold: bool = False


@dataclasses.dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]  # the first cell of each names the row
    notes: Sequence[str] = ()
    aside_name: str = ""  # what the asides are, for the headings of their CSV columns


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", " ".join(text.split()))


def _markdown_cell(cell: Cell) -> str:
    text = f"**{_markdown_text(cell.text)}**" if cell.bold else _markdown_text(cell.text)
    return f"{text} *[{_markdown_text(cell.aside)}]*" if cell.aside else text


def markdown_note(note: str) -> str:
    return f"- {_markdown_text(note)}"


def markdown(table: Table) -> str:
    rows = [
        list(map(_markdown_text, table.columns)),
        [":--", *["--:"] * (len(table.columns) - 1)],
        *(list(map(_markdown_cell, row)) for row in table.rows),
    ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    notes = "\n".join(map(markdown_note, table.notes))
    return f"**{_markdown_text(table.title)}**\n\n{grid}\n\n{notes}".rstrip() + "\n"


def csv_text(rows: Iterable[Iterable[str]], line_end: str = "\n") -> str:
    csv.writer(buffer := io.StringIO(), lineterminator=line_end).writerows(rows)
    return buffer.getvalue()


def _csv_cell(text: str) -> str:
    """A negative score stays a number, while a class called =1+1 stays text."""
    return text if re.fullmatch(r"-[\d.]+", text) else text_cell(text)


def comma_separated(table: Table) -> str:
    """One header and one line a row. The notes fill a last column, so that no row travels without them."""
    widths = [1 + any(row[column].aside for row in table.rows) for column in range(len(table.columns))]

    def line(cells: Sequence[Cell], last: str) -> list[str]:
        texts = ([cell.text, cell.aside][:width] for cell, width in zip(cells, widths, strict=True))
        return [_csv_cell(text) for text in itertools.chain(*texts, [last])]

    header = line([Cell(name, f"{name}, {table.aside_name}") for name in table.columns], "Notes")
    return csv_text([header, *(line(row, " ".join(table.notes)) for row in table.rows)])


_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}", "*": "{*}", "–": "--"}
    | {"°": r"$^\circ$", "±": r"$\pm$", "×": r"$\times$", "≈": r"$\approx$", "†": r"$^\dagger$"}
    | {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "Δ": r"$\Delta$", "Φ": r"$\Phi$"}
)


def _latex_text(text: str) -> str:
    """Two hyphens, as in an option, are kept from being set as a dash."""
    return "-{}-".join(part.translate(_LATEX) for part in " ".join(text.split()).split("--"))


def _latex_cell(cell: Cell) -> str:
    text = rf"\textbf{{{_latex_text(cell.text)}}}" if cell.bold else _latex_text(cell.text)
    return rf"{text} \textit{{\scriptsize[{_latex_text(cell.aside)}]}}" if cell.aside else text


def latex(table: Table) -> str:
    lines = [
        r"% Needs \usepackage{adjustbox,booktabs}",
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex_text(table.title)}}}",
        r"\begin{adjustbox}{max width=\linewidth}",
        rf"\begin{{tabular}}{{l{'r' * (len(table.columns) - 1)}}}",
        r"\toprule",
        " & ".join(map(_latex_text, table.columns)) + r" \\",
        r"\midrule",
        *(" & ".join(map(_latex_cell, row)) + r" \\" for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{adjustbox}",
        rf"\par\smallskip{{\footnotesize {_latex_text(' '.join(table.notes))}\par}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
