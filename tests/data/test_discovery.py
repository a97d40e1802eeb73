import shutil
import zipfile

import numpy as np
import pytest
import scipy.io
import tifffile

from sarjax import InputError, read_chips
from sarjax.configs.loading import load_config
from sarjax.data.discovery import find_chips
from sarjax.data.files import parts
from sarjax.data.loading import load_split
from sarjax.data.manifest import records_of, write_records
from sarjax.data.search import NO_AZIMUTH
from sarjax.physics.sensor import Sensor

VALUES = np.arange(1.0, 65.0).reshape(8, 8)
SAMPLE = "2s1_{}_A_elevDeg_017_azCenter_010_22_serial_b01"


def labels(catalogue):
    return [(record.class_name, record.azimuth_deg) for record in catalogue.records]


def skipped(catalogue):
    return {parts(path)[-1]: reason for path, reason in catalogue.skipped.items()}


def axis_errors(chips):
    """How far the long axis of each chip's brightest pixels is from its label, in degrees."""
    errors = []
    for image, azimuth in zip(chips.images, chips.azimuths_deg, strict=True):
        centre = image[40:88, 40:88]
        bright = 0.6 if chips.azimuth_period_deg == 180 else np.quantile(centre, 0.92)  # ships are small
        rows, columns = np.nonzero(centre >= bright)
        down, right = np.linalg.eigh(np.cov(rows, columns))[1][:, -1]
        errors.append(abs((np.degrees(np.arctan2(right, -down)) - azimuth + 90) % 180 - 90))
    return errors


@pytest.mark.parametrize("zipped", [False, True])
def test_afrl_archives_as_downloaded(put, tmp_path, phoenix_bytes, zipped):
    tank = phoenix_bytes(VALUES)
    put("cd/TARGETS/17_DEG/T72/SN_132/HB03787.015", tank)
    put("cd/TARGETS/17_DEG/T72/SN_132/HB03787.JPG")
    put("cd/copy/hb03787.015", tank)
    put("cd/jpeg/HB03787_015.jpg")
    put("cd/TARGETS/17_DEG/T72/SN_812/HB03787.016", phoenix_bytes(VALUES, TargetSerNum=812))
    put("cd/15_deg/col2/hb14931.001", phoenix_bytes(VALUES, None, b"x" * 512, TargetType="brdm2_truck"))
    put("cd/CLUTTER/HB06158", phoenix_bytes(VALUES, TargetType=None))
    put("cd/README.HTM", "<p>"), put("cd/._HB03787.015", "fork"), put("cd/logo.png")
    root = shutil.make_archive(tmp_path / "cd", "zip", tmp_path / "cd") if zipped else tmp_path / "cd"
    catalogue = find_chips(root)
    assert [(r.class_name, r.serial) for r in catalogue.records] == [
        ("BRDM2", "132"),
        ("T72", "132"),
        ("T72", "812"),
    ]
    reasons = skipped(catalogue)
    assert len(reasons) == 7 and not catalogue.faults
    assert reasons["HB03787.JPG"] == reasons["HB03787_015.jpg"] != NO_AZIMUTH == reasons["logo.png"]
    assert len(read_chips(root, 8)) == 3


@pytest.mark.parametrize("length", [0, 100, -1])
def test_a_truncated_raw_chip_is_never_a_silent_gap(put, tmp_path, phoenix_bytes, length):
    put("HB00001.015", phoenix_bytes(VALUES)), put("HB00002.015", phoenix_bytes(VALUES)[:length])
    with pytest.raises(InputError, match=r"HB00002\.015"):
        read_chips(tmp_path)


def test_linked_folders_are_read_once(put, tmp_path, phoenix_bytes):
    put("far/HB00001.015", phoenix_bytes(VALUES)), put("root/note.doc", "")
    (tmp_path / "root/link").symlink_to(tmp_path / "far")
    (tmp_path / "far/loop").symlink_to(tmp_path / "root")
    assert len(find_chips(tmp_path / "root").records) == 1


def test_images_without_azimuths_say_how_to_supply_them(put, tmp_path):
    put("T72/a.png")
    config = load_config("custom:scale=smoke").data
    config.path = str(tmp_path)
    with pytest.raises(InputError, match=r"no azimuth for any of 1 images.*manifest\.csv.*--azimuth-list"):
        load_split(config)
    put("angles.csv", "file;azimuth\na.png;north")
    with pytest.raises(InputError, match=r"angles\.csv, line 2"):
        find_chips(tmp_path)


def test_a_plain_list_finds_images_of_another_format_and_spelling(put, tmp_path):
    put("BRDM_2/HB00001.jpeg"), put("2S1/hb00001.PNG"), put("2S1/HB00001.jpg"), put("2S1/HB00002.jpg")
    put("test.txt", "data/TEST_15deg/2S1/HB00001.000.npz 0 1.5\ndata/TEST_15deg/BRDM-2/HB00001.001.npz 2 9\n")
    catalogue = find_chips(tmp_path)
    assert labels(catalogue) == [("2S1", 1.5), ("BRDM2", 9)]
    assert {record.depression_deg for record in catalogue.records} == {15}
    assert skipped(catalogue) == {"HB00001.jpg": "another copy of a chip", "HB00002.jpg": NO_AZIMUTH}


def test_a_row_that_fits_two_images_is_refused(put, tmp_path):
    put("chips/BMP2/HB03333.jpeg"), put("chips/T72/HB03333.jpeg")
    text = "Filename=;TargetAz=\n hb03333.0015;240,5\n;;"
    assert labels(find_chips(tmp_path / "chips", put("t72_tank_132.csv", text))) == [("T72", 240.5)]
    with pytest.raises(InputError, match="could be"):
        find_chips(tmp_path / "chips", put("angles.csv", text))


def test_a_list_in_a_class_folder_labels_that_folder_alone(put, tmp_path):
    put("car/1.png"), put("van/1.png"), put("van/2.png")
    put("car/az.csv", "file,azimuth\n1.png,10\n2.png,20"), put("van/az.csv", "file,azimuth\n1.png,30")
    assert labels(find_chips(tmp_path)) == [("car", 10), ("van", 30)]


@pytest.mark.parametrize(
    ("text", "message"),
    [("a/1.png 10 15\na/2.png 20 15", "two class numbers"), ("a/1.png 0 5\na/1.png 0 6", "two azimuths")],
)
def test_a_list_that_contradicts_itself_is_refused(put, tmp_path, text, message):
    put("a/1.png"), put("a/2.png")
    with pytest.raises(InputError, match=message):
        find_chips(tmp_path, put("list.txt", text))


@pytest.mark.parametrize(("name", "count"), [("genaixsar-test.txt", 2425), ("t72_tank_132.csv", 428)])
def test_published_lists_agree_with_the_manifest(real_data, name, count):
    truth = {record.path: record for record in find_chips(real_data / "mstar").records}
    records = find_chips(real_data / "mstar", real_data / "label-lists" / name).records
    assert len(records) == count
    for record in records:
        assert record[1:3] == pytest.approx(truth[record.path][1:3], abs=1e-3)
        assert record.depression_deg == pytest.approx(truth[record.path].depression_deg, abs=0.5)


def test_sample_is_read_in_one_form(put, tmp_path):
    for kind in ("real", "synth"):
        for scaling in ("qpm", "decibel"):
            put(f"png_images/{scaling}/{kind}/2s1/{SAMPLE.format(kind)}.png", VALUES.astype(np.uint8))
    chips = read_chips(tmp_path, 8)
    assert (chips.classes.tolist(), chips.azimuths_deg.tolist()) == (["2S1"], [10.22])
    assert chips.scaling == "sample-qpm" and "/real/" in chips.paths[0]
    np.testing.assert_allclose(255 * chips.images[0], VALUES.T, atol=1e-4)
    assert read_chips(tmp_path / "png_images/decibel/synth", 8).scaling == "sample-db"

    constants = {"range_pixel_spacing": 0.2, "xrange_pixel_spacing": 0.3, "center_freq": 9.6e9}
    constants |= {"bandwidth": 5e8, "taylor_weights": -35}
    scipy.io.savemat(tmp_path / f"{SAMPLE.format('real')}.mat", {"complex_img": 1j * VALUES, **constants})
    chips = read_chips(tmp_path, 8, scaling="linear")
    np.testing.assert_allclose(chips.images, [VALUES.T / 64], atol=1e-6)
    assert chips.sensor == Sensor(0.2, 0.3, 9.6e9, 5e8, 35)


def test_real_sample_chips_lie_along_their_azimuths(real_data):
    chips = read_chips(real_data / "sample")
    assert len(chips) == 35 and np.median(axis_errors(chips)) < 12


def test_phi_gan_npz_by_folder_and_by_list(put, tmp_path):
    (tmp_path / "TRAIN_17deg/ZSU-234").mkdir(parents=True)
    np.savez(tmp_path / "TRAIN_17deg/ZSU-234/HB00001.026.npz", comp=1j * VALUES, TargetAz=np.array("12.5"))
    for path in (tmp_path, put("train.txt", "TRAIN_17deg/ZSU-234/HB00001.026.npz 9 12.5")):
        chips = read_chips(path, 8, scaling="linear")
        assert (chips.classes[0], chips.azimuths_deg[0], chips.depressions_deg[0]) == ("ZSU234", 12.5, 17)
        np.testing.assert_allclose(chips.images, [VALUES / 64], atol=1e-6)


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", comp=VALUES, TargetAz=np.array(5.0, object))
    with pytest.raises(InputError, match="type object"):
        read_chips(tmp_path)


def test_atrnet_names(put, tmp_path):
    put("Buick_GL8/KU_HH_30_125_10042.tif")
    assert find_chips(tmp_path).records[0][1:5] == ("Buick_GL8", 125, 30, "KU_HH")


@pytest.mark.parametrize(
    "bands",
    [
        [VALUES**2],
        [VALUES.T, VALUES**2],
        [-0.6 * VALUES, 0.8 * VALUES],
        [VALUES.T] * 2 + [0 * VALUES, VALUES],
    ],
)
def test_ship_bands_become_vv_amplitude(put, tmp_path, bands):
    fields = "<Center_x>4</Center_x><Center_y>7</Center_y><Chip_Direction>-30</Chip_Direction>"
    put("Ship.xml", f"<ShipList><ship><SAR>{fields}</SAR></ship><\\ShipList>")
    for name in ("Cargo_x4_y7.tif", "Cargo_x9_y9.tif"):
        tifffile.imwrite(
            put(f"Patch_Cal/{name}"), np.dstack(bands).astype(np.float32), photometric="minisblack"
        )
    chips = read_chips(tmp_path, 8, scaling="linear")
    assert (chips.azimuths_deg.tolist(), chips.azimuth_period_deg) == ([150], 180)
    np.testing.assert_allclose(chips.images, [VALUES / 64], atol=1e-6)


def test_real_ships_zipped_unpacked_and_listed(real_data, tmp_path):
    chips = read_chips(real_data / "opensarship")
    assert len(chips) == 59 and np.median(axis_errors(chips)) < 12
    write_records(tmp_path / "ships.csv", records_of(chips))
    listed = read_chips(tmp_path / "ships.csv")
    assert (listed.fingerprint(), listed.azimuth_period_deg) == (chips.fingerprint(), 180)
    for path in (real_data / "opensarship").glob("*.zip"):
        zipfile.ZipFile(path).extractall(tmp_path / "scenes" / path.stem)
    assert read_chips(tmp_path / "scenes").fingerprint() == chips.fingerprint()
    (tmp_path / "scenes/zipped").symlink_to(real_data / "opensarship")
    assert len(find_chips(tmp_path / "scenes").records) == 59
