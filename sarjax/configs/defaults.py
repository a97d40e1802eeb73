"""The main paper's hyperparameters. Scales and methods change them from here."""

from ml_collections import ConfigDict, FieldReference
from ml_collections.config_dict import placeholder


def train_config() -> ConfigDict:
    config = ConfigDict()
    config.kimg = FieldReference(1500.0)  # the budget, in thousands of chips; None is scatter3d's own
    config.first_kimg = placeholder(float)  # set by the run: the budget that its schedules were laid out for
    config.batch_size = 32  # over all devices
    config.learning_rate = 2e-3  # Adam's
    config.betas = (0.0, 0.99)  # Adam's
    config.ema_kimg = 10.0  # half-life of the generator's average; 0 samples from the last weights
    config.harmonics = 1  # of the azimuth code; one is eq. 4
    config.precision = "auto"  # or float32 or bfloat16; auto follows the device
    config.checkpoints = 20  # in a whole run; one in four is kept, and so are the newest two
    config.checkpoint_minutes = 15.0  # the longest time between two
    return config


def stylegan2_config() -> ConfigDict:
    config = ConfigDict()
    config.channel_base = 16384  # a stage has channel_base / resolution channels,
    config.channel_max = 512  # or this many if that is fewer
    config.latent_size = 512  # of z and w
    config.latent_gain = 1.0  # of z against the condition, where they enter the mapping network
    config.mapping_layers = 2  # from z to w
    config.projection_layers = 8  # from the condition to the discriminator's projection
    config.mapping_rate = 0.01  # on the learning rate of both
    config.initial_noise = 0.0  # the noise strengths before training
    config.mixing = 0.9  # the chance that a batch mixes two latents
    config.r1_scale = 0.0002  # R1's γ is this × resolution² / batch
    config.r1_every = 16  # steps
    config.path_length_weight = 2.0  # of the path-length penalty
    config.path_length_every = 4  # steps
    return config


def ascgan_config() -> ConfigDict:
    config = ConfigDict()
    config.structure = False  # E: the structural prior in the generator
    config.target = False  # T: the target discriminator
    config.background = False  # B: the ENL loss
    config.centres = 16  # K
    config.stages = 4  # of the generator that E guides: the finest ones below the output's size
    config.target_weight = 1.0  # λ_t
    config.background_weight = 0.1  # λ_b
    return config


def ada_config() -> ConfigDict:
    config = ConfigDict()
    config.enabled = False  # adaptive discriminator augmentation
    config.transforms = "azimuth_safe"  # or "published", which also flips, turns and scales
    config.target = 0.6  # the mean sign of the real logits that p steers for
    config.kimg = 500.0  # the least time in which p can go from 0 to 1
    config.max_p = 0.8  # above this, transforms leak into the samples
    return config


def aids_config() -> ConfigDict:
    config = ConfigDict()
    config.enabled = False  # the short-budget aids, which neither paper has
    config.warm_start_kimg = 0.0  # in which the generator trains alone; at most half the budget
    config.warm_start_rate = 0.02  # Adam's, at the top of its schedule
    config.centre_weight = 2.0  # in the paired error, of the central half; the whole chip's is 1
    config.vehicle_weight = 16.0  # and of the bright pixels
    config.paired_weight = 20.0  # of that error in the adversarial stage
    config.mismatched_share = 0.5  # of the discriminator's negatives: real chips under a wrong view
    return config
