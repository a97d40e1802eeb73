"""Runs stored by earlier releases must go on opening. Add a folder for each format version, and change none.

Each is `sarjax train --config=custom:method=M,scale=smoke --config.data.size=32 --config.data.classes=tank`
at its last checkpoint, with the chip that it then made for "tank" at 95°.
"""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import sarjax
from sarjax.auxiliary.frozen import frozen_networks
from sarjax.cli import main
from sarjax.data.loading import load_split
from sarjax.training import checkpoints
from sarjax.training.loop import Trainer
from sarjax.training.placement import local_mesh
from sarjax.training.task import training_set
from sarjax.training.workdir import read_recipe

STORED = sorted(Path(__file__).with_name("stored").iterdir())


def test_the_current_format_has_stored_runs():
    assert any(run.name.startswith(f"format{checkpoints.FORMAT_VERSION}-") for run in STORED)


@pytest.mark.parametrize("run", STORED, ids=lambda run: run.name)
def test_a_stored_run_generates_the_same_chip_and_restores_whole(run):
    model = sarjax.load(run)
    np.testing.assert_allclose(model.generate("tank", 95), np.load(run / "chip.npy"), atol=2e-3)

    train = load_split(model.config.data).train
    trainer = Trainer(model.method, training_set(train, model.classes), 0, local_mesh())
    abstract = trainer.abstract_state(frozen_networks(model.method.needs, train))
    state = checkpoints.Checkpoints(run).state(model.step, abstract)
    np.testing.assert_equal(*jax.device_get((model.method.weights(state.variables), model.weights)))


@pytest.mark.parametrize("run", STORED[:2], ids=lambda run: run.name)
def test_z_and_the_noise_are_drawn_apart(run):
    model = sarjax.load(run)
    usual, same, other_z, other_noise = (
        model.render("tank", 95, seed=z, noise_seed=noise) for z, noise in ((3, None), (3, 3), (4, 3), (3, 4))
    )
    np.testing.assert_array_equal(usual, same)
    assert np.any(other_z != usual) and np.any(other_noise != usual) and np.any(other_z != other_noise)


def test_a_field_that_a_stored_run_predates_is_never_changed_unasked(tmp_path, capsys):
    run = shutil.copytree(STORED[0].with_name("format1-scatter3d"), tmp_path / "run")
    assert sarjax.load(run).config.scatter3d.dominance == 4
    command = ["train", "--config=custom:method=scatter3d,scale=smoke", f"--workdir={run}", "--no-evaluate"]
    command += ["--config.data.size=32", "--config.data.classes=tank", "--config.scatter3d.prior=1.5"]
    assert main(command) == 2
    assert "scatter3d.dominance was 4.0" in capsys.readouterr().err
    command.append("--config.scatter3d.dominance=4")
    assert main([*command, "--config.scatter3d.steadiness=0"]) == 2
    assert main(command) == 0
    assert read_recipe(run).config.scatter3d.steadiness == 0.95


@pytest.mark.parametrize("run", STORED, ids=lambda run: run.name)
def test_a_stored_run_is_scored_again_and_resumed(run, tmp_path):
    copy, model = shutil.copytree(run, tmp_path / "run"), sarjax.load(run)
    assert main(["evaluate", str(copy)]) == 0
    assert json.loads((copy / "metrics.json").read_bytes())["run"]["finished"]
    chosen = {field: model.config[field] for field in model.recipe.chosen} | {"train.kimg": 2 * model.kimg}
    command = ["train", f"--config=custom:method={model.config.method},scale=smoke", f"--workdir={copy}"]
    assert main([*command, "--no-evaluate", *(f"--config.{f}={value}" for f, value in chosen.items())]) == 0
    resumed = sarjax.load(copy)
    assert (resumed.step, resumed.task) == (2 * model.step, model.task)
    assert resumed.recipe.shaping == model.recipe.shaping | {"train.kimg": resumed.kimg}


def test_a_newer_format_is_refused(monkeypatch):
    monkeypatch.setattr(checkpoints, "FORMAT_VERSION", 0)
    with pytest.raises(sarjax.InputError, match="newer sarjax"):
        sarjax.load(STORED[0])
