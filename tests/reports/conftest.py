from types import SimpleNamespace

import numpy as np
import pytest
from ml_collections import ConfigDict

from sarjax.data.chips import Chips, Split
from sarjax.evaluation.catalogue import METRICS
from sarjax.reports.provenance import describe_data


def draw(classes, azimuths_deg, depressions_deg=None, seed=0, size=32):
    """A bright pixel at the azimuth, on speckle."""
    images = np.random.default_rng(seed).rayleigh(0.05, (len(classes), size, size)).astype(np.float32)
    angles = np.deg2rad(azimuths_deg)
    rows, columns = (np.round(size / 2 + size / 8 * f).astype(int) for f in (-np.cos(angles), np.sin(angles)))
    images[np.arange(len(classes)), rows, columns] = 1
    return images


def _chips(names, azimuths, size):
    classes, azimuths = np.repeat(names, len(azimuths)), np.tile(azimuths, len(names)).astype(float)
    blank = np.full(len(classes), "")
    images = draw(classes, azimuths, seed=1, size=size)
    return Chips(images, classes, azimuths, np.full(len(classes), np.nan), blank, blank, simulated=True)


def _split(names=("a", "b"), held_out=(90, 145), size=32):
    chips = _chips(list(names), np.arange(0, 360, 5), size)
    tested = (chips.azimuths_deg >= held_out[0]) & (chips.azimuths_deg <= held_out[1])
    return Split(tuple(names), chips[~tested], chips[tested], chips[:0], chips[~tested], "them", "a protocol")


def _scores(value, n):
    scores = dict.fromkeys(METRICS, value) | {"fid": None, "kid": None}
    missing = dict.fromkeys(("fid", "kid"), "the weights could not be had")
    return scores | {"n": n, "intervals": {"ssim": [value - 0.1, value + 0.1]}, "missing": missing}


def _metrics(split, value=0.5):
    real = split.test if len(split.test) else split.train
    row = _scores(value, len(real)) | {
        "per_class": {name: _scores(value, 12) for name in split.class_names},
        "chips": {
            "class": real.classes.tolist(),
            "azimuth_deg": real.azimuths_deg.tolist(),
            "target_ssim": [value] * len(real),
        },
    }
    return row | {
        "data": describe_data(split),
        "references": {"real": row, "nearest_training": row},
        "judges": {},
        "missing_references": {"second_look": "there is one look only"},
        "missing_validations": {},
        "comparison": {"description": "Compared.", "judges": None, "samples_per_chip": 1},
        "inception": None,
        "run": {
            "finished": True,
            "kimg": 2.0,
            "train_seconds": 90.0,
            "device": "cpu",
            "commit": "abc1234",
            "aids": True,
        },
    }


@pytest.fixture(scope="session")
def stand_in():
    """Makers of a small split and of its metrics, a render, and a config."""
    config = ConfigDict({"name": "holdout", "method": "ascgan", "scale": "smoke", "seed": 0})
    config.aids = ConfigDict({"enabled": True})
    return SimpleNamespace(split=_split, metrics=_metrics, render=draw, config=config)
