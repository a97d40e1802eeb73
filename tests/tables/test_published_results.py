"""docs/results.md must be what its own commands make of the records. Each stands on its own config."""

import re
import shlex
from pathlib import Path

from sarjax.cli import main

ROOT = Path(__file__).parents[2]


def test_the_published_tables_follow_from_the_records(tmp_path, monkeypatch):
    published = (ROOT / "docs/results.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    Path("results").symlink_to(ROOT / "results")
    page = Path("docs/results.md")
    page.parent.mkdir()
    emptied = re.sub(r"(<!-- (?:table .*?|notes )-->\n).*?(<!-- end )", r"\1\2", published, flags=re.DOTALL)
    page.write_text(emptied, "utf-8")

    for arguments in re.findall(
        r"^sarjax (tables .*--no-run.*)", published.replace("\\\n", ""), re.MULTILINE
    ):
        assert main(shlex.split(arguments)) == 0
    assert emptied != published == page.read_text("utf-8")
