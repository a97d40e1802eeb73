"""Numeric arrays from MATLAB's .mat files, up to version 7, in bounded memory."""

import io
import re
import struct
import zlib
from collections.abc import Collection, Iterator

import numpy as np

from sarjax.data.files import MAX_FILE_BYTES
from sarjax.errors import InputError

_HEADER_BYTES = 128
_MI_COMPRESSED = 15
_BLOCK_BYTES = 4096  # deflate makes at most 1,032 times as many


def numeric_shapes(data: bytes) -> dict[str, tuple[int, ...]]:
    """The shape that each numeric variable claims, once the file is known to be safe to open."""
    import scipy.io  # slow to import, and only this format needs it

    version = 2 if data.startswith(b"\x89HDF") else scipy.io.matlab.matfile_version(io.BytesIO(data))[0]
    if version == 2:
        raise InputError(
            "a v7.3 (HDF5) .mat file cannot be read: load it in MATLAB and save it with save(name, '-v7')"
        )
    if version == 1:
        _check_inflated_length(data)
    variables = scipy.io.whosmat(io.BytesIO(data))
    if len({name for name, _, _ in variables}) < len(variables):
        raise InputError("has two variables of one name")
    return {name: shape for name, shape, kind in variables if re.fullmatch(r"single|double|u?int\d+", kind)}


def load(data: bytes, names: Collection[str]) -> dict[str, np.ndarray]:
    """Variables whose `numeric_shapes` the caller has checked."""
    import scipy.io

    return scipy.io.loadmat(io.BytesIO(data), variable_names=list(names))


def _check_inflated_length(data: bytes) -> None:
    """Counts what every variable inflates to, since SciPy believes the lengths inside each."""
    total = 0
    for element in _compressed_elements(data):
        inflater = zlib.decompressobj()
        for start in range(0, len(element), _BLOCK_BYTES):
            total += len(inflater.decompress(element[start : start + _BLOCK_BYTES]))
            if total > MAX_FILE_BYTES:
                raise InputError(
                    f"its variables unpack past the limit of {MAX_FILE_BYTES >> 20} MiB a file: "
                    "save each chip in a file of its own"
                )
            if inflater.eof:
                break


def _compressed_elements(data: bytes) -> Iterator[bytes]:
    tag = struct.Struct("<II" if data[126:_HEADER_BYTES] == b"IM" else ">II")
    start = _HEADER_BYTES
    while start + tag.size <= len(data):
        kind, length = tag.unpack_from(data, start)
        start += tag.size + length
        if kind == _MI_COMPRESSED:
            yield data[start - length : start]
