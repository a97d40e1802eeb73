"""Settings of the physical model, chosen on MSTAR's 17° chips. Every scale but `smoke` fits the same one."""

from collections.abc import Iterator
from typing import Annotated

from sarjax.options import Count, Options, Positive, Rule, Weight

MIN_WIDTH = 0.6  # pixels: σ of a point's intensity, in a chip sampled a little finer than its resolution

Even = Annotated[Count, Rule(lambda count: count % 2 == 0, "even")]
Extent = Annotated[Positive, Rule(lambda share: share <= 1, "at most 1")]
Width = Annotated[float, Rule(lambda pixels: pixels > MIN_WIDTH, f"above {MIN_WIDTH}")]
Depression = Annotated[float, Rule(lambda degrees: 0 < degrees < 90, "between 0 and 90")]


class Scatter3DOptions(Options):
    section = "scatter3d"
    scales = {"smoke": {"kimg_per_class": 0.2, "pairs": 48, "occluder_pairs": 8}}

    kimg_per_class: Positive = 8.0  # the budget, unless train.kimg is given
    epochs: Positive = (
        350.0  # or this many passes if that is less, since a few chips are soon learnt by heart
    )
    learning_rate: Weight = 0.25  # Adam's, at the top of the warm-up

    pairs: Even = 512  # mirrored pairs of scatterers in a class
    occluder_pairs: Count = 32  # and of the Gaussians that hide them and cast the shadow
    extent: Extent = 0.625  # the least share of the side in which scatterers show; large targets get more
    max_width: Width = 3.0  # pixels: the largest σ of a scatterer
    depression_deg: Depression = 17.0  # taken for chips that do not state theirs

    prior: Weight = 0.25  # the weight of the priors on height, width, strength, lobe and straying
    symmetry: Weight = 100.0  # the weight of the prior that twins are alike; 0 frees them

    def faults(self) -> Iterator[str]:
        if self.occluder_pairs > self.pairs:
            yield f"occluder_pairs must be from 1 to scatter3d.pairs, not {self.occluder_pairs}"
