"""PNG, JPEG, BMP and PGM as a viewer shows them: upright, and at their full depth."""

import io
import struct
from collections.abc import Iterator

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageFile

from sarjax.data.files import MeteredStream, check_shape
from sarjax.errors import InputError

_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "TIFF")


def decode(data: bytes) -> np.ndarray:
    """Pixels of shape (h, w) or (h, w, bands)."""
    try:
        image = Image.open(MeteredStream(data), formats=_FORMATS)
    except Image.UnidentifiedImageError:
        raise InputError("damaged, or not an image in a format that sarjax reads") from None
    check_shape((image.height, image.width))
    values = _pixels(image, data)
    return orient(values, _orientation(image))


def orient(values: np.ndarray, orientation: int | None) -> np.ndarray:
    """Applies the Orientation tag of TIFF and EXIF, whose values 5 to 8 store columns as rows."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return values[::-1] if orientation in (3, 4, 7, 8) else values


def _orientation(image: Image.Image) -> int | None:
    """Asked after decoding, since a PNG may end with its EXIF. Damaged EXIF is ignored, as in viewers."""
    if "exif" not in image.info:
        return None
    exif = Image.Exif()
    try:
        exif.load_from_fp(MeteredStream(image.info["exif"].removeprefix(b"Exif\0\0")))
    except (SyntaxError, struct.error):
        return None
    return exif.get(ExifTags.Base.Orientation)


def _pixels(image: ImageFile.ImageFile, data: bytes) -> np.ndarray:
    if image.format == "PNG" and image.mode in ("RGB", "RGBA") and data[24] == 16:  # IHDR's bit depth
        image.load()
        return _deep_png(data)
    if image.format == "PPM" and image.mode == "RGB" and image.tile[0].codec_name != "raw":
        return _deep_ppm(image, data)
    if image.format == "PPM" and image.mode == "I":
        return np.asarray(image).astype(np.uint16)
    return np.asarray(image.convert("RGB") if image.mode in ("1", "P", "LA", "CMYK") else image)


def _deep_png(data: bytes) -> np.ndarray:
    """Pillow keeps only the high byte of a 16-bit PNG that has colour or alpha."""
    values = imagecodecs.png_decode(data[:8] + b"".join(_critical_chunks(data)))
    return values[..., 0] if values.shape[-1] == 2 else values


def _critical_chunks(png: bytes) -> Iterator[bytes]:
    """Leaves out the compressed text and profiles, which libpng would inflate and keep."""
    start = 8
    while start + 12 <= len(png):
        length, kind = struct.unpack_from(">I4s", png, start)
        if kind in (b"IHDR", b"IDAT", b"IEND"):
            yield png[start : start + length + 12]
        start += length + 12


def _deep_ppm(image: ImageFile.ImageFile, data: bytes) -> np.ndarray:
    """Pillow keeps 16 bits only of grey, so the samples are read as a PGM three times as wide."""
    _, _, offset, arguments = image.tile[0]
    assert isinstance(arguments, tuple)
    magic = b"P2" if data.startswith(b"P3") else b"P5"
    pgm = b"%s %d %d %d\n" % (magic, 3 * image.width, image.height, arguments[-1]) + data[offset:]
    return _pixels(Image.open(io.BytesIO(pgm)), pgm).reshape(image.height, image.width, 3)
