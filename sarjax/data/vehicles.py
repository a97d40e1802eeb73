"""Five imaginary vehicles: boxes that hide and shade, with scattering centres on their faces.

The body frame is in metres: x across, y forward, z up. At azimuth 0 the front faces the radar.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

FITTINGS_PER_M2 = 3.0
STAND_OFF_M = 0.03  # keeps a scatterer clear of its own face


class Box(NamedTuple):
    """A part of a body, by its extent along each axis."""

    x: tuple[float, float]
    y: tuple[float, float]
    z: tuple[float, float]


@dataclasses.dataclass(frozen=True, eq=False)
class Vehicle:
    """A target of the simulator, with a row for each scattering centre."""

    boxes: Float[np.ndarray, "b 3 2"]
    positions_m: Float[np.ndarray, "k 3"]
    amplitudes: Float[np.ndarray, " k"]  # at the lobe's peak, over the clutter's RMS amplitude
    facings_deg: Float[np.ndarray, " k"]  # the azimuth at which the lobe points at the radar
    sharpness: Float[np.ndarray, " k"]  # power falls as exp(sharpness (cos(azimuth - facing) - 1))
    alphas: Float[np.ndarray, " k"]
    lengths_m: Float[np.ndarray, " k"]


def _face_scatterers(box: Box, facing_deg: int, rng: np.random.Generator) -> list[tuple[float, ...]]:
    """One upright face: its fold with whatever it stands on, the corners at its ends, and small fittings."""
    normal = np.array([np.sin(np.deg2rad(facing_deg)), np.cos(np.deg2rad(facing_deg))])
    tangent = np.array([normal[1], -normal[0]])
    middle, extent = np.mean(box, axis=1)[:2], np.ptp(box, axis=1)[:2]
    length, (bottom, top) = abs(tangent) @ extent, box.z
    foot = middle + normal * (abs(normal) @ extent / 2 + STAND_OFF_M)
    area = length * (top - bottom)
    rows = [(*foot, bottom, 25 * area, facing_deg, 2.0, 1.0, length)]
    for end in (-1, 1):
        corner = foot + end * tangent * length / 2
        amplitude = 8 * min(area, 3) ** 0.5 * rng.uniform(0.6, 1.4)
        rows.append((*corner, rng.uniform(bottom, top), amplitude, facing_deg + 30 * end, 3.0, 1.0, 0.0))
    for _ in range(round(FITTINGS_PER_M2 * area)):
        place = foot + tangent * length * rng.uniform(-0.5, 0.5)
        lobe = facing_deg + rng.normal(0, 30), rng.uniform(1, 5)
        rows.append((*place, rng.uniform(bottom, top), rng.lognormal(2.1, 0.4), *lobe, 0.5, 0.0))
    return rows


def _roof_scatterers(box: Box, rng: np.random.Generator) -> list[tuple[float, ...]]:
    """Hatches and the like, seen from all round."""
    count = round(FITTINGS_PER_M2 * np.ptp(box.x) * np.ptp(box.y))
    places = [(rng.uniform(*box.x), rng.uniform(*box.y), box.z[1] + STAND_OFF_M) for _ in range(count)]
    return [(*place, rng.lognormal(1.5, 0.4), rng.uniform(0, 360), 1.0, 0.0, 0.0) for place in places]


def build_vehicle(boxes: Sequence[Box], seed: int, symmetric: bool = True) -> Vehicle:
    """Dresses boxes in scatterers. A symmetric vehicle's left half is the mirror image of its right."""
    rng = np.random.default_rng(seed)
    rows = [row for box in boxes for face in (0, 90, 180, 270) for row in _face_scatterers(box, face, rng)]
    table = np.array(rows + [row for box in boxes for row in _roof_scatterers(box, rng)])
    if symmetric:
        x = table[:, 0].round(6)
        table = np.concatenate([table[x >= 0], table[x > 0] * [-1, 1, 1, 1, -1, 1, 1, 1]])
    return Vehicle(np.array(boxes), table[:, :3], *table[:, 3:].T)


def _centred(width: float, y: tuple[float, float], z: tuple[float, float]) -> Box:
    return Box((-width / 2, width / 2), y, z)


VEHICLES: Mapping[str, Vehicle] = {
    "carrier": build_vehicle(  # a long hull with a cupola at the back
        [
            _centred(2.6, (-3.6, 2.4), (0, 1.8)),
            _centred(2.0, (2.4, 3.6), (0, 0.9)),
            _centred(0.9, (-2.8, -1.9), (1.8, 2.3)),
        ],
        seed=1,
    ),
    "crane": build_vehicle(  # not symmetric: a cab on one side, a boom and an outrigger on the other
        [
            _centred(2.8, (-2.8, 2.8), (0, 1.0)),
            Box((0.2, 1.4), (1.0, 2.8), (1.0, 2.7)),
            Box((-1.2, -0.6), (-2.4, 4.2), (1.3, 1.9)),
            Box((-2.8, -1.4), (-2.6, -1.9), (0, 0.8)),
        ],
        seed=2,
        symmetric=False,
    ),
    "scout": build_vehicle(  # a bonnet and a cabin
        [_centred(2.0, (0.7, 2.3), (0, 1.0)), _centred(2.0, (-2.3, 0.7), (0, 1.8))], seed=3
    ),
    "tank": build_vehicle(  # a low hull, a turret and a gun
        [
            _centred(3.4, (-3.3, 3.3), (0, 1.3)),
            _centred(2.2, (-1.2, 1.4), (1.3, 2.2)),
            _centred(0.25, (1.4, 5.6), (1.7, 1.95)),
        ],
        seed=4,
    ),
    "truck": build_vehicle(  # a cab, and a tall box behind it
        [_centred(2.2, (2.0, 4.0), (0, 2.0)), _centred(2.5, (-4.0, 1.4), (0.6, 3.0))], seed=5
    ),
}
