"""From a protocol to an outside generator's row in a table."""

import csv
import dataclasses
import json
import re
from pathlib import Path

import numpy as np
import pytest

import sarjax
from sarjax.cli import main
from sarjax.configs.loading import load_config
from sarjax.data.loading import load_split
from sarjax.data.writing import write_chips

DATA = ["--config.data.classes=tank,truck", "--config.data.size=32", "--config.data.grid_step_deg=15"]
PARTS = ("train", "test", "reference")


def exported(folder):
    return [sarjax.read_chips(folder / f"{part}.csv") for part in PARTS]


def score(folder, name, chips, **sets):
    write_chips(folder / name, chips, "npy")
    paths = {"real": "test.csv", "reference": "reference.csv", "training": "train.csv"} | sets
    options = [f"--{option}={folder / path}" for option, path in paths.items()]
    out = folder / f"{name}.json"
    assert (
        main(["evaluate", f"--generated={folder / name}", *options, f"--out={out}", "--config.scale=smoke"])
        == 0
    )
    return out


def table(tmp_path, *additions):
    command = ["tables", f"--workdir={tmp_path}", "--scale=smoke", "--only=asc-4,asc-5", "--no-train", *DATA]
    return main([*command, *(f"--add={each}" for each in additions)])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("split")
    assert main(["split", "--config=holdout:scale=smoke", *DATA, f"--out={folder}"]) == 0
    return folder


@pytest.fixture(scope="module")
def darker(folder):
    test = exported(folder)[1]
    return dataclasses.replace(test, images=0.9 * test.images)


@pytest.fixture(scope="module")
def scores(folder, darker):
    return score(folder, "mine", darker[::-1])


@pytest.mark.parametrize(
    "options", [{}, {"data.shadow": "up", "data.size": "64"}, {"data.azimuth_offset_deg": "5"}]
)
def test_the_manifests_read_back_as_the_protocols_chips(saved, tmp_path, options):
    fields = {"data.path": str(saved()), "data.holdout_deg": "90,145"} | options
    arguments = [f"--config.{field}={value}" for field, value in fields.items()]
    assert main(["split", "--config=custom", *arguments, f"--out={tmp_path / 'out'}"]) == 0
    split = load_split(load_config("custom", fields).data)
    for part, chips in zip(PARTS, exported(tmp_path / "out"), strict=True):
        assert chips.fingerprint() == getattr(split, part).fingerprint()
        assert (Path(chips.paths[0]).parent == tmp_path / "chips") == ("data.size" not in options)


def test_an_export_replaces_nothing_unasked(folder, tmp_path, capsys):
    command = ["split", "--config=interpolation:scale=smoke", *DATA]
    before = (folder / "test.csv").read_text()
    (tmp_path / "test.csv").write_text("mine")
    assert [main([*command, f"--out={folder}"]), main([*command, f"--out={tmp_path}", "--overwrite"])] == [
        2,
        2,
    ]
    assert (folder / "test.csv").read_text() == before
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("test.csv", "mine")]


def test_outside_chips_get_a_runs_report(scores):
    page = scores.with_suffix(".html").read_text("utf-8")
    assert len(re.findall("<li>", page.partition('class="conclusions"')[2].partition("</ul>")[0])) == 3
    assert "The mirrored training chip" in page and "mine-figures/sequence.png" in page
    turns = json.loads(re.search(r'id="turns"[^>]*>(.*?)</script>', page)[1])
    assert [frame["azimuth"] for frame in sorted(turns[0]["frames"], key=lambda f: f["azimuth"])] == [
        90,
        105,
        120,
        135,
    ]


def test_chips_without_labels_get_a_report_too(darker, tmp_path):
    unlabelled = sarjax.Chips(darker.images)
    metrics = sarjax.evaluate(unlabelled, unlabelled, config={"scale": "smoke"}, report=tmp_path / "r.html")
    assert (
        json.dumps(metrics, allow_nan=False)
        and "The chips have no labels" in (tmp_path / "r.html").read_text()
    )


def test_outside_scores_join_the_table_of_their_own_protocol(scores, tmp_path):
    assert table(tmp_path, f"Mine={scores}") == 0
    with (tmp_path / "tables/asc-5.csv").open(encoding="utf-8") as file:
        rows = {row["Method"]: row for row in csv.DictReader(file)}
    metrics = json.loads(scores.read_text())
    assert rows["Mine"]["SSIM ↑"] == f"{metrics['ssim']:.3f}"
    assert rows["The mirrored training chip"]["SSIM ↑"] == f"{metrics['references']['mirrored']['ssim']:.3f}"
    assert "Mine was trained elsewhere" in rows["Mine"]["Notes"]
    assert "Mine" not in (tmp_path / "tables/asc-4.md").read_text("utf-8")


def test_scores_that_do_not_compare_are_refused(folder, darker, scores, tmp_path, capsys):
    write_chips(folder / "more", exported(folder)[2], "npy")
    refusals = {
        f"Mine={score(folder, 'easy', darker[np.arange(4)])}": "not the test chips",
        f"Mine={score(folder, 'helped', darker, training='more')}": "trained on other chips",
        f"ASC-GAN={scores}": "already",
        f"Mine={folder / 'test.csv'}": "not a file of scores",
        "Mine": "NAME=SCORES.json",
    }
    for addition, message in refusals.items():
        assert table(tmp_path, addition) == 2
        assert message in capsys.readouterr().err
    assert not (tmp_path / "tables").exists()
