"""Φ-GAN, the baselines of both papers, and their regularisers."""

from ml_collections import ConfigDict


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
