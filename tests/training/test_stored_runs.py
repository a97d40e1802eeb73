"""Runs stored by earlier releases must go on opening. Add a folder for each format version, and change none.

Each is `sarjax train --config=custom:method=M,scale=smoke --config.data.size=32 --config.data.classes=tank`
at its last checkpoint, with the chip that it then made for "tank" at 95°.
"""

from pathlib import Path

import jax
import numpy as np
import pytest

import sarjax
from sarjax.auxiliary.frozen import frozen_networks
from sarjax.data.loading import load_split
from sarjax.training import checkpoints
from sarjax.training.loop import Trainer
from sarjax.training.placement import local_mesh, training_set

STORED = sorted(Path(__file__).with_name("stored").iterdir())


def test_the_current_format_has_stored_runs():
    assert any(run.name.startswith(f"format{checkpoints.FORMAT_VERSION}-") for run in STORED)


@pytest.mark.parametrize("run", STORED, ids=lambda run: run.name)
def test_a_stored_run_generates_the_same_chip_and_restores_whole(run):
    model = sarjax.load(run)
    np.testing.assert_allclose(model.generate("tank", 95), np.load(run / "chip.npy"), atol=2e-3)

    train = load_split(model.config.data).train
    trainer = Trainer(model.method, training_set(train, model.classes), 0, local_mesh())
    abstract = trainer.abstract_state(frozen_networks(model.method.needs, train, model.config))
    state = checkpoints.Checkpoints(run).state(model.step, abstract)
    np.testing.assert_equal(*jax.device_get((model.method.weights(state.variables), model.weights)))


def test_a_newer_format_is_refused(monkeypatch):
    monkeypatch.setattr(checkpoints, "FORMAT_VERSION", 0)
    with pytest.raises(sarjax.InputError, match="newer sarjax"):
        sarjax.load(STORED[0])
