"""The manual's Python examples run as they stand, page by page, with every scale shrunk to `smoke`."""

import dataclasses
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import sarjax
from sarjax.configs.loading import SCALES, sections
from sarjax.data.simulation import simulate_chips
from sarjax.data.writing import write_chips
from sarjax.methods.gan.phi import HQSOptions
from sarjax.methods.registry import METHODS

ROOT = Path(__file__).parents[1]
PAGES = {
    page.name: re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("docs")
    for seed, name in enumerate(["chips", "real", "generated"]):
        chips = simulate_chips(["tank", "truck"] * 8, np.arange(16) * 22.5, 17, seed, 64)
        write_chips(folder / name, dataclasses.replace(chips, classes=["T62", "2S1"] * 8))
        shutil.copy(min((folder / name).glob("*.png")), folder / f"{name}.png")
    sarjax.fit(folder / "chips", scale="smoke").save(folder / "runs/first")
    return folder


@pytest.fixture
def small_scales(monkeypatch):
    for section in (*sections().values(), HQSOptions):
        monkeypatch.setattr(section, "scales", dict.fromkeys(SCALES, section.scales.get("smoke", {})))


@pytest.mark.parametrize("page", [name for name, examples in PAGES.items() if examples])
def test_the_examples_run(page, folder, small_scales, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "here"))
    methods, names = dict(METHODS), {"__name__": "__main__"}
    try:
        for example in PAGES[page]:
            exec(compile(example, page, "exec"), names)
    finally:
        METHODS.clear()
        METHODS.update(methods)
    assert names.keys() - {"__name__", "__builtins__"}


def test_links_and_source_files_exist():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        text = page.read_text("utf-8")
        for target, anchor in re.findall(r"\]\(([\w/.]*\.md|)(?:#([\w-]+))?\)", text):
            headings = re.findall(
                r"^#+ (.*)", (page.parent / (target or page.name)).read_text("utf-8"), re.MULTILINE
            )
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
            ]
        for name in re.findall(r"`((?:\w+/)+\w+\.py)`", text):
            assert (ROOT / name).exists() or (ROOT / "sarjax" / name).exists(), f"{page.name} names {name}"
