import json

import numpy as np
import pytest

from sarjax.configs.loading import load_config
from sarjax.data.chips import Chips, Split
from sarjax.errors import InputError
from sarjax.evaluation.recognition import gain, summarise, training_sets, validate_recognition
from sarjax.training.task import training_set

NAMES = ("left", "right")


def dots(classes, azimuths, depressions=None, seed=0):
    """The class is the side that a dot is on. Past 180° the sides are the same, and the dot is lower."""
    images = np.random.default_rng(seed).uniform(0, 0.2, (len(classes), 32, 32)).astype(np.float32)
    for image, name, azimuth in zip(images, classes, azimuths, strict=True):
        y, x = 4 + 16 * (azimuth >= 180), 4 + 16 * NAMES.index(name)
        image[y : y + 8, x : x + 8] = 1
    return images


def chips(azimuths, seed):
    classes, azimuths = np.repeat(NAMES, len(azimuths)), np.tile(np.asarray(azimuths, float), 2)
    blank = np.full(len(classes), "")
    return Chips(
        dots(classes, azimuths, seed=seed), classes, azimuths, np.full(len(classes), 15.0), blank, blank
    )


@pytest.fixture
def split():
    train = chips([0, 200], 1)
    return Split(NAMES, train, chips([1, 2, 203, 300], 2), train[:0], train, "the training chips", "")


@pytest.fixture
def config():
    return load_config("few_shot:scale=smoke")


def test_a_generator_of_the_wrong_class_fails_and_real_chips_pass(split, config):
    config.auxiliary.recognition.update(steps=60, seeds=1)
    result = validate_recognition(lambda classes, *rest, seed: dots(classes[::-1], *rest), split, config)
    rows = json.loads(json.dumps(result, allow_nan=False))["rows"]
    assert (rows["real"]["accuracy"], rows["generated"]["accuracy"]) == (1, 0)
    assert (result["n_real"], result["n_generated"], result["n_test"]) == (4, 24, 8)
    assert rows["augmented"]["accuracy"] < 1  # a mirror makes left and right alike
    bins = [(part["gap_deg"], part["n"]) for part in rows["both"]["by_gap"]]
    assert bins == [([0, 2.5], 4), ([2.5, 5], 2), ([20, 180], 2)]


def test_the_rows_are_equally_long_and_both_is_half_real():
    real, generated = chips([1], 0), chips([10, 20, 30], 0)
    rows = training_sets(training_set(real, NAMES), training_set(generated, NAMES))
    real_share = {name: (data.condition.azimuth_deg == 1).mean() for name, data in rows.items()}
    assert real_share == {"real": 1, "augmented": 1, "generated": 0, "both": 0.5}
    assert {data.images.shape for data in rows.values()} == {(12, 32, 32, 1)}


@pytest.mark.parametrize(("augmented", "over", "points"), [(0.82, "augmented", 0.04), (0.6, "real", 0.13)])
def test_the_gain_is_over_the_strongest_real_row(augmented, over, points):
    rows = {"real": 0.73, "augmented": augmented, "generated": 0.99, "both": 0.86}
    found = gain({name: {"accuracy": value} for name, value in rows.items()})
    assert found == {"over": over, "accuracy": pytest.approx(points)}


def test_the_summary_by_hand():
    summary = summarise(np.array([[1, 1, 1, 0], [1, 0, 0, 0]], bool), np.array([0, 1, 7, np.inf]))
    assert (summary["accuracy"], summary["by_seed"]) == (0.5, [0.75, 0.25])
    assert summary["std"] == pytest.approx(0.125**0.5)
    assert [(part["n"], part["accuracy"]) for part in summary["by_gap"]] == [(2, 0.75), (1, 0.5), (1, 0)]


def test_a_protocol_with_nothing_to_test_on_is_refused(split, config):
    config.auxiliary.recognition.tested_on = "unused"
    with pytest.raises(InputError, match="unused chips, and there are none"):
        validate_recognition(dots, split, config)
