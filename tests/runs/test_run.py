"""The main paper's method from start to finish, through the command line."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import sarjax
from sarjax.cli import main
from sarjax.data.manifest import read_manifest
from sarjax.training.checkpoints import Checkpoints

CONFIG = f"--config={Path(__file__).parents[2] / 'configs' / 'holdout.py'}:scale=smoke"


@pytest.fixture(scope="module")
def workdir(tmp_path_factory):
    folder = tmp_path_factory.mktemp("smoke") / "run"
    assert main(["train", CONFIG, f"--workdir={folder}"]) == 0
    return folder


@pytest.fixture(scope="module")
def model(workdir):
    return sarjax.load(workdir)


def test_the_work_folder_is_complete(workdir):
    metrics = json.loads((workdir / "metrics.json").read_text())
    assert all(
        metrics[key] > 0 for key in ("ssim", "delta_enl", "bve", "latent_diversity", "noise_diversity")
    )
    assert metrics["cmae_deg"] is None  # a toy judge
    assert "on the real chips" in metrics["missing"]["cmae_deg"]
    assert metrics["run"]["simulated"]
    assert "Simulated vehicles" in (workdir / "report.html").read_text()
    assert json.loads((workdir / "config.json").read_text())["method"] == "ascgan"
    splits = [row.split for row in read_manifest(workdir / "split.csv", required=("class",))]
    assert (splits.count("train"), splits.count("test")) == (300, 60)
    assert Checkpoints(workdir).steps() == [16, 32]


def test_tensorboard_reads_the_logs(workdir):
    events = EventAccumulator(str(workdir)).Reload()
    terms = {"generator": "adversarial target background", "discriminator": "real fake target ada_p"}
    terms |= {"r1": "penalty target", "path_length": "penalty", "progress": "seconds_per_kimg diversity"}
    for tag in (f"{phase}/{name}" for phase, names in terms.items() for name in names.split()):
        assert np.isfinite(events.Scalars(tag)[-1].value)
    for tag in ("samples", "structure"):
        assert [(image.step, image.height, image.width) for image in events.Images(tag)] == [
            (step, 5 * 128, 8 * 128) for step in (16, 32)
        ]
    assert b"Simulated" in events.Tensors("run")[0].tensor_proto.string_val[0]


def test_resuming_is_bit_exact(workdir, tmp_path):
    resumed = Path(shutil.copytree(workdir, tmp_path / "run"))
    shutil.rmtree(resumed / "checkpoints" / "32")
    assert main(["train", CONFIG, f"--workdir={resumed}", "--no-evaluate"]) == 0
    assert Checkpoints(resumed).about(32)["checksums"] == Checkpoints(workdir).about(32)["checksums"]
    assert not (resumed / "metrics.json").exists()


def test_generate_gives_every_class_at_every_angle(model):
    chips = model.generate(["tank", "truck"], [95.0, 100.0, 105.0], seed=3)
    assert (chips.shape, chips.dtype) == ((6, 128, 128), np.float32)
    assert 0 <= chips.min() < chips.max() <= 1
    rows = model.render(["tank"] * 3 + ["truck"] * 3, [95, 100, 105, 455, -260, 105], seed=3)
    np.testing.assert_array_equal(chips, rows)


def test_each_row_has_its_own_noise_whatever_the_size_of_the_request(model):
    many = model.generate("tank", [10.0] * 35)
    assert len(np.unique(many, axis=0)) == 35
    np.testing.assert_array_equal(model.generate("tank", [10.0] * 2), many[:2])
    assert not np.array_equal(model.generate("tank", 10.0, seed=1)[0], many[0])
    assert model.generate("tank", []).shape == (0, 128, 128)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.generate("bicycle", 0), "bicycle"),
        (lambda model: model.generate("tank", np.nan), "NaN"),
        (lambda model: model.generate("tank", 0, seed=-1), "seed"),
        (lambda model: model.generate("tank", 0, depression_deg=30), "cannot change the depression"),
        (lambda model: model.generate("tank", 0, layer="mean"), "chips, structure"),
        (lambda model: model.render(["tank"], [0, 5]), "1 classes for 2 azimuths"),
    ],
)
def test_bad_requests_are_named(model, call, message):
    with pytest.raises(sarjax.InputError, match=message):
        call(model)


def test_generated_chips_are_a_data_set_and_are_never_overwritten(workdir, model, tmp_path, capsys):
    command = [
        "generate",
        str(workdir),
        "--out",
        str(tmp_path / "a"),
        "--classes=tank,scout",
        "--azimuths=0:360:120",
    ]
    assert main(command) == 0
    chips = sarjax.read_chips(tmp_path / "a")
    assert chips.classes.tolist() == ["tank"] * 3 + ["scout"] * 3
    assert (chips.simulated, chips.scaling) == (True, model.task.scaling)
    np.testing.assert_allclose(
        chips.images, model.generate(["tank", "scout"], [0, 120, 240]), atol=0.51 / 255
    )
    assert main(command) == 2
    assert "not empty" in capsys.readouterr().err

    like = ["--like", str(tmp_path / "a" / "manifest.csv"), "--format=npy", "--step=16"]
    assert main(["generate", str(workdir), "--out", str(tmp_path / "b"), *like]) == 0
    earlier = sarjax.load(workdir, 16).render(chips.classes, chips.azimuths_deg)
    np.testing.assert_array_equal(sarjax.read_chips(tmp_path / "b").images, earlier)


def test_evaluate_scores_a_run_again(workdir, capsys):
    before = json.loads((workdir / "metrics.json").read_text())
    assert main(["evaluate", str(workdir), "--config.train.kimg=5"]) == 2
    assert "fixed by training" in capsys.readouterr().err
    assert main(["evaluate", str(workdir)]) == 0
    assert json.loads((workdir / "metrics.json").read_text()) == before
