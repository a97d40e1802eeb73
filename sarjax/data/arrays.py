"""General image and array formats. Each header is checked before its pixels are decoded."""

import io
import zipfile

import numpy as np

from sarjax.data import pictures
from sarjax.data.files import SPLIT_THE_STACK, check_shape, read_member
from sarjax.data.tiff import decode_tiff, is_tiff
from sarjax.errors import InputError

_NPY_HEADER_BYTES = 2**14  # NumPy refuses a header of more than 10,000
_JOIN_THE_PARTS = "save one complex array, such as np.save(path, magnitude * np.exp(1j * phase))"


def decode_picture(data: bytes) -> np.ndarray:
    """PNG, JPEG, BMP, PGM or TIFF, told apart by content."""
    return decode_tiff(data) if is_tiff(data) else pictures.decode(data)


def _npy_header(data: bytes) -> tuple[tuple[int, ...], np.dtype]:
    stream, npy = io.BytesIO(data[:_NPY_HEADER_BYTES]), np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    return shape, dtype


def _check_npy(data: bytes, scalar: bool) -> None:
    shape, dtype = _npy_header(data)
    if dtype.kind not in ("iufSU" if scalar else "biufc") or dtype.itemsize > 256:
        raise InputError(f"holds values of type {dtype}, not numbers")
    if not scalar:
        check_shape(shape)
    elif set(shape) - {1}:
        raise InputError(f"holds an array of shape {shape} where one number belongs")


def decode_npy(data: bytes, scalar: bool = False) -> np.ndarray:
    _check_npy(data, scalar)
    return np.load(io.BytesIO(data), allow_pickle=False)


def has_array(npz: bytes, key: str) -> bool:
    return f"{key}.npy" in zipfile.ZipFile(io.BytesIO(npz)).namelist()


def decode_number(npz: bytes, key: str) -> float:
    number = float(decode_npz(npz, key, scalar=True).item())
    if not np.isfinite(number):
        raise InputError(f"{key} is {number}")
    return number


def image_keys(npz: bytes) -> list[str]:
    """Φ-GAN's `comp` if it is there, and otherwise every array that is more than a number or a vector."""
    if has_array(npz, "comp"):
        return ["comp"]
    archive = zipfile.ZipFile(io.BytesIO(npz))
    names = [name for name in archive.namelist() if name.endswith(".npy")]
    shapes = {name: _npy_header(read_member(archive, name, _NPY_HEADER_BYTES))[0] for name in names}
    return [name.removesuffix(".npy") for name, shape in shapes.items() if sum(n > 1 for n in shape) > 1]


def _only_image_key(npz: bytes) -> str:
    keys = image_keys(npz)
    if not keys:
        raise InputError("has no 2-D array: save the chip with np.savez(path, comp=chip)")
    if len(keys) > 1:
        raise InputError(
            f"has {len(keys):,} images, such as {keys[0]!r} and {keys[1]!r}: for the two parts of one chip, "
            f"{_JOIN_THE_PARTS}; for separate chips, {SPLIT_THE_STACK}"
        )
    return keys[0]


def decode_npz(data: bytes, key: str | None = None, scalar: bool = False) -> np.ndarray:
    """The array named `key`, or by default the file's one image."""
    key = _only_image_key(data) if key is None else key
    if not has_array(data, key):
        raise InputError(f"has no array named {key!r}")
    archive = zipfile.ZipFile(io.BytesIO(data))
    _check_npy(read_member(archive, f"{key}.npy", _NPY_HEADER_BYTES), scalar)
    return np.load(io.BytesIO(read_member(archive, f"{key}.npy")), allow_pickle=False)


def one_band(values: np.ndarray) -> np.ndarray:
    """The single band of an array that may be grey saved as RGB or RGBA, bands first or last."""
    if values.ndim == 2:
        return values
    bands = np.moveaxis(values, -1, 0) if values.shape[-1] <= 4 else values
    if len(bands) == 1:
        return bands[0]
    if len(bands) == 2:
        raise InputError(
            f"has 2 bands: for magnitude and phase, or real and imaginary parts, {_JOIN_THE_PARTS}; "
            f"for two chips or polarisations, {SPLIT_THE_STACK}"
        )
    if not _is_grey(bands[:3]):
        raise InputError(
            f"has {len(bands)} bands that differ: for a colour picture, save one band of amplitude with no "
            f"colour map; for {len(bands)} chips or polarisations, {SPLIT_THE_STACK}"
        )
    return bands[1]


def _is_grey(rgb: np.ndarray) -> bool:
    if rgb.dtype == np.uint8:
        return bool(np.ptp(rgb, axis=0).max() <= 8)  # JPEG leaves a little colour in grey
    return np.array_equal(rgb[:2], rgb[1:], equal_nan=True)
