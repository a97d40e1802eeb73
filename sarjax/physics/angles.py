"""Arithmetic on azimuths, in degrees. NumPy alone, so that readers need not import JAX."""

import numpy as np
from numpy.typing import ArrayLike


def circular_distance(a: ArrayLike, b: ArrayLike, period: float = 360.0) -> np.ndarray:
    """The shorter way round between two angles (main paper, eq. 44)."""
    return np.abs((np.subtract(a, b) + period / 2) % period - period / 2)
