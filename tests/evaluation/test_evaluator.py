"""Generators with known faults, scored on two simulated vehicles by judges that really train."""

import dataclasses
import json

import numpy as np
import pytest
from scipy import ndimage

from sarjax.auxiliary.supervised import Supervised
from sarjax.configs.evaluation import EvaluationOptions
from sarjax.configs.loading import check_config, load_config
from sarjax.data.chips import Split
from sarjax.data.simulation import simulate_chips
from sarjax.errors import InputError
from sarjax.evaluation import scorer
from sarjax.evaluation.catalogue import DIVERSITY_PARTS, JUDGED, METRICS, REFERENCE_ROWS
from sarjax.evaluation.evaluator import RunEvaluator
from sarjax.evaluation.inception import DownloadError
from sarjax.evaluation.pairing import nearest_view
from sarjax.evaluation.sets import match_chips
from sarjax.physics.regions import target_mask

CLASSES = ("crane", "scout")
SIZE = 64


def views(azimuths, depression, seed):
    return simulate_chips(np.repeat(CLASSES, len(azimuths)), np.tile(azimuths, 2), depression, seed, SIZE)


def honest(classes, azimuths, depressions, seed):
    return simulate_chips(classes, azimuths, depressions, 100 + seed, SIZE).images


def evaluate_run(render, split, config, **options):
    return RunEvaluator(split, config).run(render, **options)


def settings(**changes):
    config = load_config("custom:scale=smoke")
    config.auxiliary.recognizer.update(steps=400, widths=(16, 32))
    config.auxiliary.extractor.steps = 150
    config.evaluation.update(worst_judge_error_deg=45.0, least_judge_accuracy=0.8)
    config.evaluation.update({"image_quality": False, "references": False, "samples_per_chip": 1} | changes)
    check_config(config)
    return config


@pytest.fixture(scope="module")
def split():
    train, test = views(np.arange(0.0, 360, 30), 15, 1), views(np.arange(15.0, 360, 30), 15, 2)
    return Split(CLASSES, train, test, train[:0], views(np.arange(0.0, 360, 5), 17, 3), "chips at 17°", "")


@pytest.fixture(scope="module")
def baseline(split):
    return evaluate_run(honest, split, settings(image_quality=True, references=True))


def clearly_above(a, b, key):
    return a["intervals"][key][0] > b["intervals"][key][1]


def test_every_row_is_strict_json_with_a_score_or_a_reason(baseline):
    assert json.loads(json.dumps(baseline, allow_nan=False)) == baseline
    assert list(baseline["references"]) == list(REFERENCE_ROWS)
    assert set(baseline["missing"]) == {"fid", "kid", "paper_cmae_deg", *DIVERSITY_PARTS}
    for row in (baseline, *baseline["references"].values()):
        assert {len(column) for column in row["chips"].values()} == {24}
        for scores in (row, *row["per_class"].values()):
            assert set(scores["missing"]) == {key for key in METRICS if scores[key] is None}
            assert set(scores["intervals"]) == set(METRICS) - set(scores["missing"])
            assert all(
                low - 1e-6 <= scores[key] <= high + 1e-6 for key, (low, high) in scores["intervals"].items()
            )


def test_classes_and_chips_add_up_to_the_whole(baseline):
    assert np.mean([baseline["per_class"][name]["ssim"] for name in CLASSES]) == pytest.approx(
        baseline["ssim"]
    )
    assert np.mean(baseline["chips"]["angle_error_deg"]) == pytest.approx(baseline["cmae_deg"], abs=1e-3)
    assert set(baseline["chips"]["training_gap_deg"]) == {15}


def test_the_judges_do_not_score_the_chips_they_learnt_from(baseline):
    assert "learnt" in baseline["references"]["second_look"]["missing"]["cmae_deg"]
    assert baseline["references"]["real"]["cmae_deg"] < 45


def test_the_mirrored_copy_of_a_symmetric_target_is_the_target(split):
    left = split.test[split.test.azimuths_deg < 180]
    mirrors = dataclasses.replace(left, images=left.images[:, :, ::-1], azimuths_deg=360 - left.azimuths_deg)
    halves = dataclasses.replace(split, train=mirrors, test=left)
    rows = evaluate_run(honest, halves, settings(references=True))["references"]
    assert rows["mirrored"]["ssim"] == pytest.approx(1) and rows["nearest_training"]["ssim"] < 0.5


def test_a_judge_that_fails_on_real_chips_gives_no_score(split, baseline):
    config = settings(paper_cmae=True, references=True)
    config.auxiliary.recognizer.steps = config.auxiliary.extractor.steps = 1
    metrics = evaluate_run(honest, split, config)
    for row in (metrics, metrics["per_class"]["crane"], metrics["references"]["mirrored"]):
        assert [row[key] for key in (*JUDGED, "sar_fd", "afs")] == [None] * 7
        assert row["ssim"] > 0
    error = metrics["judges"]["recognizer"]["on_real"]["cmae_deg"]
    assert f"errs by {error:.0f}° on the real chips" in metrics["missing"]["cmae_deg"]
    assert metrics["judges"]["recognizer"]["settings"]["steps"] == 1
    assert metrics["judges"]["extractor"]["identity"] != baseline["judges"]["extractor"]["identity"]


def test_only_the_judges_that_a_score_needs_are_trained(split, baseline, monkeypatch):
    assert list(baseline["judges"]) == ["recognizer", "extractor"]
    assert (
        baseline["judges"]["recognizer"]["on_real"]["cmae_deg"] == baseline["references"]["real"]["cmae_deg"]
    )
    monkeypatch.setattr(Supervised, "trained", lambda *_: pytest.fail("trained"))
    metrics = evaluate_run(
        honest, dataclasses.replace(split, reference=split.reference[:0]), settings(afs=False)
    )
    assert metrics["judges"] == {} and metrics["ssim"] == baseline["ssim"]


@pytest.mark.parametrize("chips", [1, 60, 180, 2425])
def test_one_flip_moves_cmae_by_half_a_degree_at_most(chips):
    assert 180 / (chips * EvaluationOptions().samples(chips)) <= 0.5


def test_diversity_is_split_between_z_and_the_noise(split):
    def render(classes, azimuths, depressions, seed, noise_seed=None):
        return split.test.images + 0.03 * seed + 0.01 * (seed if noise_seed is None else noise_seed)

    metrics = evaluate_run(render, split, settings(samples_per_chip=2), has_noise_seed=True)
    assert [metrics[key] for key in ("diversity", *DIVERSITY_PARTS)] == pytest.approx(
        [0.04, 0.03, 0.01], rel=1e-3
    )


def test_collapse_is_caught_by_diversity(split, baseline):
    def one_target(classes, azimuths, depressions, seed):
        fixed, fresh = (honest(classes, azimuths, depressions, draw) for draw in (0, seed))
        return np.where(target_mask(SIZE, SIZE), fixed, fresh)

    assert evaluate_run(one_target, split, settings())["diversity"] == 0
    assert baseline["diversity"] == pytest.approx(baseline["references"]["second_look"]["diversity"], rel=0.5)


def test_copying_is_caught_by_the_distance_to_training_chips(split, baseline):
    copies = split.train.images[nearest_view(split.test, split.train)[0]]
    metrics = evaluate_run(lambda *_: copies + 0.01, split, settings())
    assert metrics["copy_distance"] == pytest.approx(0.01, rel=1e-3)
    assert baseline["copy_distance"] == pytest.approx(
        baseline["references"]["real"]["copy_distance"], rel=0.2
    )


def test_blur_is_caught_by_enl(split, baseline):
    metrics = evaluate_run(
        lambda *asked: ndimage.gaussian_filter(honest(*asked), (0, 2, 2)), split, settings()
    )
    assert metrics["delta_enl"] > 5 * baseline["delta_enl"]


def test_white_clutter_passes_enl_and_bve_but_not_the_autocorrelation(split, baseline):
    def whitened(*asked):
        images, clutter = honest(*asked), ~target_mask(SIZE, SIZE)
        images[:, clutter] = np.random.default_rng(0).permuted(images[:, clutter], axis=1)
        return images

    metrics = evaluate_run(whitened, split, settings())
    assert [metrics["delta_enl"], metrics["bve"]] == pytest.approx(
        [baseline["delta_enl"], baseline["bve"]], rel=1e-3
    )
    assert metrics["speckle_acf_error"] > 5 * baseline["speckle_acf_error"]


def test_shuffled_angles_are_caught_by_cmae(split, baseline):
    def shuffled(classes, azimuths, depressions, seed):
        return honest(classes, np.random.default_rng(0).permutation(azimuths), depressions, seed)

    metrics = evaluate_run(shuffled, split, settings())
    assert clearly_above(metrics, baseline, "cmae_deg")
    assert clearly_above(metrics, baseline, "median_angle_error_deg")


def test_turning_back_to_front_is_caught_by_flips(split, baseline):
    metrics = evaluate_run(
        lambda classes, azimuths, *rest: honest(classes, azimuths + 180, *rest), split, settings()
    )
    assert clearly_above(metrics, baseline, "flip_rate")


def test_the_wrong_vehicle_is_caught_by_accuracy(split, baseline):
    metrics = evaluate_run(lambda classes, *rest: honest(classes[::-1], *rest), split, settings())
    assert clearly_above(baseline, metrics, "class_accuracy")


def test_more_draws_are_averaged_but_leave_the_frechet_distances_n_alone(split, baseline):
    metrics = evaluate_run(honest, split, settings(samples_per_chip=3))
    alone = [baseline["ssim"], *(evaluate_run(honest, split, settings(seed=seed))["ssim"] for seed in (1, 2))]
    assert metrics["ssim"] == pytest.approx(np.mean(alone))
    assert metrics["sar_fd"] == pytest.approx(baseline["sar_fd"], rel=1e-4)
    assert (metrics["n"], metrics["comparison"]["samples_per_chip"]) == (24, 3)


def test_reference_rows_are_scored_once_for_a_split(split, baseline, monkeypatch):
    rows, row = [], scorer.Scorer.row
    monkeypatch.setattr(scorer.Scorer, "row", lambda *arguments: rows.append(1) or row(*arguments))
    config = settings(image_quality=True, references=True)
    assert evaluate_run(honest, split, config) == baseline
    assert len(rows) == 1
    other = evaluate_run(honest, dataclasses.replace(split, train=split.train[::2]), config)
    assert other["references"]["blurred"]["ssim"] != baseline["references"]["blurred"]["ssim"]


def test_without_test_chips_it_measures_fit_and_says_so(split):
    everything = dataclasses.replace(split, test=split.test[:0])
    metrics = evaluate_run(honest, everything, settings(references=True, max_training_chips=10))
    assert metrics["comparison"]["against"] == "training"
    assert "10 training chips" in metrics["comparison"]["description"]
    assert metrics["references"]["nearest_training"]["ssim"] < 0.9
    assert metrics["references"]["real"]["copy_distance"] > 0.01


def test_a_validation_that_cannot_run_costs_no_other_score(split):
    config = settings(max_training_chips=4)
    config.auxiliary.xfake.enabled = True
    metrics = evaluate_run(honest, dataclasses.replace(split, test=split.test[:0]), config)
    assert "needs test chips" in metrics["missing_validations"]["xfake"]
    assert "xfake" not in metrics and metrics["ssim"] > 0


def test_one_test_chip_gets_scores_without_intervals(split):
    metrics = evaluate_run(honest, dataclasses.replace(split, test=split.test[:1]), settings(references=True))
    assert metrics["ssim"] is not None and metrics["intervals"] == {}
    assert "two chips" in metrics["missing"]["sar_fd"]


def test_offline_the_other_scores_come_out(split, baseline, monkeypatch):
    def offline(config):
        raise DownloadError("no network")

    monkeypatch.setattr(scorer, "Inception", offline)
    metrics = evaluate_run(honest, split, settings(inception=True))
    assert (metrics["fid"], metrics["missing"]["kid"], metrics["inception"]) == (None, "no network", None)
    assert metrics["ssim"] == baseline["ssim"]


def test_fid_takes_the_chosen_chips_and_records_the_network(split, monkeypatch):
    class Thumbnails:
        def __init__(self, config):
            self.record = {"name": "thumbnails"}

        def features(self, images):
            return images[:, ::16, ::16].reshape(len(images), -1)

        remembered_features = features

    monkeypatch.setattr(scorer, "Inception", Thumbnails)
    shift = 0.5 * (np.arange(24) % 2 == 0)[:, None, None]
    metrics = evaluate_run(
        lambda *_: split.test.images + shift, split, settings(inception=True, inception_chips=12)
    )
    assert metrics["fid"] == pytest.approx(16 * 0.5**2, abs=1e-4)
    assert metrics["inception"] == {"name": "thumbnails", "n": 12}


@pytest.mark.parametrize(
    ("images", "changes", "message"),
    [
        (np.full((24, SIZE, SIZE), np.nan), {}, "not finite"),
        (np.zeros((24, 32, 32)), {}, "shape"),
        (None, {"samples_per_chip": 0}, "samples_per_chip must be above 0"),
    ],
)
def test_what_cannot_be_scored_is_refused(split, images, changes, message):
    with pytest.raises(InputError, match=message):
        evaluate_run(lambda *_: images, split, settings(**changes))


def test_a_runs_chips_score_the_same_as_anybodys(split, baseline):
    test = split.test
    generated = dataclasses.replace(
        test, images=honest(test.classes, test.azimuths_deg, test.depressions_deg, 0)
    )
    everything = simulate_chips(["truck"], [0.0], 17, 0, SIZE)
    columns = (
        "images",
        "classes",
        "azimuths_deg",
        "depressions_deg",
        "serials",
        "paths",
        "splits",
        "file_sides",
        "azimuth_sources",
    )
    everything = dataclasses.replace(
        test,
        **{
            name: np.concatenate([getattr(part, name) for part in (split.reference, test, everything)])
            for name in columns
        },
    )
    metrics = match_chips(settings(), generated[::-1], test, everything, split.train).scores(settings())
    assert metrics["comparison"]["judges"] == "144 reference chips"  # neither the scored chips nor the truck
    for key in ("ssim", "afs", "delta_enl", "cmae_deg", "sar_fd", "copy_distance"):
        assert metrics[key] == pytest.approx(baseline[key], rel=1e-3)
