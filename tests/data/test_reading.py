import io
import subprocess
import sys
import zipfile

import numpy as np
import pytest
import tifffile
from PIL import Image

from sarjax import InputError, read_chips
from sarjax.data import files
from sarjax.data.reading import read_image

GREY = np.random.default_rng(0).integers(1, 256, (8, 8), np.uint8)
FINE = np.random.default_rng(1).uniform(0.01, 0.99, (8, 8)).astype(np.float32)
DEEP = (FINE * 65535).astype(np.uint16)


def image(path, size=8, **options):
    return read_image(path, size, **options).images[0]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("a.png", GREY, GREY / 255),
        ("a.PNG", np.dstack([GREY] * 3), GREY / 255),
        ("a.png", np.dstack([GREY] * 3 + [np.full_like(GREY, 255)]), GREY / 255),
        ("a.tif", GREY, GREY / 255),
        ("a.png", DEEP, DEEP / 65535),
        ("a.tiff", DEEP, DEEP / 65535),
        ("a.tif", FINE, FINE),
        ("a.tif", 900 * FINE, FINE / FINE.max()),
        ("a.npy", FINE[None].astype(">f8"), FINE),
        ("a.npy", 7j * FINE, np.minimum(3 * FINE / FINE.max(), 1)),
    ],
)
def test_formats_keep_their_range(put, name, values, expected):
    np.testing.assert_allclose(image(put(name, values)), expected, atol=1e-6)


@pytest.mark.parametrize("compression", ["tiff_lzw", "tiff_adobe_deflate", "packbits"])
def test_compressed_tiffs(tmp_path, compression):
    for values, expected in ((DEEP, DEEP / 65535), (FINE, FINE)):
        Image.fromarray(values).save(tmp_path / "a.tif", compression=compression)
        np.testing.assert_allclose(image(tmp_path / "a.tif"), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("scaling", "expected"),
    [
        ("clipped", [1, 0.3, 0.03, 0]),
        ("linear", [1, 0.1, 0.01, 0]),
        ("db", [1, 2 / 3, 1 / 3, 0]),
        ("quarter-power", [1, 0.1**0.5, 0.1, 0]),
    ],
)
def test_scalings_are_named_and_recorded(put, scaling, expected):
    chips = read_image(put("a.npy", np.array([[50j, -5], [0.5, 0]])), 2, scaling=scaling)
    np.testing.assert_allclose(chips.images.ravel(), expected, atol=1e-6)
    assert chips.scaling == scaling


def test_eight_bits_are_never_rescaled(put, caplog):
    np.testing.assert_allclose(image(put("a.png", GREY), scaling="db"), GREY / 255, atol=1e-6)
    assert "not applied" in caplog.text


def test_floats_of_one_set_share_a_scaling(put):
    put("a.npy", FINE / 2), put("b.npy", FINE * 2)
    chips = read_chips(put("m.csv", "path,class,azimuth_deg\na.npy,x,0\nb.npy,x,90"), 8)
    np.testing.assert_allclose(chips.images, [FINE / FINE.max()] * 2, atol=1e-6)


def test_signed_values_need_their_scaling(put):
    path = put("a.npy", 2 * FINE - 1)
    np.testing.assert_allclose(image(path, scaling="signed"), FINE, atol=1e-6)
    with pytest.raises(InputError, match=r"negative pixels.*signed"):
        image(path)


def test_chips_are_cropped_and_padded_about_their_centre(put):
    expected = np.full((6, 6), FINE[:2].min())
    expected[2:4] = FINE[:2, 1:7]
    np.testing.assert_array_equal(image(put("a.npy", FINE[:2]), 6), expected)


def test_resizing_changes_the_pixel_spacing(real_data):
    cropped, resized = (read_chips(real_data / "phoenix", 64, resize=resize) for resize in (False, True))
    assert resized.sensor.range_spacing_m == 2 * cropped.sensor.range_spacing_m
    assert resized.images.shape == (3, 64, 64)


@pytest.mark.parametrize(
    ("shadow", "pixel"), [("up", (0, 1)), ("left", (1, 0)), ("down", (2, 1)), ("right", (1, 2))]
)
def test_the_shadow_is_turned_up(put, shadow, pixel):
    values = np.ones((3, 3))
    values[pixel] = 0
    assert np.argwhere(image(put("a.npy", values), 3, shadow=shadow) == 0).tolist() == [[0, 1]]


def test_azimuth_conventions(data_set):
    path = data_set([("a", -30), ("a", 360), ("a", 200), ("a", -1e-20)])
    assert read_chips(path, 8).azimuths_deg.tolist() == [330, 0, 200, 0]
    assert read_chips(path, 8, azimuth_period_deg=180).azimuths_deg.tolist() == [150, 0, 20, 0]
    turned = read_chips(path, 8, azimuth_sense="counterclockwise", azimuth_offset_deg=90)
    assert turned.azimuths_deg.tolist() == [120, 90, 250, 90]


def test_classes_match_other_spellings(data_set):
    path = data_set([("BRDM_2", 0), ("t72_tank", 0), ("BRDM-2", 5), ("Truck", 0)])
    chips = read_chips(path, 8, classes=["BRDM2", "truck"])
    assert chips.classes.tolist() == ["BRDM-2", "BRDM-2", "Truck"]
    with pytest.raises(InputError, match=r"no chips of class 'D7'.*Truck"):
        read_chips(path, classes=["T72", "D7"])


def huge_npy():
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        stream, {"descr": "<f4", "fortran_order": False, "shape": (10**6,) * 2}
    )
    return stream.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npy", np.where(FINE > 0.9, np.nan, FINE), "NaN"),
        ("a.npy", np.array([[{}, {}]] * 2), "not numbers"),
        ("a.npy", np.zeros((9, 8, 8)), "not one chip"),
        ("a.npy", huge_npy(), "limit is 2048"),
        ("a.pgm", b"P5 5000 5000 255 ", "limit is 2048"),
        ("a.png", np.dstack([GREY, GREY.T, GREY]), "bands that differ"),
        ("a.png", b"", "damaged"),
        ("a.tif", b"words", "TIFF"),
        ("a.gif", b"GIF", "neither"),
    ],
)
def test_a_bad_chip_is_named(put, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        image(put(name, content))


def test_a_huge_tiff_is_refused_by_its_header(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", shape=(3000, 3000), dtype=np.uint8)
    with pytest.raises(InputError, match="limit is 2048"):
        image(tmp_path / "a.tif")


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif", "a.npy"])
def test_a_truncated_chip_is_named(put, name):
    path = put(name, np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8))
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match=name):
        image(path)


def test_missing_paths_are_named(put, tmp_path):
    with pytest.raises(InputError, match="nowhere: no such file or folder"):
        read_chips(tmp_path / "nowhere")
    with pytest.raises(InputError, match=r"gone\.png: No such file"):
        read_chips(put("m.csv", "path,class,azimuth_deg\ngone.png,a,0"))


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_ARCHIVE_BYTES", "MAX_ARCHIVE_MEMBERS"])
def test_archives_have_limits(put, tmp_path, monkeypatch, limit):
    for name in ("a.zip", "b.zip"):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(put("a.npy", FINE), "x/a.npy")
    np.testing.assert_array_equal(image(f"{tmp_path}/a.zip!x/a.npy"), FINE)
    monkeypatch.setattr(files, limit, 0)
    with pytest.raises(InputError, match="past the limit"):
        image(f"{tmp_path}/b.zip!x/a.npy")


def test_reading_data_does_not_import_jax():
    modules = "sarjax.cli.data, sarjax.data.loading, sarjax.data.writing"
    subprocess.run(
        [sys.executable, "-c", f"import sys, {modules}; assert 'jax' not in sys.modules"], check=True
    )
