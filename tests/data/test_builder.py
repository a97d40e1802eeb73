import os
import pickle

import numpy as np
import pytest

from sarjax import read_chips
from sarjax.data import builder
from sarjax.data.preprocessing import Preprocessing
from sarjax.data.reading import select


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SARJAX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def path(data_set):
    return data_set([("坦克", 10.123456789), ("7", 20), ("坦克", 30)])


def cached(path, size=8):
    return builder.cached_chips(select(path), Preprocessing(size)).fingerprint()


def direct(path, size=8):
    return read_chips(path, size).fingerprint()


@pytest.mark.parametrize("file_format", sorted({builder.FILE_FORMAT, "parquet"}))
def test_the_second_reading_decodes_no_file(data_set, monkeypatch, caplog, capfd, file_format):
    monkeypatch.setattr(builder, "FILE_FORMAT", file_format)
    path = data_set([("ab"[i % 2], i) for i in range(201)])  # more than two of Parquet's batches
    assert cached(path) == direct(path)
    monkeypatch.delattr(builder, "prepare")
    assert cached(path) == direct(path)
    assert not caplog.text and capfd.readouterr() == ("", "")


def test_a_change_to_files_labels_or_options_is_seen(path, put, tmp_path):
    seen = [cached(path)]
    before = (tmp_path / "1.png").stat()
    os.utime(put("1.png"), ns=(before.st_atime_ns, before.st_mtime_ns))
    seen.append(cached(path))
    path.write_bytes(path.read_bytes().replace(b",20", b",21"))
    seen += [cached(path), cached(path, 6)]
    assert len(set(seen)) == 4 and seen[2:] == [direct(path), direct(path, 6)]


@pytest.mark.parametrize("pattern", ["*-of-*", "dataset_info.json", "metadata.json"])
def test_a_damaged_cache_is_replaced(path, cache, caplog, pattern):
    cached(path)
    (file,) = cache.rglob(pattern)
    file.write_bytes(file.read_bytes()[:70])
    assert cached(path) == direct(path)
    caplog.clear()
    assert cached(path) == direct(path) and not caplog.text


def test_a_killed_build_is_cleared_away(path, cache, caplog):
    cached(path)
    (folder,) = cache.rglob("1.0.0")
    folder.rename(folder.with_name("incomplete.ABCDEF_1.0.0"))
    assert cached(path) == direct(path) and not caplog.text
    assert list(folder.parent.iterdir()) == [folder]


def test_a_cache_that_cannot_be_written_is_passed_by(path, cache, caplog):
    cache.write_text("a file, where a folder should be")
    assert cached(path) == direct(path) and "cache failed" in caplog.text


def test_the_builder_feeds_other_loops(path, tmp_path):
    chips = builder.SarChips.from_path(path, size=8, data_dir=tmp_path / "tfds")
    source = chips.as_data_source("chips")
    in_a_worker = pickle.loads(pickle.dumps(source))
    assert len(source) == 3 and chips.info.features["label"].names == ["7", "坦克"]
    assert (in_a_worker[2]["label"], in_a_worker[2]["azimuth_deg"]) == (1, 30)
    np.testing.assert_array_equal(source[2]["image"][..., 0], read_chips(path, 8).images[2])


def test_a_builder_that_waited_for_another_reads_its_work(path, tmp_path):
    waiting = builder.SarChips(select(path), Preprocessing(8), tmp_path / "sets")
    builder.SarChips.from_path(path, size=8, data_dir=tmp_path / "sets")
    waiting._build()
    assert waiting._chips().fingerprint() == direct(path)
