import jax
import numpy as np
import pytest
from ml_collections import ConfigDict

from sarjax.auxiliary.augmentation import (
    augment,
    exchanged_clutter,
    mirrored_and_turned,
    random_blur,
    random_gain,
    random_speckle,
    shifted_crop,
)
from sarjax.data.simulation import VEHICLES, shadow, simulate_chips
from sarjax.models.classifier import central_view, view_side
from sarjax.physics.location import silhouette

KEY = jax.random.key(0)


@pytest.mark.parametrize("size", [33, 256])
def test_no_augmentation_gives_the_central_view(size):
    images = np.random.default_rng(0).uniform(-1, 1, (2, size, size, 1)).astype(np.float32)
    none = ConfigDict({"shift": 0.0, "gain": 1.0, "texture": 0.0, "strays": 0.0, "overexposed": 0.0})
    views = jax.jit(lambda images: augment(images, KEY, none, view_side(size)))(images)
    np.testing.assert_allclose(views, central_view(images), atol=1e-6)


def test_a_share_of_the_chips_strays_and_a_share_is_overexposed():
    images = np.full((2000, 32, 32, 1), -0.5, np.float32)
    images[:, 16, 16] = 0.6
    settings = ConfigDict({"shift": 1 / 32, "gain": 1.0, "texture": 0.0, "strays": 0.3, "overexposed": 0.5})
    views = (np.asarray(augment(images, KEY, settings, 17))[..., 0] + 1) / 2
    moved, exposure = np.abs(views.max(1).argmax(1) - 9), views.min((1, 2)) / 0.25
    assert moved.max() == 4 and np.mean(moved > 1) == pytest.approx(0.3 * 6 / 9, abs=0.03)
    assert np.mean(exposure > 1.001) == pytest.approx(0.5, abs=0.04) and 1.9 < exposure.max() <= 2
    assert views.max() == 1


def test_shifts_cover_their_reach_even_when_the_crop_is_the_whole_chip():
    dots = np.zeros((200, 11, 11), np.float32)
    dots[:, 5, 5] = 1
    crops = jax.jit(shifted_crop, static_argnums=(2, 3))(dots, KEY, 11, 1)
    places = {tuple(place) for place in np.argwhere(np.asarray(crops))[:, 1:]}
    assert places == {(y, x) for y in (4, 5, 6) for x in (4, 5, 6)}


def test_gain_moves_the_clutter_and_keeps_black_and_white():
    levels = np.tile(np.float32([0, 1e-3, 1]), (300, 1, 1))
    black, clutter, white = np.asarray(jax.jit(random_gain)(levels, KEY, 2.0))[:, 0].T
    np.testing.assert_allclose([black, white - 1], 0, atol=1e-6)
    np.testing.assert_allclose([clutter.min(), clutter.max()], [5e-4, 2e-3], rtol=0.05)


@pytest.mark.parametrize("change", [random_blur, random_speckle])
def test_texture_changes_its_share_of_the_chips_and_keeps_their_brightness(change):
    chips = np.random.default_rng(0).uniform(0, 0.4, (400, 24, 24)).astype(np.float32)
    changed = np.asarray(jax.jit(change)(chips, KEY, 0.5))
    assert 0.35 < (np.abs(changed - chips).max((1, 2)) > 1e-4).mean() < 0.6
    np.testing.assert_allclose(changed.mean((1, 2)), chips.mean((1, 2)), atol=0.02)


def test_exchanged_clutter_keeps_target_shadow_and_brightness():
    chips = simulate_chips(["tank", "truck"], [30, 200], 17).images * np.float32([1, 0.5])[:, None, None]
    kept = np.stack(list(map(silhouette, chips)))
    assert kept[0][shadow(VEHICLES["tank"], 30, 17, 128)].mean() > 0.95 and kept.mean() < 0.2
    assert kept[chips > 0.9 * chips.max((1, 2), keepdims=True)].all()
    new = (np.asarray(exchanged_clutter(2 * chips[..., None] - 1, kept))[..., 0] + 1) / 2
    np.testing.assert_allclose(new[kept], chips[kept], atol=1e-6)
    assert new[0][~kept[0]].mean() == pytest.approx(chips[0][~kept[0]].mean(), rel=0.03)
    ground = ~kept.any(0)
    assert np.corrcoef(new[0][ground], chips[1][ground])[0, 1] > 0.99
    assert np.mean(new[1][kept[0] & ~kept[1]]) == pytest.approx(chips[1][ground].mean(), rel=0.2)  # no shadow


def test_mirrors_and_turns_move_a_point_along_its_circle():
    images = np.zeros((200, 33, 33, 1), np.float32)
    images[:, 15:18, 27:30] = 1
    moved = np.asarray(mirrored_and_turned(images, jax.random.key(0), 20.0))[..., 0]
    y, x = (np.average(np.broadcast_to(axis, moved.shape), (1, 2), moved) - 16 for axis in np.mgrid[:33, :33])
    np.testing.assert_allclose(np.hypot(x, y), 12, atol=0.7)
    assert 0.35 < np.mean(x < 0) < 0.65 and 17 < np.rad2deg(np.arctan(np.abs(y / x))).max() < 23
