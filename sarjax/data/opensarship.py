"""OpenSARShip (Huang et al.): Sentinel-1 chips in `Patch_Cal/`, labelled by the scene's `Ship.xml`."""

import math
import re
from xml.etree import ElementTree

import numpy as np
from jaxtyping import Complex

from sarjax.data.files import parts
from sarjax.data.records import Record
from sarjax.errors import InputError

_NAME = re.compile(r"(?P<type>.+)_x(?P<x>\d+)_y(?P<y>\d+)\.tiff?", re.IGNORECASE)
_OTHER_RENDERINGS = ("patch", "patch_rgb", "patch_uint8")

Ships = dict[tuple[int, int], tuple[float, str]]  # centre: (image angle, MMSI)


def _folder(path: str) -> str:
    return "".join(parts(path)[-2:-1]).lower()


def is_chip(path: str) -> bool:
    return _folder(path) == "patch_cal" and _NAME.fullmatch(parts(path)[-1]) is not None


def is_other_rendering(path: str) -> bool:
    return _folder(path) in _OTHER_RENDERINGS and re.search(r"_x\d+_y\d+", parts(path)[-1]) is not None


def parse_ships(data: bytes) -> Ships:
    root = ElementTree.fromstring(data.replace(b"<\\ShipList>", b"</ShipList>"))  # as version 2 ends it
    ships = {}
    for ship in root.iter("ship"):
        x, y, angle = (
            float(ship.findtext(f".//{tag}") or "nan") for tag in ("Center_x", "Center_y", "Chip_Direction")
        )
        if math.isfinite(x + y + angle):
            ships[round(x), round(y)] = angle % 180, ship.findtext(".//MMSI", "").strip()
    return ships


def record(path: str, ships: Ships) -> Record | None:
    name = _NAME.fullmatch(parts(path)[-1])
    if not name or not (ship := ships.get((int(name["x"]), int(name["y"])))):
        return None
    return Record(path, name["type"], ship[0], serial=ship[1])


def co_polar(bands: np.ndarray) -> Complex[np.ndarray, "h w"]:
    """The VV band as amplitude. It comes last: as calibrated power, or as real and imaginary parts."""
    bands = np.atleast_3d(bands)
    if bands.shape[-1] not in (1, 2, 4):
        raise InputError(f"has shape {bands.shape}, where OpenSARShip has one, two or four bands")
    if bands.shape[-1] == 4 or (bands.shape[-1] == 2 and np.mean(bands < 0) > 0.25):
        return bands[..., -2] + 1j * bands[..., -1]
    return np.sqrt(np.abs(bands[..., -1])).astype(np.complex64)
