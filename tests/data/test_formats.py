import io
import struct
import tracemalloc
import zipfile
import zlib

import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
from PIL import Image, ImageOps

from sarjax import InputError
from sarjax.data import arrays, files, matlab, sample

DEEP = np.random.default_rng(0).integers(0, 2**16, (10, 12), np.uint16)
GREY = (DEEP >> 8).astype(np.uint8)
OPAQUE = np.full_like(DEEP, 2**16 - 1)
ONE_FILE_EACH = r"file of its own, such as np\.save.*manifest"


def written(save, *args, **options):
    stream = io.BytesIO()
    save(stream, *args, **options)
    return stream.getvalue()


def tiff(values, **options):
    return written(tifffile.imwrite, values, **options)


def picture(values, form, mode=None, **options):
    return written(Image.fromarray(values).convert(mode).save, form, **options)


def read(data):
    return arrays.one_band(arrays.decode_picture(data))


def assert_same(values, expected):
    np.testing.assert_array_equal(values, expected, strict=True)


def retagged(data, **tags):
    stream = io.BytesIO(data)
    with tifffile.TiffFile(stream) as file:
        for name, value in tags.items():
            file.pages[0].tags[name].overwrite(value)
    return stream.getvalue()


def with_strip(data, strip):
    return retagged(data + strip, StripOffsets=len(data), StripByteCounts=len(strip))


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def exif(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    return tags


@pytest.mark.parametrize("compression", [None, "lzw", "zlib", "packbits", "zstd"])
@pytest.mark.parametrize("values", [GREY, DEEP])
def test_white_is_zero(values, compression):
    inverse = np.iinfo(values.dtype).max - values
    assert_same(read(tiff(inverse, photometric="miniswhite", compression=compression)), values)


def test_white_is_zero_in_jpeg_strips():
    black, white = (tiff(GREY, photometric=p, compression="jpeg") for p in ("minisblack", "miniswhite"))
    assert_same(read(white), 255 - read(black))


def test_a_tiff_that_does_not_say_is_black_at_zero():
    data = tiff(GREY).replace(struct.pack("<HHI", 262, 3, 1), struct.pack("<HHI", 263, 3, 1))
    assert_same(read(data), GREY)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(orientation):
    for form in ("JPEG", "PNG"):
        data = picture(GREY, form, exif=exif(orientation))
        assert_same(read(data), np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data)))))
    order = Image.fromarray(np.arange(GREY.size, dtype=np.uint8).reshape(GREY.shape))
    order.getexif()[274] = orientation
    order = np.asarray(ImageOps.exif_transpose(order))

    tag = {"extratags": [(274, "H", 1, orientation)]}
    planes = tiff(np.stack([DEEP] * 3), photometric="rgb", planarconfig="separate", **tag)
    png = imagecodecs.png_encode(np.dstack([DEEP] * 3))
    png = png[:-12] + png_chunk(b"eXIf", exif(orientation).tobytes()[6:]) + png[-12:]
    for data in (tiff(DEEP, **tag), tiff(DEEP[None], compression="lzw", **tag), planes, png):
        assert_same(read(data), DEEP.ravel()[order])
    unturned = read(tiff(GREY, compression="jpeg"))
    assert_same(read(tiff(GREY, compression="jpeg", **tag)), unturned.ravel()[order])


@pytest.mark.parametrize("damage", [b"", b"II*\0", b"not a directory"])
def test_damaged_exif_is_ignored(damage):
    assert_same(read(picture(GREY, "PNG", exif=b"Exif\0\0" + damage)), GREY)


@pytest.mark.parametrize("form", ["PNG", "BMP", "TIFF"])
def test_a_grey_palette(form):
    image = Image.fromarray(255 - GREY)
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    assert_same(read(written(image.save, form)), GREY)


def test_one_bit():
    bits = GREY > 127
    for data in (
        picture(bits, "PNG"),
        picture(bits, "TIFF"),
        picture(bits, "TIFF", compression="group4"),
        tiff(~bits, photometric="miniswhite"),
    ):
        assert_same(read(data), bits * np.uint8(255))


@pytest.mark.parametrize(("form", "mode"), [("PNG", "LA"), ("TIFF", "LA"), ("TIFF", "CMYK"), ("PPM", "RGB")])
def test_eight_bit_grey_in_other_modes(form, mode):
    assert_same(read(picture(GREY, form, mode)), GREY)


@pytest.mark.parametrize("bands", [[DEEP], [DEEP, OPAQUE], [DEEP] * 3, [DEEP] * 3 + [OPAQUE]])
def test_sixteen_bits_survive_colour_and_alpha(bands):
    values = np.dstack(bands).squeeze()
    assert_same(read(imagecodecs.png_encode(values)), DEEP)
    options = {
        "photometric": "rgb" if len(bands) > 2 else "minisblack",
        "extrasamples": ["unassalpha"] if len(bands) in (2, 4) else None,
    }
    assert_same(read(tiff(values, compression="lzw", **options)), DEEP)


@pytest.mark.parametrize("maxval", [1023, 4095, 65535])
@pytest.mark.parametrize(("magic", "bands"), [(b"P2", 1), (b"P3", 3), (b"P5", 1), (b"P6", 3)])
def test_deep_pgm_and_ppm(magic, bands, maxval):
    values = DEEP & maxval
    samples = np.repeat(values, bands).astype(">u2")
    body = samples.tobytes() if magic in (b"P5", b"P6") else " ".join(map(str, samples)).encode()
    decoded = read(b"%s\n# a comment\n12 10\n%d\n" % (magic, maxval) + body)
    assert_same(decoded, np.rint(values / maxval * 65535).astype(np.uint16))


def test_twelve_bit_tiff():
    values = DEEP >> 4
    bits = np.unpackbits(values.astype(">u2").reshape(-1, 1).view(np.uint8), axis=1)[:, 4:]
    data = with_strip(retagged(tiff(values), BitsPerSample=12), np.packbits(bits).tobytes())
    assert_same(read(data), np.rint(values / 4095 * 65535).astype(np.uint16))


@pytest.mark.parametrize("compression", ["lzw", "zlib", "packbits", "zstd", "lzma"])
@pytest.mark.parametrize("dtype", ["i2", "u4", "f2", "f4", "f8", "c8", "c16"])
def test_codecs_and_predictors(compression, dtype):
    values = (DEEP / 7 + 1j * GREY if dtype[0] == "c" else DEEP / 7).astype(dtype)
    for options in ({}, {"tile": (16, 16), "byteorder": ">"}, {"predictor": dtype[0] != "c"}):
        assert_same(read(tiff(values, compression=compression, **options)), values)


@pytest.mark.parametrize("compression", [None, "lzw"])
def test_a_truncated_tiff_is_not_padded(compression):
    with pytest.raises(InputError, match="truncated"):
        read(tiff(DEEP, compression=compression, rowsperstrip=4)[:-20])


def test_overviews_are_not_a_stack():
    stream = io.BytesIO()
    with tifffile.TiffWriter(stream) as file:
        file.write(DEEP, metadata=None)
        file.write(DEEP[::5, ::2], metadata=None, subfiletype=1)
    assert_same(read(stream.getvalue()), DEEP)


@pytest.mark.parametrize("count", [2, 3, 4, 5, 40])
def test_a_stack_is_told_to_split(count):
    stack = np.stack([np.roll(GREY, shift) for shift in range(count)])
    pages = [Image.fromarray(chip) for chip in stack]
    for decode, data in (
        (arrays.decode_npy, written(np.save, stack)),
        (arrays.decode_npy, written(np.save, np.dstack(list(stack)))),
        (arrays.decode_npy, written(np.save, stack[:, None])),
        (arrays.decode_npz, written(np.savez, images=stack, labels=np.arange(count))),
        (arrays.decode_npz, written(np.savez, *stack)),
        (arrays.decode_tiff, tiff(stack, photometric="minisblack")),
        (arrays.decode_tiff, written(pages[0].save, "TIFF", save_all=True, append_images=pages[1:])),
        (sample.decode_mat, written(scipy.io.savemat, {"complex_img": np.dstack(list(stack))})),
    ):
        with pytest.raises(InputError, match=ONE_FILE_EACH):
            arrays.one_band(decode(data))


def test_magnitude_and_phase_are_told_to_join():
    bands = np.dstack([DEEP, GREY]).astype(np.float32)
    for decode, data in (
        (arrays.decode_npy, written(np.save, bands)),
        (arrays.decode_npz, written(np.savez, magnitude=DEEP, phase=GREY)),
        (arrays.decode_tiff, tiff(bands)),
        (arrays.decode_tiff, tiff(bands, photometric="minisblack", planarconfig="contig")),
    ):
        with pytest.raises(InputError, match=r"one complex array.*np\.exp\(1j \* phase\)"):
            arrays.one_band(decode(data))


def test_an_npz_needs_no_name_for_its_one_image():
    assert_same(arrays.decode_npz(written(np.savez, chip=DEEP, azimuth=[[3.0]], axis=np.arange(5))), DEEP)
    assert_same(arrays.decode_npz(written(np.savez, mask=GREY, comp=DEEP)), DEEP)
    with pytest.raises(InputError, match="no 2-D array"):
        arrays.decode_npz(written(np.savez, azimuth=3.0))


def test_a_v73_mat_is_told_to_save_as_v7():
    header = b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM"
    with pytest.raises(InputError, match=r"v7\.3.*'-v7'"):
        sample.decode_mat(header.ljust(512, b"\0") + b"\x89HDF\r\n\x1a\n")


@pytest.mark.parametrize("options", [{}, {"do_compression": True}, {"format": "4"}])
def test_mat_versions(options):
    data = written(scipy.io.savemat, {"note": "x", "complex_img": 1j * DEEP}, **options)
    assert_same(sample.decode_mat(data)[0], 1j * DEEP.T)


@pytest.fixture
def small_memory():
    """Fails a test that allocates 16 MiB. The bombs below inflate to 64 MiB or more."""
    tracemalloc.start()
    yield
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**24


@pytest.fixture(scope="module")
def deflated_zeros():
    return zlib.compress(bytes(2**26))


def test_a_strip_is_held_to_its_size(deflated_zeros, small_memory):
    data = with_strip(tiff(np.tile(DEEP, (4, 4)), compression="zlib"), deflated_zeros)
    with pytest.raises(InputError, match="do not unpack to the size"):
        read(data)


@pytest.mark.parametrize(
    ("tags", "message"),
    [
        ({"TileWidth": 2**15, "TileLength": 2**15}, "past the limit"),
        ({"TileWidth": 2**15}, "past the limit"),
        ({"TileWidth": 1, "TileLength": 1, "ImageWidth": 2048, "ImageLength": 2048}, "past the limit"),
        ({"SamplesPerPixel": 60000}, "not one chip"),
        ({"Compression": 34712}, "JPEG2000.*LZW or Deflate"),
    ],
)
def test_a_tiff_is_refused_by_its_layout(tags, message, small_memory):
    with pytest.raises(InputError, match=message):
        read(retagged(tiff(DEEP, tile=(16, 16), compression="zlib", metadata=None), **tags))


def test_tags_that_share_their_bytes(small_memory):
    tags = struct.pack("<HHII", 270, 2, 2**16, 8) * 4000
    directory = (b"II*\0" + struct.pack("<IH", 8, 4000) + tags + bytes(4)).ljust(2**17, b"x")
    with pytest.raises(InputError, match="same bytes"):
        read(directory)


def test_png_text_is_held_to_a_limit(deflated_zeros, small_memory):
    png = imagecodecs.png_encode(np.dstack([DEEP] * 3))
    with pytest.raises(ValueError, match="too large"):
        read(png[:33] + png_chunk(b"zTXt", b"note\0\0" + deflated_zeros) + png[33:])


def test_any_mat_variable_counts_towards_the_limit(deflated_zeros, small_memory, monkeypatch):
    monkeypatch.setattr(matlab, "MAX_FILE_BYTES", 2**20)
    data = written(scipy.io.savemat, {"complex_img": DEEP})
    with pytest.raises(InputError, match="unpack past the limit"):
        sample.decode_mat(data + struct.pack("=II", 15, len(deflated_zeros)) + deflated_zeros)


def test_a_mat_variable_cannot_hide_behind_its_namesake():
    first, second = (written(scipy.io.savemat, {"complex_img": value}) for value in ({"a": 1}, DEEP))
    with pytest.raises(InputError, match="two variables of one name"):
        sample.decode_mat(first + second[128:])


def test_an_npz_member_is_held_to_the_limit(monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("comp.npy", written(np.save, DEEP) + bytes(2**21))
    with pytest.raises(InputError, match="past the limit"):
        arrays.decode_npz(stream.getvalue())
