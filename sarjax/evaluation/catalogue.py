"""Every score and reference row of metrics.json, with how tables print it."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Literal

Direction = Literal["higher", "lower", "real"]  # "real": the best value is that of real chips


@dataclasses.dataclass(frozen=True)
class Metric:
    key: str
    label: str
    better: Direction
    spec: str  # for `format`
    meaning: str

    @property
    def arrow(self) -> str:
        return {"higher": "↑", "lower": "↓", "real": "≈"}[self.better]

    def format(self, value: float | None) -> str:
        return "n/a" if value is None else format(value, self.spec)


METRICS = {
    metric.key: metric
    for metric in (
        Metric("fid", "FID", "lower", ".1f", "Fréchet distance in Inception features"),
        Metric("kid", "KID", "lower", ".4f", "Unbiased kernel distance in Inception features"),
        Metric("ssim", "SSIM", "higher", ".3f", "Structural similarity to the real chip. Blur raises it"),
        Metric("vif", "VIF", "higher", ".3f", "Visual information fidelity, in the pixel domain"),
        Metric("fsim", "FSIM", "higher", ".3f", "Similarity of phase congruency and gradients"),
        Metric("gmsd", "GMSD", "lower", ".3f", "Deviation of the gradient magnitude similarity"),
        Metric("afs", "AFS", "higher", ".3f", "Cosine between the targets' scattering-centre features"),
        Metric("delta_enl", "ΔENL", "lower", ".2f", "Error in the clutter's number of looks. Catches blur"),
        Metric("bve", "BVE", "lower", ".4f", "Error in the background's variance"),
        Metric("cmae_deg", "CMAE (°)", "lower", ".1f", "Mean error of the azimuth that an estimator reads"),
        Metric("paper_cmae_deg", "CMAE, paper's net (°)", "lower", ".1f", "CMAE by the paper's estimator"),
        Metric("target_ssim", "Target SSIM", "higher", ".3f", "SSIM of the central 0.4 square"),
        Metric("class_accuracy", "Class accuracy", "higher", ".1%", "Chips recognised as their own class"),
        Metric("median_angle_error_deg", "Median error (°)", "lower", ".1f", "Median of the azimuth errors"),
        Metric("flip_rate", "Flips", "lower", ".1%", "Chips read within 30° of back to front"),
        Metric("sar_fd", "SAR-FD", "lower", ".3f", "Fréchet distance in the features of a SAR classifier"),
        Metric("speckle_acf_error", "ΔACF", "lower", ".3f", "Error in speckle's grain. Catches white noise"),
        Metric(
            "diversity", "Diversity", "real", ".3f", "RMS gap between two draws' targets. Catches collapse"
        ),
        Metric("latent_diversity", "Diversity from z", "real", ".3f", "The same, with the noise held fixed"),
        Metric("noise_diversity", "Diversity from noise", "real", ".3f", "The same, with z held fixed"),
        Metric("copy_distance", "Copy distance", "real", ".3f", "RMS gap to the closest training target"),
    )
}

AZIMUTH_SCORES = ("cmae_deg", "median_angle_error_deg", "flip_rate")
JUDGED = (*AZIMUTH_SCORES, "paper_cmae_deg", "class_accuracy")  # the real chips' are the judges' own errors
SET_DISTANCES = ("fid", "kid", "sar_fd")
DIVERSITY_PARTS = ("latent_diversity", "noise_diversity")

REFERENCE_ROWS = {
    "real": "The real chips themselves",
    "second_look": "A second real look",
    "nearest_training": "The nearest training chip",
    "blurred": "That chip, blurred",
    "mirrored": "The mirrored training chip",
}
TRAINING_SETS = {  # of the recognition study
    "real": "Real only",
    "augmented": "Real, mirrored and turned",
    "generated": "Generated only",
    "both": "Real and generated",
}


def label(key: str, metrics: Mapping[str, Any]) -> str:
    """A score's heading. Only the 2015 network gives the FID and KID that papers publish."""
    network = metrics["inception"]
    if key in ("fid", "kid") and network is not None and not network["standard"]:
        return f"{METRICS[key].label} ({network['name']})"
    return METRICS[key].label
