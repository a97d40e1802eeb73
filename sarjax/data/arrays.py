"""General image and array formats. Each header is checked before its pixels are decoded."""

import io
import zipfile

import numpy as np
import tifffile
from PIL import Image
from tifffile import COMPRESSION

from sarjax.data.files import check_shape, read_member
from sarjax.errors import InputError

_BUILT_IN_CODECS = (COMPRESSION.NONE, COMPRESSION.DEFLATE, COMPRESSION.ADOBE_DEFLATE)


def decode_picture(data: bytes) -> np.ndarray:
    """PNG, JPEG, BMP, PGM, or a TIFF that tifffile has no codec for."""
    try:
        image = Image.open(io.BytesIO(data), formats=("JPEG", "PNG", "BMP", "PPM", "TIFF"))
    except Image.UnidentifiedImageError:
        raise InputError("damaged, or not an image in a format that sarjax reads") from None
    check_shape((image.height, image.width))
    return np.asarray(image.convert("RGB") if image.mode in ("1", "P", "LA", "CMYK") else image)


def decode_tiff(data: bytes) -> np.ndarray:
    with tifffile.TiffFile(io.BytesIO(data)) as tiff:
        check_shape(tiff.series[0].shape)
        page = tiff.series[0].keyframe
        plain = page.compression in _BUILT_IN_CODECS and page.predictor < 3
        return tiff.asarray() if plain and page.colormap is None else decode_picture(data)


def decode_npy(data: bytes, scalar: bool = False) -> np.ndarray:
    stream, npy = io.BytesIO(data), np.lib.format
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    if dtype.kind not in ("iufSU" if scalar else "biufc") or dtype.itemsize > 256:
        raise InputError(f"holds values of type {dtype}, not numbers")
    if not scalar:
        check_shape(shape)
    elif set(shape) - {1}:
        raise InputError(f"holds an array of shape {shape} where one number belongs")
    return np.load(io.BytesIO(data), allow_pickle=False)


def has_array(npz: bytes, key: str) -> bool:
    return f"{key}.npy" in zipfile.ZipFile(io.BytesIO(npz)).namelist()


def decode_number(npz: bytes, key: str) -> float:
    number = float(decode_npz(npz, key, scalar=True).item())
    if not np.isfinite(number):
        raise InputError(f"{key} is {number}")
    return number


def decode_npz(data: bytes, key: str, scalar: bool = False) -> np.ndarray:
    if not has_array(data, key):
        raise InputError(f"has no array named {key!r}")
    return decode_npy(read_member(zipfile.ZipFile(io.BytesIO(data)), f"{key}.npy"), scalar)


def one_band(values: np.ndarray) -> np.ndarray:
    """The single band of an array that may be grey saved as RGB or RGBA, bands first or last."""
    if values.ndim == 2:
        return values
    bands = np.moveaxis(values, -1, 0) if values.shape[-1] <= 4 else values
    if len(bands) == 1:
        return bands[0]
    tolerance = 8 if values.dtype == np.uint8 else 0  # JPEG leaves a little colour in grey
    if len(bands) not in (3, 4) or np.ptp(bands[:3], axis=0).max() > tolerance:
        raise InputError(
            f"has {len(bands)} bands that differ: save one band of amplitude, with no colour map"
        )
    return bands[1]
