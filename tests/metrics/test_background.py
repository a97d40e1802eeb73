import numpy as np
import pytest

from sarjax.metrics.background import LAGS, autocorrelation, looks_and_variance
from sarjax.physics.regions import target_mask


def test_looks_are_on_unit_amplitude_and_variance_on_the_networks_range():
    images = np.random.default_rng(0).random((2, 20, 20), np.float32)
    clutter = images[:, ~target_mask(20, 20)]
    looks, variance = looks_and_variance(images)
    np.testing.assert_allclose(looks, clutter.mean(1) ** 2 / clutter.var(1), rtol=1e-4)
    np.testing.assert_allclose(variance, 4 * clutter.var(1), rtol=1e-4)


def test_autocorrelation_equals_a_loop_over_background_pixels():
    image = np.random.default_rng(0).random((15, 20)).cumsum(1) / 20
    pixels = {tuple(at): image[tuple(at)] for at in np.argwhere(~target_mask(15, 20))}
    mean, variance = np.mean(list(pixels.values())), np.var(list(pixels.values()))
    for (down, across), found in zip(LAGS, autocorrelation(image[None])[0], strict=True):
        products = [
            (value - mean) * (pixels[row + down, column + across] - mean)
            for (row, column), value in pixels.items()
            if (row + down, column + across) in pixels
        ]
        assert found == pytest.approx(np.mean(products) / variance)


def test_flat_clutter_has_no_autocorrelation():
    assert np.abs(autocorrelation(np.full((1, 16, 16), 0.3, np.float32))).max() < 1e-6
