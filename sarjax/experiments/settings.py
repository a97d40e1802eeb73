"""Changing, comparing and storing a config, field by dotted field."""

import ast
import copy
import difflib
import math
from collections.abc import Collection, Mapping
from typing import Any

from ml_collections import ConfigDict

from sarjax.data.framing import USUAL_SIDE
from sarjax.errors import InputError

# These leave the trained weights as they are, so a run may be resumed or scored again with other values.
SCORING_FIELDS = (
    "data.path",  # the chips are compared by their fingerprint
    "data.azimuth_list",
    "data.follow_layout",
    "data.units",
    "data.centre",
    "data.check_conventions",
    "evaluation.",
    "auxiliary.estimator.",
    "auxiliary.recognizer.",
    "auxiliary.recognition.",
    "auxiliary.xfake.",
)
_RESUMABLE = ("name", "train.kimg")

# The sections that belong to some methods only. A method that is not listed is taken to read them all.
_GAME = {"aids", "ada", "phi", "lecam", "diggan", "diffaugment"}
_OWN_SECTIONS = {
    "ascgan": _GAME | {"stylegan2", "ascgan"},
    "stylegan2": _GAME | {"stylegan2", "ascgan"},
    "dcgan": _GAME | {"dcgan"},
    "acgan": _GAME | {"dcgan", "acgan"},
    "phigan": _GAME | {"dcgan", "acgan"},
    "cvaegan": _GAME | {"dcgan", "acgan", "cvaegan"},
    "cae": _GAME | {"dcgan", "cae"},
    "scatter3d": {"scatter3d"},
}

# By section, the fields that are younger than the first release, with the values that older runs stand for.
_ADDED_FIELDS: dict[str, dict[str, Any]] = {
    "scatter3d": {"dominance": 4.0},
    "data": {"follow_layout": False, "units": "amplitude", "centre": False, "check_conventions": False},
}

# Defaults that have changed since a release, as (then, now). A run that began with the first keeps it.
_CHANGED_DEFAULTS = {
    "data.size": (128, None),
    "data.follow_layout": (False, True),
    "data.units": ("amplitude", "auto"),
    "data.check_conventions": (False, True),
    "scatter3d.steadiness": (0.95, 0.0),
    "scatter3d.keep_ground": (True, False),
}

_TEXT_LISTS = ("classes", "serials")  # in which 007 is a name
_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", tuple: "a list such as A,B"}


def flatten(config: ConfigDict, prefix: str = "") -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in config.items():
        fields |= (
            flatten(value, f"{prefix}{name}.") if isinstance(value, ConfigDict) else {prefix + name: value}
        )
    return fields


def from_json(fields: Mapping[str, Any]) -> ConfigDict:
    """The inverse of `json.dumps(config.to_dict())`, which made lists of the tuples."""
    return ConfigDict({name: _restored(value) for name, value in fields.items()}).lock()


def from_stored(fields: Mapping[str, Any]) -> ConfigDict:
    """The config that a run stored, with the fields that have been added since."""
    added = {name: then | fields.get(name, {}) for name, then in _ADDED_FIELDS.items()}
    return from_json({**fields, **added})


def keep_former_defaults(config: ConfigDict, stored: ConfigDict, given: Collection[str]) -> None:
    """Lets the command that began a run carry it on. `given` are the fields that the user set."""
    kept = [field for field, pair in _CHANGED_DEFAULTS.items() if (stored[field], config[field]) == pair]
    apply_overrides(config, {field: stored[field] for field in kept if field not in given})


def with_former_defaults(config: ConfigDict, given: Collection[str]) -> ConfigDict:
    """The config that the same command had in the last release."""
    former = copy.deepcopy(config)
    kept = {field: then for field, (then, now) in _CHANGED_DEFAULTS.items() if config[field] == now}
    apply_overrides(former, {field: then for field, then in kept.items() if field not in given})
    return former


def _restored(value: Any) -> Any:
    if isinstance(value, dict):
        return from_json(value)
    return tuple(map(_restored, value)) if isinstance(value, list | tuple) else value


def apply_overrides(config: ConfigDict, overrides: Mapping[str, Any]) -> None:
    """Sets fields in place. A string is read as the field's type."""
    fields = flatten(config)
    for field, value in overrides.items():
        if field in ("method", "scale"):
            raise InputError(f"{field} picks a preset: give it as --config={config.name}:{field}={value}")
        if field not in fields:
            near = difflib.get_close_matches(field, fields, 1)
            raise InputError(f"unknown config field {field}" + (f"; did you mean {near[0]}?" if near else ""))
        path, _, name = field.rpartition(".")
        section = config[path] if path else config
        kind = section.get_type(name)
        try:
            section[name] = _parsed(value, kind, field) if isinstance(value, str) else _restored(value)
        except (ValueError, TypeError, KeyError):
            raise InputError(f"{field} takes {_KINDS.get(kind, 'text')}, not {value!r}") from None


def _parsed(text: str, kind: type, field: str) -> Any:
    if text == "None" and field.endswith(("depression_deg", "size")) and field.startswith("data."):
        return None
    if kind is bool:
        return _TRUTH[text.lower()]
    if kind is tuple:
        return _words(text) if field.endswith(_TEXT_LISTS) else _numbers(text)
    if kind is float and not math.isfinite(float(text)):
        raise ValueError(text)
    return kind(text)


def _words(text: str) -> tuple[str, ...]:
    """Takes `A,B`, and Python's `('A', 'B')`."""
    text = text.strip()
    listed = text[1:-1] if text.startswith(("(", "[")) and text.endswith((")", "]")) else text
    return tuple(filter(None, (item.strip(" '\"") for item in listed.split(","))))


def _numbers(text: str) -> tuple:
    try:
        value = _restored(ast.literal_eval(text.strip()))
    except (ValueError, SyntaxError):
        return _words(text)
    return value if isinstance(value, tuple) else (value,)


def reads(method: str, field: str) -> bool:
    """False for the fields of other methods' sections."""
    section = field.partition(".")[0]
    owners = [name for name, sections in _OWN_SECTIONS.items() if section in sections]
    return method in owners or not owners or method not in _OWN_SECTIONS


def training_fields(config: ConfigDict) -> dict[str, Any]:
    """The fields that shape the weights. Tuning one method must not void the results of another."""
    fields = {field: value for field, value in flatten(config).items() if reads(config.method, field)}
    unread = {
        field.removesuffix(".enabled")
        for field, on in fields.items()
        if field.endswith(".enabled") and not on
    }
    fields["data.size"] = fields["data.size"] or USUAL_SIDE  # smaller chips are told by their fingerprint
    if not config.ascgan.target:
        unread.add("auxiliary.extractor")
    ignored = (
        *SCORING_FIELDS,
        "train.checkpoint",
        "train.first_kimg",
        *(f"{section}." for section in unread),
    )
    return {field: value for field, value in fields.items() if not field.startswith(ignored)}


def differences(old: ConfigDict, new: ConfigDict) -> list[str]:
    """The changes that would make a resumed run another run, in words."""
    before, after = flatten(old) | training_fields(old), flatten(new) | training_fields(new)
    return [
        f"{field} was {before[field]!r} and is now {after[field]!r}"
        for field in training_fields(old) | training_fields(new)
        if field in before and field in after and before[field] != after[field] and field not in _RESUMABLE
    ]
