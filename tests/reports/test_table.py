import csv
import io

from sarjax.reports.table import Cell, Table, comma_separated, latex, markdown

TABLE = Table(
    "Φ",
    ["Class", "KID ↓"],
    [[Cell("=1|<b>\n$_"), Cell("-0.01", "0.5", bold=True)], [Cell(r"[\input{x}"), Cell("not run")]],
    ["5% of it."],
    "quoted",
)


def test_markdown_keeps_names_as_text():
    assert r"| =1\|\<b\> \$\_ | **-0.01** *[0.5]* |" in markdown(TABLE).splitlines()


def test_csv_gives_asides_a_column_and_runs_no_formula():
    assert list(csv.reader(io.StringIO(comma_separated(TABLE)))) == [
        ["Class", "KID ↓", "KID ↓, quoted", "Notes"],
        ["'=1|<b>\n$_", "-0.01", "0.5", "5% of it."],
        [r"[\input{x}", "not run", "", "5% of it."],
    ]


def test_latex_runs_no_command():
    text = latex(TABLE)
    assert r"{[}\textbackslash{}input\{x\} & not run \\" in text
    assert r"5\% of it." in text
    assert text.isascii()
