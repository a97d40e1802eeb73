import numpy as np
import pytest

from sarjax.physics.band import band_taper, band_window
from sarjax.physics.sensor import Sensor


def test_mstar_occupies_about_100_of_128_bins():
    window = band_window(128, Sensor())
    assert np.count_nonzero(window[0]) == np.count_nonzero(window[:, 0]) == 103
    assert window[0, 0] == pytest.approx(1)


@pytest.mark.parametrize("sidelobe_db", [25.0, 35.0])
def test_sidelobes_are_as_low_as_the_sensor_says(sidelobe_db):
    taper = np.fft.fftshift(band_taper(128, 0.2, Sensor(sidelobe_db=sidelobe_db)))
    response = np.abs(np.fft.fft(taper, 128 * 16))
    beyond_main_lobe = response[3 * 16 : 64 * 16].max()
    assert 20 * np.log10(beyond_main_lobe / response[0]) == pytest.approx(-sidelobe_db, abs=1)


@pytest.mark.parametrize("size", [15, 16])
@pytest.mark.parametrize("spacing_m", [0.2, 5.0])
def test_the_point_response_is_real_even_when_undersampled(size, spacing_m):
    response = np.fft.ifft2(band_window(size, Sensor(spacing_m, spacing_m)))
    np.testing.assert_allclose(response.imag, 0, atol=1e-6)
