"""Finds the class and pose whose mean image best explains a chip.

A coarse pass scores every class, azimuth, shift and power at once, as a matrix product. Fisher scoring then
refines the best few on the whole likelihood.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from sarjax.methods.scatter3d.likelihood import FISHER, Echo
from sarjax.models.ops.convolution import average_pool

STEP_DEG = 2  # between templates
REACH = 8  # pixels: the farthest that a target may lie from where it should, along x or y

CELL = 4  # pixels that the coarse pass pools along each side
_SHIFTS = np.arange(2 - REACH, REACH - 1, 2)
_COARSE_EVERY = 3  # templates
_COARSE_GAINS = np.array([-1.0, 0.0, 1.0])  # in deviations of the prior
_RANK = 3  # of the likelihood as a table over log intensity and log scale
_LOGS = np.linspace(-7, 9, 65, dtype=np.float32)  # where that table is taken
_APART_DEG = 45.0  # between the two azimuths that are tried for a class
_ITERATIONS = 4
_LONGEST_MOVE = np.array([1.5, 1.0, 1.0, 0.7])  # of each part of a pose, in one iteration

# Pixels are taken as independent, but a model's errors are not: the likelihood is this many times too sure.
OVERCOUNT = 16.0
_SHIFT_TAIL = 3.0  # of the prior on the shift, whose deviation is about a pixel

Window = Float[Array, "rows columns"]
Pose = Float[Array, " 4"]  # the azimuth in templates, the shift down and right, and the log of the power


class Templates(NamedTuple):
    """Each class's likelihood scale all round, on a window with `REACH` + 1 more pixels on every side."""

    maps: Float[Array, "classes azimuths 2 h w"]  # the target's part, and the clutter's
    gain_spread: Float[Array, ""]  # the prior's deviation of the log of the target's power

    def penalty(self, poses: Float[Array, "*n 4"]) -> Float[Array, "*n"]:
        """The negative log prior. That of the shift has long tails, since a set may be centred otherwise."""
        shift = _SHIFT_TAIL * jnp.log1p(jnp.sum(poses[..., 1:3] ** 2, -1) / (2 * _SHIFT_TAIL))
        return OVERCOUNT * (shift + jnp.square(poses[..., 3] / self.gain_spread) / 2)

    def precision(self, pose: Pose) -> Float[Array, " 4"]:
        """Of the Gaussian prior that has the same slope at this pose."""
        shift = 1 / (1 + pose[1:3] @ pose[1:3] / (2 * _SHIFT_TAIL))
        return OVERCOUNT * jnp.array([0, shift, shift, self.gain_spread**-2])

    def at(self, label: Int[Array, ""], pose: Pose) -> tuple[Window, tuple[Window, ...]]:
        """The scale, interpolated between templates and pixels, and its slope along each part of the pose."""
        count, _, h, w = self.maps.shape[1:]
        place = jnp.array([pose[0], REACH + 1 - pose[1], REACH + 1 - pose[2]])
        (turn, row, column), (later, lower, right) = jnp.floor(place).astype(int), place % 1

        def template(turn: Array) -> tuple[Array, Array]:
            sides = 1, 1, 2, h - 2 * REACH - 1, w - 2 * REACH - 1
            both = jax.lax.dynamic_slice(self.maps, (label, turn % count, 0, row, column), sides)[0, 0]
            target, clutter = jax.lax.optimization_barrier(both)  # fused, the slice would not be vectorised
            return jnp.exp(pose[3]) * target, clutter

        def shifted(x: Array, lower: Array | int = lower, right: Array | int = right) -> Window:
            x = (1 - lower) * x[:-1] + lower * x[1:]
            return (1 - right) * x[:, :-1] + right * x[:, 1:]

        (first, ground), (second, next_ground) = template(turn), template(turn + 1)
        turning, target = second - first + next_ground - ground, first + later * (second - first)
        x = first + ground + later * turning
        down, across = shifted(x, lower=0) - shifted(x, lower=1), shifted(x, right=0) - shifted(x, right=1)
        return shifted(x), (shifted(turning), down, across, shifted(target))


@functools.cache
def _factors() -> tuple[np.ndarray, np.ndarray]:
    """Columns over (clipped, log intensity) and over log scale, whose products are the likelihood.

    It is taken against that of open ground, and the usual intensities and scales count the most.
    """
    with jax.ensure_compile_time_eval():
        echo = Echo(jnp.exp(_LOGS)[:, None], jnp.array([False, True])[:, None, None])
        table = np.asarray(echo.misfit(jnp.exp(_LOGS)) - echo.misfit(jnp.ones(()))).reshape(-1, len(_LOGS))
    usual = 1 / (1 + np.square((_LOGS - 1) / 3)) ** 2
    _, _, rows = np.linalg.svd(np.tile(usual, 2)[:, None] * table * usual)
    by_intensity = (table * usual) @ rows[:_RANK].T
    return by_intensity, rows[:_RANK].T / usual[:, None]


def _looked_up(columns: np.ndarray, values: Array, clipped: Array | bool = False) -> Array:
    place = jnp.clip((jnp.log(values) - _LOGS[0]) / (_LOGS[1] - _LOGS[0]), 0, len(_LOGS) - 1.001)
    row, share = place.astype(int) + len(_LOGS) * clipped, (place % 1)[..., None]
    return (1 - share) * jnp.asarray(columns)[row] + share * jnp.asarray(columns)[row + 1]


def coarse_templates(templates: Templates) -> Float[Array, "classes azimuths gains features"]:
    def pooled(maps: Array) -> Array:
        target, clutter = maps[:, REACH + 1 : -REACH - 1, REACH + 1 : -REACH - 1]
        scales = jnp.exp(templates.gain_spread * _COARSE_GAINS)[:, None, None] * target + clutter
        return average_pool(_looked_up(_factors()[1], scales), CELL).reshape(len(scales), -1)

    return jax.lax.map(functools.partial(jax.lax.map, pooled), templates.maps[:, ::_COARSE_EVERY])


def _coarse_chip(echo: Echo) -> Float[Array, "shifts features"]:
    """The cells' sums, with the chip moved back by each shift."""
    rows, columns = echo.intensity.shape
    x = jnp.pad(_looked_up(_factors()[0], *echo), ((REACH, REACH), (REACH, REACH), (0, 0)))
    x = 4 * average_pool(x[None], 2)[0]
    x = x[:-1, :-1] + x[1:, :-1] + x[:-1, 1:] + x[1:, 1:]
    starts = (REACH + _SHIFTS) // 2
    shifted = [x[i : i + rows // 2 : 2, j : j + columns // 2 : 2] for i in starts for j in starts]
    return jnp.stack(shifted).reshape(len(shifted), -1)


def coarse_search(
    echoes: Echo, coarse: Float[Array, "classes azimuths gains features"], templates: Templates
) -> tuple[Float[Array, "n classes 2"], Float[Array, "n classes 2 4"]]:
    """The misfits and poses of each class's best azimuth, and of its best far from that one."""
    classes, count, gains, _ = coarse.shape
    chips = jax.lax.map(_coarse_chip, echoes)
    misfits = (chips @ coarse.reshape(-1, coarse.shape[-1]).T).reshape(
        *chips.shape[:2], classes, count, gains
    )
    shifts = jnp.array([(i, j) for i in _SHIFTS for j in _SHIFTS], jnp.float32)
    tried = jnp.stack(
        jnp.broadcast_arrays(0, *shifts.T[..., None], templates.gain_spread * _COARSE_GAINS), -1
    )
    misfits += templates.penalty(tried)[:, None, None]
    by_azimuth = misfits.min(1).min(-1)
    best = by_azimuth.argmin(-1)
    apart = jnp.abs((jnp.arange(count) - best[..., None] + count // 2) % count - count // 2)
    other = jnp.where(apart * _COARSE_EVERY * STEP_DEG > _APART_DEG, by_azimuth, jnp.inf).argmin(-1)
    turns = jnp.stack([best, other], -1)
    at = misfits[jnp.arange(len(chips))[:, None, None], :, jnp.arange(classes)[:, None], turns]
    shift, gain = jnp.divmod(jax.lax.collapse(at, 3, 5).argmin(-1), gains)
    log_gain = templates.gain_spread * jnp.asarray(_COARSE_GAINS)[gain]
    poses = jnp.concatenate([_COARSE_EVERY * turns[..., None], shifts[shift], log_gain[..., None]], -1)
    return at.min((3, 4)), poses


def _refined(
    echo: Echo, templates: Templates, label: Int[Array, ""], pose: Pose
) -> tuple[Float[Array, ""], Pose]:
    """The best pose near this one, and its misfit with the prior's."""

    def improved(pose: Pose, _: None) -> tuple[Pose, None]:
        scale, slopes = jax.lax.optimization_barrier(templates.at(label, pose))
        rows = jnp.stack([*(slope / scale for slope in slopes), echo.pull(scale)]).reshape(5, -1)
        sums = rows @ rows.T
        precision = templates.precision(pose)
        curvature = FISHER * sums[:4, :4] + jnp.diag(precision + 1e-3)
        move = jnp.linalg.solve(curvature, sums[4, :4] + precision * pose)
        pose -= jnp.clip(move, -_LONGEST_MOVE, _LONGEST_MOVE)
        return pose.at[1:3].set(jnp.clip(pose[1:3], -REACH, REACH)), None

    pose, _ = jax.lax.scan(improved, pose, length=_ITERATIONS)
    return echo.misfit(templates.at(label, pose)[0]).sum() + templates.penalty(pose), pose


def refine_best(
    echo: Echo,
    templates: Templates,
    misfits: Float[Array, "classes 2"],
    poses: Float[Array, "classes 2 4"],
    count: int,
) -> tuple[Float[Array, "classes 2"], Float[Array, "classes 2 4"]]:
    """Refines the `count` best of a coarse search, and then the other azimuth of the class that wins.

    All other misfits become infinite.
    """

    def refined(labels: Array, peaks: Array) -> tuple[Array, Array]:
        return jax.lax.map(lambda at: _refined(echo, templates, at[0], poses[at]), (labels, peaks))

    labels, peaks = jnp.divmod(jax.lax.top_k(-misfits.ravel(), count)[1], 2)
    found, moved = refined(labels, peaks)
    other = labels[found.argmin(), None], 1 - peaks[found.argmin(), None]
    last, last_moved = refined(*other)
    misfits = jnp.full_like(misfits, jnp.inf).at[labels, peaks].set(found).at[other].set(last)
    return misfits, poses.at[labels, peaks].set(moved).at[other].set(last_moved)
