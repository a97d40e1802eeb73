"""Speckle and ground texture: their likelihood, how to draw them, and how to measure them in real clutter."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Complex, Float, PRNGKeyArray

from sarjax.physics.band import band_taper
from sarjax.physics.sensor import Sensor
from sarjax.physics.tone import Tone

_OVERSAMPLING = np.geomspace(0.25, 1.3, 34)  # pixel spacings to try, as multiples of the default sensor's
_TEXTURE_REACH = 1 / 8  # of the chip's side: correlations are trusted out to about this lag
_MAX_TEXTURE_VARIANCE = 0.6
_LEAST_GROUND = 0.12  # of the chip's pixels: with fewer, the clutter cannot be measured

Ground = Bool[np.ndarray, "size size"]  # the pixels that hold only clutter


class Grain(NamedTuple):
    """The filters that turn white noise into clutter. Each keeps the noise's variance."""

    speckle: Float[Array, "size size"]  # in FFT order
    texture: Float[Array, "size size//2+1"]  # in real-FFT order


def negative_log_likelihood(
    intensity: Float[Array, "*n"], clipped: Bool[Array, "*n"], scale: Float[Array, "*n"], tail: float
) -> Float[Array, "*n"]:
    """Exponential speckle whose mean is itself uncertain: inverse gamma of shape `tail`, near `scale`.

    Where a pixel is clipped, all that is known is that the intensity was at least this.
    """
    excess = jnp.log1p(intensity / (tail * scale))
    return tail * excess + jnp.where(clipped, 0, excess + jnp.log(scale))


def draw_speckle(key: PRNGKeyArray, grain: Grain) -> Complex[Array, "size size"]:
    """A band-limited circular Gaussian field of unit intensity."""
    return jnp.fft.ifft2(grain.speckle * _white(key, grain.speckle.shape), norm="ortho")


def draw_texture(key: PRNGKeyArray, grain: Grain) -> Float[Array, "size size"]:
    """A real Gaussian field of unit variance."""
    return jnp.fft.irfft2(grain.texture * _white(key, grain.texture.shape), grain.speckle.shape, norm="ortho")


def _white(key: PRNGKeyArray, shape: tuple[int, ...]) -> Complex[Array, "h w"]:
    """Complex noise of unit variance. Its transform sums so many terms that they need not be Gaussian."""
    bits = jax.random.bits(key, shape)
    real, imaginary = ((half.astype(jnp.float32) + 0.5) / 2**16 - 0.5 for half in (bits >> 16, bits & 0xFFFF))
    return 6**0.5 * jax.lax.complex(real, imaginary)


def open_ground(size: int, radius: float) -> Ground:
    """The pixels that are beside a centred target or in front of it, and so in no shadow.

    The target may fill the middle half of the chip, and any of the disc of `radius` that it turns in.
    If that leaves too little, the pixels farthest from it are taken.
    """
    ground = np.ones((size, size), bool)
    ground[: size - size // 4, size // 4 : size - size // 4] = False
    grid = np.arange(size) - (size - 1) / 2
    distance = np.hypot(grid, np.maximum(grid, 0)[:, None])  # from the line along which the shadow falls
    return ground & (distance >= min(radius, np.quantile(distance, 1 - _LEAST_GROUND)))


def _contrast(images: Float[Array, "n h w"], tone: Tone, ground: Ground) -> Float[Array, "n h w"]:
    """A^λ over its mean, less 1, on open ground, and 0 elsewhere."""
    shown = tone.unstretch(images, jnp.mean(images, (1, 2), where=ground, keepdims=True))
    return ground * (shown / jnp.mean(shown, (1, 2), where=ground, keepdims=True) - 1)


def _speckle_variance(tone: Tone) -> Float[Array, ""]:
    return tone.speckle_moment(2) / tone.speckle_moment(1) ** 2 - 1


def _speckle_covariance(coherence: Float[Array, "*n"], tone: Tone) -> Float[Array, "*n"]:
    """That of `_contrast`, for pure speckle: ₂F₁(-λ/2, -λ/2; 1; |ρ|²) - 1, with all later terms as one."""
    first = tone.exponent**2 / 4
    return first * coherence**2 + (_speckle_variance(tone) - first) * coherence**6


def contrast(tone: Tone, texture: float) -> Float[Array, ""]:
    """The deviation of clutter's A^λ over its mean, on ground whose log amplitude has this variance."""
    return jnp.sqrt((1 + _speckle_variance(tone)) * jnp.exp(tone.exponent**2 * texture) - 1)


def blurred_share(grain: Grain, sigma: float) -> float:
    """How much of the variance of speckle's intensity a Gaussian blur leaves."""
    correlation = np.abs(np.fft.ifft2(np.square(grain.speckle))) ** 2
    lags = np.fft.fftfreq(len(correlation)) * len(correlation)
    overlap = np.exp(-np.square(lags / sigma) / 4) / (2 * np.sqrt(np.pi) * sigma)
    return float(overlap @ correlation @ overlap)


def texture_variance(images: Float[Array, "n h w"], tone: Tone, ground: Ground) -> Float[Array, " n"]:
    """The variance of the ground's log amplitude: whatever contrast speckle does not explain."""
    variance = jnp.mean(_contrast(images, tone, ground) ** 2, (1, 2), where=ground)
    excess = (jnp.log1p(variance) - jnp.log1p(_speckle_variance(tone))) / tone.exponent**2
    return jnp.clip(excess, 0, _MAX_TEXTURE_VARIANCE)


def _autocovariance(images: Float[Array, "n h w"], tone: Tone, ground: Ground) -> Float[Array, "h w"]:
    """The median chip's, so that the streaks of a few broadside flashes are not taken for ground."""

    def correlate(maps: Array) -> Array:
        return jnp.fft.ifft2(jnp.abs(jnp.fft.fft2(maps)) ** 2).real

    pairs = correlate(jnp.asarray(ground, jnp.float32))
    return jnp.median(correlate(_contrast(images, tone, ground)), 0) / jnp.maximum(pairs, 1)


def _best_taper(covariance: Float[Array, " size"], tone: Tone) -> Float[Array, " size"]:
    """The band whose speckle falls off from one pixel to the next as this covariance does."""
    spacings_m = _OVERSAMPLING * Sensor.range_spacing_m
    tapers = np.stack([band_taper(len(covariance), spacing, Sensor()) for spacing in spacings_m])
    coherence = np.fft.ifft(tapers**2).real
    expected = _speckle_covariance(jnp.asarray(coherence / coherence[:, :1]), tone)

    def fall(curve: Array) -> Array:  # measured above lag 4, where only the ground's texture is left
        return (curve[..., 1] - curve[..., 4]) / (curve[..., 0] - curve[..., 4] + 1e-12)

    return jnp.asarray(tapers)[jnp.argmin(jnp.abs(fall(expected) - fall(covariance)))]


def fit_grain(images: Float[Array, "n h w"], tone: Tone, ground: Ground) -> Grain:
    """Takes the band from the covariance of neighbouring pixels, and the texture from what that leaves."""
    size = images.shape[1]
    covariance = _autocovariance(images, tone, ground)
    band = jnp.outer(_best_taper(covariance[:, 0], tone), _best_taper(covariance[0], tone))
    band /= jnp.sqrt(jnp.mean(band**2))
    explained = _speckle_covariance(jnp.fft.ifft2(band**2).real, tone)
    left = jnp.log1p(jnp.maximum(covariance, -0.9)) - jnp.log1p(explained)
    trust = np.exp(-0.5 * np.square(np.fft.fftfreq(size) / _TEXTURE_REACH))
    power = jnp.maximum(jnp.fft.fft2(left * np.outer(trust, trust)).real, 1e-12)
    return Grain(band, jnp.sqrt(power / power.mean())[:, : size // 2 + 1])
