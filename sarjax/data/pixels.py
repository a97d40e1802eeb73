"""The pixels of one file, whatever its format, before any scaling."""

from typing import NamedTuple

import numpy as np

from sarjax.data import arrays, opensarship, phoenix, sample
from sarjax.data.files import blaming, read_bytes, suffix
from sarjax.data.scaling import finite_values
from sarjax.errors import InputError
from sarjax.physics.sensor import Sensor

DECODERS = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp", ".pgm"), arrays.decode_picture),
    **dict.fromkeys((".tif", ".tiff"), arrays.decode_tiff),
    ".npy": arrays.decode_npy,
    ".npz": arrays.decode_npz,
}


class Pixels(NamedTuple):
    values: np.ndarray  # (h, w), in the file's own type: complex where it has phase
    sensor: Sensor | None = None
    scaling: str = "as-is"  # the name of the scaling that 8-bit values already have
    azimuth_period_deg: float = 360.0


def read_pixels(path: str) -> Pixels:
    with blaming(path):
        pixels = _decode(path, read_bytes(path))
        return pixels._replace(values=finite_values(pixels.values))


def _decode(path: str, data: bytes) -> Pixels:
    if phoenix.is_phoenix(data):
        header = phoenix.parse_header(data)
        return Pixels(phoenix.pixels(data, header), phoenix.sensor(header))
    if suffix(path) == ".mat":
        return Pixels(*sample.decode_mat(data))
    if suffix(path) not in DECODERS:
        raise InputError(f"neither a raw MSTAR chip nor one of {', '.join(DECODERS)} or .mat")
    values = DECODERS[suffix(path)](data)
    if opensarship.is_chip(path):
        return Pixels(opensarship.co_polar(values), azimuth_period_deg=180.0)
    if sample.is_chip(path):
        return Pixels(sample.upright(arrays.one_band(values)), scaling=sample.scaling(path))
    return Pixels(arrays.one_band(values))
