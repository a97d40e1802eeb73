import dataclasses
import json

import numpy as np
import pytest
from ml_collections import ConfigDict

from sarjax.configs.auxiliary import auxiliary_config
from sarjax.data.chips import Chips, Split
from sarjax.errors import InputError
from sarjax.evaluation.xfake import evaluate_utility, explain, uncertainties

NAMES = ("plain", "turret")
TURRET = np.s_[..., 12:20, 12:20]


def render(classes, azimuths, depressions=None, seed=0):
    """A blob that circles the centre. One class has a second blob there."""
    y, x = np.mgrid[:32, :32] - 15.5
    theta = np.deg2rad(azimuths)[:, None, None]
    images = 0.8 * np.exp(-((x - 11 * np.sin(theta)) ** 2 + (y + 11 * np.cos(theta)) ** 2) / 24)
    images[TURRET] += 0.7 * (classes == "turret")[:, None, None]
    return np.minimum(images + np.random.default_rng(seed).uniform(0, 0.2, images.shape), 1).astype(
        np.float32
    )


def chips(count, seed):
    classes, azimuths = np.resize(NAMES, count), np.random.default_rng(seed).uniform(0, 360, count)
    blank = np.full(count, "")
    return Chips(render(classes, azimuths, seed=seed), classes, azimuths, np.full(count, 15.0), blank, blank)


@pytest.fixture(scope="module")
def split():
    reference = chips(200, 0)
    return Split(NAMES, reference, chips(24, 1), reference[:0], reference, "other chips", "")


@pytest.fixture(scope="module")
def config():
    config = ConfigDict({"auxiliary": auxiliary_config("smoke"), "evaluation": {"seed": 0}})
    xfake = config.auxiliary.xfake
    xfake.evaluator.steps, xfake.autoencoder.steps, xfake.explainer.steps = 400, 600, 60
    xfake.autoencoder.pixel_sigma = 0.1
    return config


def test_half_a_turret_is_doubted_and_a_wrong_heading_is_measured(split, config):
    def careless(classes, azimuths, depressions, seed):
        return sum(render(np.full(len(classes), name), azimuths + 90) for name in NAMES) / 2

    rows = json.loads(json.dumps(evaluate_utility(careless, split, config)))["rows"]
    real, generated = rows["real"], rows["generated"]
    assert real["accuracy"] == 1 and real["angle_error_deg"] < 15
    assert generated["accuracy"] < 0.8 and generated["angle_error_deg"] > 70
    assert generated["uncertainty"] > 3 * real["uncertainty"]
    assert generated["epistemic"] > 0


def test_the_explainer_points_at_the_missing_turret(split, config):
    honest = split.test[:8]
    claimed = dataclasses.replace(honest, classes=np.full(8, "turret"))
    explanation = explain(claimed, split, config)
    lacking, added = honest.classes == "plain", explanation.differences[TURRET].mean((1, 2))
    assert added[lacking].min() > 0.2
    assert added[lacking].min() > 3 * np.abs(added[~lacking]).max()
    assert explanation.before["probability"][lacking].max() < 0.1
    assert explanation.after["accuracy"].all()


def test_the_uncertainties_add_up_to_the_variance_of_the_answer():
    probabilities = np.random.default_rng(0).dirichlet(np.ones(4), (3, 5))
    for draws, aleatoric, epistemic in zip(probabilities, *uncertainties(probabilities), strict=True):
        mean = draws.mean(0)
        assert aleatoric == pytest.approx(np.mean([np.trace(np.diag(p) - np.outer(p, p)) for p in draws]))
        assert aleatoric + epistemic == pytest.approx(np.trace(np.diag(mean) - np.outer(mean, mean)))


def test_a_protocol_with_no_test_chips_is_refused(split, config):
    with pytest.raises(InputError, match="needs test chips"):
        evaluate_utility(render, dataclasses.replace(split, test=split.unused), config)
