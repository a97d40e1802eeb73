"""Geometry, the Gaussian map and ENL, against slow and obvious versions."""

import itertools

import jax
import numpy as np

import sarjax
from sarjax.models.structural_prior import StructuralPrior
from sarjax.physics.angles import circular_distance
from sarjax.physics.enl import enl
from sarjax.physics.gaussians import bells, gaussian_map
from sarjax.physics.geometry import angle_code, rotate
from sarjax.physics.regions import centre_crop, target_mask

rng = np.random.default_rng(0)


def test_gaussian_map_is_eq_9():
    centres, amplitudes, sigmas = rng.uniform(-1, 1, (3, 2)), rng.uniform(size=3), rng.uniform(0.2, 0.5, 3)
    grid, slow = np.linspace(-1, 1, 7), np.zeros((7, 7))
    for row, column, k in itertools.product(range(7), range(7), range(3)):
        distance = np.hypot(grid[column] - centres[k, 0], grid[row] - centres[k, 1])
        slow[row, column] += amplitudes[k] * np.exp(-(distance**2) / (2 * sigmas[k] ** 2))
    np.testing.assert_allclose(gaussian_map(centres, amplitudes, sigmas, grid), slow, atol=1e-3)


def test_bells_have_the_plain_formula_s_first_and_second_derivatives():
    def plain(centres, sigmas, grid, log_peaks):
        return jax.numpy.exp(log_peaks[:, None] - ((grid - centres[:, None]) / sigmas[:, None]) ** 2 / 2)

    def derivatives(form):
        slope = jax.grad(lambda x: jax.numpy.sin(form(x[0], x[1], np.arange(-40.0, 40), x[2])).sum())
        fields = np.array([[-37.3, 0.2, 21.0], [0.6, 3.0, 1.1], [0.5, -2.0, 1.0]])
        return jax.jit(lambda x: (slope(x), jax.grad(lambda x: (slope(x) ** 2).sum())(x)))(fields)

    for ours, expected in zip(derivatives(bells), derivatives(plain), strict=True):
        np.testing.assert_allclose(ours, expected, atol=2e-3 * np.abs(expected).max())


def test_rotate_is_eq_10_and_takes_up_to_right():
    points, theta = rng.normal(size=(4, 2)), np.deg2rad(37)
    matrix = np.array([[np.cos(theta), -np.sin(theta)], [np.sin(theta), np.cos(theta)]])
    np.testing.assert_allclose(rotate(points, np.float32(37)), points @ matrix.T, atol=1e-6)
    np.testing.assert_allclose(rotate(np.array([[0.0, -1.0]]), np.float32(90)), [[1, 0]], atol=1e-6)


def test_angle_code():
    wanted = [f(np.deg2rad(k * 50)) for k in (1, 2, 3) for f in (np.sin, np.cos)]
    np.testing.assert_allclose(angle_code(np.float32([50]), 3)[0], wanted, atol=1e-6)
    np.testing.assert_allclose(angle_code(np.float32([25, 205]), 3, 180), [wanted] * 2, atol=1e-5)


def test_circular_distance_is_eq_44():
    a, b = rng.uniform(0, 360, (2, 50))
    np.testing.assert_allclose(circular_distance(a - 720, b), np.minimum(abs(a - b), 360 - abs(a - b)))


def test_enl_is_eq_22_outside_the_target_square():
    images = rng.uniform(size=(2, 20, 20)).astype(np.float32)
    outside = [(i, j) for i in range(20) for j in range(20) if not (6 <= i < 14 and 6 <= j < 14)]
    pixels = np.array([[image[at] for at in outside] for image in images])
    np.testing.assert_allclose(enl(images), pixels.mean(1) ** 2 / (pixels.var(1) + 1e-6), rtol=1e-5)
    assert target_mask(128, 128).sum() == 51**2


def long_axis_deg(weights):
    """Clockwise from up, modulo 180."""
    rows, columns = np.indices(weights.shape)
    covariance = np.cov([columns.ravel(), -rows.ravel()], aweights=weights.ravel())
    return np.rad2deg(np.arctan2(*np.linalg.eigh(covariance)[1][:, -1]))


def test_the_structural_map_turns_the_way_real_chips_do(real_data):
    chips = sarjax.read_chips(real_data / "mstar", classes=["ZIL131"])
    chips = chips[(chips.depressions_deg == 17) & (circular_distance(chips.azimuths_deg, 45, 90) < 20)]
    real = [long_axis_deg(bright) for bright in centre_crop(chips.images, 56) > 0.7]

    prior, w = StructuralPrior(64, 16), np.zeros((len(chips), 4), np.float32)
    params = jax.jit(prior.init)(jax.random.key(0), w, chips.azimuths_deg)
    along_the_body = np.zeros((16, 4), np.float32)
    along_the_body[:, 1] = np.linspace(-2, 2, 16)
    params["params"]["attributes"]["bias"] = along_the_body.ravel()
    maps = np.asarray(jax.jit(prior.apply)(params, w, chips.azimuths_deg))[..., 0]
    drawn = np.array([long_axis_deg(image) for image in maps])

    assert np.median(circular_distance(drawn, real, 180)) < 20
    assert np.median(circular_distance(-drawn, real, 180)) > 50
