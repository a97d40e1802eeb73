import numpy as np
import pytest
from PIL import Image

from sarjax.cli import main
from sarjax.configs.baselines import hqs_config
from sarjax.physics.regions import target_mask
from sarjax.reports.extraction import extract


def save_chip(path, spots, size=40):
    pixels = np.zeros((size, size), np.uint8)
    for x, y, level in spots:
        pixels[y, x] = level
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path)
    return str(path)


def test_centres_and_residual_of_unlabelled_chips(tmp_path):
    real = save_chip(tmp_path / "real.png", [(15, 22, 250), (24, 16, 125)])
    first, blank = save_chip(tmp_path / "a/x.png", [(15, 22, 250)]), save_chip(tmp_path / "b/x.png", [])
    out = tmp_path / "out"
    assert main(["scatterers", real, first, blank, "--against", real, "--out", str(out)]) == 0
    table = np.genfromtxt(out / "real.png.centres.csv", delimiter=",", names=True)
    assert table[["x", "y"]].tolist() == [(15, 22), (24, 16)]
    assert table["level_db"] == pytest.approx([0, -6.02], abs=0.01)
    residual = np.load(out / "2-x.png.residual.npy")
    assert residual[16, 24] < -10 and abs(residual[22, 15]) < 1e-3
    assert len((out / "3-x.png.centres.csv").read_text().splitlines()) == 1
    assert len(list(out.glob("*.centres.png"))) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.png"], "absent.png"),
        (["--against", "small.png"], "pixels wide"),
        (["--count", "0"], "count"),
        (["--size", "3"], "too few"),
        (["--threshold", "nan"], "threshold"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    save_chip(tmp_path / "small.png", [], size=16)
    assert main(["scatterers", save_chip(tmp_path / "x.png", []), *arguments, "--out", "out"]) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "out").exists()


def test_hqs_finds_the_target_in_a_raw_chip(real_data):
    found = extract(real_data / "phoenix/HB03787.004", hqs=hqs_config("smoke"))
    assert found.sensor is not None and len(found.x) >= 10
    assert target_mask(128, 128)[found.y[:10], found.x[:10]].all()
    assert found.map[found.y[0], found.x[0]] >= 1


@pytest.mark.parametrize(
    "saved", [lambda field: 1j * field, np.abs, lambda field: 20 * np.log10(np.abs(field))]
)
def test_levels_are_those_of_the_unclipped_amplitude(tmp_path, saved):
    y, x = np.mgrid[:128, :128]
    field = 0.002 * np.random.default_rng(0).rayleigh(size=(128, 128))
    for row, column, level_db in ((64, 64, 0), (56, 72, -6), (72, 54, -12)):
        field += 10 ** (level_db / 20) * np.exp(-((y - row) ** 2 + (x - column) ** 2) / 3)
    np.save(tmp_path / "a.npy", saved(40 * field))
    assert main(["scatterers", str(tmp_path / "a.npy"), "--count=3", f"--out={tmp_path}"]) == 0
    table = np.genfromtxt(tmp_path / "a.npy.centres.csv", delimiter=",", names=True)
    assert table["level_db"] == pytest.approx([0, -6, -12], abs=0.2)


def test_somebody_elses_file_is_kept(tmp_path):
    (tmp_path / "x.png.centres.csv").write_text("mine")
    assert main(["scatterers", save_chip(tmp_path / "x.png", []), f"--out={tmp_path}"]) == 2
    assert (tmp_path / "x.png.centres.csv").read_text() == "mine"
