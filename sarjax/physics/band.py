"""The part of a chip's spectrum that the radar measured."""

import numpy as np
import scipy  # loads scipy.signal, which takes a second, only on use
from jaxtyping import Float

from sarjax.physics.sensor import SPEED_OF_LIGHT, Sensor


def band_taper(size: int, spacing_m: float, sensor: Sensor) -> Float[np.ndarray, " size"]:
    """The Taylor window over the occupied bins of one axis, in FFT order, with a peak of 1.

    The aperture is taken to give the same resolution across range as the bandwidth gives along it.
    """
    occupied = size * spacing_m * 2 * sensor.bandwidth_hz / SPEED_OF_LIGHT
    half = int(min(occupied, size - 1) // 2)  # an odd count of bins keeps the point response real
    taper = np.zeros(size, np.float32)
    taper[np.arange(-half, half + 1)] = scipy.signal.windows.taylor(2 * half + 1, sll=sensor.sidelobe_db)
    return taper


def band_window(size: int, sensor: Sensor) -> Float[np.ndarray, "size size"]:
    """W, in FFT order: a point scatterer's image is `ifft2(W)`, moved to its place."""
    along = band_taper(size, sensor.range_spacing_m, sensor)
    return np.outer(along, band_taper(size, sensor.cross_range_spacing_m, sensor))
