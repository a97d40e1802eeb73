"""Arithmetic on azimuths, in degrees. NumPy alone, so that readers need not import JAX."""

import numpy as np
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike

FLIP_REACH_DEG = 30.0


def circular_distance(a: ArrayLike, b: ArrayLike, period: float = 360.0) -> np.ndarray:
    """The shorter way round between two angles (main paper, eq. 44)."""
    return np.abs((np.asarray(a) - np.asarray(b) + period / 2) % period - period / 2)


def flipped(errors_deg: np.ndarray) -> np.ndarray:
    """Which errors of azimuth are flips: within 30° of a half turn."""
    return errors_deg >= 180 - FLIP_REACH_DEG


def widest_gap(azimuths_deg: np.ndarray, period: float = 360.0) -> tuple[float, float]:
    """Where the widest gap between neighbouring views starts, and its width."""
    ordered = np.sort(azimuths_deg)
    gaps = np.diff(ordered, append=ordered[0] + period)
    return ordered[gaps.argmax()], gaps.max()


def assign_slots(
    azimuths_deg: Float[np.ndarray, " n"],
    slots_deg: Float[np.ndarray, " k"],
    period_deg: float = 360.0,
    barred: Bool[np.ndarray, "k n"] | bool = False,
) -> Int[np.ndarray, " k"]:
    """A different chip for each slot, at the least total squared circular distance. Needs n >= k."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and most readers do without

    cost = circular_distance(slots_deg[:, None], azimuths_deg, period_deg) ** 2
    return linear_sum_assignment(cost + 1e9 * barred)[1]
