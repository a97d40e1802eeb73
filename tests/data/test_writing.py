import dataclasses
import shutil

import numpy as np
import pytest

from sarjax import Chips, InputError, read_chips
from sarjax.data.records import Provenance
from sarjax.data.writing import write_chips
from sarjax.ownership import LEDGER_NAME
from sarjax.physics.sensor import Sensor

NAMES = ["../../up", "/abs", "=SUM(A1)", "a,b;c", "坦克" * 200, "..", "a.zip!b", "C:\\x"]
CHIPS = Chips(
    images=np.random.default_rng(0).uniform(0, 0.4, (8, 8, 8)).astype(np.float32),
    classes=np.array(NAMES),
    azimuths_deg=np.linspace(0, 179.999, 8),
    depressions_deg=np.array([np.nan] + [15.5] * 7),
    serials=np.full(8, ""),
    paths=np.full(8, ""),
    **vars(Provenance("db", Sensor(0.3), 180.0, True)),
)


@pytest.mark.parametrize(("file_format", "tolerance"), [("png", 0.501 / 255), ("npy", 0)])
@pytest.mark.parametrize("scaling", ["auto", "db", "clipped"])
def test_chips_read_back_unchanged(tmp_path, file_format, tolerance, scaling):
    folder = tmp_path / "a/b/out"
    assert write_chips(folder, iter([CHIPS[:3], CHIPS[3:]]), file_format) == 8
    again = read_chips(folder, 8, scaling=scaling)
    assert np.abs(again.images - CHIPS.images).max() <= tolerance
    for column in ("classes", "azimuths_deg", "depressions_deg"):
        np.testing.assert_array_equal(getattr(again, column), getattr(CHIPS, column))
    assert Provenance.of(again) == Provenance.of(CHIPS)
    assert {path.parent for path in tmp_path.rglob("*") if path.is_file()} == {folder}


@pytest.mark.parametrize("images", [9j * CHIPS.images, CHIPS.images > 0.2, 9 * CHIPS.images])
def test_other_layers_are_stored_as_they_are(tmp_path, images):
    write_chips(tmp_path, dataclasses.replace(CHIPS, images=images), "npy")
    stored = np.stack([np.load(path) for path in sorted(tmp_path.glob("*.npy"))])
    np.testing.assert_array_equal(stored, images, strict=True)
    np.testing.assert_array_equal(read_chips(tmp_path, 8).images, np.minimum(np.abs(images), 1))


def test_a_png_refuses_complex_values(tmp_path):
    with pytest.raises(InputError, match="npy"):
        write_chips(tmp_path, dataclasses.replace(CHIPS, images=1j * CHIPS.images))


def test_nothing_is_overwritten_unasked(tmp_path):
    write_chips(tmp_path, CHIPS)
    (tmp_path / "notes.png").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        write_chips(tmp_path, (pytest.fail("drew a batch") for _ in range(1)))
    with pytest.raises(InputError, match="NaN"):
        write_chips(tmp_path, dataclasses.replace(CHIPS, images=CHIPS.images * np.nan), overwrite=True)
    assert len(read_chips(tmp_path, 8)) == 8
    write_chips(tmp_path, CHIPS[:2], "npy", overwrite=True)
    assert len(read_chips(tmp_path, 8)) == 2
    assert [path.name for path in tmp_path.glob("*.png")] == ["notes.png"]


@pytest.mark.parametrize("ledger", [True, False])
def test_only_its_own_chips_are_removed_whatever_the_others_are_called(put, tmp_path, ledger):
    write_chips(tmp_path, CHIPS[:2])
    if not ledger:
        (tmp_path / LEDGER_NAME).unlink()
    mine = [put(name, "mine") for name in ("20240110_T62_000.00.png", "000002_SUM-A1_051.43.png")]
    write_chips(tmp_path, CHIPS[::-1][:1], overwrite=True)
    assert len(list(tmp_path.glob("*.png"))) == 3
    write_chips(tmp_path, CHIPS, overwrite=True)
    assert [path.read_text() for path in mine] == ["mine"] * 2
    np.testing.assert_allclose(read_chips(tmp_path).images, CHIPS.images, atol=0.501 / 255)


@pytest.mark.parametrize("ledger", [True, False])
def test_real_chips_in_a_generated_manifest_read_as_alone_and_are_kept(put, tmp_path, ledger):
    write_chips(tmp_path, CHIPS[:2])
    if not ledger:
        (tmp_path / LEDGER_NAME).unlink()
    real = put("real.npy", 900j * CHIPS.images[5])
    with (tmp_path / "manifest.csv").open("a") as file:
        file.write("real.npy,tank,30,,\n")
    options = {"shadow": "left", "azimuth_sense": "counterclockwise"}
    both = read_chips(tmp_path, **options)
    np.testing.assert_allclose(both.images[:2], CHIPS.images[:2], atol=0.501 / 255)
    np.testing.assert_array_equal(both.images[2], read_chips(real, **options).images[0])
    np.testing.assert_array_equal(both.azimuths_deg, [*CHIPS.azimuths_deg[:2], 150])
    with pytest.raises(InputError, match="will not be overwritten"):
        write_chips(tmp_path, CHIPS, overwrite=True)
    assert len(read_chips(tmp_path)) == 3


def test_generated_chips_keep_their_scaling_in_anybodys_manifest(put, tmp_path):
    write_chips(tmp_path / "generated", dataclasses.replace(CHIPS, images=CHIPS.images / 9), "npy")
    name = min((tmp_path / "generated").glob("*.npy")).name
    chips = read_chips(put("mine.csv", f"path,class,azimuth_deg\ngenerated/{name},tank,5"))
    assert chips.scaling == "db" and np.array_equal(chips.images[0], CHIPS.images[0] / 9)


def test_dark_chips_get_sixteen_bits(tmp_path):
    write_chips(tmp_path, dataclasses.replace(CHIPS, images=CHIPS.images / 60))
    np.testing.assert_allclose(read_chips(tmp_path).images, CHIPS.images / 60, atol=0.501 / 65535)


def test_generated_chips_do_not_join_the_real_ones_around_them(put, tmp_path):
    put("real/a.png"), put("real/labels.csv", "path,class,azimuth_deg\na.png,tank,5")
    write_chips(tmp_path / "generated", CHIPS)
    assert read_chips(tmp_path, 8).classes.tolist() == ["tank"]


def test_a_users_own_manifest_is_never_overwritten(put, tmp_path):
    labels = put("manifest.csv", "path,class,azimuth_deg\na.png,tank,5")
    with pytest.raises(InputError, match="not written by sarjax"):
        write_chips(tmp_path, CHIPS, overwrite=True)
    assert "a.png" in labels.read_text()


def test_an_annotated_manifest_with_no_ledger_is_kept(tmp_path):
    write_chips(tmp_path, CHIPS[:2])
    (tmp_path / LEDGER_NAME).unlink()
    (tmp_path / "manifest.csv").write_text(
        (tmp_path / "manifest.csv").read_text().replace("serial", "serial,notes")
    )
    with pytest.raises(InputError, match="will not be overwritten"):
        write_chips(tmp_path, CHIPS, overwrite=True)


@pytest.mark.parametrize("base", [".", "set"])
def test_a_zipped_set_is_read(tmp_path, base):
    write_chips(tmp_path / "in" / base, dataclasses.replace(CHIPS, classes=list("abcdefgh")))
    chips = read_chips(shutil.make_archive(tmp_path / "all", "zip", tmp_path / "in"))
    np.testing.assert_allclose(chips.images, CHIPS.images, atol=0.501 / 255)
