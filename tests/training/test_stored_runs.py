"""Runs stored by earlier releases must go on opening. Add a folder for each format version, and change none.

Each is `sarjax train --config=custom:method=M,scale=smoke --config.data.size=32 --config.data.classes=tank`
at its last checkpoint, with the chip that it then made for "tank" at 95°. A physical model must keep
its mean image instead, to within the exposure that its speckle sets.
"""

import json
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest
from flax.traverse_util import flatten_dict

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
def test_a_stored_run_draws_the_same_and_restores_whole(run):
    model = sarjax.load(run)
    if "mean" in model.layers:
        np.testing.assert_allclose(
            model.generate("tank", 95, layer="mean"), np.load(run / "mean.npy"), rtol=0.05
        )
    else:
        np.testing.assert_allclose(model.generate("tank", 95), np.load(run / "chip.npy"), atol=2e-3)

    train = load_split(model.config.data).train
    trainer = Trainer(model.method, training_set(train, model.classes), 0, local_mesh())
    abstract = trainer.abstract_state(frozen_networks(model.method.needs, train))
    state = checkpoints.Checkpoints(run).state(model.step, abstract)
    restored, stored = (
        flatten_dict(jax.device_get(x)) for x in (model.method.weights(state.variables), model.weights)
    )
    assert restored.keys() - stored.keys() <= {("slopes",)}
    assert stored.keys() - restored.keys() <= {("site", "ground"), ("survey", "spacing_deg")}
    for name in restored.keys() & stored.keys():
        np.testing.assert_array_equal(restored[name], stored[name])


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
    command = ["train", "--config=custom:method=scatter3d,scale=smoke", f"--workdir={run}", "--no-evaluate"]
    command += ["--config.data.size=32", "--config.data.classes=tank", "--config.scatter3d.prior=1.5"]
    assert main([*command, "--config.scatter3d.epochs=350"]) == 2
    assert "scatter3d.epochs was 1000000000.0" in capsys.readouterr().err
    assert main(command) == 0
    assert read_recipe(run).config.scatter3d.epochs == 1e9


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
