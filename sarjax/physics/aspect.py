"""What the training views say about the azimuths between them: a Gaussian process on a circle of 1° bins."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

BINS = 360
_SCALES_DEG = (6.0, 20.0, 60.0)  # the kernel is an equal mix of these correlation lengths


def azimuth_bin(azimuth_deg: Float[Array, "*n"]) -> Int[Array, "*n"]:
    return jnp.round(azimuth_deg).astype(jnp.int32) % BINS


class Views(NamedTuple):
    """The class and azimuth of each training chip."""

    label: Int[Array, " n"]
    azimuth_deg: Float[Array, " n"]
    classes: int

    def sums(self, values: Float[Array, " n"] | float = 1.0) -> Float[Array, "classes 360"]:
        """The total in each bin of each class. With no values, the count."""
        return jnp.zeros((self.classes, BINS)).at[self.label, azimuth_bin(self.azimuth_deg)].add(values)


def _kernel(symmetry: float) -> Float[Array, "360 360"]:
    """Covariance between bins. `symmetry` is the correlation of a view with its mirror image."""
    angles = np.deg2rad(np.arange(BINS))
    profile = np.mean([np.exp((np.cos(angles) - 1) / np.deg2rad(s) ** 2) for s in _SCALES_DEG], 0)
    bins, profile = jnp.arange(BINS), jnp.asarray(profile)
    return profile[(bins[:, None] - bins) % BINS] + symmetry * profile[(bins[:, None] + bins) % BINS]


def smoother(counts: Float[Array, " 360"], symmetry: float, noise: float) -> Float[Array, "360 360"]:
    """The posterior covariance over the noise variance, which maps binned sums to the posterior mean."""
    kernel = _kernel(symmetry)
    return jnp.linalg.solve(noise * jnp.eye(BINS) + kernel * counts, kernel)


def support(counts: Float[Array, " 360"], symmetry: float = 0.7, noise: float = 0.3) -> Float[Array, " 360"]:
    """The share of the prior variance at each azimuth that the views explain, from 0 to 1."""
    return 1 - noise * jnp.diag(smoother(counts, symmetry, noise)) / jnp.diag(_kernel(symmetry))


def trend(values: Float[Array, " n"], views: Views, symmetry: float, noise: float) -> dict[str, Array]:
    """A `mean` for each class and bin, and the `spread` of a new view's value about it.

    The mean is the class's average, plus a curve that all classes share, plus a curve of the class's own.
    """
    counts, sums = views.sums(), views.sums(values)
    averages = sums.sum(1, keepdims=True) / jnp.maximum(counts.sum(1, keepdims=True), 1)
    shared = averages + smoother(counts.sum(0), symmetry, 4 * noise) @ (sums - counts * averages).sum(0)

    def own(row: tuple[Array, Array]) -> tuple[Array, Array]:
        matrix = smoother(row[0], symmetry, noise)
        return matrix @ row[1], jnp.diag(matrix)

    curves, leverage = jax.lax.map(own, (counts, sums - counts * shared))
    seen = views.label, azimuth_bin(views.azimuth_deg)
    left_out = (values - (shared + curves)[seen]) / (1 - leverage[seen])
    return {"mean": shared + curves, "spread": jnp.sqrt(jnp.mean(left_out**2))}
