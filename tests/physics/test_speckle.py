import jax
import numpy as np
import pytest
from scipy import ndimage, stats

from sarjax.physics import speckle
from sarjax.physics.band import band_window
from sarjax.physics.sensor import Sensor
from sarjax.physics.tone import Tone

SIZE, LINEAR = 64, Tone(1.0, 0.0)
GROUND = speckle.open_ground(SIZE, 0)
KEYS = jax.random.split(jax.random.key(0), 32)


def clutter(sensor, texture):
    """Speckle through the sensor's band, on ground whose patches are longer along the rows."""
    white = np.random.default_rng(0).normal(size=(3, 64, SIZE, SIZE))
    field = np.fft.ifft2(np.fft.fft2(white[0] + 1j * white[1]) * band_window(SIZE, sensor))
    ground = ndimage.gaussian_filter(white[2], (0, 1, 4), mode="wrap")
    return (0.1 * abs(field) * np.exp(texture * ground / ground.std())).astype(np.float32)


def correlation(images, lag, axis):
    images = images - images.mean()
    return np.mean(images * np.roll(images, lag, axis)) / images.var()


@pytest.fixture(scope="module")
def grain():
    return jax.jit(speckle.fit_grain)(clutter(Sensor(), 0.3), LINEAR, GROUND)


def test_the_likelihood_is_lomax_and_censored_where_clipped():
    intensity, lomax = np.array([0.1, 1.0, 30.0]), stats.lomax(6, scale=6 * 2.0)
    seen, clipped = (speckle.negative_log_likelihood(intensity, flag, 2.0, 6.0) for flag in (False, True))
    np.testing.assert_allclose(seen, -lomax.logpdf(intensity), rtol=1e-5)
    np.testing.assert_allclose(clipped, -lomax.logsf(intensity), rtol=1e-5)


def test_the_streaks_of_a_few_flashes_are_not_taken_for_ground(grain):
    images = clutter(Sensor(), 0.3)
    images[::6, -8] *= 8
    found = jax.jit(speckle.fit_grain)(images, LINEAR, GROUND)
    assert np.abs(found.texture - grain.texture).max() < 0.25 * grain.texture.max()


def test_the_band_is_recovered_on_each_axis():
    sensor = Sensor(range_spacing_m=0.2, cross_range_spacing_m=0.12)
    band, window = (
        jax.jit(speckle.fit_grain)(clutter(sensor, 0), LINEAR, GROUND).speckle,
        band_window(SIZE, sensor),
    )
    for axis in (0, 1):
        assert np.sum(np.any(band > 0, axis)) == pytest.approx(np.sum(np.any(window > 0, axis)), abs=4)


@pytest.mark.parametrize(("size", "radius"), [(48, 21.0), (64, 23.0), (75, 23.0), (128, 55.0)])
def test_open_ground_is_off_a_turning_target_and_its_shadow(size, radius):
    y, x = np.argwhere(speckle.open_ground(size, radius)).T - (size - 1) / 2
    assert np.hypot(x, y).min() >= radius and np.abs(x[y < 0]).min() >= radius


def test_open_ground_is_unchanged_by_a_small_target_and_never_runs_out():
    assert speckle.open_ground(128, 32).sum() == 128**2 - 96 * 64
    assert speckle.open_ground(33, 100).mean() == pytest.approx(0.12, abs=0.02)


@pytest.mark.parametrize(("texture", "gain"), [(0.0, 1), (0.3, 1), (0.3, 1e-3)])
def test_the_texture_is_measured(texture, gain):
    variance = jax.jit(speckle.texture_variance)(gain * clutter(Sensor(), texture), LINEAR, GROUND)
    assert variance.mean() == pytest.approx(texture**2, abs=0.015)


def test_drawn_clutter_is_like_the_clutter_measured(grain):
    fields = jax.jit(jax.vmap(speckle.draw_speckle, (0, None)))(KEYS, grain)
    ground = np.asarray(jax.jit(jax.vmap(speckle.draw_texture, (0, None)))(KEYS, grain))[::-1]
    assert stats.kstest(np.abs(fields[:, ::4, ::4]).ravel() ** 2, "expon").statistic < 0.02
    assert ground.std() == pytest.approx(1, abs=0.05)
    drawn, real = np.abs(fields) * np.exp(0.3 * ground), clutter(Sensor(), 0.3)
    for lag, axis in [(1, 1), (1, 2), (4, 1), (4, 2)]:
        assert correlation(drawn, lag, axis) == pytest.approx(correlation(real, lag, axis), abs=0.07)
