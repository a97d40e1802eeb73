"""Full-reference scores of some generated chips against one real chip. Amplitude is on [0, 1]."""

import numpy as np
from jaxtyping import Float
from scipy import ndimage
from skimage.metrics import structural_similarity

from sarjax.metrics.congruency import phase_congruency

Chip = Float[np.ndarray, "h w"]
Draws = Float[np.ndarray, "k h w"]
Maps = Float[np.ndarray, "*k h w"]
Scores = Float[np.ndarray, " k"]

SSIM_MIN_SIDE = 11  # its window
VIF_MIN_SIDE = 41  # the coarsest of its four scales must still hold a window

_PIXELS = (-2, -1)
_LEVELS = 255.0  # the constants of VIF, FSIM and GMSD are published for 8-bit images
_PREWITT = np.array([1, 1, 1]) / 3
_SCHARR = np.array([3, 10, 3]) / 16


def ssim(real: Chip, draws: Draws) -> Scores:
    """The main paper's eq. 39, in Wang et al.'s Gaussian windows (σ 1.5)."""
    options = {"data_range": 1.0, "gaussian_weights": True, "use_sample_covariance": False}
    return np.array([structural_similarity(real, draw, **options) for draw in draws])


def vif(real: Chip, draws: Draws) -> Scores:
    """Sheikh and Bovik's pixel-domain VIF: the share of the real chip's information that a draw carries."""
    x, y = _LEVELS * real.astype(float), _LEVELS * draws.astype(float)
    eye_noise, tiny = 2.0, 1e-8
    carried = available = tiny
    for scale, window in enumerate((17, 9, 5, 3)):
        if scale:
            x, y = _local_mean(x, window)[::2, ::2], _local_mean(y, window)[:, ::2, ::2]
        mean_x, mean_y = _local_mean(x, window), _local_mean(y, window)
        var_x = np.maximum(_local_mean(x * x, window) - mean_x**2, 0)
        var_y = _local_mean(y * y, window) - mean_y**2
        covariance = np.maximum(_local_mean(x * y, window) - mean_x * mean_y, 0)
        gain = covariance / (var_x + tiny)  # a draw is modelled as gain × real + distortion
        distortion = np.maximum(var_y - gain * covariance, 0)
        carried = carried + np.log1p(gain**2 * var_x / (distortion + eye_noise)).sum(_PIXELS)
        available = available + np.log1p(var_x / eye_noise).sum()
    return np.asarray(carried / available)


def fsim(real: Chip, draws: Draws) -> Scores:
    """Zhang et al.'s FSIM: agreement of phase congruency and gradients, weighted towards features."""
    factor = max(1, round(min(real.shape) / 256))
    x, y = _LEVELS * _pooled(real, factor), _LEVELS * _pooled(draws, factor)
    congruency_x, congruency_y = phase_congruency(x), np.stack([phase_congruency(draw) for draw in y])
    edges = _agreement(_gradient_magnitude(x, _SCHARR), _gradient_magnitude(y, _SCHARR), 160)
    weight = np.maximum(congruency_x, congruency_y)
    return (weight * edges * _agreement(congruency_x, congruency_y, 0.85)).sum(_PIXELS) / weight.sum(_PIXELS)


def gmsd(real: Chip, draws: Draws) -> Scores:
    """Xue et al.'s GMSD: how unevenly the gradients agree, at half resolution."""
    odd = [(0, side % 2) for side in real.shape]
    x, y = _LEVELS * _pooled(np.pad(real, odd), 2), _LEVELS * _pooled(np.pad(draws, [(0, 0), *odd]), 2)
    return _agreement(_gradient_magnitude(x, _PREWITT), _gradient_magnitude(y, _PREWITT), 170).std(_PIXELS)


def cosine(a: Float[np.ndarray, "n d"], b: Float[np.ndarray, "n d"]) -> Float[np.ndarray, " n"]:
    """The terms of AFS (the main paper's eq. 40). A feature vector of zeros resembles nothing."""
    lengths = np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)
    return np.einsum("nd,nd->n", a, b) / np.maximum(lengths, 1e-12)


def _agreement(a: Maps, b: Maps, stabiliser: float) -> Maps:
    return (2 * a * b + stabiliser) / (a * a + b * b + stabiliser)


def _local_mean(images: Maps, window: int) -> Maps:
    """Gaussian means over the windows that lie wholly inside the image."""
    edge = window // 2
    return ndimage.gaussian_filter(images, window / 5, radius=edge, axes=_PIXELS)[..., edge:-edge, edge:-edge]


def _pooled(images: Maps, factor: int) -> Maps:
    *stack, height, width = images.shape
    rows, columns = height // factor, width // factor
    blocks = images[..., : rows * factor, : columns * factor].reshape(*stack, rows, factor, columns, factor)
    return blocks.mean((-3, -1))


def _gradient_magnitude(images: Maps, smoothing: np.ndarray) -> Maps:
    def derivative(along: int, across: int) -> Maps:
        difference = ndimage.correlate1d(images, [-1, 0, 1], along, mode="constant")
        return ndimage.correlate1d(difference, smoothing, across, mode="constant")

    return np.sqrt(derivative(-1, -2) ** 2 + derivative(-2, -1) ** 2)
