"""Settings of the networks that guide and score the generators."""

from collections.abc import Iterator
from typing import Literal

from ml_collections import ConfigDict

from sarjax.options import Count, Options, Positive, Seed, Share, Weight, Whole, Widths, defaults


class Training(Options):
    steps: Count = 2000  # optimiser updates
    batch_size: Count = 32  # chips in each
    learning_rate: Positive = 1e-2  # at the top of the warm-up
    weight_decay: Weight = 5e-2  # decoupled, on kernels only
    muon: bool = True  # Muon for the convolutions and Adam for the rest; otherwise AdamW
    seed: Seed = 0  # apart from the run's seed, so that every run meets the same network


class Augmentation(Options):
    shift: Weight = 1 / 32  # the largest, as a share of the chip's side
    gain: Positive = 1.0  # the largest factor on clutter brightness, up or down
    texture: Weight = 0.0  # the share of chips blurred, and the share given more speckle
    strays: Share = 0.0  # of the shifts, that may be four times as large
    overexposed: Share = 0.0  # of the chips, that are up to twice as bright, and clipped
    exchange: bool = False  # each target and its shadow are set on the ground of another chip


class ConvNet(Training):
    widths: Widths = (16, 32, 64, 128)  # channels of each block
    side: Count = 64  # what the network sees of a chip is resized to this
    augmentation: Augmentation = Augmentation()

    def faults(self) -> Iterator[str]:
        if self.side % 2 ** len(self.widths):
            yield f"side is {self.side}: {len(self.widths)} blocks need a multiple of {2 ** len(self.widths)}"


class Recognizer(ConvNet):
    """The judge of class and azimuth."""

    steps: Count = 1200
    weight_decay: Weight = 0.3
    widths: Widths = (32, 32, 64, 64)
    augmentation: Augmentation = Augmentation(
        shift=1 / 64, gain=2.0, texture=0.3, strays=0.1, overexposed=0.5, exchange=True
    )

    def faults(self) -> Iterator[str]:
        if self.side % (factor := 2 ** ((len(self.widths) + 3) // 2)):
            yield f"side is {self.side}: {len(self.widths)} layers need a multiple of {factor}"


class Extractor(Training):
    """The ASC extractor, both the target discriminator's guide and the judge behind AFS."""

    simulated_chips: Count = 512  # with known scatterers
    real_chips: Whole = 512  # at most; labelled by their peaks


class Recognition(ConvNet):
    """Classifiers trained on real chips, generated chips and both (main paper, table 9)."""

    enabled: bool = False  # it trains four networks for each seed
    seeds: Count = 5  # trainings of each row
    network: Literal["resnet18", "small"] = "resnet18"  # the paper's choice, or a four-block CNN
    tested_on: Literal["test", "unused"] = "unused"  # the part of the split that is classified
    azimuth_step_deg: Positive = 5.0  # between generated chips
    turn_deg: Weight = 15.0  # the largest turn of a real chip, in the row that mirrors and turns them


class BayesianNet(ConvNet):
    kl_weight: Weight = 2e-6  # on the weights' whole divergence, against the loss of one chip


class Autoencoder(ConvNet):
    latent_size: Count = 48  # numbers in a chip's code
    pixel_sigma: Positive = 0.3  # of the Gaussian likelihood, on [-1, 1]: about that of the speckle


class Explainer(Options):
    steps: Count = 100  # of Adam, on the code
    learning_rate: Positive = 0.1  # Adam's, at the first step
    draws: Count = 2  # fresh networks drawn in each step
    azimuth_weight: Weight = 4.0  # on eq. 43, against class cross-entropy and entropy at 1
    distance_weight: Weight = 5e-3  # on half the squared distance that the code moves
    change_weight: Weight = 3.0  # on the mean absolute change of the pixels, on [-1, 1]


class XFake(Options):
    """The X-Fake-style evaluator and counterfactual explainer (Φ-GAN, section 4.4)."""

    enabled: bool = False  # it trains two more networks on the reference chips
    draws: Count = 16  # networks drawn from the evaluator to score a chip
    evaluator: BayesianNet = BayesianNet(
        1500, 32, 6e-2, 0.0, widths=(16, 32, 64, 64), augmentation=Augmentation(gain=1.5)
    )
    autoencoder: Autoencoder = Autoencoder(
        1500, 16, 5e-3, 0.0, widths=(16, 32, 64), augmentation=Augmentation(shift=1 / 64)
    )
    explainer: Explainer = Explainer()


_TINY = {"batch_size": 8, "muon": False, "widths": (8, 16), "side": 16}
_SMOKE = {
    "extractor": {"steps": 10, "batch_size": 8, "muon": False, "simulated_chips": 8, "real_chips": 8},
    "recognizer": _TINY | {"steps": 60, "batch_size": 16, "augmentation": {"texture": 0.0}},
    "estimator": _TINY | {"steps": 20},
    "recognition": _TINY | {"steps": 20, "seeds": 2, "widths": (4, 8), "azimuth_step_deg": 30.0},
    "xfake": {
        "draws": 2,
        "evaluator": _TINY | {"steps": 40},
        "autoencoder": _TINY | {"steps": 40, "batch_size": 16, "latent_size": 8},
        "explainer": {"steps": 10},
    },
}


class AuxiliaryOptions(Options):
    """Every scale but `smoke` has the same judges, so scores compare and one cache serves them all."""

    section = "auxiliary"
    scales = {
        "gpu": {"recognition": {"steps": 1000, "seeds": 3}},
        "cpu": {"recognition": {"steps": 600, "seeds": 3, "widths": (16, 32, 64, 128)}},
        "smoke": _SMOKE,
    }

    extractor: Extractor = Extractor(steps=500, batch_size=8, learning_rate=2e-2, weight_decay=1e-2)
    recognizer: Recognizer = Recognizer()
    estimator: ConvNet = ConvNet(4000, 8, side=128, augmentation=Augmentation(exchange=True))  # the paper's
    recognition: Recognition = Recognition(learning_rate=3e-3, muon=False, widths=(64, 128, 256, 512))
    xfake: XFake = XFake()

    def shaping(self) -> Iterator[str]:
        return iter(())


def auxiliary_config(scale: str) -> ConfigDict:
    return defaults(AuxiliaryOptions, scale)
