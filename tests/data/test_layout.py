"""Whatever a user's folders and lists say of the split is followed, or else named."""

import numpy as np
import pytest

from sarjax import InputError, read_chips
from sarjax.configs.loading import load_config
from sarjax.data.loading import load_split


def splits(path, **options):
    chips = read_chips(path, **options)
    return dict(zip(chips.azimuths_deg.tolist(), chips.splits.tolist(), strict=True))


@pytest.fixture
def npz_chips(tmp_path):
    (tmp_path / "T72").mkdir()
    for azimuth in range(4):
        comp = np.random.default_rng(azimuth).normal(size=(8, 8)) * 1j
        np.savez(tmp_path / f"T72/HB0000{azimuth}.015.npz", comp=comp, TargetAz=azimuth)
    return tmp_path


@pytest.mark.parametrize(
    ("train", "test"), [("train", "test"), ("TRAIN_17deg", "Testing"), ("trainSet", "test/a")]
)
def test_train_and_test_folders(put, tmp_path, train, test):
    for azimuth, part in enumerate([train, train, test, "val"]):
        put(f"my-test/{part}/Car/X_HH_15_{azimuth}_100{azimuth}.tif")
    assert splits(tmp_path) == {0: "train", 1: "train", 2: "test", 3: "unused"}
    assert splits(tmp_path / "my-test" / test) == {2: ""}
    assert set(splits(tmp_path, follow_layout=False).values()) == {""}
    config = load_config("custom:scale=smoke").data
    config.path = str(tmp_path)
    assert [len(part) for part in (load_split(config).train, load_split(config).test)] == [2, 1]


def test_folders_divide_a_manifest_that_has_no_split_column(put):
    put("train/a.png"), put("test/a.png")
    manifest = put("m.csv", "path,class,azimuth_deg\ntrain/a.png,x,1\ntest/a.png,x,2")
    assert splits(manifest) == {1: "train", 2: "test"}


@pytest.mark.parametrize("row", ["{}", "{} 7", "/their/disk/{} 7"])
def test_a_training_list_is_the_subset(npz_chips, put, row, caplog):
    listed = put("train.txt", "\n".join(row.format(f"T72/HB0000{n}.015.npz") for n in (1, 3)))
    assert list(splits(npz_chips)) == list(splits(listed)) == [1, 3]
    assert list(splits(npz_chips, azimuth_list=listed)) == [1, 3]
    assert "Left out 2 chips" in caplog.text


def test_lists_of_both_parts(npz_chips, put):
    put("test.txt", "T72/HB00000.015.npz 7")
    assert splits(npz_chips) == {0: "test", 1: "train", 2: "train", 3: "train"}
    put("train.txt", "T72/HB00002.015.npz 7")
    assert splits(npz_chips) == {0: "test", 2: "train"}
    put("trainval.txt", "T72/HB00002.015.npz 7\nT72/HB00003.015.npz 7")
    assert splits(npz_chips) == {0: "test", 2: "train"}
    put("train_5pct.txt", "T72/HB00002.015.npz 7")
    with pytest.raises(InputError, match="name the list"):
        splits(npz_chips)


def test_a_training_list_beside_a_manifest(data_set, put):
    folder = data_set([("a", 10), ("a", 20)]).parent
    put("train.txt", "1.png")
    assert list(splits(folder)) == [20]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("blurry.txt", "T72/HB00002.015.npz"),
        ("parts.csv", "file,split\nT72/HB00002.015.npz,test"),
        ("labels.csv", "file,azimuth\nT72/HB00002.015.npz,9"),
    ],
)
def test_any_other_list_is_named_and_not_followed(npz_chips, put, caplog, name, text):
    put(name, text)
    assert list(splits(npz_chips)) == [0, 1, 2, 3]
    assert name in caplog.text and "not used" in caplog.text


def test_a_class_that_is_spelt_like_a_chosen_one_is_named(data_set, caplog):
    path = data_set([("Truck", 0), ("truck", 1), ("T-72", 2), ("T72", 3)])
    assert read_chips(path, classes=["truck", "T72"]).classes.tolist() == ["truck", "T-72", "T-72"]
    assert "Only one of Truck and truck" in caplog.text and "T-72 and T72 are taken as" in caplog.text


@pytest.mark.parametrize(
    ("train", "test"), [("images", "test"), ("trainval", "eval"), ("train/Ship", "test/Training_Ship")]
)
def test_other_folders_of_two_parts(put, train, test):
    put(f"{train}/a.png"), put(f"{test}/a.png")
    assert splits(put("m.csv", f"path,class,azimuth_deg\n{train}/a.png,x,1\n{test}/a.png,x,2")) == {
        1: "train",
        2: "test",
    }


def test_a_class_that_is_called_like_a_part_divides_nothing(put, tmp_path):
    for name in ("train", "Test_Vehicle", "truck"):
        put(f"{name}/a.png")
    chips = read_chips(tmp_path)
    assert set(chips.classes) == {"train", "Test_Vehicle", "truck"} and set(chips.splits) == {""}


@pytest.mark.parametrize(("first", "second"), [("train", "test"), ("15_DEG", "17_DEG")])
def test_classes_may_lie_above_the_parts(put, tmp_path, first, second):
    put(f"car/{first}/a.png"), put(f"truck/{second}/a.png")
    assert read_chips(tmp_path).classes.tolist() == ["car", "truck"]


def test_manifests_that_are_called_train_and_test(put, tmp_path):
    for azimuth, part in enumerate(["train", "test"]):
        put(f"x/{azimuth}.png"), put(f"{part}.csv", f"path,class,azimuth_deg\nx/{azimuth}.png,x,{azimuth}")
    assert splits(tmp_path) == {0: "train", 1: "test"}


@pytest.mark.parametrize("row", ["{}.png,0", "{}.png tank", "{}"])
@pytest.mark.parametrize("folder", ["", "splits/"])
def test_lists_in_other_forms_beside_a_manifest(data_set, put, row, folder):
    manifest = data_set([("a", 10), ("a", 20)])
    put(f"{folder}train.txt", row.format(0)), put(f"{folder}test.txt", row.format(1))
    assert splits(manifest) == splits(manifest.parent) == {10: "train", 20: "test"}
