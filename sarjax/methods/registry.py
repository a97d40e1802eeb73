"""Methods by name."""

from ml_collections import ConfigDict

from sarjax.methods.contract import GenerativeMethod, Task
from sarjax.methods.gan import acgan, ascgan, cae, cvaegan, dcgan
from sarjax.methods.scatter3d.method import Scatter3D
from sarjax.options import Changes

METHODS: dict[str, type[GenerativeMethod]] = {
    "ascgan": ascgan.ASCGAN,
    "stylegan2": ascgan.StyleGAN2,
    "dcgan": dcgan.DCGAN,
    "acgan": acgan.ACGAN,
    "phigan": acgan.PhiGAN,
    "cvaegan": cvaegan.CVAEGAN,
    "cae": cae.CAE,
    "scatter3d": Scatter3D,
}
DEFAULT_METHOD = "ascgan"  # the main paper's
QUICK_METHOD = "scatter3d"  # what `fit` takes, since it needs no GPU

# What `sarjax bench` times: each method at scale=cpu, and the set-ups that are compared with NVIDIA's code.
_PEER_SMALL = {
    "train.batch_size": 32,
    "train.betas": (0.0, 0.99),
    "train.harmonics": 1,
    "ada.enabled": False,
    "stylegan2.crossed": False,
    "gan.standardise": False,
}
BENCHMARKS: dict[str, tuple[str, Changes]] = {
    "stylegan2-small": ("method=stylegan2,scale=cpu", _PEER_SMALL),
    "stylegan2-paper": ("method=stylegan2", {}),
    "ascgan-paper": ("method=ascgan", {}),
    **{f"step-{method}": (f"method={method},scale=cpu", {}) for method in METHODS},
}


def build_method(config: ConfigDict, task: Task) -> GenerativeMethod:
    return METHODS[config.method](config, task)
