"""Methods and add-ons by name."""

from collections.abc import Callable

from ml_collections import ConfigDict

from sarjax.methods.ada import Ada
from sarjax.methods.addon import Addon, Backbone
from sarjax.methods.adversarial import Game
from sarjax.methods.background import BackgroundConsistency
from sarjax.methods.contract import GenerativeMethod, Task
from sarjax.methods.stylegan2 import StyleGAN2
from sarjax.methods.target import TargetConsistency

Builder = Callable[[ConfigDict, Task], GenerativeMethod]

# Each add-on, by the config field that switches it on.
ADDONS: dict[str, type[Addon]] = {
    "ada.enabled": Ada,
    "ascgan.target": TargetConsistency,
    "ascgan.background": BackgroundConsistency,
}


def _adversarial(backbone: type[Backbone]) -> Builder:
    def build(config: ConfigDict, task: Task) -> Game:
        addons = [addon(config, task) for switch, addon in ADDONS.items() if config[switch]]
        return Game(backbone(config, task), addons)

    return build


METHODS: dict[str, Builder] = {
    "ascgan": _adversarial(StyleGAN2),
    "stylegan2": _adversarial(StyleGAN2),
}


def build_method(config: ConfigDict, task: Task) -> GenerativeMethod:
    return METHODS[config.method](config, task)
