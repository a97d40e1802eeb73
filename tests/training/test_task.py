import dataclasses
import json

import jax
import numpy as np
import pytest

from sarjax.data.chips import Chips
from sarjax.methods.contract import Task
from sarjax.training.task import describe_task, training_set


def bars(half_lengths, classes="a", depressions=17.0, size=64):
    """Clipped, speckled bars across the middle of clutter."""
    count, grid = len(half_lengths), np.abs(np.arange(size) - (size - 1) / 2)
    inside = (grid < np.array(half_lengths)[:, None, None]) & (grid[:, None] < 7)
    images = np.random.default_rng(0).rayleigh(np.where(inside, 0.5, 0.05)).clip(0, 1).astype(np.float32)
    labels = np.full(count, classes), np.zeros(count), np.full(count, depressions, float)
    return Chips(images, *labels, np.full(count, ""), np.full(count, ""))


def test_the_reach_is_that_of_the_largest_class_whatever_one_chip_shows():
    chips = bars([10] * 40 + [30] + [20] * 3, ["a"] * 41 + ["b"] * 3)
    assert describe_task(chips, ("a", "b")).target_reach == pytest.approx(20, abs=1.5)


def test_targets_that_do_not_stand_out_fill_the_chip_or_are_not_measured():
    assert describe_task(bars([7] * 4, size=18), ("a",)).target_reach == 9
    assert describe_task(bars([0] * 4), ("a",)).target_reach == 0


@pytest.mark.parametrize(
    ("gain", "hot", "white"), [(1, 1, 1), (0.8, 0.8, 1), (0.015, 0, 0.015), (0.015, 1, 0.015)]
)
def test_a_dim_set_has_its_own_white_whatever_a_hot_pixel_shows(gain, hot, white):
    chips = bars([15] * 4)
    chips.images[:] *= gain
    chips.images[:, 5, 5] = hot
    assert describe_task(chips, ("a",)).white == pytest.approx(white)


def test_usual_depressions_were_seen():
    depressions = [15, 15, 45, 45, 44.8, 45.1, 45.2, 15, 15, 15, np.nan]
    chips = bars([10] * 11, list("aaaabbbbccd"), depressions, size=16)
    task = describe_task(chips, tuple("abcd"))
    assert task.depression_deg == 15
    assert task.usual_depressions(np.array([1, 0, 2, 3])).tolist() == [45.1, 15, 15, 15]
    assert Task(**json.loads(json.dumps(dataclasses.asdict(task)))) == task


def test_a_stored_task_has_one_depression_for_every_class():
    assert Task(("a", "b"), 64, 2, 30.0).usual_depressions(np.array([1, 0])).tolist() == [30, 30]


def test_a_cpu_shares_the_pixels_of_the_training_set():
    chips = bars([10] * 64)
    images = training_set(chips, ("a",)).images
    np.testing.assert_array_equal(images[..., 0], 2 * chips.images - 1)
    assert jax.device_put(images, jax.devices("cpu")[0]).unsafe_buffer_pointer() == images.ctypes.data
