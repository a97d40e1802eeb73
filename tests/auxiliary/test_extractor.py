import numpy as np
import pytest

from sarjax.auxiliary.extractor import Extraction, peak_maps, pretrained_extractor
from sarjax.auxiliary.judges import Judges
from sarjax.configs.auxiliary import auxiliary_config
from sarjax.data.simulation import simulate_chips
from sarjax.physics.regions import centre_crop, target_mask

SIZE = 48


@pytest.fixture(scope="module")
def chips():
    return simulate_chips(["tank"] * 40, np.arange(40) * 9.0, 15.0, size=SIZE)


def test_the_judge_finds_the_peaks_of_new_chips_and_ignores_the_background(chips):
    config = auxiliary_config("smoke")
    config.extractor.update(steps=150, simulated_chips=16, real_chips=32)
    known, new = chips[:32], chips.images[32:]
    features = (judges := Judges(known, (), config)).scatterer_maps(new)

    def unit(rows):
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    peaks = centre_crop(np.asarray(peak_maps(new)), SIZE // 2).reshape(len(new), -1)
    cosines = unit(features) @ unit(peaks).T
    own, others = cosines.diagonal().mean(), cosines[~np.eye(len(new), dtype=bool)].mean()
    assert own > max(0.65, others + 0.15)
    np.testing.assert_array_equal(judges.scatterer_maps(new * target_mask(SIZE, SIZE)), features)


def test_guide_and_judge_share_neither_seed_nor_simulated_chips(monkeypatch):
    lessons = []

    def trained(self, data, seed, name):
        lessons.append((seed, data.images))
        return {"params": {"seed": np.int32(seed)}}

    monkeypatch.setattr(Extraction, "trained", trained)
    config = auxiliary_config("smoke")
    config.extractor.simulated_chips = 2  # a cache entry that no other test reads
    guide, judge = (pretrained_extractor(None, config, role) for role in ("guide", "judge"))
    assert guide["seed"] != judge["seed"]
    assert lessons[0][1].shape == (2, 128, 128, 1)
    assert not np.allclose(lessons[0][1], lessons[1][1], atol=0.1)
