"""Classes and azimuths that were planted in simulation are read back."""

import csv
import dataclasses

import numpy as np
import pytest
from PIL import Image

import sarjax
from sarjax import Chips, InputError
from sarjax.cli import main
from sarjax.data.simulation import VEHICLES, simulate_chips
from sarjax.physics.angles import circular_distance

KNOWN, SIZE = list(VEHICLES)[:2], 64
SMALL = {"scatter3d.pairs": 128, "scatter3d.occluder_pairs": 16, "train.kimg": 5, "train.batch_size": 8}


def looks(names, azimuths, depression=17, seed=0, size=SIZE):
    return simulate_chips(
        np.repeat(names, len(azimuths)).tolist(), np.tile(azimuths, len(names)), depression, seed, size
    )


@pytest.fixture(scope="module")
def model():
    return sarjax.fit(looks(KNOWN, np.arange(3.0, 360, 12)), config=SMALL)


@pytest.fixture(scope="module")
def unseen():
    return looks(KNOWN, np.arange(8.0, 360, 23), seed=1)


def assert_read(labels, chips, reach_deg=3):
    assert labels.classes.tolist() == chips.classes.tolist()
    assert circular_distance(labels.azimuths_deg, chips.azimuths_deg).mean() < reach_deg


def test_class_and_azimuth_are_read_with_the_runner_up(model, unseen):
    labels = model.label(unseen.images)
    assert_read(labels, unseen)
    assert labels.runners_up.tolist() == unseen.classes[::-1].tolist()
    assert labels.class_margins.min() > 0 and labels.azimuth_margins.min() > 0
    assert not labels.unexplained.any() and set(labels.azimuth_sources) <= {"estimated", "unsure"}


def test_a_chip_is_read_alike_alone_and_among_others(model, unseen):
    alone, together = model.label(unseen.images[20]), model.label(unseen)
    assert len(alone) == 1 and alone.azimuths_deg[0] == pytest.approx(together.azimuths_deg[20], abs=0.01)


@pytest.mark.parametrize(
    "change",
    [
        lambda images: np.roll(images, (3, -4), (1, 2)),
        lambda images: 0.4 * images,
        lambda images: np.sqrt(images),
        lambda images: np.clip(1 + 20 * np.log10(images + 1e-4) / 60, 0, 1),
        lambda images: np.pad(images, ((0, 0), (9, 9), (20, 20)), "reflect"),
    ],
    ids=["shifted", "dim", "quarter-power", "decibels", "larger"],
)
def test_chips_of_another_framing_or_scaling_are_converted(model, unseen, change):
    assert_read(model.label(change(unseen.images)), unseen)


def test_resized_chips_are_refused_until_they_are_resized_back(model, unseen):
    doubled = np.array(
        [Image.fromarray(image).resize((128, 128), Image.Resampling.LANCZOS) for image in unseen.images]
    )
    with pytest.raises(InputError, match=r"data\.resize|cannot hold"):
        model.label(np.clip(doubled, 0, 1))
    assert_read(model.label(np.clip(doubled, 0, 1), config={"data.resize": True}), unseen)


def test_turned_chips_are_refused_until_their_shadow_is_stated(model, unseen):
    turned = np.rot90(unseen.images, 1, (1, 2))
    with pytest.raises(InputError, match="shadow=left"):
        model.label(turned)
    assert_read(model.label(turned, config={"data.shadow": "left"}), unseen)


def test_other_pixel_spacings_are_refused(model, unseen):
    coarse = dataclasses.replace(unseen, sensor=dataclasses.replace(unseen.sensor, range_spacing_m=0.3))
    with pytest.raises(InputError, match=r"0\.30 × 0\.20 m"):
        model.label(coarse)


def test_each_chip_is_read_at_its_own_depression(model, unseen):
    steep = looks(KNOWN, np.arange(8.0, 360, 23), 30, seed=2)
    images = np.stack([steep.images, unseen.images], 1).reshape(-1, SIZE, SIZE)
    stated = np.tile([np.nan, 17], len(steep))
    labels = model.label(Chips(images, depressions_deg=stated, scaling="as-is"), 30)
    assert labels.depressions_deg.tolist() == [30, 17] * len(steep)
    assert np.mean(labels.classes == unseen.classes.repeat(2)) > 0.95
    assert np.median(circular_distance(labels.azimuths_deg, unseen.azimuths_deg.repeat(2))) < 2
    assert labels.explained[::2].mean() > model.label(steep.images).explained.mean()


def test_other_vehicles_and_bare_ground_are_less_explained(model, unseen):
    others = model.label(looks(list(VEHICLES)[2:], np.arange(8.0, 360, 45), seed=3))
    assert np.mean(others.explained[:, None] < model.label(unseen).explained) > 0.9
    ground = looks(KNOWN[:1], [0.0, 90.0], size=192).images[:, -SIZE:, :SIZE]
    assert (
        model.label(np.concatenate([unseen.images[:3], ground])).unexplained.tolist()
        == [False] * 3 + [True] * 2
    )


def test_the_command_writes_a_manifest_that_trains_and_a_sheet(model, unseen, tmp_path, caplog, capsys):
    (folder := tmp_path / "flat").mkdir()
    ground = looks(KNOWN[:1], [0.0], size=192).images[0, -SIZE:, :SIZE]
    for row, image in enumerate([*unseen.images, ground]):
        Image.fromarray(np.uint8(np.round(255 * image))).save(folder / f"{row:02}.png")
    model.save(tmp_path / "run")
    command = [
        "label",
        str(tmp_path / "run"),
        str(folder),
        f"--out={tmp_path / 'labels.csv'}",
        "--depression=17",
    ]
    assert main(command) == 0 and main(command) == 0
    assert "explained by no class, and marked as unused: 1" in capsys.readouterr().out
    rows = list(csv.DictReader((tmp_path / "labels.csv").read_text().splitlines()))
    assert list(rows[0])[:3] == ["path", "class", "azimuth_deg"] and rows[0]["path"] == "flat/00.png"
    assert (rows[-1]["unexplained"], rows[-1]["split"], rows[-1]["azimuth_source"]) == (
        "true",
        "unused",
        "unsure",
    )
    assert Image.open(tmp_path / "labels.png").width > 1000

    read = sarjax.read_chips(tmp_path / "labels.csv")
    assert_read(read[:-1], unseen)
    assert "" not in read.azimuth_sources and "not used" not in capsys.readouterr().err

    (tmp_path / "labels.csv").write_text("path,class,azimuth_deg\ncorrected.png,tank,5\n")
    assert main(command) == 2 and "corrected" in (tmp_path / "labels.csv").read_text()


def test_a_gan_cannot_label(unseen):
    gan = sarjax.load(__file__.replace("test_labels.py", "training/stored/format1-ascgan"))
    with pytest.raises(InputError, match="no likelihood"):
        gan.label(unseen)


def test_one_manifest_holds_chips_masks_boxes_and_confidence(model, tmp_path, capsys):
    model.save(tmp_path / "run")
    command = [
        "generate",
        str(tmp_path / "run"),
        f"--out={tmp_path / 'out'}",
        "--azimuths=0:360:20",
        "--format=png",
    ]
    assert main([*command, "--layer=shadow_mask,chips,target_mask"]) == 0
    rows = list(csv.DictReader((tmp_path / "out/manifest.csv").read_text().splitlines()))
    masks = model.generate(model.classes, np.arange(0, 360, 20), layer="target_mask")
    for row, mask in zip(rows, masks, strict=True):
        written = np.asarray(Image.open(tmp_path / "out" / row["target_mask"])) > 0
        np.testing.assert_array_equal(written, mask)
        y, x = np.nonzero(written)
        assert [int(row[edge]) for edge in ("x_min", "y_min", "x_max", "y_max")] == [
            x.min(),
            y.min(),
            x.max() + 1,
            y.max() + 1,
        ]
        assert (tmp_path / "out" / row["shadow_mask"]).is_file() and float(row["confidence"]) > 0.5
    chips = sarjax.read_chips(tmp_path / "out")
    np.testing.assert_allclose(chips.images, model.generate(model.classes, np.arange(0, 360, 20)), atol=0.003)
    assert "hardly support" not in capsys.readouterr().err

    assert main([*command, "--overwrite", "--depression=60"]) == 0
    assert "hardly support 36 of these views" in capsys.readouterr().err
    assert len(list((tmp_path / "out").glob("*.png"))) == 36
