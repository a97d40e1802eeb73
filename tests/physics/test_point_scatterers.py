import jax
import numpy as np
import pytest
from scipy.signal.windows import taylor

from sarjax.physics.point_scatterers import PointScatterers, in_clutter_units, magnitude, shrink
from sarjax.physics.sensor import SPEED_OF_LIGHT, Sensor


def dense_from_equation_5(sensor, height, width, samples=41):
    """Echoes on a polar grid of frequency and aspect, weighted and focused at every pixel."""
    offsets = (np.arange(samples) - samples // 2) / samples
    f = sensor.centre_frequency_hz + sensor.bandwidth_hz * offsets[:, None]
    phi = sensor.bandwidth_hz / sensor.centre_frequency_hz * offsets[None, :]
    rows, columns = np.indices((height, width)).reshape(2, -1)
    x, y = rows * sensor.range_spacing_m, columns * sensor.cross_range_spacing_m
    path = np.outer(f * np.cos(phi), x) + np.outer(f * np.sin(phi), y)
    echoes = np.exp(-4j * np.pi / SPEED_OF_LIGHT * (path - sensor.centre_frequency_hz * x))  # at baseband
    taper = taylor(samples, sll=sensor.sidelobe_db)
    weights = np.outer(taper, taper).ravel()
    return echoes.conj().T @ (weights[:, None] * echoes) / weights.sum()


@pytest.mark.parametrize("sensor", [Sensor(), Sensor(range_spacing_m=0.12, cross_range_spacing_m=0.22)])
def test_operator_is_within_five_percent_of_equation_5(sensor):
    height, width = 32, 24
    coefficients = np.zeros((height, width), np.complex64)
    coefficients[[9, 15, 22], [14, 8, 12]] = [1, 0.5j, -0.7 + 0.2j]
    psi = PointScatterers.of(sensor, height, width)
    dense = (dense_from_equation_5(sensor, height, width) @ coefficients.ravel()).reshape(height, width)
    fast = psi.image(coefficients[None])[0] / psi.peak
    error = np.linalg.norm(fast - dense) / np.linalg.norm(dense)
    assert error < 0.05


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_adjoint_and_correction_match_linear_algebra(dtype):
    psi = PointScatterers.of(Sensor(), 8, 7)
    matrix = np.asarray(psi.image(np.eye(56, dtype=np.complex64).reshape(56, 8, 7))).reshape(56, 56).T
    r, p = np.asarray(jax.random.normal(jax.random.key(0), (2, 1, 8, 7), dtype))
    adjoint = matrix.conj().T
    expected = adjoint @ np.linalg.solve(matrix @ adjoint + 0.2 * np.eye(56), r.ravel() - matrix @ p.ravel())
    correction = psi.correction(r, p, 0.2)
    assert correction.dtype == dtype
    np.testing.assert_allclose(correction.ravel(), expected, atol=1e-5)
    np.testing.assert_allclose(psi.correlate(r).ravel(), adjoint @ r.ravel(), atol=1e-5)
    np.testing.assert_allclose(psi.energy, np.sum(np.abs(matrix[:, 0]) ** 2), rtol=1e-5)


def test_shrink_keeps_phase_and_has_a_gradient_at_zero():
    field = np.array([3 + 4j, 0.5j, 0], np.complex64)
    np.testing.assert_allclose(jax.jit(shrink)(field, 1.0), [2.4 + 3.2j, 0, 0], rtol=1e-6)
    np.testing.assert_allclose(jax.jit(shrink)(np.array([-3, 0.5], np.float32), 1.0), [-2, 0], rtol=1e-6)
    gradient = jax.jit(jax.grad(lambda x: magnitude(shrink(x, 1.0)).sum()))(field)
    np.testing.assert_allclose(np.abs(gradient), [1, 0, 0], rtol=1e-5)


def test_clutter_units_ignore_gain_and_survive_a_blank_chip():
    chip = np.full((10, 10), 0.1, np.float32)
    chip[5, 5] = 1.1
    fields, units = jax.jit(in_clutter_units)(np.stack([chip, 7 * chip, 0 * chip]), 5.0)
    np.testing.assert_allclose(fields[:, 5, 5], [2, 2, 0], rtol=1e-5)
    np.testing.assert_allclose(fields[:, 0, 0], 0, atol=1e-6)
    np.testing.assert_allclose(units[:2].ravel(), [0.5, 3.5], rtol=1e-5)
