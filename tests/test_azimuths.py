"""`fit` on chips that lack azimuths."""

import shutil

import numpy as np
import pytest
from PIL import Image

import sarjax
from sarjax import InputError
from sarjax.cli import main
from sarjax.data.manifest import read_manifest
from sarjax.data.simulation import simulate_chips
from sarjax.physics import ordering
from sarjax.physics.angles import circular_distance

AZIMUTHS = np.random.default_rng(0).permutation(np.arange(1.0, 360, 4))
SMALL = ["--config.scatter3d.pairs=96", "--config.scatter3d.occluder_pairs=16", "--config.train.kimg=0.2"]


@pytest.fixture(scope="module")
def trucks():
    return simulate_chips(["truck"] * len(AZIMUTHS), AZIMUTHS, 17, size=64)


@pytest.fixture(scope="module")
def run(trucks, tmp_path_factory):
    """Class folders: 90 trucks, of which a list gives one azimuth, and too few tanks to put in order."""
    root = tmp_path_factory.mktemp("unlabelled")
    tanks = simulate_chips(["tank"] * 12, AZIMUTHS[:12], 17, size=64)
    for chips in (trucks, tanks):
        (folder := root / "chips" / chips.classes[0]).mkdir(parents=True)
        for row, image in enumerate(chips.images):
            Image.fromarray(np.uint8(np.round(255 * image))).save(folder / f"{row:02}.png")
    (root / "chips/known.csv").write_text(f"path,azimuth_deg\ntruck/00.png,{AZIMUTHS[0]}\n")
    assert main(["fit", str(root / "chips"), f"--out={root / 'run'}", *SMALL]) == 0
    return root / "run"


def test_likeness_and_long_axes_give_the_order_up_to_a_half_turn(trucks):
    alike = ordering.likeness(trucks.images, 24)
    azimuths, lead = ordering.first_azimuths(trucks.images, alike)
    assert min(circular_distance(azimuths + turn, AZIMUTHS).mean() for turn in (0, 180)) < 15
    folded = np.where(np.abs(AZIMUTHS - 180) < 90, AZIMUTHS + 180, AZIMUTHS) % 360
    assert lead.mean() > 0.8 and ordering.coherence(AZIMUTHS, alike) > 0.9 > 0.8 > ordering.coherence(
        folded, alike
    )


def test_one_given_azimuth_tells_front_from_back_and_the_others_are_marked(run):
    rows = [row for row in read_manifest(run / "split.csv") if row.class_name == "truck"]
    sources = [row.azimuth_source for row in rows]
    assert sources[0] == "" and "" not in sources[1:] and sources.count("estimated") > 70
    assert rows[0].azimuth_deg == AZIMUTHS[0]
    assert circular_distance([row.azimuth_deg for row in rows], AZIMUTHS).mean() < 4


def test_an_unsure_class_is_marked_wherever_its_azimuths_go(run, tmp_path):
    assert main(["data", str(run / "split.csv"), f"--manifest={tmp_path / 'all.csv'}"]) == 0
    assert main(["generate", str(run), f"--out={tmp_path / 'out'}", "--azimuths=10"]) == 0
    for manifest in (tmp_path / "all.csv", tmp_path / "out/manifest.csv"):
        sources = {row.azimuth_source for row in read_manifest(manifest) if row.class_name == "tank"}
        assert sources == {"unsure"}
    assert "unsure estimates" in (run / "report.html").read_text("utf-8")


def test_the_same_command_resumes_and_other_labels_are_refused(run, tmp_path):
    chips, before = run.with_name("chips"), (run / "azimuths.csv").read_bytes()
    assert main(["fit", str(shutil.copytree(chips, tmp_path / "moved")), f"--out={run}", *SMALL]) == 0
    assert main(["fit", str(chips), f"--out={run}", *SMALL]) == 0
    assert (run / "azimuths.csv").read_bytes() == before
    (tmp_path / "other.csv").write_text(f"path,azimuth_deg\n{chips}/truck/00.png,{AZIMUTHS[0] + 180}\n")
    with pytest.raises(InputError, match="other chips or labels"):
        sarjax.fit(chips, workdir=run, config={"data.azimuth_list": tmp_path / "other.csv"})


def test_training_commands_point_to_fit(run, capsys):
    assert (
        main(
            ["train", "--config=custom:scale=smoke", f"--config.data.path={run.with_name('chips') / 'tank'}"]
        )
        == 2
    )
    assert "`sarjax fit`" in capsys.readouterr().err
