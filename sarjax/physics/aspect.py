"""What the training views say about the azimuths between them: a Gaussian process on a circle of 1° bins."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

BINS = 360
_SCALES_DEG = (6.0, 20.0, 60.0)  # the kernel is an equal mix of these correlation lengths


def azimuth_bin(azimuth_deg: Float[Array, "*n"]) -> Int[Array, "*n"]:
    return jnp.round(azimuth_deg).astype(jnp.int32) % BINS


def binned(
    values: Float[Array, " n"], labels: Int[Array, " n"], azimuths_deg: Float[Array, " n"], classes: int
) -> Float[Array, "classes 360"]:
    """The sum of the values of each class's views in each bin."""
    return jnp.zeros((classes, BINS)).at[labels, azimuth_bin(azimuths_deg)].add(values)


def _kernel(symmetry: float | Float[Array, ""]) -> Float[Array, "360 360"]:
    """Covariance between bins. `symmetry` is the correlation of a view with its mirror image."""
    angles = np.deg2rad(np.arange(BINS))
    profile = np.mean([np.exp((np.cos(angles) - 1) / np.deg2rad(s) ** 2) for s in _SCALES_DEG], 0)
    bins, profile = jnp.arange(BINS), jnp.asarray(profile)
    return profile[(bins[:, None] - bins) % BINS] + symmetry * profile[(bins[:, None] + bins) % BINS]


def smoother(
    counts: Float[Array, " 360"], symmetry: float | Float[Array, ""], noise: float
) -> Float[Array, "360 360"]:
    """The posterior covariance over the noise variance, which maps binned sums to the posterior mean."""
    kernel = _kernel(symmetry)
    return jnp.linalg.solve(noise * jnp.eye(BINS) + kernel * counts, kernel)


def support(counts: Float[Array, " 360"], symmetry: Float[Array, ""], noise: float) -> Float[Array, " 360"]:
    """The share of the prior variance at each azimuth that the views explain, from 0 to 1."""
    return 1 - noise * jnp.diag(smoother(counts, symmetry, noise)) / jnp.diag(_kernel(symmetry))


def trend(
    values: Float[Array, " n"],
    labels: Int[Array, " n"],
    azimuths_deg: Float[Array, " n"],
    classes: int,
    symmetry: float,
    noise: float,
) -> tuple[Float[Array, "classes 360"], Float[Array, ""]]:
    """A value at every azimuth of every class, and the standard deviation of a new view's value about it.

    It is the class's mean, plus a curve that all classes share, plus the class's own.
    """
    counts, sums = (binned(v, labels, azimuths_deg, classes) for v in (jnp.ones_like(values), values))
    means = sums.sum(1, keepdims=True) / jnp.maximum(counts.sum(1, keepdims=True), 1)
    shared = means + smoother(counts.sum(0), symmetry, 4 * noise) @ (sums - counts * means).sum(0)

    def own(row: tuple[Array, Array]) -> tuple[Array, Array]:
        matrix = smoother(row[0], symmetry, noise)
        return matrix @ row[1], jnp.diag(matrix)

    curves, leverage = jax.lax.map(own, (counts, sums - counts * shared))
    views = labels, azimuth_bin(azimuths_deg)
    left_out = (values - (shared + curves)[views]) / (1 - leverage[views])
    return shared + curves, jnp.sqrt(jnp.mean(left_out**2))
