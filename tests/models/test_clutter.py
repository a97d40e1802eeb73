import jax
import numpy as np
import pytest

from sarjax.methods.scatter3d import clutter
from sarjax.physics import speckle
from sarjax.physics.tone import Tone


@pytest.mark.parametrize(("level_spread", "highlight_spread"), [(1e-3, 1.0), (0.5, 1e-3)])
def test_exposure_holds_whichever_was_steady_in_training(level_spread, highlight_spread):
    tone, intensity = Tone(1.0, 0.0), np.random.default_rng(0).exponential(30, (20, 20))
    found = {
        "tone": tone._asdict(),
        "level": {"mean": np.full((1, 1), -2.0), "spread": level_spread},
        "highlights": {"mean": np.full((1, 1), np.log(60.0)), "spread": highlight_spread},
    }
    level = jax.jit(lambda key: clutter.expose(intensity, found, (0, 0), key))(jax.random.key(0))
    if level_spread < highlight_spread:
        assert level == pytest.approx(-2, abs=0.01)
    else:
        assert np.sum(tone.to_pixels(intensity, level) ** 8) == pytest.approx(60, rel=0.1)


@pytest.mark.parametrize("level", [-8.0, -6.5, -6.0, -5.5, 2.0, 500.0])
def test_exposure_is_bounded_where_the_highlights_have_no_slope(level):
    intensity = np.random.default_rng(0).exponential(30, (20, 20))
    found = {
        "tone": Tone(1.0, 0.0)._asdict(),
        "level": {"mean": np.full((1, 1), level), "spread": 0.3},
        "highlights": {"mean": np.full((1, 1), -17.0), "spread": 0.0},
    }
    keys = jax.random.split(jax.random.key(0), 64)
    levels = jax.jit(jax.vmap(lambda key: clutter.expose(intensity, found, (0, 0), key)))(keys)
    assert np.abs(levels - min(level, 10)).max() < 4


def test_rough_ground_in_decibels_has_a_finite_reflectivity():
    grain = speckle.Grain(np.ones((64, 64)), np.ones((64, 33)))._asdict()
    found = {"tone": {"exponent": 0.05}, "texture": {"mean": np.full((1, 1), 1600.0)}, "grain": grain}
    assert np.isfinite(clutter.reflectivity(found, (0, 0), jax.random.key(0))).all()
