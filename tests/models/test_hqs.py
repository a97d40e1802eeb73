import jax
import numpy as np

from benchmarks.hqs import MU, bench_hqs, densify, forward_and_backward
from sarjax.models.hqs import INITIAL, UnrolledHQS
from sarjax.physics.point_scatterers import PointScatterers
from sarjax.physics.sensor import Sensor

PSI = PointScatterers.of(Sensor(), 8, 8)
CHIPS = 2 * jax.random.normal(jax.random.key(0), (2, 8, 8), np.complex64)


def test_stages_minimise_equation_8_with_dense_matrices():
    matrix, r = np.asarray(densify(PSI).psi).T, np.asarray(CHIPS[0]).ravel()
    p = matrix.conj().T @ r
    for mu, t, rho in INITIAL:
        o = np.linalg.solve(matrix.conj().T @ matrix + mu * np.eye(64), matrix.conj().T @ r + mu * p)
        moved = p + t * (o - p)
        p = np.exp(1j * np.angle(moved)) * np.maximum(np.abs(moved) - rho, 0)
    estimate, variables = jax.jit(UnrolledHQS().init_with_output)(jax.random.key(0), PSI, CHIPS)
    assert sum(leaf.size for leaf in jax.tree.leaves(variables)) == 6
    assert 0 < np.count_nonzero(p) < 64
    np.testing.assert_allclose(estimate.fitted[0].ravel(), o, atol=1e-4)
    np.testing.assert_allclose(estimate.sparse[0].ravel(), p, atol=1e-4)


def test_the_benchmark_compares_equal_computations():
    params = {"log_mu_t_rho": np.log(np.array([[MU, 1.5, 1.0], [MU, 1.0, 0.5]], np.float32))}
    fast, dense = (forward_and_backward(CHIPS, params, psi) for psi in (PSI, densify(PSI)))
    np.testing.assert_allclose(fast[0], dense[0], rtol=1e-4)
    np.testing.assert_allclose(fast[1], dense[1], atol=1e-6)
    result = bench_hqs(side=8, batch_size=2, repeats=1)
    assert (result["fft_megabytes"], result["dense_megabytes"]) == (64 * 4 / 1e6, 3 * 64 * 64 * 8 / 1e6)
