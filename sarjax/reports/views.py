"""Which classes and azimuths the figures show. The choice depends on the split alone, never on a model."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float

from sarjax.canvas import short
from sarjax.data.chips import Chips, Split
from sarjax.evaluation.comparison import Render
from sarjax.evaluation.pairing import nearest_view
from sarjax.physics.angles import circular_distance, widest_gap

SAME_VIEW_DEG = 2.5  # an azimuth is unseen if no training chip of its class is this close
SEQUENCE_LENGTH = 7
GOLDEN_SECTION = 0.381966


@dataclasses.dataclass(frozen=True, eq=False)
class Views:
    """Classes at azimuths, each with the real chip that is nearest to it."""

    classes: list[str]
    azimuths_deg: Float[np.ndarray, " n"]
    unseen: Bool[np.ndarray, " n"]
    real: Float[np.ndarray, "n h w"]
    real_azimuths_deg: Float[np.ndarray, " n"]
    real_depressions_deg: Float[np.ndarray, " n"]
    real_parts: list[str]  # "test", "training" or "unused"

    def headings(self) -> list[str]:
        views = zip(self.classes, self.azimuths_deg, strict=True)
        return ["" if np.isnan(at) else f"{short(name, 13)}, {at:.0f}°" for name, at in views]

    def generate(self, render: Render) -> Float[np.ndarray, "n h w"]:
        return np.asarray(render(np.array(self.classes), self.azimuths_deg, self.real_depressions_deg, 0))


def views_at(split: Split, classes: Sequence[str], azimuths_deg: Sequence[float] | np.ndarray) -> Views:
    azimuths = np.asarray(azimuths_deg, np.float32) % 360
    wanted = Chips(
        np.empty((len(classes), 0, 0)),
        np.array(classes),
        azimuths,
        (split.train or split.test).depressions_deg[0],
    )
    parts = {"test": split.test, "training": split.train, "unused": split.unused}
    rows, gaps = zip(*(nearest_view(wanted, chips) for chips in parts.values()), strict=True)
    names = list(parts)
    found = [(names[part], rows[part][view]) for view, part in enumerate(np.argmin(gaps, axis=0))]
    return Views(
        classes=[str(name) for name in classes],
        azimuths_deg=azimuths,
        unseen=gaps[names.index("training")] > SAME_VIEW_DEG,
        real=np.stack([parts[name].images[row] for name, row in found]),
        real_azimuths_deg=np.array([parts[name].azimuths_deg[row] for name, row in found]),
        real_depressions_deg=np.array([parts[name].depressions_deg[row] for name, row in found]),
        real_parts=[name for name, _ in found],
    )


def unlabelled_views(real: Chips) -> Views:
    parts = real.images, real.azimuths_deg, real.depressions_deg, ["test"] * len(real)
    return Views(real.classes.tolist(), real.azimuths_deg, np.ones(len(real), bool), *parts)


def tested_only(split: Split, views: Views) -> Views:
    """One class's views, each moved to the nearest azimuth that has a test chip. None is repeated."""
    tested = split.test.azimuths_deg[split.test.classes == views.classes[0]]
    nearest = circular_distance(views.azimuths_deg[:, None], tested).argmin(1)
    azimuths = tested[list(dict.fromkeys(nearest))]
    return views_at(split, views.classes[: len(azimuths)], azimuths)


def sample_views(split: Split, count: int) -> Views:
    """`count` test chips, or training chips if there are none: the classes in turn, at scattered azimuths."""
    chips = split.test if len(split.test) else split.train
    names = [name for name in split.class_names if name in chips.classes]
    classes = [names[turn % len(names)] for turn in range(count)]
    azimuths = []
    for turn, name in enumerate(classes):
        known = np.sort(chips.azimuths_deg[chips.classes == name])
        azimuths.append(known[int((0.1 + turn * GOLDEN_SECTION) % 1 * len(known))])
    return views_at(split, classes, azimuths)


def sequence_views(split: Split) -> Views:
    """The first class, stepping into, across and out of the widest gap in its training azimuths."""
    name, period = split.class_names[0], split.train.azimuth_period_deg
    start, width = widest_gap(split.train.azimuths_deg[split.train.classes == name] % period, period)
    middle, step = start + width / 2, np.clip(np.round(width / 3), 5, period // SEQUENCE_LENGTH)
    offsets = np.arange(SEQUENCE_LENGTH) - SEQUENCE_LENGTH // 2
    return views_at(split, [name] * SEQUENCE_LENGTH, np.round(middle) + step * offsets)
