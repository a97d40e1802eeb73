"""Kovesi's phase congruency, with the constants that FSIM uses."""

import functools

import numpy as np
from jaxtyping import Float
from scipy import fft

WAVELENGTHS = (6, 12, 24, 48)  # pixels
ORIENTATIONS = 4

_EPSILON = np.finfo(np.float32).eps
# Noise energy is Rayleigh. Its mean plus two deviations, in units of its RMS, with Kovesi's allowance of 1.7.
_NOISE_MARGIN = (np.sqrt(np.pi / 4) + 2 * np.sqrt(1 - np.pi / 4)) / 1.7


def phase_congruency(image: Float[np.ndarray, "h w"]) -> Float[np.ndarray, "h w"]:
    """Near 1 where the responses of all scales are in phase, as at an edge or a point, and 0 in noise."""
    filters, noise_gain = _filter_bank(*image.shape)
    responses = fft.ifft2(fft.fft2(image.astype(np.float32)) * filters, overwrite_x=True)
    amplitudes = np.abs(responses)
    total = responses.sum(1, keepdims=True)
    aligned = responses * (total.conj() * (1 / (np.abs(total) + _EPSILON)))
    energy = (aligned.real - np.abs(aligned.imag)).sum(1)
    finest_power = np.median(amplitudes[:, 0] ** 2, axis=(1, 2)) / np.log(2)  # an exponential's mean
    threshold = (_NOISE_MARGIN * np.sqrt(finest_power * noise_gain)).astype(np.float32)
    above_noise = np.maximum(energy - threshold[:, None, None], 0)
    return (above_noise.sum(0) + _EPSILON) / (amplitudes.sum((0, 1)) + _EPSILON)


@functools.lru_cache(maxsize=4)
def _filter_bank(
    height: int, width: int
) -> tuple[Float[np.ndarray, "orientation scale h w"], Float[np.ndarray, " orientation"]]:
    """Log-Gabor spectra, and the noise power of each orientation's summed scales over that of its finest."""
    down, across = np.meshgrid(_frequencies(height), _frequencies(width), indexing="ij")
    radius = np.hypot(down, across)
    with np.errstate(divide="ignore"):  # log 0 gives the zero gain that is wanted at DC
        octaves = np.log(np.multiply.outer(WAVELENGTHS, radius))
    radial = np.exp(-0.5 * (octaves / np.log(0.55)) ** 2) / (1 + (radius / 0.45) ** 30)
    headings = np.arange(ORIENTATIONS)[:, None, None] * np.pi / ORIENTATIONS
    turn = np.angle((down - 1j * across) * np.exp(-1j * headings))
    angular = np.exp(-0.5 * (turn * ORIENTATIONS * 1.2 / np.pi) ** 2)
    filters = angular[:, None] * radial
    summed_power = 2 * height * width * np.square(fft.ifft2(filters.sum(1)).real).sum((1, 2))
    return filters.astype(np.float32), summed_power / np.square(filters[:, 0]).sum((1, 2))


def _frequencies(length: int) -> Float[np.ndarray, " length"]:
    """In FFT order. Kovesi stretches an odd axis so that it too reaches one half."""
    return fft.fftfreq(length) * length / (length - length % 2)
