import jax
import jax.numpy as jnp
import numpy as np
import pytest

from sarjax.models import clutter
from sarjax.physics import aspect
from sarjax.physics.tone import Tone

VIEWS = aspect.Views(jnp.repeat(jnp.arange(2), 36), np.tile(np.arange(0, 360, 10.0), 2), 2)


def test_only_ground_that_stays_from_view_to_view_is_mapped():
    rng = np.random.default_rng(0)
    sites, speckle = rng.normal(0, 0.25, (2, 24, 24)), rng.normal(0, 0.5, (72, 24, 24))
    mapped = jax.jit(lambda contrast: clutter.map_ground(contrast, VIEWS))
    maps = mapped(sites[VIEWS.label] + speckle)
    assert np.corrcoef(clutter.ground_at(maps, 1, 357.0).ravel(), sites[1].ravel())[0, 1] > 0.7
    assert mapped(speckle).std() < 0.01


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
