"""From a user's files, as they are, to generated chips."""

import json

import numpy as np
import pytest

import sarjax
from sarjax.cli import main
from sarjax.configs.loading import load_config
from sarjax.data.loading import load_split
from sarjax.methods.registry import METHODS

SOME = slice(None, None, 3)


def small(chip):
    return chip[32:96, 32:96]


@pytest.fixture
def fit(tmp_path):
    def train(path, *options):
        command = ["train", "--config=custom:method=scatter3d,scale=smoke", f"--config.data.path={path}"]
        assert main([*command, f"--workdir={tmp_path / 'run'}", "--no-evaluate", *options]) == 0
        return tmp_path / "run"

    return train


def generated(run, name, *options):
    assert main(["generate", str(run), f"--out={run.parent / name}", *map(str, options)]) == 0
    return sarjax.read_chips(run.parent / name)


def test_labels_come_back_as_the_user_meant_them(saved, fit, tanks, capsys, tmp_path):
    azimuths, names = tanks.azimuths_deg[SOME], ["T-72", "T72"] * 8
    labels = {"class": names, "azimuth_deg": -azimuths, "depression_deg": [15, 45] * 8}
    path = saved(pixels=small, rows=SOME, **labels)
    for _ in range(2):
        run = fit(path, "--config.data.azimuth_sense=counterclockwise")
        assert "look like spellings of one" in capsys.readouterr().err

    chips = generated(run, "default", "--azimuths=10")
    assert chips.images.shape == (2, 64, 64)
    assert (chips.classes.tolist(), chips.depressions_deg.tolist()) == (["T-72", "T72"], [15, 45])
    (tmp_path / "copy.csv").write_bytes((run / "split.csv").read_bytes())
    for number, rows in enumerate([run / "split.csv", tmp_path / "copy.csv", path / "manifest.csv"]):
        np.testing.assert_allclose(generated(run, f"like{number}", "--like", rows).azimuths_deg, azimuths)
    assert main(["generate", str(run), f"--out={tmp_path / 'many'}", "--azimuths=0:360:0.001"]) == 2
    assert "720,000 chips are past the limit" in capsys.readouterr().err


def test_a_run_keeps_the_scaling_that_was_chosen_for_it(saved, fit):
    path = saved(pixels=lambda chip: np.uint16(small(chip)) * 100, rows=SOME)
    run = fit(path, "--config.data.scaling=as-is")
    for about in run.glob("checkpoints/*/about/metadata"):  # as if `auto` had chosen it
        fields = json.loads(about.read_bytes())
        fields["config"]["data"]["scaling"] = "auto"
        about.write_text(json.dumps(fields))
    assert sarjax.load(fit(path)).task.scaling == "as-is"


@pytest.mark.parametrize(
    ("side", "method", "size"), [(88, "ascgan", 64), (100, "acgan", 96), (56, "ascgan", 64)]
)
def test_a_side_that_a_method_cannot_take_is_brought_to_one_that_it_can(saved, tanks, side, method, size):
    crop = slice(64 - side // 2, 64 + side // 2)
    config = load_config(
        f"custom:method={method}", {"data.path": str(saved(pixels=lambda chip: chip[crop, crop]))}
    )
    images = load_split(config.data, METHODS[method].takes_side).train.images
    middle = slice(size // 2 - 28, size // 2 + 28)
    assert images.shape == (48, size, size) and images.min((1, 2)).max() < images.mean()
    np.testing.assert_array_equal(images[:, middle, middle], tanks.images[:, 36:92, 36:92])
