import numpy as np
import pytest

from sarjax.metrics import distribution
from sarjax.metrics.distribution import frechet_distance, kernel_distance

# From pytorch-fid 0.3.0's calculate_frechet_distance and torchmetrics 1.9.0's poly_mmd, on `features`.
PEERS = {
    (200, 16): (2.40744363, 1.83892104),
    (30, 20): (4.41071399, 0.66104581),
    (12, 64): (52.00838598, 1.54504017),
}


def features(count, width):
    rng = np.random.RandomState(0)
    mixing = rng.randn(width, width) / np.sqrt(width)
    return np.abs(rng.randn(count, width) @ mixing), np.abs(1.3 * rng.randn(count, width) @ mixing + 0.2)


@pytest.mark.parametrize("shape", PEERS)
def test_distances_equal_the_peers(shape):
    fid, kid = PEERS[shape]
    assert frechet_distance(*features(*shape)) == pytest.approx(fid, rel=1e-5)
    assert kernel_distance(*features(*shape)) == pytest.approx(kid, rel=1e-6)


@pytest.mark.parametrize("count", [2, 3, 60])
def test_frechet_distance_is_finite_and_real_on_few_chips(count):
    real, generated = np.random.default_rng(0).random((2, count, 2048), np.float32)
    assert 1 < frechet_distance(real, generated) < np.inf
    assert 0 <= frechet_distance(real, real) < 1e-4
    collapsed = np.repeat(real[:1], count, 0)
    expected = np.square(real.mean(0) - real[0]).sum() + real.var(0, ddof=1).sum()
    assert frechet_distance(real, collapsed) == pytest.approx(expected, rel=1e-5)


def test_kid_of_sorted_sets_is_taken_over_small_mixed_subsets(monkeypatch):
    real, generated = (side[np.argsort(side[:, 0])] for side in features(1200, 8))
    monkeypatch.setattr(distribution, "KID_SUBSET", 1200)
    whole = kernel_distance(real, generated)
    sizes, exact = [], distribution._squared_mmd
    monkeypatch.setattr(distribution, "KID_SUBSET", 300)
    monkeypatch.setattr(distribution, "_squared_mmd", lambda x, y: sizes.append(len(x)) or exact(x, y))
    assert kernel_distance(real, generated) == pytest.approx(whole, rel=0.05)
    assert sizes == [300] * 4
