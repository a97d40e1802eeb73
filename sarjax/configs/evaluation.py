"""What a run is scored on."""

import math
from collections.abc import Iterator
from typing import Annotated, Literal

from sarjax.options import Count, Options, Seed, Share, Weight, at_least


class EvaluationOptions(Options):
    section = "evaluation"
    scales = {"smoke": {"inception": False, "resamples": 200, "least_samples": 100}}

    inception: bool = True  # FID and KID. They need a download, and most of the time
    inception_weights: str = "timm/inception_v3.tv_in1k"  # a Hugging Face name, or a .safetensors file
    inception_graph: Literal["torchvision", "2015"] = "torchvision"  # the second for published FIDs' weights
    inception_chips: Annotated[int, at_least(2)] = 50_000  # FID and KID use at most this many real chips
    image_quality: bool = True  # VIF, FSIM and GMSD
    afs: bool = True  # it needs an extractor of its own
    paper_cmae: bool = False  # CMAE by the main paper's estimator, which is slow to train
    worst_judge_error_deg: Weight = 15.0  # a judge with a higher CMAE on the real chips gives no angle score
    least_judge_accuracy: Share = 0.9  # one that names fewer of them gives no class score
    least_judge_cosine: Share = 0.5  # and an extractor whose maps are less like their peaks gives no AFS
    references: bool = True  # the rows for a second real look, and for copies of training chips
    samples_per_chip: Count | None = (
        None  # None for as many as make `least_samples`. FID uses the first alone
    )
    least_samples: Count = 360  # in all, so that one flip moves CMAE by 0.5° at most
    max_training_chips: Count = 300  # with no test chips, how many training chips stand in for them
    pairing_deg: Weight = 2.5  # two chips of a class within this azimuth are the same view
    resamples: Annotated[int, at_least(20)] = 1000  # of the bootstrap behind the 95% intervals
    seed: Seed = 0  # of the noise and the bootstrap, so that every run meets the same ones

    def samples(self, real_chips: int) -> int:
        """For each real chip. It follows from the split alone, so it is the same for every method."""
        return self.samples_per_chip or math.ceil(self.least_samples / real_chips)

    def shaping(self) -> Iterator[str]:
        return iter(())
