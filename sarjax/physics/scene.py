"""A target as 3-D Gaussians, and its mean image from any direction.

Lengths are in pixels. The body frame has x across, y forward and z up; at azimuth 0, y points at the radar.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from sarjax.physics.gaussians import bells, exponent_terms, monomials
from sarjax.physics.geometry import rotate

GROUND_GAIN_DOUBT = 0.5  # the share of `ground_gain` by which real ground and targets may differ from it


class Look(NamedTuple):
    """Where the radar is, and where the body frame's origin falls in the chip."""

    azimuth_deg: Float[Array, ""]
    depression_deg: Float[Array, ""]
    shift: Float[Array, " 2"]  # (x, y), from the centre


class Scatterers(NamedTuple):
    position: Float[Array, "k 3"]
    width: Float[Array, " k"]  # σ of its intensity in the image
    log_power: Float[Array, " k"]  # peak intensity over the clutter's, at the top of its lobe
    facing_deg: Float[Array, " k"]  # the azimuth at which its lobe points at the radar
    sharpness: Float[Array, " k"]  # κ of the von Mises lobe
    flash: Float[Array, " k"]  # added to `log_power` when a side of the body is square to the radar


class Occluders(NamedTuple):
    position: Float[Array, "m 3"]
    width: Float[Array, " m"]  # σ along the ground
    height: Float[Array, " m"]  # σ upward
    opacity: Float[Array, " m"]  # optical depth through the middle


def project(position: Float[Array, "k 3"], look: Look) -> Float[Array, "k 2"]:
    """Cross-range and slant range. Height lays a point over toward the radar, which is down the chip."""
    x, y = rotate(position[:, :2], look.azimuth_deg).T
    depression = jnp.deg2rad(look.depression_deg)
    return jnp.stack([x, y * jnp.cos(depression) + position[:, 2] * jnp.sin(depression)], -1) + look.shift


def unproject(points: Float[Array, "k 2"], height: Float[Array, " #k"], look: Look) -> Float[Array, "k 2"]:
    """The body frame's (x, y) behind image points, given how high each is."""
    x, y = (points - look.shift).T
    depression = jnp.deg2rad(look.depression_deg)
    ground = jnp.stack([x, (y - height * jnp.sin(depression)) / jnp.cos(depression)], -1)
    return rotate(ground, -look.azimuth_deg)


def project_shadow(position: Float[Array, "k 3"], look: Look) -> Float[Array, "k 2"]:
    """Where the ray through each point meets the ground: z / tan δ beyond it."""
    behind = position[:, 2] / jnp.sin(jnp.deg2rad(look.depression_deg))
    return project(position, look) - behind[:, None] * jnp.array([0, 1])


def ground_gain(from_deg: Float[Array, "*n"], to_deg: Float[Array, "*n"]) -> Float[Array, "*n"]:
    """The log of how much brighter a pixel of ground gets between two depressions.

    Its backscatter goes as sin δ (the constant-γ law), and the area in a slant-range pixel as 1 / cos δ.
    """
    return jnp.log(jnp.tan(jnp.deg2rad(to_deg)) / jnp.tan(jnp.deg2rad(from_deg)))


def log_powers(scatterers: Scatterers, azimuth_deg: Float[Array, ""], flash_deg: float) -> Float[Array, " k"]:
    """Each scatterer's log peak intensity from this side."""
    lobe = scatterers.sharpness * (jnp.cos(jnp.deg2rad(azimuth_deg - scatterers.facing_deg)) - 1)
    off_square = (azimuth_deg + 45) % 90 - 45
    return scatterers.log_power + lobe + scatterers.flash / (1 + jnp.square(off_square / flash_deg))


def _shadow_length(occluders: Occluders, look: Look) -> Float[Array, " m"]:
    depression = jnp.deg2rad(look.depression_deg)
    return jnp.cos(depression) * jnp.hypot(occluders.width, occluders.height / jnp.tan(depression))


def ground_depth(occluders: Occluders, look: Look, grid: Float[Array, " size"]) -> Float[Array, "size size"]:
    """The optical depth between the radar and the ground at each pixel."""
    x, y = project_shadow(occluders.position, look).T
    rows = bells(y, _shadow_length(occluders, look), grid)
    return (occluders.opacity[:, None] * rows).T @ bells(x, occluders.width, grid)


def point_depth(position: Float[Array, "k 3"], occluders: Occluders, look: Look) -> Float[Array, " k"]:
    """The optical depth between the radar and each point. Only what is nearer the radar counts."""
    x, y = project_shadow(position, look).T
    middle_x, middle_y = project_shadow(occluders.position, look).T
    across = exponent_terms(middle_x, occluders.width)
    along = exponent_terms(middle_y, _shadow_length(occluders, look))
    exponents = jnp.matmul(
        jnp.hstack([across, along]), jnp.vstack([monomials(x), monomials(y)]), precision="highest"
    )
    nearer = project(occluders.position, look)[:, 1:] - project(position, look)[:, 1]
    return occluders.opacity @ (
        jnp.exp(exponents) * jax.nn.sigmoid(nearer * (1 / occluders.width[:, None]) - 1)
    )


def echo(
    scatterers: Scatterers, log_power: Float[Array, " k"], look: Look, grid: Float[Array, " size"]
) -> Float[Array, "size size"]:
    """The target's mean intensity: scatterers add in power, since their phases are unknown."""
    x, y = project(scatterers.position, look).T
    return bells(y, scatterers.width, grid, log_power).T @ bells(x, scatterers.width, grid)


def sidelobes(
    intensity: Float[Array, "k k"], strengths: Float[Array, " 2"], grid: Float[Array, " size"]
) -> Float[Array, "size size"]:
    """A central patch set in the whole chip, with the streaks that it throws along its rows and columns."""
    size, side = len(grid), len(intensity)
    before = (size - side) // 2
    margins = (before, size - side - before)
    tails = 1 / (1 + jnp.abs(grid[before : before + side, None] - grid) / 8)
    along_rows = jnp.pad(intensity @ tails, (margins, (0, 0)))
    along_columns = jnp.pad(tails.T @ intensity, ((0, 0), margins))
    return jnp.pad(intensity, (margins, margins)) + strengths[0] * along_rows + strengths[1] * along_columns


def pixel_grid(size: int) -> Float[Array, " size"]:
    """The coordinates of a chip's rows or columns, from its centre."""
    return jnp.arange(size) - (size - 1) / 2


def pixel_points(grid: Float[Array, " size"]) -> Float[Array, "size*size 2"]:
    """Every pixel's (x, y), row by row."""
    return jnp.stack(jnp.meshgrid(grid, grid), -1).reshape(-1, 2)
