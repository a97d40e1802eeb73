import jax
import numpy as np
import pytest

from sarjax.data.simulation import visible_centres
from sarjax.data.vehicles import Vehicle
from sarjax.physics import scene

GRID = np.arange(33) - 16.0
LOOK = scene.Look(np.float32(40), np.float32(25), np.array([0.5, -1.0]))
BALL = scene.Occluders(np.array([[1.0, 2.0, 4.0]]), np.array([1.5]), np.array([1.0]), np.array([2.0]))


def ray():
    azimuth, depression = np.deg2rad([LOOK.azimuth_deg, LOOK.depression_deg])
    return np.array([np.sin(azimuth), np.cos(azimuth), np.tan(depression)])


def marched_depth(start, steps):
    """The density summed along the ray, over its sum along the ray through the middle."""
    sigmas = np.array([BALL.width[0], BALL.width[0], BALL.height[0]])

    def total(origin, steps):
        return np.exp(-0.5 * (((origin + steps[:, None] * ray() - BALL.position) / sigmas) ** 2).sum(1)).sum()

    return BALL.opacity[0] * total(start, steps) / total(BALL.position[0], np.arange(-40, 40, 0.1))


def test_projection_agrees_with_the_simulator_and_inverts():
    points = np.random.default_rng(0).normal(size=(5, 3))
    centres = visible_centres(Vehicle(np.zeros((0, 3, 2)), points, *np.ones((5, 5))), 40, 25)
    projected = scene.project(points, LOOK)
    np.testing.assert_allclose(
        projected - LOOK.shift, np.c_[centres.cross_range_m, centres.range_m], atol=1e-5
    )
    np.testing.assert_allclose(scene.unproject(projected, points[:, 2], LOOK), points[:, :2], atol=1e-5)


def test_the_shadow_is_the_density_along_each_ray():
    ground = np.pad(scene.unproject(scene.pixel_points(GRID), np.zeros(1), LOOK), ((0, 0), (0, 1)))
    expected = [marched_depth(point, np.arange(-40, 40, 0.1)) for point in ground]
    np.testing.assert_allclose(jax.jit(scene.ground_depth)(BALL, LOOK, GRID).ravel(), expected, atol=1e-3)


def test_an_occluder_hides_what_is_behind_it_and_not_what_is_in_front():
    points = BALL.position + np.array([[-9.0], [9.0]]) * ray() + [0.5, 0, 0]
    expected = [marched_depth(point, np.arange(0, 40, 0.1)) for point in points]
    assert expected[0] > 1.5
    np.testing.assert_allclose(jax.jit(scene.point_depth)(points, BALL, LOOK), expected, atol=0.02)


def test_a_lobe_peaks_where_it_faces_and_flashes_come_square_on():
    point = scene.Scatterers(np.zeros((1, 3)), 1.0, 2.0, 130.0, 5.0, 0.0)
    powers = scene.log_powers(point, np.arange(360.0), 5.0)
    assert (powers.argmax(), powers.max(), powers.min()) == (130, pytest.approx(2), pytest.approx(-8))
    flashes = scene.log_powers(point._replace(flash=1.0), np.arange(360.0), 5.0) - powers
    assert list(np.flatnonzero(flashes > 0.99)) == [0, 90, 180, 270]


def test_sidelobes_run_along_a_bright_pixel_s_row_and_column():
    patch = np.zeros((9, 9))
    patch[2, 6] = 1
    expected = np.zeros((33, 33))
    expected[14, 18] = 1
    expected[14] += 0.1 / (1 + abs(np.arange(33) - 18) / 8)
    expected[:, 18] += 0.01 / (1 + abs(np.arange(33) - 14) / 8)
    np.testing.assert_allclose(
        jax.jit(scene.sidelobes)(patch, np.array([0.1, 0.01]), GRID), expected, atol=1e-6
    )
