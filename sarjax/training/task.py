"""Training chips as a method meets them: the facts that it is built from, and the arrays that it learns."""

import numpy as np

from sarjax.data.chips import Chips
from sarjax.methods.contract import Batch, Condition, Task, Tree


def describe_task(chips: Chips, class_names: tuple[str, ...]) -> Task:
    known = chips.depressions_deg[np.isfinite(chips.depressions_deg)]
    return Task(
        class_names=class_names,
        image_size=chips.images.shape[1],
        num_chips=len(chips),
        depression_deg=float(np.median(known)) if len(known) else float("nan"),
        scaling=chips.scaling,
        sensor=chips.sensor,
        azimuth_period_deg=chips.azimuth_period_deg,
        simulated=chips.simulated,
    )


def training_set(chips: Chips, class_names: tuple[str, ...], targets: Tree = None) -> Batch:
    """Chips as the networks take them."""
    condition = Condition(
        chips.labels(class_names),  # type: ignore[arg-type]
        chips.azimuths_deg.astype(np.float32),  # type: ignore[arg-type]
        chips.depressions_deg.astype(np.float32),  # type: ignore[arg-type]
    )
    images = 2 * chips.images[..., None] - 1
    return Batch(images, np.arange(len(chips), dtype=np.int32), condition, targets)  # type: ignore[arg-type]
