import pytest
from PIL import Image

from sarjax.cli import main
from sarjax.cli.generate import parse_azimuths
from sarjax.errors import InputError


def refusal(capsys, tmp_path, *options):
    assert main(["train", "--config=holdout:scale=smoke", f"--workdir={tmp_path / 'run'}", *options]) == 2
    assert not (tmp_path / "run").exists()
    (line,) = capsys.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--config.data.path=no/such/folder", "no/such/folder"),
        ("--config.data.classes=tank,bicycle", "bicycle"),
        ("--config.train.kimgs=3", "did you mean train.kimg"),
        ("--config.train.kimg=many", "takes a number"),
        ("--config.train.batch_size=0", "must be above 0"),
        ("--config.train.precision=half", "bfloat16"),
        ("--config.data.size=100", "set data.size"),
        ("--config.method=acgan", "--config=holdout:method=acgan"),
        ("--config=holdout:method=vae", "unknown method 'vae'"),
        ("--config=holdout:size=cpu", "unknown config option 'size'"),
        ("--config=missing.py", "no config file missing.py"),
        ("--config.ascgan.stages=0", "must be above 0"),
        ("--config.train.betas=0.5", "two numbers"),
        ("--processes=2", "--coordinator"),
        ("--verbose", "unknown option --verbose"),
    ],
)
def test_a_bad_option_gives_one_line_and_leaves_nothing(option, cause, capsys, tmp_path):
    assert cause in refusal(capsys, tmp_path, option)


@pytest.mark.parametrize(
    ("method", "switch"), [("acgan", "ascgan.background"), ("scatter3d", "aids.enabled")]
)
def test_a_switch_of_another_method_is_refused(method, switch, capsys, tmp_path):
    options = f"--config=holdout:method={method},scale=smoke", f"--config.{switch}=true"
    assert f"{switch} does not apply to {method}" in refusal(capsys, tmp_path, *options)


def test_a_truncated_chip_is_named(capsys, tmp_path):
    chip = tmp_path / "chip.png"
    Image.effect_noise((128, 128), 40).save(chip)
    chip.write_bytes(chip.read_bytes()[:2000])
    (tmp_path / "manifest.csv").write_text("path,class,azimuth_deg\nchip.png,T62,10\n")
    assert "chip.png" in refusal(
        capsys, tmp_path, "--config=custom:scale=smoke", f"--config.data.path={tmp_path}"
    )


def test_azimuth_lists_and_ranges():
    assert parse_azimuths("0:360:90").tolist() == [0, 90, 180, 270]
    assert parse_azimuths("95.5,-10:10:10").tolist() == [95.5, -10, 0]
    assert len(parse_azimuths("0:2.1:0.3")) == 7
    for bad in ("north", "0:360:0", "350:10:5", "1:2:3:4", "nan", "0:360:0.00001"):
        with pytest.raises(InputError):
            parse_azimuths(bad)
