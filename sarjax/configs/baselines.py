"""Φ-GAN, the baselines of both papers, and their regularisers."""

from typing import Any

from ml_collections import ConfigDict

# By scale: the generator's widths, the discriminator's, its hidden layer's, and that of ACGAN's heads.
WIDTHS = {
    "paper": ((1024, 512, 256, 128, 32), (64, 128, 256, 512), 1024, 256),
    "gpu": ((512, 256, 128, 64, 32), (32, 64, 128, 256), 512, 256),
    "cpu": ((256, 128, 64, 32, 16), (16, 32, 64, 64), 128, 128),
    "smoke": ((16, 8, 8, 4, 4), (4, 4, 8, 8), 16, 16),
}


def baseline_training(scale: str) -> dict[str, Any]:
    """What a method on DCGAN's networks changes in `train`. The budget and the batch are the scale's."""
    changes = {"train.harmonics": 5, "train.betas": (0.5, 0.999)}
    if scale == "paper":
        return changes | {"train.learning_rate": 2e-4, "train.ema_kimg": 0.0}
    return changes | {"train.learning_rate": 1e-2}  # on weights of size 1, as 2e-4 is on weights of size 0.02


def baseline_sections(scale: str) -> dict[str, ConfigDict]:
    """Sections of the whole config, by name."""
    return {
        "dcgan": _networks(scale),
        "acgan": _acgan(scale),
        "cvaegan": _cvaegan(),
        "cae": _cae(),
        "phi": _phi(scale),
        "lecam": _lecam(),
        "diggan": _diggan(),
        "diffaugment": _diffaugment(),
    }


def hqs_config(scale: str = "paper") -> ConfigDict:
    config = ConfigDict()
    config.side = 80  # pixels: the central square that is trained on, and that Φ looks at
    config.threshold = 5.0  # the weakest lone scatterer to keep, over the clutter's mean amplitude
    config.splitting_weight = 100.0  # λ₁ of eq. 11
    config.sparsity_weight = 200.0  # λ₂
    config.learning_rate = 2e-3  # of AdamW
    config.weight_decay = 5e-3
    config.batch_size = 4  # chips
    config.steps = 20 if scale == "smoke" else 1000
    return config


def _networks(scale: str) -> ConfigDict:
    """The networks of dcgan, acgan, phigan, cvaegan and cae."""
    generator, discriminator, hidden, _ = WIDTHS[scale]
    reduced = scale != "paper"
    config = ConfigDict()
    config.latent_size = 64  # of z
    config.latent_gain = 0.1 if reduced else 1.0  # on z at the generator's input, where it drowns the rest
    config.condition_gain = 3.0 if reduced else 1.0  # on the class and the angle code there
    config.generator_widths = generator  # coarsest first; each layer doubles the side
    config.discriminator_widths = discriminator  # finest first; also of encoders and classifiers
    config.hidden = hidden  # the layer after the strided ones
    config.equalised = reduced  # weights scaled by fan-in; else N(0, 0.02), which needs full widths
    return config


def _acgan(scale: str) -> ConfigDict:
    config = ConfigDict()
    config.dropout = 0.3  # in the discriminator, which cvaegan shares
    config.head_width = WIDTHS[scale][-1]  # of the hidden layer of each head
    config.class_weight = 5.0  # this and the next are from Φ-GAN's code: the paper gives neither
    config.angle_weight = 20.0
    config.heads_learn_from_fakes = True  # as published
    return config


def _cvaegan() -> ConfigDict:
    config = ConfigDict()
    config.kl_weight = 0.01  # for each nat of a chip
    config.pixel_weight = 20.0  # squared error of the reconstruction
    config.feature_weight = 1.0  # the same, in the discriminator's and the classifier's features
    config.mean_feature_weight = 1.0  # mean-feature matching, for chips from the prior
    config.class_weight = 1.0  # of the classifier's two heads
    config.angle_weight = 4.0
    return config


def _cae() -> ConfigDict:
    config = ConfigDict()
    config.pixel_weight = 50.0  # absolute error of the reconstruction
    config.class_weight = 1.0  # of what the encoder reads from a chip
    config.angle_weight = 4.0
    config.cycle_weight = 1.0  # of reading back the class, angle and z of a decoded random code
    return config


def _phi(scale: str) -> ConfigDict:
    config = ConfigDict()
    config.enabled = False  # the second discriminator, the early schedule, and the losses switched on below
    config.image_loss = True  # the generator's, on the physical maps (eq. 14, first line)
    config.feature_loss = True  # the generator's, on features (eq. 14, second line)
    config.discriminator_loss = True  # eq. 15
    config.estimator = "hqs"  # or "harris", for the Harris-Laplace detector
    config.alpha = 0.6  # the image discriminator's share of the verdict (eq. 3)
    config.early_ratio = 5  # generator steps for each discriminator step, early on
    config.early_share = 0.04  # of the budget: 80 epochs of 2,000
    config.recipe = "paper"  # or "released": which of the two sets of weights below, and its norms
    config.paper = _phi_weights(image=1.0, generator=10.0, discriminator=10.0, pixels=0.0)
    config.released = _phi_weights(image=1.0, generator=1.0, discriminator=0.5, pixels=1.0)
    config.hqs = hqs_config(scale)
    config.hqs.threshold = 3.0  # training chips are clipped, some at under five times their clutter
    return config


def _phi_weights(image: float, generator: float, discriminator: float, pixels: float) -> ConfigDict:
    config = ConfigDict()
    config.image = image  # β
    config.generator_features = generator  # γ of eq. 13
    config.discriminator_features = discriminator  # γ of eq. 15
    config.pixels = pixels  # L1 to the real chip of the same view, which is not in the paper
    return config


def _lecam() -> ConfigDict:
    config = ConfigDict()
    config.enabled = False  # RLC in Φ-GAN's tables
    config.weight = 0.03  # λ
    config.decay = 0.99  # of the moving averages of the logits
    return config


def _diggan() -> ConfigDict:
    config = ConfigDict()
    config.enabled = False  # DIG in Φ-GAN's tables
    config.weight = 1000.0  # λ
    config.every = 4  # steps
    return config


def _diffaugment() -> ConfigDict:
    config = ConfigDict()
    config.enabled = False  # DA in Φ-GAN's tables
    config.policy = ("brightness", "contrast", "translation", "cutout")  # in order
    return config
