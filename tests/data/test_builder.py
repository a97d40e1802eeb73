import os
import pickle

import numpy as np
import pytest

from sarjax import read_chips
from sarjax.data import builder
from sarjax.data.options import Preprocessing
from sarjax.data.reading import select


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SARJAX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def path(data_set):
    return data_set([("坦克", 10.123456789), ("7", 20), ("坦克", 30)])


def built(path, size=8):
    source = builder.SarChips.from_path(path, size=size).as_data_source("chips")
    return [(example["image"].tobytes(), example["azimuth_deg"]) for example in source]


def direct(path, size=8):
    chips = read_chips(path, size)
    return list(zip(map(np.ndarray.tobytes, chips.images), np.float32(chips.azimuths_deg), strict=True))


@pytest.mark.parametrize("file_format", sorted({builder.FILE_FORMAT, "parquet"}))
def test_the_second_reading_decodes_no_file(data_set, monkeypatch, caplog, capfd, file_format):
    monkeypatch.setattr(builder, "FILE_FORMAT", file_format)
    path = data_set([("ab"[i % 2], i) for i in range(201)])  # more than two of Parquet's batches
    assert built(path) == direct(path)
    monkeypatch.delattr(builder, "prepare")
    assert built(path) == direct(path)
    assert not caplog.text and capfd.readouterr() == ("", "")


def test_a_change_to_files_labels_or_options_is_seen(path, put, tmp_path):
    seen = [built(path)]
    before = (tmp_path / "1.png").stat()
    os.utime(put("1.png"), ns=(before.st_atime_ns, before.st_mtime_ns))
    seen.append(built(path))
    path.write_bytes(path.read_bytes().replace(b",20", b",21"))
    seen += [built(path), built(path, 6)]
    assert len(set(map(tuple, seen))) == 4 and seen[2:] == [direct(path), direct(path, 6)]


def test_a_killed_build_is_cleared_away(path, cache):
    built(path)
    (folder,) = cache.rglob(str(builder.SarChips.VERSION))
    folder.rename(folder.with_name(f"incomplete.ABCDEF_{folder.name}"))
    assert built(path) == direct(path)
    assert list(folder.parent.iterdir()) == [folder]


def test_chips_keep_their_own_size(path):
    assert built(path, None) == direct(path)


def test_the_builder_feeds_other_loops(path, tmp_path):
    chips = builder.SarChips.from_path(path, size=8, data_dir=tmp_path / "tfds")
    source = chips.as_data_source("chips")
    in_a_worker = pickle.loads(pickle.dumps(source))
    assert len(source) == 3 and chips.info.features["label"].names == ["7", "坦克"]
    assert (in_a_worker[2]["label"], in_a_worker[2]["azimuth_deg"]) == (1, 30)
    np.testing.assert_array_equal(source[2]["image"][..., 0], read_chips(path, 8).images[2])


def test_a_builder_that_waited_for_another_reads_its_work(path, tmp_path):
    waiting = builder.SarChips(select(path, Preprocessing()), Preprocessing(8), tmp_path / "sets")
    builder.SarChips.from_path(path, size=8, data_dir=tmp_path / "sets")
    waiting._build()
    assert len(waiting.as_data_source("chips")) == 3
