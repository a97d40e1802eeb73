"""However the same chips are saved, they read alike with no option."""

import itertools

import numpy as np
import pytest
from PIL import Image

from sarjax import InputError, read_chips
from sarjax.data.framing import natural_side


def deep(peak):
    return lambda chip: np.uint16(np.round(chip / 255 * peak))


def hot(pixels):
    def spoilt(chip):
        values = pixels(chip)
        values[3, 3] = 8 * values.max()
        return values

    return spoilt


def decibels(offset, dtype=np.float32):
    return lambda chip: (20 * np.log10(np.maximum(chip, 0.2) / 255) + offset).astype(dtype)


def in_turn(*forms):
    forms = itertools.cycle(forms)
    return lambda chip: next(forms)(chip)


def with_zeros(chip):
    return np.where(chip > 0, decibels(0)(chip), -np.inf)


FORMS = {
    "10 bits": deep(1000),
    "12 bits": deep(4095),
    "15 bits": deep(32767),
    "16 bits": deep(65535),
    "signed 16 bits": lambda chip: np.int16(chip) * 100,
    "a hot pixel": hot(deep(1000)),
    "a hot pixel in floats": hot(np.float32),
    "small floats": lambda chip: chip / 255e4,
    "8 and 10 bits": in_turn(lambda chip: chip, deep(1020)),
    "12 and 16 bits": in_turn(deep(4095), deep(65535)),
    "negative dB": decibels(0),
    "dB about zero": decibels(25),
    "positive dB": decibels(80),
    "dB of zero": with_zeros,
}


@pytest.mark.parametrize("form", FORMS)
def test_depths_and_units_read_like_eight_bits(saved, tanks, form):
    chips = read_chips(saved(pixels=FORMS[form], rows=slice(8)))
    assert np.abs(chips.images - tanks.images[:8]).mean() < 0.002


def test_whole_decibels_in_sixteen_bits(saved, tanks):
    chips = read_chips(saved(pixels=decibels(80.5, np.uint16), rows=slice(8)))
    assert np.abs(chips.images - tanks.images[:8]).mean() < 0.01


def test_units_can_be_stated(saved, tanks):
    power = read_chips(saved("a", lambda chip: np.float32(chip) ** 2, slice(2)), units="power")
    np.testing.assert_allclose(power.images, tanks.images[:2], atol=0.02)
    stated = read_chips(saved("b", decibels(80), slice(2)), units="amplitude")
    assert np.median(stated.images) > 0.7


@pytest.mark.parametrize(
    "pixels",
    [
        in_turn(decibels(80), np.float32),
        lambda chip: np.float32(chip / 8 + 100),  # amplitude on a pedestal, or dB with an odd tail
        lambda chip: (chip - chip.mean()) / chip.std(),
    ],
)
def test_what_may_be_decibels_is_refused_with_the_option(saved, pixels):
    with pytest.raises(InputError, match=r"data\.units"):
        read_chips(saved(pixels=pixels, rows=slice(4)))


def test_no_real_amplitude_is_taken_for_decibels(real_data, tmp_path):
    for number, image in enumerate(read_chips(real_data / "mstar-steep").images[::40]):
        np.save(tmp_path / f"{number:03d}.npy", 100 * image)
    assert np.median(read_chips(tmp_path).images) < 0.3 and read_chips(tmp_path).scaling == "percentile"


@pytest.mark.parametrize(
    ("sides", "side"), [([64, 64], 64), ([193, 128], 128), ([88, 96], 88), ([128, 64], 128), ([13, 90], 90)]
)
def test_a_set_keeps_its_own_side(sides, side):
    assert natural_side(np.array(sides)) == side


def test_small_chips_keep_their_pixels(saved, tanks):
    chips = read_chips(saved(pixels=lambda chip: chip[32:96, 32:96]))
    np.testing.assert_array_equal(chips.images, tanks.images[:, 32:96, 32:96])


def test_a_small_chip_among_large_ones_is_padded_with_clutter(saved, tanks, caplog):
    chips = read_chips(saved(pixels=in_turn(lambda chip: chip[24:104, 24:104], np.copy)))
    np.testing.assert_array_equal(chips.images[0, 24:104, 24:104], tanks.images[0, 24:104, 24:104])
    for moment in (np.mean, np.std):
        assert moment(chips.images[::2, -24:]) == pytest.approx(moment(tanks.images[::2, -24:]), rel=0.1)
    assert chips.file_sides[:2].tolist() == [80, 128] and "as small as 80 pixels" in caplog.text


def test_a_set_that_cannot_fit_in_memory_is_refused(tmp_path):
    Image.effect_noise((8, 8), 40).save(tmp_path / "a.png")
    (tmp_path / "manifest.csv").write_text("path,class,azimuth_deg\n" + "a.png,b,0\n" * 70_000)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match="need 1094 GiB"):
        patch.setattr(np, "empty", lambda *args: (_ for _ in ()).throw(MemoryError))
        read_chips(tmp_path, 2048)


def test_one_bright_chip_does_not_leave_the_others_dark(saved, tanks):
    chips = read_chips(
        saved(pixels=in_turn(lambda chip: chip / 255, *3 * [lambda chip: chip / 255e2]), rows=slice(4))
    )
    np.testing.assert_allclose(chips.images, tanks.images[:4], atol=0.02)


def test_a_hot_pixel_in_a_complex_chip_sets_nothing(saved):
    forms = (lambda chip: 1j * chip, hot(lambda chip: np.complex64(chip)))
    clean, spoilt = (read_chips(saved(name, form, slice(2))) for name, form in zip("ab", forms, strict=True))
    assert np.abs(clean.images - spoilt.images).mean() < 1e-3


def test_what_cannot_be_decibels_is_not_read_as_them(saved):
    with pytest.raises(InputError, match="too far for decibels"):
        read_chips(saved(pixels=lambda chip: np.int16(100 * decibels(0)(chip)), rows=slice(2)), units="db")
