"""Times the HQS module on the FFT operator and on dense matrices, as Φ-GAN's released code holds Ψ."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Complex, Float

from benchmarks.timing import median_seconds
from sarjax.methods.contract import Trees
from sarjax.models.hqs import UnrolledHQS
from sarjax.physics.point_scatterers import Dictionary, Field, PointScatterers, magnitude
from sarjax.physics.sensor import Sensor

MU = 0.3

Matrix = Complex[Array, "pixels pixels"]


class DenseDictionary(NamedTuple):
    """Three matrices, transposed. Both stages share one precomputed product, which holds μ at `MU`."""

    psi: Matrix
    adjoint: Matrix
    gain: Matrix  # Ψᴴ (Ψ Ψᴴ + μ I)⁻¹

    def image(self, coefficients: Field) -> Field:
        return _multiply(self.psi, coefficients)

    def correlate(self, image: Field) -> Field:
        return _multiply(self.adjoint, image)

    def correction(self, image: Field, coefficients: Field, mu: Float[Array, ""]) -> Field:
        return _multiply(self.gain, image - self.image(coefficients))


def _multiply(matrix: Matrix, field: Field) -> Field:
    return (field.reshape(len(field), -1) @ matrix).reshape(field.shape)


@jax.jit
def densify(psi: PointScatterers) -> DenseDictionary:
    pixels = psi.window.size
    impulses = jnp.eye(pixels).reshape(pixels, *psi.window.shape)
    gain = psi.correction(impulses, jnp.zeros_like(impulses), jnp.float32(MU))
    rows = (psi.image(impulses), psi.correlate(impulses), gain)
    return DenseDictionary(*(row.reshape(pixels, pixels).astype(jnp.complex64) for row in rows))


@jax.jit
def forward_and_backward(chips: Field, params: Trees, psi: Dictionary) -> tuple[Array, Field]:
    """A loss on the reconstruction, and its gradient for the chips, as in a generator's step."""

    def loss(chips: Field) -> Array:
        sparse = UnrolledHQS().apply({"params": params}, psi, chips).sparse  # type: ignore[union-attr]
        return jnp.mean(magnitude(psi.image(sparse)))

    return jax.value_and_grad(loss)(chips)


def _seconds(chips: Field, params: Trees, psi: Dictionary, repeats: int) -> float:
    return median_seconds(lambda: forward_and_backward(chips, params, psi), repeats)


def bench_hqs(side: int = 80, batch_size: int = 32, repeats: int = 3) -> dict[str, float]:
    """Both forms on the same complex chips, and the FFT form on magnitudes too, which is what Φ gives it."""
    psi = PointScatterers.of(Sensor(), side, side)
    chips = jax.random.normal(jax.random.key(0), (batch_size, side, side), jnp.complex64)
    params = jax.jit(UnrolledHQS().init)(jax.random.key(0), psi, chips)["params"]
    fft_seconds = _seconds(chips, params, psi, 5 * repeats)
    magnitude_seconds = _seconds(jnp.abs(chips), params, psi, 5 * repeats)
    dense = densify(psi)
    dense_seconds = _seconds(chips, params, dense, repeats)
    return {
        "fft_seconds": fft_seconds,
        "fft_magnitude_seconds": magnitude_seconds,
        "dense_seconds": dense_seconds,
        "speedup": dense_seconds / fft_seconds,
        "fft_megabytes": psi.window.nbytes / 1e6,
        "dense_megabytes": sum(matrix.nbytes for matrix in dense) / 1e6,
    }
