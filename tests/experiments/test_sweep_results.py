import json

import pytest

from sarjax.configs.loading import load_config
from sarjax.configs.presets import METHODS
from sarjax.experiments import settings
from sarjax.experiments.settings import from_json
from sarjax.experiments.sweep_results import config_hash


def hash_of(method, overrides=None):
    return config_hash(load_config(f"holdout:method={method},scale=cpu", overrides))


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
        ("aids.enabled", False, True),
        ("ascgan.centres", 3, True),
        ("train.kimg", 3.0, True),
        ("data.holdout_deg", (10, 20), True),
        ("seed", 1, True),
    ],
)
def test_the_hash_follows_what_shapes_the_weights(field, value, matters):
    assert (hash_of("ascgan", {field: value}) != hash_of("ascgan")) == matters


def test_the_hash_survives_json():
    config = load_config("mstar_10pct:method=phigan,scale=gpu")
    assert config_hash(from_json(json.loads(json.dumps(config.to_dict())))) == config_hash(config)


def test_the_listed_methods_and_sections_exist():
    assert settings._OWN_SECTIONS.keys() <= METHODS.keys()
    assert set().union(*settings._OWN_SECTIONS.values()) <= set(load_config("holdout").keys())
