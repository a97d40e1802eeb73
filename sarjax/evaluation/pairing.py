"""Which chip of one set shows the same view as a chip of another."""

import numpy as np
from jaxtyping import Float, Int

from sarjax.data.chips import Chips
from sarjax.physics.angles import circular_distance


def nearest_view(
    wanted: Chips, among: Chips, *, rank: int = 0
) -> tuple[Int[np.ndarray, " n"], Float[np.ndarray, " n"]]:
    """For each wanted chip, the row of `among` in its class that is nearest in azimuth, and the gap.

    Rank 1 gives the second nearest. Of equally near chips, the one at the nearest depression comes first.
    Where the class has no such chip, the row is -1 and the gap infinite.
    """
    rows, gaps = np.full(len(wanted), -1), np.full(len(wanted), np.inf)
    period = min(wanted.azimuth_period_deg, among.azimuth_period_deg)
    for name in np.unique(wanted.classes):
        candidates = np.flatnonzero(among.classes == name)
        if len(candidates) <= rank:
            continue
        azimuths, depressions = among.azimuths_deg[candidates], among.depressions_deg[candidates]
        for row in np.flatnonzero(wanted.classes == name):
            gap = circular_distance(wanted.azimuths_deg[row], azimuths, period)
            tilt = np.nan_to_num(np.abs(wanted.depressions_deg[row] - depressions))
            best = np.argpartition(gap + 1e-5 * tilt, rank)[rank]
            rows[row], gaps[row] = candidates[best], gap[best]
    return rows, gaps
