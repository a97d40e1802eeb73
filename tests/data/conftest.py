import hashlib

import numpy as np
import pytest
from PIL import Image


@pytest.fixture(scope="session")
def phoenix_bytes():
    """Builds a raw MSTAR file from the format's description. A field set to None is left out."""

    def build(magnitude, phase=None, native=b"", **fields):
        planes = np.stack([magnitude, np.zeros_like(magnitude) if phase is None else phase])
        body = native + planes.astype(">f4").tobytes()
        header = {
            "PhoenixHeaderLength": "#####",
            "native_header_length": len(native),
            "Chip_MD5_CheckSum": hashlib.md5(body).hexdigest(),
            "NumberOfColumns": magnitude.shape[1],
            "NumberOfRows": magnitude.shape[0],
            "TargetType": "t72_tank",
            "TargetSerNum": "132",
            "TargetAz": 10.5,
            "DesiredDepression": 17,
        } | fields
        lines = "".join(f"{key}= {value}\n" for key, value in header.items() if value is not None)
        text = f"\n[PhoenixHeaderVer01.04]\n{lines}[EndofPhoenixHeader]\n"
        return text.replace("#####", f"{len(text):05d}").encode() + body

    return build


@pytest.fixture
def put(tmp_path):
    """Writes a file below tmp_path: text, bytes, an array, or by default a small noise image."""
    rng = np.random.default_rng(0)

    def write(name, content=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            content = rng.integers(0, 256, (8, 8), np.uint8)
        if isinstance(content, str | bytes):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        elif path.suffix == ".npy":
            np.save(path, content)
        else:
            Image.fromarray(content).save(path)
        return path

    return write


@pytest.fixture
def data_set(put):
    """Writes a noise image for each row of labels, and their manifest."""

    def write(rows, columns="class,azimuth_deg"):
        lines = [",".join([put(f"{i}.png").name, *map(str, row)]) for i, row in enumerate(rows)]
        return put("manifest.csv", "\n".join([f"path,{columns}", *lines]))

    return write
