import dataclasses
import shutil

import numpy as np
import pytest
from ml_collections import ConfigDict

from sarjax.auxiliary.cache import cached, entry_path
from sarjax.data.simulation import simulate_chips

SETTINGS = ConfigDict({"steps": 3, "augmentation": {"gain": 2.0}})
WEIGHTS = np.arange(600, dtype=np.float32).reshape(20, 30).T


@pytest.fixture
def chips(tmp_path, monkeypatch):
    monkeypatch.setenv("SARJAX_CACHE", str(tmp_path / "here"))
    return simulate_chips(["tank", "truck"], [0.0, 40.0], 15.0, size=32)


@pytest.fixture
def train():
    def train():
        train.calls += 1
        return {"params": {"layer": {"kernel": WEIGHTS}}, "count": np.int32(7)}

    train.calls = 0
    return train


def test_a_network_is_trained_once(chips, train):
    for _ in range(2):
        variables = cached("net", SETTINGS, chips, train)
        np.testing.assert_array_equal(variables["params"]["layer"]["kernel"], WEIGHTS)
        assert variables["count"] == 7
    assert train.calls == 1


def test_the_name_the_settings_and_the_chips_each_change_the_entry(chips):
    other = ConfigDict({"steps": 3, "augmentation": {"gain": 1.0}})
    turned = dataclasses.replace(chips, azimuths_deg=chips.azimuths_deg + 1)
    recipes = [("net", SETTINGS, chips), ("other", SETTINGS, chips), ("net", other, chips)]
    recipes += [("net", SETTINGS, turned), ("net", SETTINGS, None)]
    assert len({entry_path(*recipe) for recipe in recipes}) == len(recipes)


def test_an_entry_serves_on_another_machine(chips, train, tmp_path, monkeypatch):
    cached("net", SETTINGS, chips, train)
    shutil.move(tmp_path / "here", tmp_path / "there")
    monkeypatch.setenv("SARJAX_CACHE", str(tmp_path / "there"))
    cached("net", SETTINGS, dataclasses.replace(chips, paths=np.array(["/a.png", "/b.png"])), train)
    assert train.calls == 1


@pytest.mark.parametrize(
    "damage",
    [lambda raw: b"", lambda raw: raw[:-100], lambda raw: raw[:-100] + b"\xff" + raw[-99:]],
    ids=["empty", "truncated", "one wrong byte"],
)
def test_a_damaged_entry_is_replaced(chips, train, damage):
    cached("net", SETTINGS, chips, train)
    path = entry_path("net", SETTINGS, chips)
    path.write_bytes(damage(path.read_bytes()))
    for _ in range(2):
        np.testing.assert_array_equal(
            cached("net", SETTINGS, chips, train)["params"]["layer"]["kernel"], WEIGHTS
        )
    assert train.calls == 2


def test_an_interrupted_training_leaves_no_entry(chips, train):
    def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("net", SETTINGS, chips, interrupted)
    cached("net", SETTINGS, chips, train)
    assert train.calls == 1
