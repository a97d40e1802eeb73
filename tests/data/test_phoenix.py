import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sarjax import InputError, read_chips
from sarjax.data import phoenix
from sarjax.physics.sensor import Sensor

MAGNITUDE = np.arange(1.0, 13.0).reshape(3, 4)
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def parse(data):
    header = phoenix.parse_header(data)
    return phoenix.record("chip", header), phoenix.sensor(header), phoenix.pixels(data, header)


@seeded
@given(st.integers(1, 9), st.integers(1, 9), st.binary(max_size=40), st.floats(0, 360), st.integers(0, 99))
def test_any_chip_reads_back(phoenix_bytes, rows, columns, native, azimuth, seed):
    magnitude, phase = np.random.default_rng(seed).uniform(0, 6, (2, rows, columns))
    record, _, pixels = parse(phoenix_bytes(magnitude, phase, native, TargetAz=azimuth))
    assert record[1:5] == ("T72", azimuth, 17, "132")
    np.testing.assert_allclose(pixels, magnitude * np.exp(1j * phase), atol=1e-5)


def test_every_truncation_is_refused(phoenix_bytes):
    data = phoenix_bytes(MAGNITUDE, Chip_MD5_CheckSum=None)
    for length in range(len(data)):
        with pytest.raises(InputError, match="truncated"):
            parse(data[:length])


@seeded
@given(st.data())
def test_a_changed_byte_is_refused_or_leaves_the_pixels_alone(phoenix_bytes, draw):
    data = bytearray(phoenix_bytes(MAGNITUDE, native=b"native"))
    data[draw.draw(st.integers(0, len(data) - 1))] ^= draw.draw(st.integers(1, 255))
    try:
        pixels = parse(bytes(data))[2]
    except InputError:
        return
    np.testing.assert_array_equal(pixels, MAGNITUDE)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"NumberOfRows": 10**9}, "limit is 2048"),
        ({"NumberOfRows": -3}, "not one chip"),
        ({"NumberOfRows": 2}, "damaged"),
        ({"TargetAz": "nan"}, "TargetAz"),
        ({"TargetAz": None}, "TargetAz"),
        ({"Chip_MD5_CheckSum": "0" * 32}, "checksum"),
    ],
)
def test_a_bad_header_is_named(phoenix_bytes, put, fields, message):
    with pytest.raises(InputError, match=rf"HB00001\.015: .*{message}"):
        read_chips(put("HB00001.015", phoenix_bytes(MAGNITUDE, **fields)))


def test_real_chips_match_their_jpegs(real_data):
    raw = read_chips(real_data / "phoenix")
    jpegs = read_chips(real_data / "mstar", classes=raw.classes.tolist())
    assert (raw.sensor, raw.scaling, len(raw)) == (Sensor(), "clipped", 3)
    for row, path in enumerate(raw.paths):
        twin = jpegs[np.char.endswith(jpegs.paths, path[-11:] + ".jpeg")]
        assert (twin.classes[0], twin.serials[0]) == (raw.classes[row], raw.serials[row])
        assert twin.azimuths_deg[0] == pytest.approx(raw.azimuths_deg[row])
        assert np.corrcoef(twin.images.ravel(), raw.images[row].ravel())[0, 1] > 0.9
