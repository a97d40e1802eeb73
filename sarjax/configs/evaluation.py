"""What a run is scored on."""

from collections.abc import Iterator
from typing import Annotated, Literal

from sarjax.options import Count, Options, Seed, Weight, at_least


class EvaluationOptions(Options):
    section = "evaluation"
    scales = {"smoke": {"inception": False, "resamples": 200}}

    inception: bool = True  # FID and KID. They need a download, and most of the time
    inception_weights: str = "timm/inception_v3.tv_in1k"  # a Hugging Face name, or a .safetensors file
    inception_graph: Literal["torchvision", "2015"] = "torchvision"  # the second for published FIDs' weights
    inception_chips: Annotated[int, at_least(2)] = 50_000  # FID and KID use at most this many real chips
    image_quality: bool = True  # VIF, FSIM and GMSD
    references: bool = True  # the rows for a second real look, the nearest training chip and its blur
    samples_per_chip: Count = 1  # draws of z for each real chip. FID and KID use the first alone
    max_training_chips: Count = 300  # with no test chips, how many training chips stand in for them
    pairing_deg: Weight = 2.5  # two chips of a class within this azimuth are the same view
    resamples: Annotated[int, at_least(20)] = 1000  # of the bootstrap behind the 95% intervals
    seed: Seed = 0  # of the noise and the bootstrap, so that every run meets the same ones

    def shaping(self) -> Iterator[str]:
        return iter(())
