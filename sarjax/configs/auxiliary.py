"""Settings of the networks that guide and score the generators."""

from ml_collections import ConfigDict


def auxiliary_config(scale: str) -> ConfigDict:
    """Every scale but `smoke` has the same judges, so scores compare and one cache serves them all."""
    smoke = scale == "smoke"
    config = ConfigDict()
    config.extractor = _extractor(smoke)
    config.recognizer = _recognizer(smoke)
    config.estimator = _estimator(smoke)
    return config


def _training(steps: int, batch_size: int, learning_rate: float, weight_decay: float) -> ConfigDict:
    config = ConfigDict()
    config.seed = 0  # apart from the run's seed, so that every run meets the same network
    config.steps = steps  # optimiser updates
    config.batch_size = batch_size  # chips in each
    config.learning_rate = learning_rate  # AdamW's, at the top of the warm-up
    config.weight_decay = weight_decay  # AdamW's, on kernels only
    return config


def _augmentation(shift: float, gain: float, texture: float) -> ConfigDict:
    config = ConfigDict()
    config.shift = shift  # the largest, as a share of the chip's side
    config.gain = gain  # the largest factor on clutter brightness, up or down
    config.texture = texture  # the share of chips blurred, and the share given more speckle
    return config


def _extractor(smoke: bool) -> ConfigDict:
    """The ASC extractor, both the target discriminator's guide and the judge behind AFS."""
    config = _training(10 if smoke else 600, 8 if smoke else 16, 1e-2, 1e-2)
    config.simulated_chips = 8 if smoke else 512  # with known scatterers
    config.real_chips = 8 if smoke else 512  # at most; labelled by their peaks
    return config


def _recognizer(smoke: bool) -> ConfigDict:
    """The judge of class and azimuth."""
    config = _training(60 if smoke else 3000, 16 if smoke else 32, 5e-3, 5e-2)
    config.widths = (8, 16) if smoke else (16, 32, 64, 128)  # channels of each block
    config.side = 16 if smoke else 64  # the chip's centre is resized to this
    config.augmentation = _augmentation(1 / 32, 2.0, 0.0 if smoke else 0.5)
    return config


def _estimator(smoke: bool) -> ConfigDict:
    """The main paper's angle estimator."""
    config = _training(20 if smoke else 1200, 8 if smoke else 16, 5e-3, 5e-2)
    config.widths = (8, 16) if smoke else (16, 32, 64, 128)  # channels of each block
    config.side = 16 if smoke else 128  # the whole chip is resized to this
    config.augmentation = _augmentation(1 / 32, 1.0, 0.0)
    return config
