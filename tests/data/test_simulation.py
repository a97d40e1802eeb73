import numpy as np
import pytest

from sarjax.data.simulation import shadow, simulate_chips, simulate_scatterer_chips, visible_centres
from sarjax.data.vehicles import VEHICLES, Box, build_vehicle
from sarjax.errors import InputError

BLOCK = build_vehicle([Box((-1, 1), (-2, 2), (0, 1.5))], seed=0)


def test_chips_are_labelled_scaled_and_repeatable():
    chips = simulate_chips(["tank", "tank", "crane"], [370, 10, -20], 17, seed=3)
    assert chips.images.shape == (3, 128, 128) and chips.images.dtype == np.float32
    assert chips.simulated and chips.images.min() >= 0 and chips.images.max() == 1
    assert list(chips.azimuths_deg) == [10, 10, 340] and list(chips.depressions_deg) == [17] * 3
    np.testing.assert_array_equal(chips.images[0], simulate_chips(["tank"], 10, 17, seed=3).images[0])
    assert abs(np.corrcoef(chips.images[0, 96:].ravel(), chips.images[1, 96:].ravel())[0, 1]) < 0.1


def test_clutter_has_the_contrast_and_grain_of_real_clutter():
    clutter = simulate_chips(["scout"] * 8, np.arange(8) * 40 + 15, 17).images[:, 96:]
    clutter = clutter / clutter.mean((1, 2), keepdims=True) - 1
    assert 2.4 < 1 / clutter.var() < 3.1
    assert 0.4 < np.mean(clutter[..., 1:] * clutter[..., :-1]) / clutter.var() < 0.65


@pytest.mark.parametrize("depression", [15, 30])
def test_the_shadow_points_up_and_is_as_long_as_geometry_says(depression):
    rows = np.flatnonzero(shadow(BLOCK, 0, depression, 128)[:, 64])
    angle = np.deg2rad(depression)
    assert (64 - rows[0]) * 0.202 == pytest.approx((2 + 1.5 / np.tan(angle)) * np.cos(angle), abs=0.21)
    assert (rows[-1] - 64) * 0.202 == pytest.approx(2 * np.cos(angle), abs=0.21)


def test_the_far_face_is_hidden_and_the_roof_lays_over():
    centres = visible_centres(BLOCK, 0, 30)
    far_edge_of_roof = -2.03 * np.cos(np.pi / 6) + 1.45 * np.sin(np.pi / 6)
    on_the_axis = abs(centres.cross_range_m) < 0.99
    assert centres.range_m[on_the_axis].min() >= far_edge_of_roof
    assert centres.range_m.max() > 2.03 * np.cos(np.pi / 6) + 0.4


def test_targets_turn_clockwise():
    chip = simulate_chips(["carrier"], 30, 17).images[0]
    rows, columns = np.nonzero(chip > 0.9)
    assert np.corrcoef(rows, columns)[0, 1] < -0.5  # up and to the right


@pytest.mark.parametrize("name", VEHICLES)
def test_only_the_crane_differs_from_its_mirror_image(name):
    one, other = (np.sort(visible_centres(VEHICLES[name], angle, 17).amplitude) for angle in (50, -50))
    assert (one.shape == other.shape and np.allclose(one, other)) == (name != "crane")


def test_scatterer_maps_are_sparse_and_as_bright_as_their_chips():
    images, maps = simulate_scatterer_chips(12, seed=1)
    assert images.shape == maps.shape == (12, 64, 64)
    assert 0 < np.mean(maps > 0) < 0.05 and maps.max() <= 1
    lone = (maps > 0.3) & (maps < 0.9)
    assert np.median(images[lone] / maps[lone]) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    ("name", "azimuth", "depression", "cause"),
    [("T72", 0, 17, "called T72"), ("tank", np.nan, 17, "finite"), ("tank", 0, 0, "between")],
)
def test_bad_requests_are_refused(name, azimuth, depression, cause):
    with pytest.raises(InputError, match=cause):
        simulate_chips([name], azimuth, depression)
