import numpy as np
import pytest

from sarjax.physics.asc import Centres, spectrum
from sarjax.physics.band import band_window
from sarjax.physics.sensor import SPEED_OF_LIGHT, Sensor

SIZE, SENSOR = 32, Sensor()


def polar_model(centres):
    """The model as it is printed, in frequency and aspect, sampled where the FFT's bins fall."""
    along = np.fft.fftfreq(SIZE, SENSOR.range_spacing_m)[:, None] * SPEED_OF_LIGHT / 2
    across = np.fft.fftfreq(SIZE, SENSOR.cross_range_spacing_m) * SPEED_OF_LIGHT / 2
    f = np.hypot(SENSOR.centre_frequency_hz + along, across)
    phi = np.arctan2(across, SENSOR.centre_frequency_hz + along)
    total = 0
    for x, y, amplitude, alpha, length, tilt in zip(*centres, strict=True):
        phase = np.exp(-4j * np.pi * f / SPEED_OF_LIGHT * (y * np.cos(phi) + x * np.sin(phi)))
        extent = np.sinc(2 * f * length * np.sin(phi + np.deg2rad(tilt)) / SPEED_OF_LIGHT)
        total = total + amplitude * (1j * f / SENSOR.centre_frequency_hz) ** alpha * phase * extent
    return np.fft.fftshift(np.fft.ifft2(total * band_window(SIZE, SENSOR)))


def image(centres):
    return np.fft.ifft2(spectrum(centres, SIZE, SENSOR) * band_window(SIZE, SENSOR))


def test_the_separable_form_is_within_two_percent_of_the_polar_one():
    rows = [(1.0, -0.7, 1.0, 1.0, 0.0, 0.0), (-1.3, 0.4, 2.0, 0.5, 0.0, 20.0), (0.2, 1.5, 6.0, 1.0, 2.0, 0.5)]
    centres = Centres(*np.array(rows).T)
    expected = polar_model(centres)
    np.testing.assert_allclose(image(centres), expected, atol=0.02 * abs(expected).max())


def test_a_plate_is_a_line_at_broadside_and_fades_off_it():
    square, turned = (abs(image(Centres(*np.array([(0, 0, 1, 1, 3.0, tilt)], float).T))) for tilt in (0, 10))
    line = square[SIZE // 2] > square.max() / 2
    assert line.sum() * SENSOR.cross_range_spacing_m == pytest.approx(3.0, abs=0.25)
    assert turned.max() < 0.1 * square.max()
