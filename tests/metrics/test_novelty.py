import numpy as np
import pytest

from sarjax.metrics.novelty import copy_distance, target_distance
from sarjax.physics.regions import target_mask


@pytest.mark.parametrize("rank", [0, 1])
def test_copy_distance_equals_a_search_of_all_pairs(rank):
    rng = np.random.default_rng(0)
    images, training = rng.random((300, 10, 10), np.float32), rng.random((7, 10, 10), np.float32)
    differences = (images[:, None] - training)[..., target_mask(10, 10)]
    expected = np.sort(np.sqrt(np.square(differences).mean(-1)), 1)[:, rank]
    np.testing.assert_allclose(copy_distance(images, training, rank), expected, rtol=1e-5)


def test_fresh_clutter_hides_neither_copying_nor_collapse():
    old, new = np.random.default_rng(0).random((2, 3, 10, 10), np.float32)
    pasted = np.where(target_mask(10, 10), old, new)
    assert not copy_distance(pasted, old).any()
    assert not target_distance(pasted, old).any()
