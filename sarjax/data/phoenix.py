"""Raw MSTAR chips: an ASCII header of `Key= value` lines, then big-endian magnitude and phase planes."""

import hashlib
import math
import re

import numpy as np
from jaxtyping import Complex

from sarjax.data.files import check_shape
from sarjax.data.names import standard_name
from sarjax.data.records import Record
from sarjax.errors import InputError
from sarjax.physics.sensor import Sensor

MAX_HEADER_BYTES = 16_384
_HERTZ = {"ghz": 1e9, "mhz": 1e6, "khz": 1e3, "hz": 1.0}

Header = dict[str, str]


def is_phoenix(data: bytes) -> bool:
    return data[:64].lstrip().startswith(b"[PhoenixHeaderVer")


def parse_header(data: bytes) -> Header:
    text, end, _ = data[:MAX_HEADER_BYTES].decode("latin-1").partition("[EndofPhoenixHeader]")
    if not end:
        raise InputError("truncated: the Phoenix header has no end")
    pairs = (line.partition("=") for line in text.splitlines())
    return {key.strip(): value.strip() for key, equals, value in pairs if equals}


def _number(header: Header, key: str, default: float | None = None) -> float:
    if default is not None and not header.get(key):
        return default
    try:
        value = float(header[key])
    except (KeyError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"the Phoenix header has no number for {key}")
    return value


def record(path: str, header: Header) -> Record:
    if not header.get("TargetType"):
        raise InputError("the Phoenix header has no TargetType")
    measured = _number(header, "MeasuredDepression", math.nan)
    return Record(
        path,
        standard_name(header["TargetType"]),
        _number(header, "TargetAz"),
        _number(header, "DesiredDepression", measured),
        header.get("TargetSerNum", ""),
    )


def sensor(header: Header) -> Sensor | None:
    """The radar's constants, or None if the header lacks one."""
    centre, bandwidth = (
        re.fullmatch(r"(\d*\.?\d+) *([gmk]?hz)", header.get(key, "").lower())
        for key in ("CenterFrequency", "Bandwidth")
    )
    window = re.match(r"-?(\d+) *dB", header.get("RangeWeighting", ""))
    spacing = [_number(header, key, 0.0) for key in ("RangePixelSpacing", "CrossRangePixelSpacing")]
    if not (centre and bandwidth and window and all(spacing)):
        return None
    centre_hz, bandwidth_hz = (float(match[1]) * _HERTZ[match[2]] for match in (centre, bandwidth))
    return Sensor(spacing[0], spacing[1], centre_hz, bandwidth_hz, float(window[1]))


def pixels(data: bytes, header: Header) -> Complex[np.ndarray, "h w"]:
    rows, columns = int(_number(header, "NumberOfRows")), int(_number(header, "NumberOfColumns"))
    check_shape((rows, columns))
    header_end = int(_number(header, "PhoenixHeaderLength"))
    start = header_end + int(_number(header, "native_header_length", 0))
    end = start + 8 * rows * columns
    if not 0 < header_end <= start or len(data) != end:
        cause = "truncated" if len(data) < end else "damaged"
        raise InputError(
            f"{cause}: {len(data):,} bytes, where the header of a {rows}×{columns} chip says {end:,}"
        )
    checksum = header.get("Chip_MD5_CheckSum", "").lower()
    if checksum and checksum != hashlib.md5(data[header_end:], usedforsecurity=False).hexdigest():
        raise InputError("damaged: the pixels do not match the header's MD5 checksum")
    magnitude, phase = np.frombuffer(data, ">f4", offset=start).reshape(2, rows, columns)
    with np.errstate(invalid="ignore"):  # the caller names pixels that are not finite
        return (magnitude * (np.cos(phase) + 1j * np.sin(phase))).astype(np.complex64)
