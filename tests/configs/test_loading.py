import json
from pathlib import Path

import pytest

from sarjax import InputError
from sarjax.configs.loading import SCALES, check_config, load_config, parse_overrides
from sarjax.configs.protocols import PROTOCOLS
from sarjax.configs.stored import Recipe
from sarjax.methods.registry import METHODS

FILES = sorted((Path(__file__).parents[2] / "configs").glob("*.py"))


def test_each_protocol_has_a_file_that_equals_its_built_in_config():
    assert {path.stem for path in FILES} == set(PROTOCOLS)
    for path in FILES:
        assert load_config(f"{path}:scale=cpu").to_dict() == load_config(f"{path.stem}:scale=cpu").to_dict()


def test_the_default_is_the_main_paper():
    config = load_config("holdout")
    train, ascgan = config.train, config.ascgan
    assert (train.kimg, train.batch_size, train.learning_rate, train.betas) == (1500, 32, 2e-3, (0, 0.99))
    assert (ascgan.centres, ascgan.stages, ascgan.target_weight, ascgan.background_weight) == (16, 4, 1, 0.1)
    assert ascgan.structure and ascgan.target and ascgan.background and not config.aids.enabled


@pytest.mark.parametrize("scale", SCALES)
def test_adversarial_methods_share_a_budget_and_every_config_survives_json(scale):
    configs = [load_config(f"holdout:method={method},scale={scale}") for method in METHODS]
    for config in configs:
        check_config(config)
        fields = json.loads(json.dumps(Recipe.asked(config).to_json(Path("run"))))
        assert Recipe.stored(fields, Path("run")).config.to_dict() == config.to_dict()
    adversarial = [config for config in configs if config.method != "scatter3d"]
    assert len({(c.train.kimg, c.train.batch_size, str(c.gan)) for c in adversarial}) == 1
    assert not any(config.aids.enabled for config in configs)


@pytest.mark.parametrize(
    ("arguments", "value"),
    [
        (["--config.data.classes=2S1,T62"], ("2S1", "T62")),
        (["--config.data.classes=('2S1', 'T62')"], ("2S1", "T62")),
        (["--config.data.classes", "T62"], ("T62",)),
        (["--config.data.classes=007,1.10"], ("007", "1.10")),
        (["--config.data.depression_deg=None"], None),
        (["--config.data.holdout_deg=200,255"], (200, 255)),
        (["--config.data.holdout_deg=((350, 20), (90, 145))"], (350, 20, 90, 145)),
        (["--config.data.size=None"], None),
        (["--config.evaluation.inception_graph=2015"], "2015"),
        (["--config.data.test_depression_deg=17"], 17.0),
        (["--config.ascgan.target=False"], False),
    ],
)
def test_overrides_take_the_type_of_their_field(arguments, value):
    overrides = parse_overrides(arguments)
    assert load_config("holdout", overrides)[next(iter(overrides))] == value


def test_scatter3d_takes_a_budget_too():
    assert load_config("holdout:method=scatter3d", {"train.kimg": "10"}).train.kimg == 10


def test_sections_may_be_nested():
    config = load_config("holdout", {"train": {"kimg": 3}, "phi.hqs": {"side": "40"}})
    assert (config.train.kimg, config.phi.hqs.side) == (3.0, 40)


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("train.batch_size", 2.5, "takes a whole number"),
        ("train.kimg", "nan", "takes a number"),
        ("train.kimg", None, "takes a number"),
        ("ada.enabled", "perhaps", "takes true or false"),
        ("data.holdout_deg", "90", "must be pairs"),
        ("data.path", 1.5, "takes text"),
        ("seed", -1, "from 0 to"),
        ("evaluation.resamples", 3, "at least 20"),
    ],
)
def test_a_value_of_the_wrong_type_or_range_is_named(field, value, cause):
    with pytest.raises(InputError, match=f"{field} .*{cause}"):
        load_config("holdout", {field: value})


def test_a_config_file_is_checked_like_overrides():
    config = load_config("holdout")
    config.stylegan2.r1_every = 0
    with pytest.raises(InputError, match=r"stylegan2\.r1_every must be above 0"):
        check_config(config)
