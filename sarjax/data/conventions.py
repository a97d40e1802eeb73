"""Whether chips plainly contradict the stated shadow direction, sense of rotation or centring.

Each test needs strong evidence from many chips. Where there is none, as with ships, it says nothing.
"""

import collections
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sarjax.data.chips import Chips
from sarjax.data.options import Preprocessing
from sarjax.physics.location import SIDES, Target, locate_target, sampled_rows

SIGNIFICANT = 7.0  # n R² of n directions with mean resultant R: chance gives that once in a thousand
SMALLEST_SIDE = 48  # in a smaller chip, a bright part of a vehicle may be taken for the whole
ASKEW_DEG = 30.0
SAME_VIEW_DEG = 5.0
OFF_CENTRE = 0.35  # of the target's length. Layover alone moves its bright part by up to 0.3


class Finding(NamedTuple):
    words: str
    certain: bool  # whether training on the chips as they are would be wrong


class _Turning(NamedTuple):
    """The targets' long axes are `sense` times their azimuths, plus `offset_deg`, modulo 180°."""

    sense: int
    offset_deg: float


def findings(chips: Chips, options: Preprocessing) -> Iterator[Finding]:
    """What is wrong with chips that were read with these options, and the settings that fit."""
    rows = sampled_rows(len(chips))
    located = {row: target for row in rows if (target := locate_target(chips.images[row]))}
    if 2 * len(located) < len(rows) or chips.images.shape[1] < SMALLEST_SIDE:
        return
    targets, labelled = list(located.values()), np.array(list(located))
    classes = chips.classes[labelled]
    azimuths = _without_repeats(classes, chips.azimuths_deg[labelled])
    if found := _orientation(targets, azimuths, options, fewest=5):
        yield found
    else:
        for name in np.unique(classes):
            own = np.flatnonzero(classes == name)
            found = _orientation([targets[row] for row in own], azimuths[own], options, fewest=10)
            if found and found.certain:
                yield Finding(f"class {name} is not like the others, since {found.words}", True)
    yield from _framing(targets, chips, options)


def _without_repeats(classes: np.ndarray, azimuths_deg: np.ndarray) -> np.ndarray:
    """Further looks at a view get no azimuth. They repeat its axis's error, so they are no more evidence."""
    views = np.stack([np.unique(classes, return_inverse=True)[1], np.round(azimuths_deg / SAME_VIEW_DEG)], 1)
    first = np.unique(views, axis=0, return_index=True)[1]
    return np.where(np.isin(np.arange(len(views)), first), azimuths_deg, np.nan)


def shadow_side(targets: Sequence[Target], fewest: int) -> str | None:
    """The side on which most of the targets have their shadow, if that is plain."""
    votes = collections.Counter(target.shadow for target in targets if target.shadow)
    side, count = votes.most_common(1)[0] if votes else (None, 0)
    return side if count >= max(fewest, len(targets) / 3, 0.85 * votes.total()) else None


def _turning(targets: Sequence[Target], azimuths_deg: np.ndarray) -> _Turning | None:
    known = np.isfinite(azimuths_deg)
    if not known.any():
        return None
    axes = np.deg2rad([target.axis_deg for target in targets])[known]
    azimuths = np.deg2rad(azimuths_deg[known])
    means = {sense: np.mean(np.exp(2j * (axes - sense * azimuths))) for sense in (1, -1)}
    sense = max(means, key=lambda each: abs(means[each]))
    best, other = abs(means[sense]), abs(means[-sense])
    if best < 0.6 or best - other < 0.25 or len(axes) * (best**2 - other**2) < SIGNIFICANT:
        return None
    return _Turning(sense, np.rad2deg(np.angle(means[sense])) / 2)


def _orientation(
    targets: Sequence[Target], azimuths_deg: np.ndarray, options: Preprocessing, fewest: int
) -> Finding | None:
    """The three settings are judged together, since turning the chips also turns their axes."""
    causes, settings = [], []
    quarters = SIDES.index(shadow_side(targets, fewest) or "up")
    if quarters:
        side = SIDES[(SIDES.index(options.shadow) + quarters) % 4]
        causes.append(f"the shadows in the files point {side}, not {options.shadow}")
        settings.append(f"data.shadow={side}")
    sense, offset_deg = _turning(targets, azimuths_deg) or (1, 90.0 * quarters)
    if sense < 0:
        (other,) = {"clockwise", "counterclockwise"} - {options.azimuth_sense}
        causes.append(f"the targets turn {other} as their azimuths grow")
        settings.append(f"data.azimuth_sense={other}")
    certain = bool(causes)
    offset_deg = (offset_deg + 90 * quarters + sense * options.azimuth_offset_deg + 90) % 180 - 90
    if abs((offset_deg - options.azimuth_offset_deg + 90) % 180 - 90) > ASKEW_DEG:
        causes.append("the targets' long axes do not lie along their azimuths")
        settings.append(f"data.azimuth_offset_deg={5 * round(offset_deg / 5)} (or that plus 180)")
    return Finding(f"{', and '.join(causes)}: {' with '.join(settings)} fits", certain) if causes else None


def _framing(targets: Sequence[Target], chips: Chips, options: Preprocessing) -> Iterator[Finding]:
    side = chips.images.shape[1]
    offsets, lengths = np.array([(np.hypot(*target.centre), target.length) for target in targets]).T
    far = offsets > max(OFF_CENTRE * np.median(lengths), side / 10)
    if far.sum() >= max(3, 0.3 * len(far)) and not options.centre:
        cause = f"{far.mean():.0%} of the targets are off centre, by up to {offsets.max():.0f} pixels"
        yield Finding(f"{cause}: data.centre=true shifts each to the middle", True)
    files = int(np.median(chips.file_sides))
    if not options.size and not options.resize and files > side and np.median(lengths) > side / 2:
        cause = f"the targets are {np.median(lengths):.0f} pixels long, too many for a crop of {side}"
        yield Finding(
            f"{cause}: data.size={files} keeps the chips whole, and data.resize=true shrinks them", True
        )
