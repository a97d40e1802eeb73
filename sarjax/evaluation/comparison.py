"""What is compared: real chips, and the chips that are offered in their place."""

import dataclasses
from collections.abc import Callable
from typing import Literal

import numpy as np
from jaxtyping import Float, Int

from sarjax.data.chips import Chips

# render(classes, azimuths_deg, depressions_deg, seed) gives one chip in [0, 1] for each row.
Render = Callable[..., Float[np.ndarray, "n h w"]]


@dataclasses.dataclass(frozen=True, eq=False)
class Comparison:
    against: Literal["test", "training", "files"]  # what the real chips are
    description: str  # the same, as a sentence for the report
    class_names: tuple[str, ...]
    real: Chips
    training: Chips  # what the generator learnt from; empty if unknown
    reference: Chips  # what the judges learn from; may be empty
    reference_source: str
    paired: bool = True  # whether each sample shows the view of its real chip


@dataclasses.dataclass(frozen=True, eq=False)
class Samples:
    """Chips offered for the real ones. A real chip may have any number of these draws."""

    images: Float[np.ndarray, "m h w"]
    real_rows: Int[np.ndarray, " m"]  # the row of the real chip that each stands for
    azimuths_deg: Float[np.ndarray, " m"]  # what each was asked to show
    diversity: Float[np.ndarray, " m"]  # each one's distance from another draw; NaN if there is none
    withheld: dict[str, str] = dataclasses.field(default_factory=dict)  # scores that would mislead, and why
    copy_rank: int = 0  # 1 where the chips are training chips, and must not be matched with themselves
    diversity_parts: dict[str, np.ndarray] = dataclasses.field(default_factory=dict)  # where it can be split


def evenly_spread(count: int, most: int) -> Int[np.ndarray, " rows"]:
    """At most `most` of `count` rows."""
    kept = min(count, most)
    return np.arange(kept) * count // kept


def shared_with(images: Float[np.ndarray, "n h w"], others: Float[np.ndarray, "k h w"]) -> np.ndarray:
    """Which images are, pixel for pixel, among the others."""
    known = {hash(other.tobytes()) for other in others}
    return np.array([hash(image.tobytes()) in known for image in images], bool)
