"""From a config's name or file, and overrides, to a locked ConfigDict."""

import runpy
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from sarjax.configs import defaults, presets
from sarjax.configs.auxiliary import auxiliary_config
from sarjax.configs.baselines import baseline_sections
from sarjax.configs.data import PROTOCOLS, data_config
from sarjax.configs.evaluation import evaluation_config
from sarjax.configs.scales import SCALES
from sarjax.configs.scatter3d import scatter3d_config
from sarjax.errors import InputError
from sarjax.experiments.settings import apply_overrides


def protocol_config(protocol: str, options: str = "") -> ConfigDict:
    """A built-in config. `options` is what follows the colon, such as "method=acgan,scale=cpu"."""
    chosen = {"method": "ascgan", "scale": "paper"}
    for option in filter(None, options.split(",")):
        name, _, value = option.partition("=")
        chosen[_one_of("config option", name.strip(), chosen)] = value.strip()
    method, scale = (
        _one_of("method", chosen["method"], presets.METHODS),
        _one_of("scale", chosen["scale"], SCALES),
    )

    config = ConfigDict()
    config.name = _one_of("config", protocol, PROTOCOLS)  # with the next two, names the work folder
    config.method = method
    config.scale = scale
    config.seed = 0  # of the weights, the batches and the noise
    config.data = data_config(protocol, scale)
    config.train = defaults.train_config()
    config.stylegan2 = defaults.stylegan2_config()
    config.ascgan = defaults.ascgan_config()
    config.ada = defaults.ada_config()
    config.aids = defaults.aids_config()
    config.update(baseline_sections(scale))
    config.scatter3d = scatter3d_config(scale)
    config.auxiliary = auxiliary_config(scale, few_shot=protocol == "few_shot")
    config.evaluation = evaluation_config(scale)
    config.lock()
    apply_overrides(config, SCALES[scale] | presets.METHODS[method](scale))
    return config


def load_config(spec: str, overrides: Mapping[str, Any] | None = None) -> ConfigDict:
    """`spec` is a built-in name or a file with `get_config`, then perhaps a colon and options."""
    source, _, options = spec.partition(":")
    if not source.endswith(".py"):
        config = protocol_config(source, options)
    elif not Path(source).is_file():
        raise InputError(f"there is no config file {source}; the built-in configs are {', '.join(PROTOCOLS)}")
    elif (get_config := runpy.run_path(source).get("get_config")) is None:
        raise InputError(f"{source} does not define get_config")
    else:
        config = get_config(options) if options else get_config()
    apply_overrides(config.lock(), overrides or {})
    return config


def parse_overrides(arguments: Sequence[str]) -> dict[str, str]:
    """Reads `--config.FIELD=VALUE` and `--config.FIELD VALUE`."""
    overrides, remaining = {}, iter(arguments)
    for argument in remaining:
        if not argument.startswith("--config."):
            raise InputError(f"unknown option {argument}")
        field, equals, inline = argument.removeprefix("--config.").partition("=")
        value = inline if equals else next(remaining, "--")
        if not equals and value.startswith("--"):
            raise InputError(f"{argument} needs a value, as in {argument}=VALUE")
        overrides[field] = value
    return overrides


def _one_of(kind: str, name: str, known: Collection[str]) -> str:
    if name not in known:
        raise InputError(f"unknown {kind} {name!r}: choose from {', '.join(known)}")
    return name
