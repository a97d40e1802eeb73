import numpy as np
import pytest
from scipy import ndimage

from sarjax.physics import peaks
from sarjax.physics.regions import target_mask

SIZE = 48


def slow_peaks(chip):
    smooth = ndimage.gaussian_filter(chip, peaks.DENOISING_SIGMA, radius=2, mode="constant")
    is_candidate = (smooth == ndimage.maximum_filter(smooth, 3)) & target_mask(*chip.shape)
    kept = []
    for y, x in sorted(np.argwhere(is_candidate).tolist(), key=lambda at: -smooth[at[0], at[1]]):
        if all(np.hypot(x - u, y - v) > peaks.SUPPRESSION_RADIUS for u, v, _ in kept):
            kept.append((x, y, smooth[y, x]))
    return np.array(kept[: peaks.COUNT])


def test_peaks_match_a_plain_loop():
    chips = np.random.default_rng(0).rayleigh(0.2, (2, SIZE, SIZE)).astype(np.float32)
    for chip, centres, amplitudes in zip(chips, *map(np.asarray, peaks.find_peaks(chips)), strict=True):
        expected = slow_peaks(chip)
        np.testing.assert_array_equal(centres[: len(expected)], expected[:, :2])
        np.testing.assert_allclose(amplitudes[: len(expected)], expected[:, 2], rtol=1e-5)
        assert not amplitudes[len(expected) :].any()


def test_planted_centres_come_strongest_first_and_clutter_is_ignored():
    chips = np.zeros((2, SIZE, SIZE), np.float32)
    chips[0, 20, 28], chips[0, 27, 18], chips[0, 3, 3] = 0.5, 0.8, 1.0
    centres, amplitudes = map(np.asarray, peaks.find_peaks(chips))
    assert centres[0, :2].tolist() == [[18, 27], [28, 20]]
    assert np.count_nonzero(amplitudes, axis=1).tolist() == [2, 0]


def test_a_clipped_blob_is_one_centre():
    chips = np.zeros((2, SIZE, SIZE), np.float32)
    chips[0, 20:26, 20:26] = 1
    assert np.count_nonzero(peaks.find_peaks(chips).amplitudes) == 1


def test_a_missing_centre_is_negative_in_the_residual():
    centres = np.array([[10.0, 30.0], [30.0, 10.0]], np.float32)
    real = np.asarray(peaks.scattering_map(peaks.Peaks(centres, np.float32([1, 1])), SIZE))
    generated = peaks.scattering_map(peaks.Peaks(centres, np.float32([1, 0])), SIZE)
    assert real[30, 12] == pytest.approx(np.exp(-4 / (2 * peaks.BLOB_SIGMA**2)), rel=1e-5)
    residual = np.asarray(peaks.residual_db(generated, real))
    assert residual[10, 30] == pytest.approx(10 * np.log10(0.01 / 1.01), rel=1e-5)
    assert residual[30, 10] == pytest.approx(0, abs=1e-5)
