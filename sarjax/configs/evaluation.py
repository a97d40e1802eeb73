"""What a run is scored on."""

from ml_collections import ConfigDict


def evaluation_config(scale: str) -> ConfigDict:
    config = ConfigDict()
    config.inception = scale != "smoke"  # FID and KID. They need a download, and most of the time
    config.inception_weights = "timm/inception_v3.tv_in1k"  # a Hugging Face name, or a .safetensors file
    config.inception_graph = "torchvision"  # or "2015", for the weights of published FIDs
    config.inception_chips = 50_000  # FID and KID use at most this many real chips, evenly spread
    config.image_quality = True  # VIF, FSIM and GMSD
    config.references = True  # the rows for a second real look, the nearest training chip and its blur
    config.samples_per_chip = 1  # draws of z for each real chip. FID and KID use the first alone
    config.max_training_chips = 300  # with no test chips, how many training chips stand in for them
    config.pairing_deg = 2.5  # two chips of a class within this azimuth are the same view
    config.resamples = 200 if scale == "smoke" else 1000  # of the bootstrap behind the 95% intervals
    config.seed = 0  # of the noise and the bootstrap, so that every run meets the same ones
    return config
