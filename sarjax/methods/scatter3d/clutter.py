"""What lies round a target, and how chips of it are exposed. All of it is measured in closed form."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from sarjax.physics import aspect, speckle
from sarjax.physics.regions import centre_crop
from sarjax.physics.tone import Tone, fit_tone

Survey = dict[str, Any]
# Maps of some training chips, by their rows. A whole set is too large to work on at once.
Reader = Callable[[Int[Array, " k"]], Float[Array, "k h w"]]

POOLED_CHIPS = 128  # enough for the figures that all chips share
_LATITUDE = 3.0  # of log amplitude, 26 dB: the most that highlights can move an exposure
_MAX_LEVEL = 10.0  # of log amplitude: clutter is all white long before, and its field stays finite
_MAX_LOG_REFLECTIVITY = 30.0  # far into white too


def _highlights(pixels: Float[Array, "*n h w"]) -> Float[Array, "*n"]:
    """The log of a soft count of the pixels near white."""
    return jnp.log(jnp.sum(pixels**8, (-2, -1)) + 1e-12)


def _pooled_rows(count: int) -> Int[Array, " k"]:
    return jnp.arange(0, count, math.ceil(count / POOLED_CHIPS))


def survey(
    pixels: Reader, views: aspect.Views, side: int, ground: speckle.Ground
) -> tuple[Survey, Float[Array, " n"]]:
    """The chips' tone curve and grain, and how their clutter and exposure vary with azimuth.

    With it comes the log of each chip's RMS clutter amplitude.
    """
    some = pixels(_pooled_rows(len(views.label)))
    tone = fit_tone(some[:, ground][:, ::7])

    def measure(row: Int[Array, " 1"]) -> Float[Array, " 3"]:
        chip = pixels(row)
        level = tone.level(jnp.mean(chip, (1, 2), where=ground))
        highlights = _highlights(centre_crop(chip, side))
        return jnp.concatenate([level, highlights, speckle.texture_variance(chip, tone, ground)])

    levels, highlights, textures = jax.lax.map(measure, jnp.arange(len(views.label))[:, None]).T
    found = {
        "tone": tone._asdict(),
        "grain": speckle.fit_grain(some, tone, ground)._asdict(),
        "level": aspect.trend(levels, views, symmetry=0.5, noise=0.7),
        "highlights": aspect.trend(highlights, views, symmetry=0.5, noise=2.0),
        "texture": aspect.trend(textures, views, symmetry=0.0, noise=0.7),
    }
    return found, levels


def expose(
    intensity: Float[Array, "side side"], found: Survey, at: tuple[Array, Array], key: PRNGKeyArray
) -> Float[Array, ""]:
    """A clutter level for this target, at a (class, azimuth bin).

    Calibrated chips have a steady level; chips scaled one by one have steady highlights. This draws a value
    for each, and meets the two in proportion to how steady each was in training, by Gauss-Newton steps.
    The steps are bounded, because highlights that are all black or all white have no slope to follow.
    """
    tone, (level, highlights) = Tone(**found["tone"]), (found[name] for name in ("level", "highlights"))
    noise = jax.random.normal(key, (2,))
    start = jnp.minimum(level["mean"][at] + level["spread"] * noise[0], _MAX_LEVEL)
    wanted = highlights["mean"][at] + highlights["spread"] * noise[1]
    guess = start
    for _ in range(3):
        seen, slope = jax.jvp(lambda x: _highlights(tone.to_pixels(intensity, x)), (guess,), (jnp.ones(()),))
        variance = (slope * level["spread"]) ** 2 + highlights["spread"] ** 2 + 1e-9
        gain = slope * level["spread"] ** 2 / variance
        guess = start + jnp.clip(gain * (wanted - seen + slope * (guess - start)), -_LATITUDE, _LATITUDE)
    return guess


def reflectivity(found: Survey, at: tuple[Array, Array], key: PRNGKeyArray) -> Float[Array, "h w"]:
    """The mean intensity of fresh ground, as rough as it was at this (class, azimuth bin)."""
    exponent, variance = found["tone"]["exponent"], jnp.maximum(found["texture"]["mean"][at], 0)
    texture = jnp.sqrt(variance) * speckle.draw_texture(key, speckle.Grain(**found["grain"]))
    return jnp.exp(jnp.minimum(2 * texture - exponent * variance, _MAX_LOG_REFLECTIVITY))
