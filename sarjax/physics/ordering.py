"""The azimuths of one target's chips, from their long axes and their likeness to each other.

A long axis gives an azimuth up to a half turn. A chip is most like those at nearby azimuths, which sorts
front from back, but for one half turn of the whole set.
"""

import itertools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Complex, Float, Int
from scipy import ndimage

from sarjax.physics.angles import circular_distance
from sarjax.physics.location import locate_target

NEIGHBOURS = 7  # of each chip, and as many of its mirror image
MIRRORED = 0.1  # the weight of the latter: a vehicle's side looks much the same from either end
SHIFTS = (-2, 0, 2)  # pixels by which two chips may be out of register, along x and y
SMOOTHING = 1.2  # pixels
HIDDEN = 0.45  # what a target's squared length along the range is taken to lack, as a share of the whole
RINGS = 15  # that vote
RING_CHIPS = 100  # in each: more would lie closer than their axes can be measured
NEAR_DEG = 30.0  # chips that are most alike should lie within this

Images = Float[np.ndarray, "n s s"]


class Likeness(NamedTuple):
    """Correlations between chips, at their best shift."""

    direct: Float[np.ndarray, "n n"]  # -1 between a chip and itself
    mirrored: Float[np.ndarray, "n n"]  # with one of the two flipped left to right


def likeness(images: Images, reach: float) -> Likeness:
    """Of the targets and their shadows, which lie within `reach` pixels of the middle."""
    size, margin = images.shape[1], max(SHIFTS)
    left = max(int(size / 2 - 1.2 * (reach or size)), margin)
    smooth = ndimage.gaussian_filter(np.sqrt(images), (0, SMOOTHING, SMOOTHING))

    def vectors(chips: Images, down: int = 0, across: int = 0) -> Float[np.ndarray, "n pixels"]:
        top = max(left // 2, margin)
        x = chips[:, top + down : size - left + down : 2, left + across : size - left + across : 2]
        x = x.reshape(len(x), -1) - x.mean((1, 2))[:, None]
        return x / (np.linalg.norm(x, axis=1, keepdims=True) + 1e-12)

    unshifted = vectors(smooth)

    def correlations(chips: Images) -> Float[np.ndarray, "n n"]:
        best = np.full((len(chips), len(chips)), -1, np.float32)
        for shift in itertools.product(SHIFTS, SHIFTS):
            np.maximum(best, unshifted @ vectors(chips, *shift).T, out=best)
        return (best + best.T) / 2

    direct = correlations(smooth)
    np.fill_diagonal(direct, -1)
    return Likeness(direct, correlations(smooth[:, :, ::-1]))


def _ranks(alike: Float[np.ndarray, "n n"]) -> Int[np.ndarray, "n n"]:
    """In each row, 0 for the chip that is most alike."""
    return np.argsort(np.argsort(-alike, 1), 1)


def _links(alike: Float[np.ndarray, "n n"]) -> Float[np.ndarray, "n n"]:
    """Weights between each chip and those most like it, the nearest the most."""
    ranks = _ranks(alike)
    weights = (ranks < NEIGHBOURS) / (1 + ranks)
    return weights + weights.T


def _doubled_axes(images: Images) -> Complex[np.ndarray, " n"]:
    """Phases of twice the long axis. End on, little but a vehicle's near face shows, and that lies across."""
    targets = [
        (target.axis_deg, target.length) if target else (0, 0) for target in map(locate_target, images)
    ]
    axes_deg, lengths = np.transpose(targets)
    shown = np.minimum(lengths / max(np.quantile(lengths, 0.9), 1), 1) ** 2
    return shown * np.exp(2j * np.deg2rad(axes_deg)) + HIDDEN * (lengths > 0)


def first_azimuths(
    images: Images, alike: Likeness, period_deg: float = 360.0
) -> tuple[Float[np.ndarray, " n"], Float[np.ndarray, " n"]]:
    """Each chip's long axis, pointed as most of some samples' rings have it, and the lead of that vote."""
    direct, mirrored = _links(alike.direct), MIRRORED * _links(alike.mirrored)
    doubled, count = _doubled_axes(images), len(images)
    axes_deg = np.angle(doubled + direct @ doubled + mirrored @ doubled.conj(), deg=True) / 2
    if period_deg == 180 or count < 4:
        return axes_deg % 180, np.ones(count)
    rng, votes = np.random.default_rng(0), np.empty((RINGS, count))
    with_itself = alike.direct + 2 * np.eye(count)
    for vote in votes:
        rows = rng.permutation(count)[: min(RING_CHIPS, round(0.8 * count))]
        ring = _ring(axes_deg[rows], 1 - alike.direct[rows][:, rows])
        likest = with_itself[:, rows].argmax(1)
        vote[:] = np.where(circular_distance(ring[likest], axes_deg) < 90, 1, -1)
    senses = np.sign(np.linalg.eigh(votes @ votes.T)[1][:, -1])  # a whole ring may be a half turn out
    lead = senses @ votes / RINGS
    return (axes_deg + 180 * (lead < 0)) % 360, np.abs(lead)


def _ring(axes_deg: Float[np.ndarray, " n"], costs: Float[np.ndarray, "n n"]) -> Float[np.ndarray, " n"]:
    """The azimuths along these axes that cost the least between one chip and the next, all the way round."""

    def turn(start_deg: float) -> Float[np.ndarray, " n"]:
        order = np.argsort(azimuths := (axes_deg - start_deg) % 180 + start_deg)
        azimuths[order] += 180 * _strands(costs[order][:, order])
        return azimuths % 360

    def length(azimuths_deg: Float[np.ndarray, " n"]) -> float:
        order = np.argsort(azimuths_deg)
        return costs[order, np.roll(order, 1)].sum()

    return min(map(turn, range(0, 180, 20)), key=length)


def _strands(costs: Float[np.ndarray, "n n"]) -> Bool[np.ndarray, " n"]:
    """Deals chips, in their order, onto two strands, at the least cost between neighbours on a strand.

    `least[j]` is that cost so far, if chip j is the last on the other strand than the latest chip's.
    """
    count = len(costs)
    costs = np.vstack([costs, np.median(costs.min(1)) * np.ones(count)])  # row -1 opens the second strand
    least, before = np.append(np.full(count, np.inf), 0), np.zeros(count, int)
    for chip in range(1, count):
        crossing = least + costs[:, chip]
        before[chip] = crossing.argmin()
        least += costs[chip - 1, chip]
        least[chip - 1] = crossing.min()
    crosses, other = np.zeros(count, bool), least.argmin()
    while other < count:
        crosses[other + 1], other = True, before[other + 1]
    return np.cumsum(crosses) % 2 == 1


def coherence(azimuths_deg: Float[np.ndarray, " n"], alike: Likeness, period_deg: float = 360.0) -> float:
    """How well azimuths agree with the chips' likeness, from 0 to 1.

    It is the lesser of two shares: of the chips whose likest one lies near them, and of those that are
    among the likest of the next one round. The first finds tears in the order, and the second folds.
    """
    near = circular_distance(azimuths_deg, azimuths_deg[alike.direct.argmax(1)], period_deg) < NEAR_DEG
    order, ranks = np.argsort(azimuths_deg), _ranks(alike.direct)
    following = np.minimum(ranks, ranks.T)[order, np.roll(order, 1)] < max(len(order) / 20, 2)
    return float(min(near.mean(), following.mean()))
