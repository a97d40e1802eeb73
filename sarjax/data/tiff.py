"""TIFF as a viewer shows it, at full depth. The layout is checked before any strip is inflated."""

import math
import operator

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage, TiffPageSeries

from sarjax.data import pictures
from sarjax.data.files import MAX_FILE_BYTES, MAX_SIDE, SPLIT_THE_STACK, MeteredStream, check_shape
from sarjax.errors import InputError

# These decode into a buffer of the strip's size. JPEG 2000, LERC and the like trust a header of their own.
_BOUNDED_CODECS = (
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.DEFLATE,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.PACKBITS,
    COMPRESSION.LZMA,
    COMPRESSION.ZSTD,
)
# Pillow's libtiff holds a JPEG strip to its stated size, and converts colour spaces.
_PILLOW_CODECS = (
    COMPRESSION.JPEG,
    COMPRESSION.OJPEG,
    COMPRESSION.CCITTRLE,
    COMPRESSION.CCITTFAX3,
    COMPRESSION.CCITTFAX4,
)
_PILLOW_COLOURS = (PHOTOMETRIC.SEPARATED, PHOTOMETRIC.YCBCR)
_MAX_TILES = 4 * (MAX_SIDE // 16) ** 2  # four bands in the smallest tiles that TIFF allows
# Microscopes' metadata can describe any number of pages, in any number of files.
_DIALECTS = ("ome", "imagej", "lsm", "mmstack", "ndtiff", "ndpi", "scanimage", "stk", "fluoview", "sis")
_NO_DIALECTS = {f"is_{dialect}": False for dialect in _DIALECTS}


def is_tiff(data: bytes) -> bool:
    return data.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"))


def decode_tiff(data: bytes) -> np.ndarray:
    """Pixels of shape (h, w) or (h, w, bands)."""
    with tifffile.TiffFile(MeteredStream(data), **_NO_DIALECTS) as tiff:  # type: ignore[arg-type]
        series = _only_series(tiff)
        page = series.keyframe
        _check_layout(series)
        _check_complete(series, len(data))
        if page.compression in _PILLOW_CODECS or page.photometric in _PILLOW_COLOURS:
            return pictures.decode(data)
        values = _bands_last(_unpack(series), page)
        return pictures.orient(_as_shown(values, page), page.tags.valueof("Orientation"))


def _only_series(tiff: tifffile.TiffFile) -> TiffPageSeries:
    """The one image, beside any overviews and masks. tifffile saves (h, w, 2) as h pages two pixels wide."""
    if len(tiff.pages) <= MAX_SIDE:
        found = [one for one in tiff.series if not (one.keyframe.is_reduced or one.keyframe.is_mask)]
        found = found or list(tiff.series)
        if not found:
            raise InputError("a TIFF with no image in it")
        if len(found) == 1 and (len(found[0]) == 1 or found[0].keyframe.imagewidth <= 4):
            return found[0]
    raise InputError(f"a TIFF of {len(tiff.pages):,} pages is not one chip: {SPLIT_THE_STACK}")


def _check_layout(series: TiffPageSeries) -> None:
    page = series.keyframe
    check_shape(_without_leading_ones(series.shape))
    if page.compression not in _BOUNDED_CODECS + _PILLOW_CODECS:
        codec = getattr(page.compression, "name", page.compression)
        raise InputError(f"compression {codec} cannot be read in bounded memory: save it with LZW or Deflate")
    if max(series.nbytes, math.prod(page.chunks) * series.dtype.itemsize) > MAX_FILE_BYTES:
        raise InputError(f"its pixels or tiles unpack past the limit of {MAX_FILE_BYTES >> 20} MiB a file")
    if max(page.chunks) > MAX_SIDE or len(series) * math.prod(page.chunked) > _MAX_TILES:
        raise InputError(
            f"its tiles of shape {page.chunks} are past the limit of {MAX_SIDE} a side and {_MAX_TILES:,} "
            "a file: save it in strips"
        )


def _check_complete(series: TiffPageSeries, length: int) -> None:
    """tifffile would fill in what is missing with zeros."""
    for page in series:
        if page is None or max(map(operator.add, page.dataoffsets, page.databytecounts), default=0) > length:
            raise InputError("truncated: it ends before its pixels do")


def _unpack(series: TiffPageSeries) -> np.ndarray:
    try:
        return series.asarray(maxworkers=1)
    except RuntimeError as error:  # what every codec's own error derives from
        raise InputError(f"damaged: its pixels do not unpack to the size it states ({error})") from error


def _without_leading_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    return _without_leading_ones(shape[1:]) if len(shape) > 2 and shape[0] == 1 else shape


def _bands_last(values: np.ndarray, page: TiffPage) -> np.ndarray:
    values = values.reshape(_without_leading_ones(values.shape))
    return np.moveaxis(values, 0, -1) if page.axes.startswith("S") else values


def _as_shown(values: np.ndarray, page: TiffPage) -> np.ndarray:
    """Drops a grey image's alpha, looks up a palette, and makes zero black."""
    if page.samplesperpixel == 2 and {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA} & {*page.extrasamples}:
        values = values[..., 0]
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        palette = page.colormap if values.itemsize > 1 else (page.colormap >> 8).astype(np.uint8)
        return palette.T[values.astype(np.uint16)]
    if values.dtype.kind not in "bu" or isinstance(page.bitspersample, tuple):
        return values
    values = _full_range(values, page.bitspersample)
    white_is_zero = page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE
    return ~values if white_is_zero else values


def _full_range(values: np.ndarray, bits: int) -> np.ndarray:
    """Stretches packed samples, of 1 or 12 bits say, so that white is the largest value of their type."""
    if bits == 8 * values.itemsize:
        return values
    dtype = np.dtype(f"u{values.itemsize}")
    return np.rint(values * (np.iinfo(dtype).max / (2**bits - 1))).astype(dtype)
