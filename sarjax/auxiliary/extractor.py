"""Pretraining of the ASC extractor, which the main paper leaves open."""

from typing import Literal

import jax
import numpy as np
import optax
import scipy.ndimage
from jaxtyping import Array, Float, PRNGKeyArray
from ml_collections import ConfigDict

from sarjax.auxiliary.cache import cached
from sarjax.auxiliary.supervised import Amplitude, Supervised, in_chunks
from sarjax.data.chips import Chips
from sarjax.data.simulation import simulate_scatterer_chips
from sarjax.methods.contract import Batch, Condition, Scalars, Tree, Trees
from sarjax.models.extractor import ASCExtractor, target_patch
from sarjax.physics.peaks import find_peaks, scattering_map

ROLES = ("guide", "judge")
SIMULATED_SIZE = 128  # when there are no real chips to match
BLOB_SIGMA = 1.0  # pixels: of the Gaussian that marks a scatterer


class Extraction(Supervised):
    """Per-pixel cross-entropy against a sparse map. Squared error would settle on the empty map."""

    def __init__(self, settings: ConfigDict) -> None:
        super().__init__(ASCExtractor(), settings)

    def varied(self, batch: Batch, key: PRNGKeyArray) -> Batch:
        return batch

    def inputs(self, images: Array, key: PRNGKeyArray) -> Array:
        return target_patch(images)

    def terms(self, outputs: Array, batch: Batch, params: Tree) -> Scalars:
        return {
            "scatterers": optax.sigmoid_binary_cross_entropy(outputs, target_labels(batch.targets)).mean()
        }


def target_labels(maps: Float[Array, "n h w"]) -> Float[Array, "n h//2 w//2"]:
    """The part of a chip's map that the extractor draws."""
    return target_patch(maps[..., None])[..., 0]


def pretrained_extractor(chips: Chips | None, config: ConfigDict, role: Literal["guide", "judge"]) -> Trees:
    """The parameters of an `ASCExtractor`, trained on simulated chips and on these.

    The guide, whose kernels enter the target discriminator, must be given the training split only.
    The judge has another seed and other simulated chips, so that no method is scored by its own teacher.
    """
    settings, name = config.extractor, f"{role} extractor"
    seed = len(ROLES) * settings.seed + ROLES.index(role)

    def train() -> Trees:
        return Extraction(settings).trained(_labelled(chips, settings, seed), seed, name)["params"]

    return cached(name, settings, chips, train)


@jax.jit
def peak_maps(amplitude: Array) -> Array:
    """Labels for real chips, whose true scatterers nobody knows."""
    return scattering_map(find_peaks(amplitude), amplitude.shape[1], BLOB_SIGMA)


def _blobs(points: Amplitude) -> Amplitude:
    """Widens single pixels to the blobs of `peak_maps`, so that both kinds of chip teach one thing."""
    blurred = scipy.ndimage.gaussian_filter(points, BLOB_SIGMA, axes=(1, 2))
    return np.minimum(2 * np.pi * BLOB_SIGMA**2 * blurred, 1)


def _labelled(chips: Chips | None, settings: ConfigDict, seed: int) -> Batch:
    size = SIMULATED_SIZE if chips is None else chips.images.shape[1]
    images, maps = simulate_scatterer_chips(settings.simulated_chips, seed, size)
    maps = _blobs(maps)
    if chips is not None:
        real = chips.images[np.random.default_rng(seed).permutation(len(chips))[: settings.real_chips]]
        images, maps = np.concatenate([images, real]), np.concatenate([maps, in_chunks(peak_maps, real)])
    index = np.arange(len(images), dtype=np.int32)
    return Batch(2 * images[..., None] - 1, index, Condition(None, None, None), maps)  # type: ignore[arg-type]
