"""95% intervals. The unit that is resampled is the real chip, with all of its draws."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int
from scipy.special import stdtrit

from sarjax.metrics.distribution import Features

Interval = tuple[float, float]

JACKKNIFE_GROUPS = 10


def bootstrap_weights(
    real_rows: Int[np.ndarray, " m"], resamples: int, seed: int
) -> Float[np.ndarray, "resamples m"]:
    """How often each draw's real chip comes up in each resample."""
    chips, position = np.unique(real_rows, return_inverse=True)
    chances = np.full(len(chips), 1 / len(chips))
    counts = np.random.default_rng(seed).multinomial(len(chips), chances, resamples)
    return counts.astype(np.float32)[:, position]


def mean_interval(values: Float[np.ndarray, " m"], weights: Float[np.ndarray, "resamples m"]) -> Interval:
    return _central(np.einsum("rm,m->r", weights, values) / weights.sum(1))


def median_interval(values: Float[np.ndarray, " m"], weights: Float[np.ndarray, "resamples m"]) -> Interval:
    order = np.argsort(values)
    passed = np.cumsum(weights[:, order], axis=1)
    half = passed[:, -1:] / 2
    below, above = order[(passed >= half).argmax(1)], order[(passed > half).argmax(1)]
    return _central((values[below] + values[above]) / 2)


def jackknife_margin(
    distance: Callable[[Features, Features], float], real: Features, generated: Features
) -> float:
    """Half the interval of a distance between paired sets of four or more, leaving out a group at a time.

    The bootstrap will not do here: it repeats chips, which lowers the covariance's rank and inflates FID.
    """
    groups = min(JACKKNIFE_GROUPS, len(real))
    group = np.random.default_rng(0).permutation(len(real)) % groups
    without = [distance(real[group != out], generated[group != out]) for out in range(groups)]
    return float(stdtrit(groups - 1, 0.975) * np.sqrt((groups - 1) * np.var(without)))


def _central(replicates: Float[np.ndarray, " resamples"]) -> Interval:
    low, high = np.percentile(replicates, (2.5, 97.5))
    return float(low), float(high)
