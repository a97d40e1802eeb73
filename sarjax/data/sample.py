"""AFRL's SAMPLE set (Lewis et al.): labels in the file name, and chips that are the transpose of MSTAR's."""

import re
from typing import NamedTuple

import numpy as np

from sarjax.data import matlab
from sarjax.data.arrays import one_band
from sarjax.data.files import check_shape, parts, suffix
from sarjax.data.names import standard_name
from sarjax.data.records import Record
from sarjax.errors import InputError
from sarjax.physics.sensor import Sensor

_NAME = re.compile(
    r"(?P<name>[^/\\!_]+)_(?P<kind>real|synth)_\w_elevDeg_(?P<depression>\d+)"
    r"_azCenter_(?P<degrees>\d+)_(?P<fraction>\d+)_serial_(?P<serial>[^/.]+)\.\w+",
    re.IGNORECASE,
)
_CONSTANTS = ("range_pixel_spacing", "xrange_pixel_spacing", "center_freq", "bandwidth", "taylor_weights")


def _labels(path: str) -> re.Match[str] | None:
    return _NAME.fullmatch(parts(path)[-1])


def is_chip(path: str) -> bool:
    return _labels(path) is not None


class Form(NamedTuple):
    """Sorts measured before synthetic, and then complex before quarter-power before decibels."""

    synthetic: bool
    picture: bool
    decibel: bool


def form(path: str) -> Form:
    return Form("_synth_" in parts(path)[-1].lower(), suffix(path) != ".mat", scaling(path) == "sample-db")


def record(path: str) -> Record:
    labels = _labels(path)
    assert labels, "callers ask is_chip first"
    azimuth = float(f"{labels['degrees']}.{labels['fraction']}")
    return Record(path, standard_name(labels["name"]), azimuth, float(labels["depression"]), labels["serial"])


def scaling(path: str) -> str:
    """The set has each chip as two PNGs: in decibels, and as quarter-power magnitude."""
    folders = {part.lower() for part in parts(path)[-4:-1]}
    return "sample-qpm" if "qpm" in folders else "sample-db" if "decibel" in folders else "as-is"


def upright(values: np.ndarray) -> np.ndarray:
    return values.T


def decode_mat(data: bytes) -> tuple[np.ndarray, Sensor | None]:
    shapes = matlab.numeric_shapes(data)
    if "complex_img" not in shapes:
        raise InputError("has no array named 'complex_img', as SAMPLE's .mat files have")
    check_shape(shapes["complex_img"])
    constants = [name for name in _CONSTANTS if shapes.get(name) == (1, 1)]
    content = matlab.load(data, ["complex_img", *constants])
    numbers = [abs(float(content[name].item())) for name in constants]
    stated = np.count_nonzero(numbers) == len(_CONSTANTS)
    return upright(one_band(content["complex_img"])), Sensor(*numbers) if stated else None
