import dataclasses

import jax
import numpy as np
import pytest

from sarjax.auxiliary.judges import train_judges
from sarjax.auxiliary.objectives import azimuth_bumps, code_azimuths, modal_azimuths
from sarjax.auxiliary.supervised import CHUNK, Supervised, in_chunks
from sarjax.configs.auxiliary import auxiliary_config
from sarjax.data.chips import Chips
from sarjax.errors import InputError
from sarjax.physics.angles import circular_distance
from sarjax.physics.geometry import angle_code

NAMES = ("long", "dumbbell")  # not in alphabetical order


def ships(count, seed):
    """Two shapes whose front and back are alike, on speckle."""
    rng = np.random.default_rng(seed)
    labels, azimuths = np.arange(count) % 2, rng.uniform(0, 180, count)
    y, x = np.mgrid[:32, :32] - 15.5
    sin, cos = (f(np.deg2rad(azimuths))[:, None, None] for f in (np.sin, np.cos))
    along, across = np.abs(x * sin - y * cos), np.abs(x * cos + y * sin)
    hull = (along < 11) & (across < 2.5) & (along > 5 * labels[:, None, None] - 1e-3)
    images = np.minimum(rng.rayleigh(0.1 + 0.6 * hull), 1).astype(np.float32)
    blank = np.full(count, "")
    chips = Chips(images, np.array(NAMES)[labels], azimuths, np.full(count, np.nan), blank, blank)
    return dataclasses.replace(chips, azimuth_period_deg=180.0)


@pytest.fixture(scope="module")
def config():
    config = auxiliary_config("smoke")
    config.recognizer.steps = config.estimator.steps = 250
    return config


@pytest.fixture(scope="module")
def judges(config):
    return train_judges(ships(200, 0), NAMES, config)


def test_the_judges_read_chips_that_they_never_saw(judges):
    chips = ships(70, 1)
    assert (judges.class_logits(chips.images).argmax(1) == chips.labels(NAMES)).mean() > 0.9
    for azimuths in (judges.azimuths(chips.images), judges.paper_azimuths(chips.images)):
        assert ((azimuths >= 0) & (azimuths < 180)).all()
        assert circular_distance(azimuths, chips.azimuths_deg, 180).mean() < 10  # chance is 45


@pytest.mark.parametrize("exchange", [True, False])
def test_exchanging_clutter_stops_the_judge_reading_the_ground(exchange):
    """Two classes of one shape, told apart only by the furrows that they stand on."""
    labels, rng = np.arange(128) % 2, np.random.default_rng(0)
    furrows = np.tile(1 + 0.6 * (-1) ** np.arange(64), (64, 1))
    images = rng.rayleigh(0.05 * np.stack([furrows, furrows.T])[labels])
    images[:, 28:36, 28:36] = 1
    images[:, 20:44, 20:44] = np.where(images[:, 20:44, 20:44] == 1, 1, 0.06)
    chips, config = Chips(images.astype(np.float32), np.array(NAMES)[labels], 0.0), auxiliary_config("smoke")
    config.recognizer.update(side=64, steps=100, augmentation={"exchange": exchange})
    named = train_judges(chips[:64], NAMES, config).class_logits(chips.images[64:]).argmax(1)
    assert (np.mean(named == labels[64:]) > 0.85) != exchange


def test_a_reading_does_not_depend_on_the_other_chips(judges):
    images = ships(CHUNK + 3, 2).images
    np.testing.assert_allclose(judges.features(images)[-1:], judges.features(images[-1:]), atol=1e-5)
    assert judges.azimuths(images[:0]).shape == (0,)


def test_other_settings_do_not_train_the_judges_again(judges, config, monkeypatch):
    monkeypatch.setattr(Supervised, "trained", lambda *_: pytest.fail("trained again"))
    config.extractor.steps += 1
    again, images = train_judges(ships(200, 0), NAMES, config), ships(3, 3).images
    np.testing.assert_array_equal(again.class_logits(images), judges.class_logits(images))


def test_unusable_reference_chips_are_named(config):
    with pytest.raises(InputError, match="no chips to learn from"):
        train_judges(ships(0, 0), NAMES, config)
    with pytest.raises(InputError, match="dumbbell"):
        train_judges(ships(4, 0), NAMES[:1], config)


def test_every_count_of_rows_is_one_compilation():
    shapes = []

    @jax.jit
    def add(a, b):
        shapes.append(a.shape)
        return {"sum": a + b}

    for count in (0, 1, CHUNK, 2 * CHUNK + 1):
        rows = np.arange(count, dtype=np.float32)
        np.testing.assert_array_equal(in_chunks(add, rows, 2 * rows)["sum"], 3 * rows)
    assert shapes == [(CHUNK,)]


@pytest.mark.parametrize("period", [180.0, 360.0])
def test_azimuths_survive_both_encodings(period):
    azimuths = np.linspace(0, period, 37, endpoint=False, dtype=np.float32)
    logits = np.log(np.asarray(jax.jit(azimuth_bumps)(azimuths, period)) + 1e-30)
    codes = np.asarray(jax.jit(lambda a: angle_code(a, period_deg=period))(azimuths))
    for decoded in (modal_azimuths(logits, period), code_azimuths(codes, period)):
        assert circular_distance(decoded, azimuths, period).max() < 0.01


def test_a_doubt_between_two_headings_is_not_averaged():
    bumps = np.asarray(jax.jit(azimuth_bumps)(np.float32([358, 170]), 360.0))
    logits = np.log(np.float32([[0.55, 0.45], [0.45, 0.55]]) @ bumps + 1e-30)
    np.testing.assert_allclose(modal_azimuths(logits, 360.0), [358, 170], atol=0.01)


def test_full_scales_share_their_judges():
    paper, *others = (auxiliary_config(scale) for scale in ("paper", "gpu", "cpu"))
    for name in ("extractor", "recognizer", "estimator"):
        assert all(other[name] == paper[name] for other in others)
