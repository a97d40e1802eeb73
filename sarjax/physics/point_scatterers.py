"""The point-scattering-centre model (Φ-GAN, eq. 5 and 6), with one candidate centre at each pixel.

Over a few degrees of aperture, eq. 5's polar band is nearly a rectangle. Ψ is then a multiplication of the
chip's spectrum by the band's window W, so it is Hermitian and its inverse is a division.
"""

from typing import NamedTuple, Protocol, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Inexact

from sarjax.physics.band import band_taper
from sarjax.physics.enl import background_moments
from sarjax.physics.sensor import Sensor

# Clutter is taken to be at least this fraction of the peak, so that a noiseless chip has a level too.
CLUTTER_FLOOR = 1e-3

Field = Inexact[Array, "n h w"]  # complex, or real where the phase is taken as zero


class Dictionary(Protocol):
    """What sparse recovery asks of Ψ."""

    def image(self, coefficients: Field) -> Field:
        """Ψ o."""

    def correlate(self, image: Field) -> Field:
        """Ψᴴ r."""

    def correction(self, image: Field, coefficients: Field, mu: Float[Array, ""]) -> Field:
        """Ψᴴ (Ψ Ψᴴ + μ I)⁻¹ (r − Ψ p), which takes p to the minimiser of eq. 8's first line."""


class PointScatterers(NamedTuple):
    """Ψ by FFT. It wraps round at the edges, and real fields stay real."""

    window: Float[Array, "h w"]  # W, in FFT order, with a peak of 1

    @classmethod
    def of(cls, sensor: Sensor, height: int, width: int) -> Self:
        along = band_taper(height, sensor.range_spacing_m, sensor)
        return cls(jnp.asarray(along[:, None] * band_taper(width, sensor.cross_range_spacing_m, sensor)))

    def image(self, coefficients: Field) -> Field:
        return _filtered((self.window, coefficients))

    def correlate(self, image: Field) -> Field:
        return self.image(image)

    def correction(self, image: Field, coefficients: Field, mu: Float[Array, ""]) -> Field:
        gain = self.window / (jnp.square(self.window) + mu)
        return _filtered((gain, image), (-gain * self.window, coefficients))

    @property
    def peak(self) -> Float[Array, ""]:
        """How bright a centre with a coefficient of 1 is in the image."""
        return jnp.mean(self.window)

    @property
    def energy(self) -> Float[Array, ""]:
        """The squared norm of a column of Ψ."""
        return jnp.mean(jnp.square(self.window))


def _filtered(*terms: tuple[Float[Array, "h w"], Field]) -> Field:
    """The sum of some fields, each through its own symmetric filter."""
    field = terms[0][1]
    if jnp.iscomplexobj(field):
        return jnp.fft.ifft2(sum(gain * jnp.fft.fft2(x) for gain, x in terms))
    half = field.shape[-1] // 2 + 1
    return jnp.fft.irfft2(sum(gain[:, :half] * jnp.fft.rfft2(x) for gain, x in terms), field.shape[-2:])


def magnitude(field: Field) -> Float[Array, "n h w"]:
    """|x|, with a derivative of 0 at 0 to every order. Sparse fields are full of exact zeros."""
    if not jnp.iscomplexobj(field):
        return jnp.abs(field)
    power = jnp.square(field.real) + jnp.square(field.imag)
    return jnp.where(power > 0, jnp.sqrt(jnp.where(power > 0, power, 1.0)), 0.0)


def shrink(field: Field, threshold: Float[Array, ""]) -> Field:
    """S_ρ of eq. 9: takes ρ off every magnitude, down to zero, and keeps the phase."""
    size = magnitude(field)
    return field * jnp.where(size > threshold, 1 - threshold / jnp.maximum(size, threshold), 0.0)


def in_clutter_units(chips: Field, threshold: float) -> tuple[Field, Float[Array, "n 1 1"]]:
    """Whole chips over `threshold` times their mean clutter amplitude, and that divisor.

    Complex clutter has a mean of zero. Magnitudes are given one too, or the pedestal would be fitted
    with scatterers. No gradient passes through the level.
    """
    size = jax.lax.stop_gradient(magnitude(chips))
    clutter = background_moments(size)[0][:, None, None]
    level = jnp.maximum(clutter, CLUTTER_FLOOR * jnp.max(size, (1, 2), keepdims=True))
    unit = threshold * jnp.where(level > 0, level, 1.0)
    return (chips if jnp.iscomplexobj(chips) else chips - clutter) / unit, unit
