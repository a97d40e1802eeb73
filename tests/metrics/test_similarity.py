import numpy as np
import pytest
from scipy import ndimage

from sarjax.metrics import similarity

SCORES = ("ssim", "vif", "fsim", "gmsd")

# From piq 0.8.0 (ssim without downsampling, vif_p, fsim, gmsd) in float64, on what `scene` returns.
PIQ = {
    (128, 128): {
        "ssim": [0.116221, 0.225542, 0.91713],
        "vif": [0.037181, 0.067318, 0.435156],
        "fsim": [0.795131, 0.510928, 0.963185],
        "gmsd": [0.121107, 0.137707, 0.035025],
    },
    (61, 75): {
        "ssim": [0.136048, 0.242143, 0.922758],
        "vif": [0.084812, 0.104354, 0.488106],
        "fsim": [0.822434, 0.561032, 0.969622],
        "gmsd": [0.117727, 0.144231, 0.034088],
    },
}


def scene(height, width):
    """A speckled bright block, and three answers: another look, its blur, and a noisy copy."""
    rng = np.random.RandomState(0)
    mean = np.full((height, width), 0.1)
    mean[height // 3 : height // 2, width // 4 : width // 2] = 0.6
    real, look = (mean * rng.rayleigh(size=(2, height, width))).clip(0, 1)
    draws = np.stack([look, ndimage.gaussian_filter(real, 2), real + 0.03 * rng.randn(height, width)])
    return real.astype(np.float32), draws.clip(0, 1).astype(np.float32)


@pytest.mark.parametrize("shape", PIQ)
@pytest.mark.parametrize("name", SCORES)
def test_scores_equal_piq(name, shape):
    np.testing.assert_allclose(getattr(similarity, name)(*scene(*shape)), PIQ[shape][name], atol=5e-5)


@pytest.mark.parametrize(("name", "best"), [("ssim", 1), ("vif", 1), ("fsim", 1), ("gmsd", 0)])
def test_a_chip_matches_itself(name, best):
    real, _ = scene(48, 48)
    assert getattr(similarity, name)(real, real[None]) == pytest.approx([best], abs=1e-5)


@pytest.mark.parametrize("name", SCORES)
def test_flat_chips_score_finitely(name):
    real, _ = scene(48, 48)
    flat = np.stack([np.zeros_like(real), np.ones_like(real)])
    for chip in (real, *flat):
        assert np.isfinite(getattr(similarity, name)(chip, flat)).all()


def test_cosine_ignores_length_and_survives_zeros():
    a = np.array([[3.0, 0], [1, 1], [0, 0]])
    b = np.array([[0.5, 0], [2, 0], [1, 0]])
    assert similarity.cosine(a, b) == pytest.approx([1, np.sqrt(0.5), 0])
