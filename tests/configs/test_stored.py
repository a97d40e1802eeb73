import json
from pathlib import Path

import pytest

from sarjax.configs.loading import load_config
from sarjax.configs.stored import Recipe, stored_run
from sarjax.methods.contract import Task, TrainOptions

STORED = Path(__file__).parents[1] / "training/stored"


def recipe(method, overrides=None):
    return Recipe.asked(load_config(f"holdout:method={method},scale=cpu", overrides), overrides or ())


def stored(asked):
    return Recipe.stored(json.loads(json.dumps(asked.to_json(Path("run")))), Path("run"))


@pytest.mark.parametrize(
    ("field", "value", "matters"),
    [
        ("data.path", "/elsewhere", False),
        ("evaluation.inception", False, False),
        ("auxiliary.recognition.enabled", True, False),
        ("train.checkpoints", 3, False),
        ("lecam.weight", 9.0, False),  # switched off
        ("dcgan.hidden", 3, False),  # another method's
        ("auxiliary.extractor.steps", 3, True),  # T's guide
        ("lecam.enabled", True, True),
        ("aids.enabled", True, True),
        ("ascgan.centres", 3, True),
        ("train.kimg", 3.0, True),
        ("data.holdout_deg", (10, 20), True),
        ("seed", 1, True),
    ],
)
def test_a_run_is_known_by_what_shapes_its_weights(field, value, matters):
    changed = stored(recipe("ascgan", {field: value}))
    assert list(changed.differences(recipe("ascgan"))) == [field] * matters
    assert changed.is_same_run(recipe("ascgan")) != matters


def test_a_run_keeps_the_defaults_of_its_own_day(monkeypatch):
    then = stored(recipe("acgan"))
    monkeypatch.setitem(TrainOptions.scales, "cpu", TrainOptions.scales["cpu"] | {"batch_size": 4})
    now = recipe("acgan")
    assert not then.differences(now) and not then.is_same_run(now)
    assert now.carrying_on(then).config.train.batch_size == 8
    assert then.differences(recipe("acgan", {"train.batch_size": 4})) == {"train.batch_size": (8, 4)}


@pytest.mark.parametrize(
    ("method", "overrides", "gap_deg", "harmonics"),
    [
        ("acgan", {}, 65, 1),
        ("acgan", {}, 0, 5),
        ("acgan", {"train.harmonics": 5}, 65, 5),
        ("phigan", {}, 65, 5),
        ("ascgan", {}, 65, 1),
        ("ascgan", {}, 0, 4),
    ],
)
def test_a_missing_sector_is_crossed_with_one_harmonic(method, overrides, gap_deg, harmonics):
    asked = recipe(method, overrides)
    fitted = stored(asked.for_task(Task(("a",), 128, 60, 15.0, missing_sector_deg=gap_deg)))
    assert fitted.config.train.harmonics == harmonics and fitted.is_same_run(asked)


def test_the_budget_of_scatter3d_follows_its_classes_and_chips_unless_it_is_given():
    task, few = (Task(("a", "b", "c"), 128, count, 15.0) for count in (600, 20))
    assert recipe("scatter3d").for_task(few).config.train.kimg == 7
    assert recipe("scatter3d").for_task(task).config.train.kimg == 24
    assert recipe("scatter3d", {"train.kimg": 60}).for_task(task).config.train.kimg == 60


def test_format_1_is_told_what_its_user_chose():
    about = json.loads((STORED / "format1-scatter3d/checkpoints/13/about/metadata").read_bytes())
    then, task = stored_run(about, STORED)
    assert then.chosen & then.shaping.keys() == {
        "data.size",
        "data.classes",
        "scatter3d.prior",
    }
    assert (then.config.train.kimg, task.target_reach) == (0.2, 0)


def test_an_old_run_keeps_its_objective_and_is_scored_by_todays_judges():
    fields = json.loads((Path(__file__).parents[2] / "results/992782cdadc5/config.json").read_bytes())
    fields["evaluation"]["seed"] = 7
    fields.pop("chosen", None)  # as in format 1
    config, today = (
        Recipe.stored(fields, STORED).for_scoring(),
        load_config("mstar_10pct:method=acgan,scale=cpu"),
    )
    assert (config.acgan.class_scores, config.acgan.adversarial_weight) == ("logits", 1)
    assert config.auxiliary.recognizer == today.auxiliary.recognizer
    assert (config.evaluation.samples_per_chip, config.evaluation.seed) == (None, 7)
