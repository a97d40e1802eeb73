import dataclasses
import errno
import logging
import pwd
import shutil
import tempfile
import threading
from pathlib import Path

import numpy as np
import pytest
from ml_collections import ConfigDict

from sarjax import storage
from sarjax.auxiliary import cache
from sarjax.auxiliary.cache import cached, cached_array, cached_json, digest, entry_path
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


def test_an_entry_keeps_its_name():
    assert entry_path("HQS module", SETTINGS, None).name == "HQS-module-96e04c0c32abf8bb.safetensors"


def test_the_digest_sees_values_shapes_and_settings():
    zeros = np.zeros((2, 3))
    parts = [(zeros, 1), (zeros + 1, 1), (zeros.T, 1), (zeros, 2)]
    assert len({digest(*part) for part in parts}) == len(parts)


@pytest.mark.parametrize("kept", [0, 0.5, 0.95])
@pytest.mark.parametrize(("lookup", "value"), [(cached_array, np.arange(9)), (cached_json, {"a": 1})])
def test_a_score_is_computed_once_and_again_if_damaged(lookup, value, kept, tmp_path, monkeypatch):
    monkeypatch.setenv("SARJAX_CACHE", str(tmp_path))
    lookup("key", lambda: value)
    np.testing.assert_equal(lookup("key", lambda: pytest.fail("computed twice")), value)
    (path,) = tmp_path.glob("evaluation/*.safetensors")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    np.testing.assert_equal(lookup("key", lambda: value), value)


@pytest.fixture
def warnings(monkeypatch):
    """What a new process would have said about its cache."""
    said, handler = [], logging.Handler()
    handler.emit = lambda record: said.append(record.getMessage())
    monkeypatch.setattr(storage.log, "handlers", [handler])
    monkeypatch.setattr(storage, "_warned", threading.Event())
    monkeypatch.setattr(cache, "_unwritten", {})
    return said


def failing(error):
    def fail(*args, **kwargs):
        raise error

    return fail


@pytest.mark.parametrize("fault", ["home below a file", "no home", "cache is a file", "full disk"])
def test_all_works_without_a_cache_which_is_said_once(fault, train, warnings, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("SARJAX_CACHE")
    monkeypatch.setenv("HOME", str(tmp_path / "file" / "home"))
    if fault == "no home":
        monkeypatch.delenv("HOME")
        monkeypatch.setattr(pwd, "getpwuid", failing(KeyError()))
    elif fault == "cache is a file":
        monkeypatch.setenv("SARJAX_CACHE", "file")
    elif fault == "full disk":
        monkeypatch.setenv("SARJAX_CACHE", "cache")
        monkeypatch.setattr(Path, "write_bytes", failing(OSError(errno.ENOSPC, "No space left")))
        monkeypatch.setattr(tempfile, "TemporaryFile", failing(OSError(errno.ENOSPC, "No space left")))
    for _ in range(2):
        kernel = cached("net", SETTINGS, None, train)["params"]["layer"]["kernel"]
        np.testing.assert_array_equal(kernel, WEIGHTS)
    assert train.calls == 1
    assert cached_json("key", lambda: {"a": 1}) == {"a": 1}
    assert not storage.is_writable_cache(storage.cache_dir("compiled"))
    assert len(warnings) == 1 and "without a cache" in warnings[0]
    assert {path.name for path in tmp_path.iterdir()} <= {"file", "cache"}


def test_a_cache_that_cannot_be_written_is_still_read(chips, train, warnings, monkeypatch):
    cached("net", SETTINGS, chips, train)
    assert warnings == []
    monkeypatch.setattr(cache.FileLock, "acquire", failing(PermissionError(errno.EACCES, "Read-only")))
    assert cached("net", SETTINGS, chips, train)["count"] == 7
    assert train.calls == 1
