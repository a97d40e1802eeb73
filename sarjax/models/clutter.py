"""What lies round a target, and how chips of it are exposed. All of it is measured in closed form."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from sarjax.physics import aspect, speckle
from sarjax.physics.regions import centre_crop
from sarjax.physics.tone import Tone, fit_tone

Survey = dict[str, Any]

SECTORS = 24  # maps of the ground round each class, since its brightness changes with the look direction
POOLED_CHIPS = 128  # enough for the figures that all chips share
_GROUND_NOISE = 4.0  # the variance of speckle over that of the ground's own pattern, roughly


def levels(images: Float[Array, "n h w"], tone: Tone) -> Float[Array, " n"]:
    """The log of each chip's RMS clutter amplitude."""
    return tone.level(jnp.mean(images, (1, 2), where=speckle.open_ground(images.shape[1])))


def _highlights(pixels: Float[Array, "*n h w"]) -> Float[Array, "*n"]:
    """The log of a soft count of the pixels near white."""
    return jnp.log(jnp.sum(pixels**8, (-2, -1)) + 1e-12)


def survey(images: Float[Array, "n h w"], views: aspect.Views, side: int) -> Survey:
    """The chips' tone curve and grain, and how their clutter and exposure vary with azimuth."""
    some = images[:: math.ceil(len(images) / POOLED_CHIPS)]
    tone = fit_tone(some[:, speckle.open_ground(images.shape[1])][:, ::7])
    return {
        "spacing_deg": views.spacing_deg(),
        "tone": tone._asdict(),
        "grain": speckle.fit_grain(some, tone)._asdict(),
        "level": aspect.trend(levels(images, tone), views, symmetry=0.5, noise=0.7),
        "highlights": aspect.trend(_highlights(centre_crop(images, side)), views, symmetry=0.5, noise=2.0),
        "texture": aspect.trend(speckle.texture_variance(images, tone), views, symmetry=0.0, noise=0.7),
    }


def expose(
    intensity: Float[Array, "side side"], found: Survey, at: tuple[Array, Array], key: PRNGKeyArray
) -> Float[Array, ""]:
    """A clutter level for this target, at a (class, azimuth bin).

    Calibrated chips have a steady level; chips scaled one by one have steady highlights. This draws a value
    for each, and meets the two in proportion to how steady each was in training, by Gauss-Newton steps.
    """
    tone, (level, highlights) = Tone(**found["tone"]), (found[name] for name in ("level", "highlights"))
    noise = jax.random.normal(key, (2,))
    start = level["mean"][at] + level["spread"] * noise[0]
    wanted = highlights["mean"][at] + highlights["spread"] * noise[1]
    guess = start
    for _ in range(3):
        seen, slope = jax.jvp(lambda x: _highlights(tone.to_pixels(intensity, x)), (guess,), (jnp.ones(()),))
        gain = (
            slope * level["spread"] ** 2 / ((slope * level["spread"]) ** 2 + highlights["spread"] ** 2 + 1e-9)
        )
        guess = start + gain * (wanted - seen + slope * (guess - start))
    return guess


def map_ground(contrast: Float[Array, "n h w"], views: aspect.Views) -> Float[Array, "classes sectors h w"]:
    """The part of the clutter's contrast that stays on the ground as the radar moves round.

    It is scaled by how well the other views predict each one, so it is zero if no two chips share ground.
    """
    bins = aspect.azimuth_bin(views.azimuth_deg)
    smoothers = jax.lax.map(lambda counts: aspect.smoother(counts, 0.0, _GROUND_NOISE), views.sums())
    rows = jnp.arange(0, len(bins), math.ceil(len(bins) / POOLED_CHIPS))
    label, own = views.label[rows, None], bins[rows, None]
    others = smoothers[label, own, bins] * (views.label == label) * (bins != own)
    predicted = jnp.tensordot(others / (1 - smoothers[label, own, own]), contrast, 1)
    trust = jnp.clip(jnp.vdot(predicted, contrast[rows]) / (jnp.vdot(predicted, predicted) + 1e-9), 0, 1.5)
    member = views.label == jnp.arange(views.classes)[:, None, None]
    return trust * jnp.tensordot(smoothers[:, :: aspect.BINS // SECTORS, bins] * member, contrast, 1)


def ground_at(
    maps: Float[Array, "classes sectors h w"], label: Int[Array, ""], azimuth_deg: Float[Array, ""]
) -> Float[Array, "h w"]:
    """A blend of the two nearest sectors' maps."""
    sector, share = jnp.divmod(azimuth_deg * SECTORS / 360, 1)
    first = sector.astype(jnp.int32)
    return (1 - share) * maps[label, first % SECTORS] + share * maps[label, (first + 1) % SECTORS]


def reflectivity(
    known: Float[Array, "h w"], found: Survey, at: tuple[Array, Array], key: PRNGKeyArray
) -> Float[Array, "h w"]:
    """The ground's mean intensity: its `known` contrast, and fresh texture to make up the rest."""
    exponent, variance = found["tone"]["exponent"], jnp.maximum(found["texture"]["mean"][at], 0)
    known = known / exponent
    fresh = jnp.sqrt(jnp.maximum(variance - jnp.mean(known**2), 0))
    texture = known + fresh * speckle.draw_texture(key, speckle.Grain(**found["grain"]))
    return jnp.exp(2 * texture - exponent * variance)
