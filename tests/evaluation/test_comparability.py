"""Anybody's chips are scored only against real chips that they can be compared with."""

import dataclasses

import numpy as np
import pytest
from scipy import ndimage

from sarjax import InputError, read_chips
from sarjax.configs.loading import load_config
from sarjax.evaluation import scorer
from sarjax.evaluation.sets import match_chips

SOME = slice(None, None, 6)


def score(generated, real, overrides=None, **sets):
    quick = {"evaluation.inception": False, "evaluation.image_quality": False, "evaluation.references": False}
    config = load_config("custom:scale=smoke", quick | (overrides or {}))
    return match_chips(config, generated, real, **sets).scores(config)


def changed(chips, **columns):
    return dataclasses.replace(chips, **columns)


def test_rows_marked_train_serve_the_copy_check_alone(saved, tanks):
    real = read_chips(saved(split=["test", "train", "train", "train"] * 12))
    with pytest.raises(InputError, match=r"no generated chip.*36 real chips are not marked test"):
        score(real[real.splits == "train"], real)
    copies = changed(tanks[1::4], azimuths_deg=tanks.azimuths_deg[::4])
    metrics = score(copies, real)
    assert (
        metrics["n"] == 12
        and metrics["ssim"] < 0.5
        and metrics["copy_distance"] == pytest.approx(0, abs=1e-3)
    )
    with pytest.raises(InputError, match="every real chip is marked as a training chip"):
        score(copies, real[real.splits == "train"])


@pytest.mark.parametrize(
    ("pixels", "sizes"),
    [
        (lambda chip: ndimage.zoom(chip, 2, order=1), "256 pixels wide and the real ones 128"),
        (lambda chip: chip[::2, ::2], "64 pixels wide and the real ones 128"),
    ],
)
def test_other_sizes_are_refused(saved, tanks, pixels, sizes):
    other = read_chips(saved(pixels=pixels, rows=SOME))
    with pytest.raises(InputError, match=sizes):
        score(other, tanks)
    with pytest.raises(InputError, match="pixels wide"):
        score(tanks, other)


def test_real_chips_with_more_clutter_round_them_are_cropped(saved, tanks):
    wider = read_chips(saved(pixels=lambda chip: np.pad(chip, 15, "reflect"), rows=SOME))
    assert score(tanks[SOME], wider)["ssim"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("turn", "words"), [(np.transpose, "transposed"), (np.fliplr, "mirrored left to right")]
)
def test_a_set_the_other_way_up_is_refused(tanks, turn, words):
    turned = changed(tanks[1::6], images=np.stack(list(map(turn, tanks.images[1::6]))))
    with pytest.raises(InputError, match=f"only when {words}"):
        score(turned, tanks)
    assert score(turned, tanks, {"data.check_conventions": False})["ssim"] < 0.5


def test_other_scalings_are_refused_or_pointed_out(tanks, caplog):
    with pytest.raises(InputError, match="scaling is db and the real ones' clipped"):
        score(changed(tanks, scaling="db"), tanks)
    metrics = score(changed(tanks[SOME], images=np.minimum(2 * tanks.images[SOME], 1)), tanks)
    assert "2 times as bright as the real: their scalings seem to differ" in caplog.text
    assert "scalings seem to differ" in metrics["comparison"]["description"]


def test_pairs_come_from_the_same_depression_and_spelling(tanks):
    some = tanks[np.repeat([0, 9], 3)]
    images = np.where(np.arange(6)[:, None, None] % 3 == 2, some.images, some.images[::-1])
    labels = {"depressions_deg": np.tile([45.0, 17, 17], 2), "classes": np.tile(["T72", "T-72", "T72"], 2)}
    real = changed(some, images=images, **labels)
    assert score(real[2::3], real)["ssim"] == pytest.approx(1)


def test_sets_with_no_labels_get_the_scores_that_need_none(saved, tanks, monkeypatch):
    class MeanRows:
        record = None
        features = remembered_features = staticmethod(lambda images: images.mean(2))

    monkeypatch.setattr(scorer.Scorer, "_load_inception", lambda self: MeanRows)
    monkeypatch.setattr(MeanRows, "record", {"name": "rows", "standard": False})
    folders = saved("a", rows=slice(0, None, 2)), saved("b", rows=slice(1, 40, 2))
    for folder in folders:
        (folder / "manifest.csv").unlink()
    metrics = score(*map(read_chips, folders), {"evaluation.inception": True}, training=tanks)
    assert metrics["n"] == 20 and metrics["fid"] > 0 and metrics["copy_distance"] < 1e-3
    assert metrics["ssim"] is None and "azimuths" in metrics["missing"]["ssim"]
