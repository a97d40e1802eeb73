"""Methods and add-ons by name."""

from collections.abc import Callable

from ml_collections import ConfigDict

from sarjax.methods.acgan import ACGAN, AuxiliaryHeads
from sarjax.methods.ada import Ada
from sarjax.methods.addon import Addon, Backbone
from sarjax.methods.adversarial import Game
from sarjax.methods.background import BackgroundConsistency
from sarjax.methods.cae import CAE
from sarjax.methods.contract import GenerativeMethod, Task
from sarjax.methods.cvaegan import CVAEGAN, VariationalTerms
from sarjax.methods.dcgan import DCGAN
from sarjax.methods.diffaugment import DiffAugment
from sarjax.methods.diggan import DigGAN
from sarjax.methods.lecam import LeCam
from sarjax.methods.phi import Phi
from sarjax.methods.scatter3d import Scatter3D
from sarjax.methods.stylegan2 import StyleGAN2
from sarjax.methods.target import TargetConsistency

Builder = Callable[[ConfigDict, Task], GenerativeMethod]

# Each add-on, by the config field that switches it on.
ADDONS: dict[str, type[Addon]] = {
    "ada.enabled": Ada,
    "ascgan.target": TargetConsistency,
    "ascgan.background": BackgroundConsistency,
    "diffaugment.enabled": DiffAugment,
    "lecam.enabled": LeCam,
    "diggan.enabled": DigGAN,
}


def _adversarial(backbone: type[Backbone], *always: type[Addon]) -> Builder:
    def build(config: ConfigDict, task: Task) -> Game:
        switched = [addon for switch, addon in ADDONS.items() if config[switch]]
        addons = [addon(config, task) for addon in (*always, *switched)]
        if config.phi.enabled:  # it builds a second discriminator, so it is told the backbone
            addons.append(Phi(config, task, backbone))
        return Game(backbone(config, task), addons)

    return build


METHODS: dict[str, Builder] = {
    "ascgan": _adversarial(StyleGAN2),
    "stylegan2": _adversarial(StyleGAN2),
    "dcgan": _adversarial(DCGAN),
    "acgan": _adversarial(ACGAN, AuxiliaryHeads),
    "phigan": _adversarial(ACGAN, AuxiliaryHeads),
    "cvaegan": _adversarial(CVAEGAN, VariationalTerms),
    "cae": _adversarial(CAE),
    "scatter3d": Scatter3D,
}


def build_method(config: ConfigDict, task: Task) -> GenerativeMethod:
    return METHODS[config.method](config, task)


def takes_side(config: ConfigDict, side: int) -> bool:
    """Whether the method can be built for chips of this side."""
    if config.method in ("ascgan", "stylegan2"):
        return side >= 32 and not side & (side - 1)
    return config.method == "scatter3d" or side % 32 == 0
