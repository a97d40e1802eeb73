import pytest

from sarjax.evaluation.catalogue import METRICS
from sarjax.reports.conclusions import conclusions


def row(margin=0.0, **scores):
    intervals = {key: [value - margin, value + margin] for key, value in scores.items()}
    return dict.fromkeys(METRICS) | scores | {"intervals": intervals}


def metrics(references, **scores):
    chips = {"class": list("aabb"), "azimuth_deg": [5, 100, 10, 110], "angle_error_deg": [1, 3, 2, 10]}
    absent = dict.fromkeys(("nearest_training", "second_look"), "evaluation.references is off")
    return row(**scores) | {"references": references, "missing_references": absent, "chips": chips}


COPIES = {"nearest_training": row(fid=60, cmae_deg=10), "mirrored": row(fid=30, cmae_deg=18)}


@pytest.mark.parametrize(
    ("scores", "lead", "rest"),
    [
        (
            {"fid": 20, "cmae_deg": 4},
            "It beats copying:",
            "better on FID (20.0 against 30.0) and azimuth error",
        ),
        (
            {"fid": 50, "cmae_deg": 4},
            "It beats copying only in part:",
            "(4.0° against 10.0°) and worse on FID",
        ),
        ({"fid": 50, "cmae_deg": 12}, "It does not beat copying:", "azimuth error (12.0° against 10.0°)"),
        ({"fid": 29, "cmae_deg": 9, "margin": 2}, "It does not beat copying:", "it is level on FID"),
    ],
)
def test_each_score_meets_the_copy_that_does_best_on_it(scores, lead, rest):
    sentence = conclusions(metrics(COPIES, **scores))[0]
    assert sentence.startswith(lead) and rest in sentence


def test_the_distance_from_a_second_look_and_the_weakest_place():
    _, distance, weakest = conclusions(metrics({"second_look": row(fid=20)}, fid=50, cmae_deg=4))
    assert "2.5 times the FID (50.0 against 20.0)" in distance
    assert weakest.endswith("weakest on b (6.0°) and from 90° to 120° (6.5°).")


def test_what_was_not_measured_is_called_unknown():
    sentences = conclusions(metrics({}, fid=50) | {"chips": {"class": ["all"]}})
    assert len(sentences) == 3 and all("is unknown" in sentence for sentence in sentences)
