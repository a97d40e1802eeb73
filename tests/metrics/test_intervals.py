import numpy as np
import pytest
from scipy import stats

from sarjax.metrics import intervals
from sarjax.metrics.distribution import frechet_distance, kernel_distance


@pytest.mark.parametrize(
    ("interval", "statistic"), [(intervals.mean_interval, np.mean), (intervals.median_interval, np.median)]
)
def test_bootstrap_equals_scipys(interval, statistic):
    values = np.random.default_rng(0).exponential(size=200)
    expected = stats.bootstrap([values], statistic, method="percentile", rng=0).confidence_interval
    assert interval(values, intervals.bootstrap_weights(np.arange(200), 4000, 0)) == pytest.approx(
        expected, abs=0.02
    )


@pytest.mark.parametrize("interval", [intervals.mean_interval, intervals.median_interval])
def test_repeating_the_draws_of_a_chip_does_not_narrow_the_interval(interval):
    values, real_rows = np.random.default_rng(0).random(30), np.arange(30)
    once = interval(values, intervals.bootstrap_weights(real_rows, 200, 0))
    tenfold = interval(np.tile(values, 10), intervals.bootstrap_weights(np.tile(real_rows, 10), 200, 0))
    assert tenfold == pytest.approx(once)


@pytest.mark.parametrize("distance", [frechet_distance, kernel_distance])
def test_the_jackknife_covers_the_expected_score_with_fewer_chips_than_features(distance):
    rng = np.random.default_rng(0)
    spectrum = 1 / np.arange(1, 65) ** 0.5
    trials = [(rng.normal(0, spectrum, (30, 64)), rng.normal(0.3, spectrum, (30, 64))) for _ in range(100)]
    scores = np.array([distance(*trial) for trial in trials])
    margins = np.array([intervals.jackknife_margin(distance, *trial) for trial in trials])
    assert np.mean(np.abs(scores - scores.mean()) < margins) >= 0.9
    assert margins.mean() < 4 * scores.std()
