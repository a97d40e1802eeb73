"""The Python interface, and `sarjax fit`."""

import dataclasses
import gc
import json
import shutil

import numpy as np
import pytest

import sarjax
from sarjax import Chips, InputError
from sarjax.cli import main

QUICK = {"scale": "smoke"}


@pytest.fixture(scope="module")
def chips(tanks):
    some = tanks[::3]
    return Chips(np.uint8(np.round(255 * some.images[:, 32:96, 32:96])), "T62", some.azimuths_deg.tolist())


@pytest.fixture(scope="module")
def model(chips):
    return sarjax.fit(chips, scale="smoke")


@pytest.mark.parametrize(
    "form",
    [
        lambda images: images.tolist(),
        lambda images: images[..., None].astype(float),
        lambda images: np.uint16(np.round(images * 4095)),
        lambda images: 20 * np.log10(np.maximum(images, 1e-3)),
        lambda images: 255 * images,
    ],
)
def test_arrays_are_scaled_as_files_are(tanks, form):
    images = Chips(form(tanks.images[:3])).images
    assert images.dtype == np.float32 and np.abs(images - tanks.images[:3]).mean() < 0.002


def test_a_named_scaling_is_applied_unless_it_was_already(tanks):
    some = tanks.images[:2]
    np.testing.assert_allclose(Chips(2 * some - 1, scaling="signed").images, some, atol=1e-6)
    np.testing.assert_allclose(Chips(7j * some, scaling="linear").images, some, atol=1e-6)
    np.testing.assert_array_equal(Chips(some, scaling="db").images, some)


def test_labels_are_optional_and_one_may_stand_for_all(tanks):
    bare, labelled = Chips(tanks.images[:2]), Chips(tanks.images[:2], [7, 8], [-10, 370], 17)
    assert repr(bare) == "Chips(2 of 128×128, no classes, 0 with azimuths)"
    assert repr(labelled[1]) == "Chips(1 of 128×128, classes 8, 1 with azimuths)"
    assert (labelled.azimuths_deg.tolist(), labelled.depressions_deg.tolist()) == ([350, 10], [17, 17])


def test_missing_names_and_spelt_out_splits(tanks):
    chips = Chips(tanks.images[:3] ** 2, ["a", None, np.nan], splits=["Train", "TEST", "val"], units="power")
    assert (chips.classes.tolist(), chips.splits.tolist()) == (["a", "", ""], ["train", "test", "unused"])
    np.testing.assert_allclose(chips.images, tanks.images[:3], atol=0.02)


def test_arrays_are_cropped_for_scoring_as_files_are(chips, tanks):
    oblong = Chips(tanks.images[:, :, 14:114], "T62", tanks.azimuths_deg)
    assert sarjax.evaluate(chips, oblong, config=QUICK | {"data.size": 64})["ssim"] == pytest.approx(1)


def test_a_plot_shows_each_class_all_round(tanks):
    figure = dataclasses.replace(tanks, classes=["a", "b"] * 24).plot()
    assert len(figure.axes) == 16 and figure._repr_png_().startswith(b"\x89PNG")
    np.testing.assert_array_equal(figure.axes[0].images[0].get_array(), tanks.images[2])


def test_a_fitted_model_generates_and_describes_itself(model):
    assert repr(model) == "Model(scatter3d, 0.208 kimg, 64×64, classes T62)"
    assert model.generate("T62", [95, 100]).shape == (2, 64, 64)
    assert len(model.scatterers("t-62")["x_m"]) == 96
    near, far = (model.confidence("T62", [0], depression_deg=angle)[0] for angle in (17, 32))
    assert near > 0.5 and far == pytest.approx(near / 2)


def test_a_saved_model_can_be_moved_and_every_command_takes_it(chips, tmp_path):
    model = sarjax.fit(chips, scale="smoke")
    wanted, scratch = model.generate("T62", 95), model.workdir
    for _ in range(2):
        model.save(tmp_path / "first")
    del model
    gc.collect()
    assert not scratch.exists()
    saved = shutil.move(tmp_path / "first", tmp_path / "moved")
    np.testing.assert_array_equal(sarjax.load(saved).generate("T62", 95), wanted)
    assert main(["generate", str(saved), f"--out={tmp_path / 'chips'}", "--azimuths=95"]) == 0
    assert main(["evaluate", str(saved)]) == 0
    assert json.loads((saved / "metrics.json").read_bytes())["n"] == 16
    sarjax.load(saved).save(tmp_path / "again")
    (tmp_path / "again/report.html").write_text("annotated")
    assert main(["evaluate", str(tmp_path / "again")]) == 2


def test_saving_overwrites_nothing(model, tmp_path):
    (tmp_path / "config.json").write_text("mine")
    with pytest.raises(InputError, match="not an empty folder"):
        model.save(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["config.json"]


def test_arrays_are_turned_upright_and_a_work_folder_keeps_its_own(chips, model, tmp_path):
    turned = Chips(np.rot90(chips.images, 1, (1, 2)), "T62", -chips.azimuths_deg)
    config = {"data.shadow": "left", "data.azimuth_sense": "counterclockwise"}
    with pytest.raises(InputError, match="shadow=left"):
        sarjax.fit(turned, scale="smoke", workdir=tmp_path)
    for _ in range(2):
        again = sarjax.fit(turned, scale="smoke", workdir=tmp_path, config=config)
    np.testing.assert_array_equal(again.generate("T62", 95), model.generate("T62", 95))
    with pytest.raises(InputError, match="other chips"):
        sarjax.fit(turned[1:], scale="smoke", workdir=tmp_path, config=config)
    assert len(sarjax.read_chips(tmp_path / "training-chips")) == 16


def test_the_command_leaves_figures_and_tables_and_trains_no_judge(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("SARJAX_CACHE", str(tmp_path / "cache"))
    path, run = saved(pixels=lambda chip: chip[32:96, 32:96], rows=slice(None, None, 3)), tmp_path / "run"
    assert main(["fit", str(path), f"--out={run}", "--config.scale=smoke"]) == 0
    assert {"report.html", "scatterers.csv", "confidence.csv", "split.csv"} <= {p.name for p in run.iterdir()}
    assert "Fitted scatterers" in (run / "report.html").read_text("utf-8")
    assert not (run / "metrics.json").exists() and not (tmp_path / "cache/auxiliary").exists()


def test_evaluate_takes_chips_or_paths(saved, tanks):
    metrics = sarjax.evaluate(tanks[::8], saved(), training=tanks[::2], config=QUICK)
    assert (metrics["n"], metrics["ssim"]) == (6, pytest.approx(1))
    assert json.loads(json.dumps(metrics, allow_nan=False))["copy_distance"] < 1e-3


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda c, m: Chips(c.images[0]), r"\(N, H, W\)"),
        (lambda c, m: Chips([c.images[0], c.images[0, 1:]]), "images"),
        (lambda c, m: Chips(c.images * np.nan), "NaN or infinite"),
        (lambda c, m: Chips(c.images, ["a", "b"]), "2 classes for 16 chips"),
        (lambda c, m: Chips(c.images, "a", "north"), "azimuths_deg takes numbers"),
        (lambda c, m: Chips(c.images, {"a"}), "classes takes names"),
        (lambda c, m: Chips(c.images, depressions_deg=170), "at most 90"),
        (lambda c, m: Chips(c.images, splits="fold"), "unknown split"),
        (lambda c, m: Chips(c.images, scaling=None), "unknown scaling"),
        (lambda c, m: Chips(c.images, azimuth_period_deg=0), "180 or 360"),
        (lambda c, m: sarjax.fit(c, config={"data.units": "power"}), "give units="),
        (lambda c, m: sarjax.fit(c, workdir=__file__), "is a file"),
        (lambda c, m: sarjax.evaluate(c, c, config={"data.serials": "c21"}), "no part in scoring"),
        (lambda c, m: sarjax.read_chips(None), "path takes"),
        (lambda c, m: sarjax.read_chips(".", shadows="left"), "unknown option 'shadows'"),
        (lambda c, m: sarjax.read_chips(".", size="big"), "size takes a whole number"),
        (lambda c, m: sarjax.fit(c.images), "chips takes"),
        (lambda c, m: sarjax.fit(Chips(c.images)), "a class for every chip"),
        (lambda c, m: sarjax.fit(c, "vae"), "unknown method"),
        (lambda c, m: sarjax.fit(c, config={"train.kimgs": 1}), "did you mean train.kimg"),
        (lambda c, m: sarjax.fit(c, config=3), "takes a mapping"),
        (lambda c, m: sarjax.load(3), "workdir takes"),
        (lambda c, m: sarjax.evaluate(c.images, c), "generated takes"),
        (lambda c, m: m.generate("T62", None), "NaN"),
        (lambda c, m: m.generate("T62", 0, depression_deg="low"), "depression_deg takes numbers"),
        (lambda c, m: m.generate("T62", 0, seed=0.5), "seed takes a whole number"),
        (lambda c, m: m.confidence("T62", 0, depression_deg=-17), "above 0°"),
        (lambda c, m: m.scatterers("bicycle"), "bicycle"),
        (lambda c, m: m.label(c.images[:0]), "no chips"),
        (lambda c, m: m.label(c.images, 95), "above 0°"),
        (lambda c, m: m.label(c.images, "low"), "depression_deg takes a number"),
        (lambda c, m: m.label(c.images[:1, 24:40, 24:40]), "cannot hold targets"),
        (lambda c, m: m.label(c, config={"train.kimg": 1}), "no part in labelling"),
    ],
)
def test_a_wrong_argument_is_an_input_error(chips, model, call, cause):
    with pytest.raises(InputError, match=cause):
        call(chips, model)
