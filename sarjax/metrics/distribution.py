"""Distances between two sets of feature vectors."""

import numpy as np
from jaxtyping import Float

Features = Float[np.ndarray, "n d"]

KID_SUBSET = 1000


def frechet_distance(real: Features, generated: Features) -> float:
    """The main paper's eq. 38: finite and real for any two sets of two or more.

    With covariances AᵀA and BᵀB, Tr (Σr Σg)^½ is the sum of the singular values of ABᵀ. That needs no
    square root of a singular matrix, and for few chips ABᵀ is only n × n.
    """
    a, b = _covariance_factor(real), _covariance_factor(generated)
    shift = real.mean(0, dtype=float) - generated.mean(0, dtype=float)
    cross = a @ b.T
    overlap = np.sqrt(np.maximum(np.linalg.eigvalsh(cross @ cross.T), 0)).sum()
    return max(float(shift @ shift + np.vdot(a, a) + np.vdot(b, b) - 2 * overlap), 0.0)


def kernel_distance(real: Features, generated: Features) -> float:
    """KID (Bińkowski et al.): the unbiased MMD² under a cubic kernel, which may fall below zero.

    Large sets are dealt into subsets of at most `KID_SUBSET`, so the cost is linear.
    """
    rng = np.random.default_rng(0)
    subsets = -(-min(len(real), len(generated)) // KID_SUBSET)
    ours, theirs = (np.array_split(rng.permutation(len(side)), subsets) for side in (real, generated))
    return float(np.mean([_squared_mmd(real[i], generated[j]) for i, j in zip(ours, theirs, strict=True)]))


def _covariance_factor(features: Features) -> Float[np.ndarray, "rank d"]:
    count, width = features.shape
    factor = (features - features.mean(0, dtype=float)) / np.sqrt(count - 1)
    return factor if count <= 2 * width else np.asarray(np.linalg.qr(factor, mode="r"))


def _squared_mmd(x: Features, y: Features) -> float:
    x, y = x.astype(float), y.astype(float)

    def kernel(a: Features, b: Features) -> Float[np.ndarray, "n n"]:
        return (a @ b.T / a.shape[1] + 1) ** 3

    def within(a: Features) -> float:
        gram = kernel(a, a)
        return (gram.sum() - gram.trace()) / (len(a) * (len(a) - 1))

    return within(x) + within(y) - 2 * kernel(x, y).mean()
