"""The attributed scattering centre (ASC) model: the image of a set of scatterers, phases and all."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float

from sarjax.physics.sensor import SPEED_OF_LIGHT, Sensor


class Centres(NamedTuple):
    """Scattering centres as one look sees them, in the slant plane, from pixel (size // 2, size // 2)."""

    cross_range_m: Float[np.ndarray, " k"]  # to the right
    range_m: Float[np.ndarray, " k"]  # down the rows, toward the radar
    amplitude: Float[np.ndarray, " k"]
    alpha: Float[np.ndarray, " k"]  # frequency exponent: 1 for a corner, 1/2 for a cylinder, 0 for a sphere
    length_m: Float[np.ndarray, " k"]  # 0 for a localised scatterer
    tilt_deg: Float[np.ndarray, " k"]  # φ - φ₀: how far a distributed scatterer is from broadside


def _phasor(turns: np.ndarray) -> np.ndarray:
    angle = (2 * np.pi * turns).astype(np.float32)
    return np.cos(angle) + np.complex64(1j) * np.sin(angle)


def spectrum(centres: Centres, size: int, sensor: Sensor) -> Complex[np.ndarray, "size size"]:
    """Σ A (j f/f_c)^α exp(-j 2π k·p) sinc(2 f L sin(φ - φ₀)/c), in FFT order, before the band's window.

    Over a few degrees of aperture each term is a function of range frequency times one of cross-range
    frequency, so the sum is one matrix product.
    """
    x, y, amplitude, alpha, length, tilt = (column[:, None] for column in centres)
    carrier = 2 * sensor.centre_frequency_hz / SPEED_OF_LIGHT  # cycles a metre, as are the next two
    along = np.fft.fftfreq(size, sensor.range_spacing_m)
    across = np.fft.fftfreq(size, sensor.cross_range_spacing_m)
    centring = np.fft.fftfreq(size) * (size // 2)
    tilt = np.deg2rad(tilt)
    response = amplitude * (1 + along / carrier) ** alpha
    extent = np.sinc((length * (across * np.cos(tilt) + carrier * np.sin(tilt))).astype(np.float32))
    rows = response.astype(np.float32) * _phasor(alpha / 4 - (carrier + along) * y - centring)
    return rows.T @ (extent * _phasor(-across * x - centring))
