"""Settings of the physical model. Lengths are in pixels."""

from ml_collections import ConfigDict


def scatter3d_config(scale: str) -> ConfigDict:
    """Every scale but `smoke` fits the same model."""
    smoke = scale == "smoke"
    config = ConfigDict()
    config.kimg_per_class = 0.2 if smoke else 4.0
    config.batch_size = 32
    config.learning_rate = 0.12
    config.pairs = 48 if smoke else 256
    config.occluder_pairs = 8 if smoke else 32
    config.extent = 0.625
    config.depression_deg = 17.0
    config.tail = 6.0
    config.max_width = 3.0
    config.narrowness = 3.0
    config.width_spread = 1.5
    config.sharpness = 8.0
    config.sharpness_spread = 1.0
    config.flash_spread = 1.0
    config.flash_deg = 5.0
    config.power = 1.0
    config.power_spread = 3.0
    config.symmetry = 3.0
    config.power_skew = 0.3
    config.prior = 1.0
    config.wall = 1.0
    config.shift_spread = 0.7
    config.glint_spread = 0.2
    config.occlusion = 1.0
    config.dropout = 0.1
    config.steadiness = 0.8
    config.knee = 4.0
    config.glint = 1.0
    config.scintillation = 0.0
    config.keep_ground = 1.0
    return config
