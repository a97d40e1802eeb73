"""Which images without an azimuth become chips, and of what class."""

import numpy as np
import pytest
from PIL import Image

from sarjax.data.discovery import find_chips
from sarjax.ownership import write_text, writing


@pytest.fixture
def found(tmp_path):
    def found(files, table):
        for name in files:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.zeros((8, 8), np.uint8)).save(tmp_path / name)
        (tmp_path / "list.csv").write_text(table)
        records = find_chips(tmp_path, unlabelled=True).records
        return {record.path.removeprefix(f"{tmp_path}/"): record for record in records}

    return found


@pytest.mark.parametrize("first", ["10", ""])
def test_a_blank_row_keeps_its_other_labels(found, first):
    table = "path,class,azimuth_deg,depression_deg,split\n"
    table += f"c/0.png,van,{first},17,train\nc/1.png,car,NaN,30,test\n"
    record = found(["c/0.png", "c/1.png"], table)["c/1.png"]
    assert (record.class_name, record.depression_deg, record.split) == ("car", 30, "test")


def test_class_folders_give_the_class_and_a_stray_image_has_none(found):
    files = [f"{name}/{part}/{name}{part}.png" for name in ("car", "van") for part in ("train", "test")]
    records = found([*files, "preview.png"], f"path,class,azimuth_deg\n{files[0]},car,10\n")
    assert [records[file].class_name for file in (*files, "preview.png")] == ["car", "car", "van", "van", ""]


def test_earlier_labels_and_their_sheet_are_passed_over(found, tmp_path):
    write_text(tmp_path / "labels.csv", "path,class,azimuth_deg,depression_deg\n0.png,car,5,30\n", "labels")
    with writing(tmp_path / "labels.png", "figure") as scratch:
        Image.new("L", (8, 8)).save(scratch)
    records = found(["0.png"], "notes\n")
    assert list(records) == ["0.png"] and np.isnan(records["0.png"].depression_deg)
