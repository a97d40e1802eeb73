"""Settings of the physical model, chosen on MSTAR's 17° chips."""

from ml_collections import ConfigDict


def scatter3d_config(scale: str) -> ConfigDict:
    """Every scale but `smoke` fits the same model."""
    smoke = scale == "smoke"
    config = ConfigDict()

    config.kimg_per_class = 0.2 if smoke else 8.0  # the budget, unless train.kimg is given
    config.learning_rate = 0.25  # Adam's, at the top of the warm-up

    config.pairs = 48 if smoke else 512  # mirrored pairs of scatterers in a class; an even number
    config.occluder_pairs = 8 if smoke else 32  # and of the Gaussians that hide them and cast the shadow
    config.extent = (
        0.625  # the least share of the chip's side in which scatterers show; large targets get more
    )
    config.max_width = 3.0  # pixels: the largest σ of a scatterer
    config.depression_deg = 17.0  # taken for chips that do not state theirs

    config.prior = 0.5  # the weight of the priors on height, width, strength, lobe and straying
    config.symmetry = 100.0  # the weight of the prior that twins are alike; 0 frees them

    config.steadiness = 0.0  # the share of a bright return that is not speckle, given close views
    config.dominance = 7.0  # a return this much brighter than the clutter is half as steady as it can be
    config.keep_ground = False  # draw the training site's ground (tracks, stones), not only fresh texture
    return config
