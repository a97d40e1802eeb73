"""Tables of labels as spreadsheets save them. What could be read in two ways is refused by line."""

import csv
import io
import logging
import re
import unicodedata
from collections.abc import Collection

import ftfy

from sarjax.data.files import blaming, read_bytes
from sarjax.errors import InputError

log = logging.getLogger(__name__)

MAX_ROWS = 500_000

_HEADINGS = {
    "path": "path file filename filepath image imagepath",
    "class": "class classname label target targettype",
    "azimuth_deg": "azimuth az targetaz aspect aspectangle azimuthangle",
    "depression_deg": "depression depressionangle desireddepression measureddepression",
    "serial": "serial serialnumber serialnum serialno sernum targetsernum",
    "split": "split partition",
    "convention": "azimuthconvention",
    "azimuth_source": "azimuthsource",
}
# The further columns of sarjax's own manifests, which are passed over in silence.
_OWN = {"runner_up", "class_margin", "azimuth_margin", "explained", "unexplained", "confidence"}
_OWN |= {"mean", "complex", "structure", "target_mask", "shadow_mask", "x_min", "y_min", "x_max", "y_max"}
_NUMBER = re.compile(r"([-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) *(?:°|º|deg|degrees)?")
_MARKS = str.maketrans("−－．", "--.")
_FORMULA = re.compile(r"'*[-=+@\t\r]")

Row = tuple[int, dict[str, str]]  # a line number, and that line's cells by column


class NoHeaderError(InputError):
    """The file is not a table with the columns asked for."""

    found: Collection[str] = ()  # those that it has


def read_text(path: str) -> str:
    """In any encoding that Excel saves: UTF-8, UTF-16, Windows-1252 or Mac Roman."""
    with blaming(path):
        text = ftfy.guess_bytes(read_bytes(path))[0].removeprefix("\ufeff")
        if (lines := max(text.count("\n"), text.count("\r"))) > MAX_ROWS + 1:
            raise InputError(f"its {lines:,} lines are past the limit of {MAX_ROWS:,} rows")
    return text


def _columns(headings: list[str]) -> dict[str, int]:
    """Where each known column is. Our own name for a column wins over other names for it."""
    words = [re.sub(r"[\W_]|deg(rees?)?\W*$", "", heading.lower()) for heading in headings]
    columns = {}
    for column, names in _HEADINGS.items():
        if name := next((name for name in names.split() if name in words), None):
            columns[column] = words.index(name) if words.count(name) == 1 else -1
    return columns


def read_rows(path: str, text: str, required: Collection[str]) -> list[Row]:
    """The rows below the first line that names every required column, split as that line is."""
    best: Collection[str] = ()
    for number, line in enumerate(lines := io.StringIO(text, newline="").readlines(), 1):
        for delimiter in ",;\t|":
            headings = next(csv.reader([line[:4096]], delimiter=delimiter, skipinitialspace=True), [])
            columns = _columns(headings)
            if columns.keys() >= set(required):
                return _rows_below(path, lines, number, delimiter, headings)
            best = max(best, columns, key=len)
        if number == 50:
            break
    missing = ", ".join(column for column in required if column not in best)
    error = NoHeaderError(
        f"{path}: no column headed {missing}; the first line should be {','.join(required)}"
    )
    error.found = best
    raise error


def _rows_below(path: str, lines: list[str], start: int, delimiter: str, headings: list[str]) -> list[Row]:
    columns = _columns(headings)
    if repeated := [column for column, index in columns.items() if index < 0]:
        raise InputError(f"{path}, line {start}: two columns are headed {repeated[0]}")
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    try:
        for cells in reader:
            if _overflows(cells, len(headings), delimiter):
                raise csv.Error(
                    f"{len(cells)} cells under {len(headings)} headings; quote any {delimiter!r} in a cell"
                )
            if any(cell.strip() for cell in cells) and cells != headings:
                cells += [""] * len(headings)
                rows.append((start + reader.line_num, {name: _text(cells[i]) for name, i in columns.items()}))
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: {error}") from None
    others = (name.strip() for i, name in enumerate(headings) if i not in columns.values())
    if unused := [name for name in others if name and name not in _OWN]:
        log.warning("%s: these columns are not used: %s.", path, ", ".join(map(repr, unused)))
    return rows


def _overflows(cells: list[str], width: int, delimiter: str) -> bool:
    """Empty cells past the last heading are harmless, unless a decimal comma may have pushed them there."""
    pushed = len(cells) > width and delimiter == "," and re.search(r",-?\d+,\d+,", ",".join(["", *cells]))
    return bool(pushed) or any(cell.strip() for cell in cells[width:])


def parse_angle(cell: str, column: str, limit_deg: float = 10_000) -> float:
    """Takes `12.5`, `12,5` and `−12.5°`. The limit catches a decimal mark that a spreadsheet dropped."""
    match = _NUMBER.fullmatch(" ".join(cell.split()).lower().translate(_MARKS))
    if not match:
        raise InputError(f"{column} is {cell!r}, not a number of degrees" if cell else f"{column} is empty")
    angle = float(match[1].replace(",", "."))
    if abs(angle) > limit_deg:
        raise InputError(f"{column} is {cell!r}, beyond ±{limit_deg:g}°: is a decimal mark missing?")
    return angle


def parse_name(cell: str, column: str) -> str:
    if any(unicodedata.category(letter) == "Cc" for letter in cell):
        raise InputError(f"{column} holds a line break or control character: is a quote left open?")
    return unicodedata.normalize("NFC", cell)


def text_cell(text: str) -> str:
    """Keeps a spreadsheet from running text as a formula. Reading takes the apostrophe off again."""
    return f"'{text}" if _FORMULA.match(text) else text


def _text(cell: str) -> str:
    cell = cell.strip()
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
