"""Pixel distances in the target square, which show a generator that collapses or copies."""

import numpy as np
from jaxtyping import Float

from sarjax.physics.regions import centre_crop, target_side

Images = Float[np.ndarray, "n h w"]


def target_crop(images: Images) -> Float[np.ndarray, "n side side"]:
    return centre_crop(images, target_side(min(images.shape[1:])))


def target_distance(a: Images, b: Images) -> Float[np.ndarray, " n"]:
    """The RMS difference between the targets of each pair."""
    return np.sqrt(np.square(target_crop(a) - target_crop(b)).mean((1, 2)))


def copy_distance(
    images: Images, training: Float[np.ndarray, "t h w"], rank: int = 0
) -> Float[np.ndarray, " n"]:
    """The RMS difference from the closest training target. Rank 1 gives the second closest."""
    known = target_crop(training).reshape(len(training), -1).astype(float)
    known_power = np.square(known).sum(1)
    distances = []
    for start in range(0, len(images), 256):  # in blocks, so that memory does not grow as n × t
        block = images[start : start + 256]
        overlap = target_crop(block).reshape(len(block), -1) @ known.T
        closest = np.argpartition(known_power - 2 * overlap, rank, axis=1)[:, rank]
        distances.append(target_distance(block, training[closest]))
    return np.concatenate(distances)
