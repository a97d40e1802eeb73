import functools
import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

from sarjax import canvas
from sarjax.evaluation.xfake import Explanation
from sarjax.reports import figures, report
from sarjax.reports.provenance import AIDS, SIMULATED
from sarjax.reports.views import sample_views

HOSTILE = ["</script><script>document.title='run'</script>", r"$\frac{$ & {{ 7*7 }} 戦車", "../__proto__"]
FIGURES = {"samples", "sequence", "azimuth", "scattering", "close-ups", "background"}

# Works the controls as a reader would, and leaves what it saw in the page.
READER = """<script>
const seen = [];
for (const [vehicle, frame] of [[0, 23], [1, 2]]) {
  $("class").selectedIndex = vehicle;
  $("class").dispatchEvent(new Event("change"));
  $("azimuth").value = frame;
  $("azimuth").dispatchEvent(new Event("input"));
  seen.push([$("class").value, $("reading").textContent, $("state").textContent,
             $("real-caption").textContent, $("generated").src === turns[vehicle].frames[frame].chip]);
}
$("play").click();
setTimeout(() => {
  $("play").click();
  const broken = [...document.images].filter((image) => image.complete && !image.naturalWidth).length;
  const found = { seen, played: $("azimuth").valueAsNumber, title: document.title, broken };
  document.body.textContent = JSON.stringify(found);
}, 500);
</script>"""


@pytest.fixture(scope="module")
def page(stand_in, tmp_path_factory):
    folder, split = tmp_path_factory.mktemp("run"), stand_in.split(HOSTILE)
    canvas.save_figure(
        canvas.panels(["r"], ["c"])[0], folder / "figures/other.png", "A <b>guest</b>", "Words."
    )
    return report.write_report(folder, stand_in.config, split, stand_in.metrics(split), stand_in.render)


def test_the_page_holds_every_figure_and_needs_no_other_file(page):
    text = page.read_text("utf-8")
    assert {path.stem for path in (page.parent / "figures").glob("[!.]*")} == FIGURES | {"turn", "other"}
    assert re.findall(r'(?:src|href)="(.{10})', text) == ["data:image"] * (len(FIGURES) + 2)
    assert "<h2>A &lt;b&gt;guest&lt;/b&gt;</h2>" in text
    with Image.open(page.parent / "figures/turn.gif") as animation:
        assert animation.n_frames == 72


def test_every_table_says_what_the_data_are(page):
    text = page.read_text("utf-8")
    notes = re.findall(r'</table>\s*</div>\s*<p class="note">(.*?)</p>', text, re.S)
    assert len(notes) == text.count("<table") >= 2
    assert all(SIMULATED in note and AIDS in note for note in notes)
    assert "<td>0.500<small>0.400 to 0.600</small></td>" in text
    assert "<dt>FID; KID</dt><dd>the weights could not be had</dd>" in text
    assert "<dt>A second real look</dt><dd>there is one look only</dd>" in text


def test_the_slider_works_in_a_browser(page, tmp_path):
    browser = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if browser is None:
        pytest.skip("no Chromium on PATH")
    (tmp_path / "page.html").write_text(
        page.read_text("utf-8").replace("</body>", READER + "</body>"), "utf-8"
    )
    switches = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    switches += " disable-component-update dump-dom virtual-time-budget=2000"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        switches += " no-sandbox"
    command = [
        browser,
        *(f"--{switch}" for switch in switches.split()),
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    dom = subprocess.run(
        [*command, (tmp_path / "page.html").as_uri()], capture_output=True, check=True, timeout=120
    )
    found = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dom.stdout.decode(), re.S)[1]))
    assert found["seen"] == [
        [HOSTILE[0], "115°", "unseen", "Nearest real: test chip at 115.0°", True],
        [HOSTILE[1], "10°", "trained on", "Nearest real: training chip at 10.0°", True],
    ]
    assert found["played"] > 2
    assert (found["title"], found["broken"]) == ("ascgan on holdout · sarjax", 0)


@pytest.mark.parametrize(("classes", "held_out", "size"), [(1, (1, 0), 45), (50, (90, 145), 16)])
def test_other_data_sets(stand_in, tmp_path, monkeypatch, classes, held_out, size):
    notes, save_figure = {}, canvas.save_figure

    def save(figure, path, title, caption, note):
        notes[path.stem] = note
        save_figure(figure, path, title, caption, note)

    monkeypatch.setattr(canvas, "save_figure", save)
    split = stand_in.split([f"class {number}" for number in range(classes)], held_out, size)
    render = functools.partial(stand_in.render, size=size)
    text = report.write_report(tmp_path, stand_in.config, split, stand_in.metrics(split), render).read_text(
        "utf-8"
    )
    turns = json.loads(re.search(r'type="application/json">(.*?)</script>', text)[1])
    assert [turn["name"] for turn in turns] == list(split.class_names)
    assert any(frame["unseen"] for frame in turns[-1]["frames"]) == bool(len(split.test))
    assert notes.keys() == FIGURES
    assert all(SIMULATED in note for note in notes.values())
    assert ("no test chips" in notes["samples"]) == (not len(split.test))


def test_a_blank_generator_is_blue_all_over(stand_in):
    views = sample_views(stand_in.split(), 7)
    figure = figures.scattering(views, {"blank": np.zeros_like(views.real), "copy": views.real}).figure
    blank, copy = (figure.axes[7 * row].images[0].get_array() for row in (2, 4))
    assert blank.max() <= 0 and blank.min() < -10
    assert np.abs(copy).max() < 1e-4


def test_recognition_and_counterfactuals_are_shown_when_they_were_asked_for(stand_in, tmp_path, monkeypatch):
    def explain(chips, split, config):
        assessed = dict.fromkeys(("probability", "uncertainty"), np.ones(len(chips)))
        return Explanation(chips.images, chips.images, 0 * chips.images, assessed, assessed)

    monkeypatch.setattr(report, "explain", explain)
    monkeypatch.setattr(figures, "plates", lambda *_: ())
    split = stand_in.split(["a"])
    row = {"accuracy": 0.75, "std": 0.02, "by_seed": [0.7, 0.8]}
    row["by_gap"] = [{"gap_deg": [0, 2.5], "n": 9, "accuracy": 0.875}]
    assessed = dict.fromkeys(("accuracy", "angle_error_deg", "uncertainty", "aleatoric", "epistemic"), 0.125)
    metrics = stand_in.metrics(split) | {
        "recognition": {
            "description": "A classifier.",
            "rows": {"real": row, "both": row},
            "gain": {"over": "real", "accuracy": 0.0},
        },
        "xfake": {"description": "An evaluator.", "rows": {"generated": assessed}},
    }
    text = report.write_report(tmp_path, stand_in.config, split, metrics, stand_in.render).read_text("utf-8")
    for words in ("75.0%<small>± 2.0%", "0° to 2.5° away (9 chips)", "87.5%", "12.5%", "counterfactuals.png"):
        assert words in text
