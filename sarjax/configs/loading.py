"""From a config's name or file, and overrides, to a locked ConfigDict."""

import runpy
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ml_collections import ConfigDict

from sarjax.configs.auxiliary import AuxiliaryOptions
from sarjax.configs.evaluation import EvaluationOptions
from sarjax.configs.protocols import PROTOCOLS
from sarjax.data.options import DataOptions
from sarjax.errors import InputError
from sarjax.methods.contract import TrainOptions
from sarjax.methods.registry import DEFAULT_METHOD, METHODS
from sarjax.options import Changes, Options, Seed, declared, defaults, is_section, one_of, read

SCALES = ("paper", "gpu", "cpu", "smoke")
_COMMON: tuple[type[Options], ...] = (DataOptions, TrainOptions, AuxiliaryOptions, EvaluationOptions)


def sections(*methods: str) -> dict[str, type[Options]]:
    """The sections that these methods read, by name. With no method, all of them."""
    own = (section for name in methods or METHODS for section in METHODS[name].sections())
    return {section.section: section for section in (*_COMMON, *own)}


def flatten(fields: ConfigDict | Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    if not isinstance(fields, ConfigDict | Mapping):
        raise InputError(f"config takes a mapping such as {{'train.kimg': 10}}, not {fields!r}")
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        nested = isinstance(value, ConfigDict | dict)
        flat |= flatten(value, f"{prefix}{name}.") if nested else {f"{prefix}{name}": value}
    return flat


def _kinds(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, kind in fields.items():
        yield from _kinds(declared(kind), f"{prefix}{name}.") if is_section(kind) else [(prefix + name, kind)]


def protocol_config(protocol: str, options: str = "") -> ConfigDict:
    """A built-in config. `options` is what follows the colon, such as "method=acgan,scale=cpu"."""
    chosen = {"method": DEFAULT_METHOD, "scale": "paper"}
    for option in filter(None, options.split(",")):
        name, _, value = option.partition("=")
        chosen[one_of("config option", name.strip(), chosen)] = value.strip()
    method, scale = one_of("method", chosen["method"], METHODS), one_of("scale", chosen["scale"], SCALES)
    # The name, the method and the scale name the work folder. The seed is of weights, batches and noise.
    fields = {"name": one_of("config", protocol, PROTOCOLS), "method": method, "scale": scale, "seed": 0}
    config = ConfigDict(fields | {name: defaults(kind, scale) for name, kind in sections().items()})
    preset = {"data.protocol": protocol, **PROTOCOLS[protocol](scale), **METHODS[method].preset(scale)}
    config.update_from_flattened_dict(preset)
    return config.lock()


def load_config(spec: str, overrides: Changes | None = None) -> ConfigDict:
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


def apply_overrides(config: ConfigDict, overrides: Changes) -> None:
    """Sets fields in place, each read as its declared type. Sections may be dotted or nested."""
    kinds = {field: type(value) for field, value in flatten(config).items()}
    kinds |= dict(_kinds({"seed": Seed, **sections()}))
    for field, value in flatten(overrides).items():
        if field in ("method", "scale"):
            raise InputError(
                f"{field} picks a preset: give --config={config.name}:{field}={value}, or fit's argument"
            )
        config.update_from_flattened_dict(
            {field: read(kinds[one_of("config field", field, kinds)], value, field)}
        )


def check_config(config: ConfigDict) -> None:
    """Refuses a config that would fail deep inside a run, or that asks for what its method would ignore."""
    read(Seed, config.seed, "seed")
    own = sections(one_of("method", config.method, METHODS))
    for section in own.values():
        section.of(config)
    preset = {field for method in METHODS.values() for field in method.preset(config.scale)}
    for field, value in flatten(config).items():
        is_switch = field in preset or field.endswith(".enabled")
        if value is True and is_switch and field.partition(".")[0] not in own:
            raise InputError(f"{field} does not apply to {config.method}")
