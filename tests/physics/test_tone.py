import jax
import numpy as np
import pytest

from sarjax.data.scaling import scale
from sarjax.physics.tone import Tone, fit_tone


@pytest.mark.parametrize(
    ("scaling", "exponent"), [("linear", 1), ("clipped", 1), ("quarter-power", 0.5), ("db", 0.05)]
)
def test_clutter_gives_away_its_scaling(scaling, exponent):
    rng = np.random.default_rng(0)
    amplitude = rng.rayleigh(0.02, (8, 2000)) * rng.lognormal(0, 0.2, (8, 2000))
    pixels = scale(np.append(amplitude, np.ones(4)), scaling)[:-4].reshape(8, -1)
    tone = jax.jit(fit_tone)(pixels)
    assert tone.exponent == pytest.approx(exponent)
    recovered = np.log(tone.to_intensity(pixels, 0.0)) / 2
    bright = amplitude > 0.01
    assert np.polyfit(np.log(amplitude[bright]), recovered[bright], 1)[0] == pytest.approx(1, abs=0.15)


def test_clutter_far_below_an_8_bit_step_is_read_like_any_other():
    intensity = np.random.default_rng(0).exponential(size=(8, 2000)).astype(np.float32)
    pixels = 1e-4 * np.sqrt(intensity)
    tone = jax.jit(fit_tone)(pixels)
    level = tone.level(pixels.mean())
    assert tone.exponent == 1 and level == pytest.approx(np.log(1e-4), abs=0.03)
    np.testing.assert_allclose(tone.to_intensity(pixels, level), intensity, rtol=0.05, atol=0.02)


@pytest.mark.parametrize("tone", [Tone(1.0, 0.0), Tone(0.5, 0.1), Tone(0.05, 0.7)])
def test_the_level_of_drawn_speckle_is_recovered_and_the_curve_inverts(tone):
    intensity = np.random.default_rng(0).exponential(size=(200, 200)).astype(np.float32)
    pixels = np.asarray(tone.to_pixels(intensity, -2.0))
    assert tone.level(pixels.mean()) == pytest.approx(-2, abs=0.02)
    shown = (pixels > 0.01) & (pixels < 1)
    np.testing.assert_allclose(tone.to_intensity(pixels, -2.0)[shown], intensity[shown], rtol=1e-3)
