import numpy as np
import pytest
from PIL import Image

from sarjax import read_chips
from sarjax.canvas import UNSEEN
from sarjax.cli import main


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "chips/truck").mkdir(parents=True)
    for number in range(5):
        noise = np.random.default_rng(number).integers(0, 256, (16, 16), np.uint8)
        Image.fromarray(noise * (number != 4)).save(tmp_path / f"chips/truck/{number}.png")
    (tmp_path / "chips/truck/3.png").write_bytes(b"")
    (tmp_path / "chips/notes.doc").write_bytes(b"")
    (tmp_path / "az.csv").write_text("file;azimuth\n" + "".join(f"{n}.png;{45 + 50 * n}\n" for n in range(5)))
    return tmp_path


def data(folder, *options):
    return main(["data", str(folder / "chips"), "--azimuth-list", str(folder / "az.csv"), *map(str, options)])


def test_it_describes_the_chips_and_lists_the_usable_ones(folder, capsys):
    assert data(folder, "--manifest", folder / "out.csv") == 0
    text = capsys.readouterr().out
    for words in ("Chips: 3", "260° from 145°", "....#....#....#.....", "notes.doc", "3.png: damaged"):
        assert words in text
    assert "4.png: every pixel has the same value" in text
    assert read_chips(folder / "out.csv").azimuths_deg.tolist() == [45, 95, 145]


@pytest.mark.parametrize(("option", "name"), [("--manifest", "out.csv"), ("--coverage", "out.png")])
def test_it_overwrites_only_its_own_files_and_only_when_asked(folder, capsys, option, name):
    assert data(folder, option, folder / name) == 0
    assert data(folder, option, folder / name) == 2
    assert "--overwrite" in capsys.readouterr().err
    assert data(folder, option, folder / name, "--overwrite") == 0
    (folder / name).write_text("mine")
    assert data(folder, option, folder / name, "--overwrite") == 2
    assert (folder / name).read_text() == "mine"


def test_images_with_no_azimuths_are_listed_drawn_and_written(folder, capsys):
    outputs = (
        "--manifest",
        folder / "out.csv",
        "--contact-sheet",
        folder / "a.png",
        "--coverage",
        folder / "b.png",
    )
    assert main(["data", str(folder / "chips"), *map(str, outputs)]) == 0
    assert "With no azimuth: 3" in capsys.readouterr().out and (folder / "a.png").exists()
    assert (folder / "out.csv").read_text().splitlines()[1] == "chips/truck/0.png,truck,,,"
    chips = read_chips(folder / "out.csv")
    assert chips.classes.tolist() == ["truck"] * 3 and np.isnan(chips.azimuths_deg).all()


@pytest.mark.parametrize(("sense", "slope"), [("clockwise", -1), ("counterclockwise", 1)])
def test_the_contact_sheet_marks_the_heading(folder, sense, slope):
    (folder / "az.csv").write_text("file,azimuth\n0.png,45")
    figures = ("--contact-sheet", folder / "sheet.png", "--coverage", folder / "coverage.png")
    assert data(folder, "--azimuth-sense", sense, *figures) == 0
    sheet = np.asarray(Image.open(folder / "sheet.png").convert("RGB"))
    rows, columns = np.nonzero((sheet == list(bytes.fromhex(UNSEEN[1:]))).all(axis=-1))
    assert np.polyfit(columns, rows, 1)[0] == pytest.approx(slope, abs=0.05)
    assert Image.open(folder / "coverage.png").width > 1000


def test_a_wrong_path_is_one_line(tmp_path, capsys):
    assert main(["data", str(tmp_path / "nowhere")]) == 2
    assert capsys.readouterr().err == f"sarjax: {tmp_path / 'nowhere'}: no such file or folder\n"
