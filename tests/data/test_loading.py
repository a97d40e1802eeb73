import itertools
import shutil

import numpy as np
import pytest

from sarjax import InputError
from sarjax.configs.loading import load_config
from sarjax.configs.protocols import PROTOCOLS
from sarjax.data.loading import load_split
from sarjax.data.manifest import write_split

TRAINING_CHIPS = {"holdout": 60, "interpolation": 36, "custom": 72, "few_shot": 12, "depression": 84}


def load(protocol, path="", **fields):
    config = load_config(f"{protocol}:scale=smoke").data
    config.update({"path": str(path), "size": 8} | fields)
    return load_split(config)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_protocol_runs_on_the_simulator(protocol):
    split = load(protocol, classes=("Truck",), size=64)
    assert split.class_names == ("truck",) and split.train.simulated
    assert len(split.train) == (TRAINING_CHIPS.get(protocol) or load_config(protocol).data.train_chips)
    assert bool(len(split.test)) == (protocol != "custom")


def test_custom_needs_only_a_path(data_set, caplog):
    split = load("custom", data_set([("../ü", 3), ("1", 400), ("1", -5)]))
    assert split.class_names == ("../ü", "1") and not len(split.test)
    assert split.train.azimuths_deg.tolist() == [3, 40, 355]
    assert "only one chip" in caplog.text and "../ü" in caplog.text


def test_a_saved_split_is_a_protocol(data_set, tmp_path):
    first = load("custom", data_set([("a", 30 * i) for i in range(12)]), holdout_deg=(50, 100))
    write_split(tmp_path / "run/split.csv", first)
    again = load("custom", tmp_path / "run/split.csv")
    assert again.test.azimuths_deg.tolist() == [60, 90]
    assert again.train.fingerprint() == first.train.fingerprint()


def test_serials(data_set):
    vehicles = [("t72_tank", "132"), ("t72_tank", "812"), ("t72_tank", "s7"), ("D7", "132"), ("D7", "b")]
    rows = [(*vehicle, azimuth) for vehicle, azimuth in itertools.product(vehicles, (0, 90))]
    path = data_set(rows, "class,serial,azimuth_deg")
    assert set(load("custom", path).train.serials) == {"132", "812", "s7", "b"}
    assert set(load("custom", path, standard_serials=True).train.serials) == {"132", "b"}
    split = load("custom", path, serials=("812",), test_serials=("S7",))
    assert set(split.train.serials[split.train.classes == "t72_tank"]) == {"812"}
    assert set(split.test.serials) == {"s7"}
    with pytest.raises(InputError, match="no chip has that serial"):
        load("custom", path, serials=("813",))


def test_a_missing_class_is_named(data_set):
    with pytest.raises(InputError, match="no chips of class 'D7'"):
        load("holdout", data_set([("2s1_gun", 0), ("BRDM_2", 0)]))


def test_a_constant_chip_is_refused_even_when_padded(data_set, put):
    path = data_set([("a", 0), ("a", 90)])
    put("1.png", np.full((4, 4), 9, np.uint8))
    with pytest.raises(InputError, match=r"1\.png: every pixel has the same value"):
        load("custom", path)


def test_duplicates_are_named_and_never_cross_the_split(data_set, tmp_path, caplog):
    path = data_set([("a", 0), ("a", 90), ("a", 180)])
    shutil.copy(tmp_path / "0.png", tmp_path / "1.png")
    load("custom", path)
    assert "1.png has the pixels of" in caplog.text
    with pytest.raises(InputError, match=r"test chip .*1\.png is a duplicate of training chip .*0\.png"):
        load("custom", path, holdout_deg=(80, 100))


def test_radians_and_dark_chips_are_suspected(data_set, put, caplog):
    path = data_set([("a", i / 2) for i in range(12)])
    for i in range(12):
        put(f"{i}.png", (np.arange(64, dtype=np.uint8) // 8).reshape(8, 8) + i)
    load("custom", path)
    assert "radians" in caplog.text and "nearly black" in caplog.text


def test_the_ship_protocol_on_real_scenes(real_data):
    split = load("opensarship", real_data / "opensarship", size=64)
    assert (split.class_names, len(split.train), len(split.test)) == (("Cargo", "Tanker"), 46, 10)
    assert split.train.azimuth_period_deg == 180
