"""Refuses a config that would fail deep inside a run, or that asks for something its method would ignore."""

from ml_collections import ConfigDict

from sarjax.auxiliary.checks import check_auxiliary
from sarjax.errors import InputError
from sarjax.evaluation.evaluator import check_settings
from sarjax.experiments.settings import flatten, reads

_POSITIVE = (
    ".kimg",
    "_size",
    "every",
    "_base",
    "_max",
    "harmonics",
    "mapping_rate",
    "ascgan.stages",
    "ascgan.centres",
    "early_ratio",
)


def check_config(config: ConfigDict) -> None:
    for field, value in flatten(config).items():
        if not isinstance(value, int | float):
            continue
        if value <= 0 and field.endswith(_POSITIVE):
            raise InputError(f"{field} must be above 0, not {value}")
        if value < 0 and not field.endswith(("_deg", "_db")):
            raise InputError(f"{field} cannot be negative")
        switch = field.startswith("ascgan.") or field.endswith(".enabled")
        if switch and value is True and not reads(config.method, field):
            raise InputError(f"{field} does not apply to {config.method}")
    if config.seed >= 2**32:
        raise InputError("seed must be below 2³²")
    betas = config.train.betas
    if len(betas) != 2 or not all(isinstance(beta, int | float) and 0 <= beta < 1 for beta in betas):
        raise InputError(f"train.betas takes two numbers from 0 to below 1, not {betas}")
    check_settings(config.evaluation)
    check_auxiliary(config.auxiliary)
