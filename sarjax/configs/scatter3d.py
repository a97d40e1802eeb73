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
    config.width = 0.4
    config.width_spread = 0.7
    config.sharpness = 4.0
    config.sharpness_spread = 1.0
    config.flash_spread = 1.0
    config.flash_deg = 5.0
    config.power = 1.0
    config.power_spread = 3.0
    config.symmetry = 2.0
    config.power_skew = 0.3
    config.prior = 1.0
    config.shift = 1.0
    config.occlusion = 0.0
    config.dropout = 0.0
    config.azimuth_jitter_deg = 0.0
    config.position_jitter = 0.0
    config.steadiness = 0.5
    config.level_spread = 1.0
    config.shift_trend = 1.0
    config.scintillation = 0.0
    config.boost = 0.0
    return config
