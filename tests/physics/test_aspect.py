import jax
import numpy as np
import pytest

from sarjax.physics import aspect


def test_the_smoother_is_gaussian_process_regression():
    bins, values = np.array([10, 10, 50, 355]), np.array([1.0, 2.0, -1.0, 0.5])
    views = aspect.Views(np.zeros(4, int), bins + 0.3, 1)
    kernel = np.asarray(aspect._kernel(0.5), float)
    expected = kernel[:, bins] @ np.linalg.solve(kernel[np.ix_(bins, bins)] + 0.7 * np.eye(4), values)
    np.testing.assert_allclose(
        aspect.smoother(views.sums()[0], 0.5, 0.7) @ views.sums(values)[0], expected, atol=1e-4
    )


def test_a_trend_borrows_from_other_classes_and_knows_its_error():
    azimuths = np.r_[np.arange(0, 360, 3.0), np.arange(0, 360, 3.0), np.arange(180, 360, 3.0)]
    labels = np.repeat([0, 1, 2], [120, 120, 60])
    values = labels + np.cos(np.deg2rad(2 * azimuths)) + np.random.default_rng(0).normal(0, 0.2, 300)
    trend = jax.jit(lambda values: aspect.trend(values, aspect.Views(labels, azimuths, 3), 0.0, 0.7))(values)
    assert trend["mean"][2, 90] == pytest.approx(2 - 1, abs=0.3)  # where that class has no views
    assert trend["spread"] == pytest.approx(0.2, abs=0.05)


def test_support_is_highest_at_views_then_at_their_mirror_images():
    support = jax.jit(aspect.support)(np.isin(np.arange(360), np.arange(20, 60, 5)) * 1.0)
    assert 1 > support[40] > 0.8 > support[320] > 0.3 > 0.05 > support[180] >= 0
