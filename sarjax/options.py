"""Options are declared once, as typed fields of a class. Their types parse them and check them."""

import contextlib
import dataclasses
import difflib
import functools
import math
import numbers
import os
import re
import types
import typing
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self, dataclass_transform

from ml_collections import ConfigDict

from sarjax.errors import InputError

Changes = Mapping[str, Any]  # values, by dotted field


class Rule(NamedTuple):
    holds: Callable[[Any], bool]
    words: str  # that follow "must be"


def at_least(least: float) -> Rule:
    return Rule(lambda value: value >= least, f"at least {least}")


# Marks a field that leaves the trained weights as they are, so that a run may go on with another value.
FREE = "free"

_ABOVE_ZERO = Rule(lambda value: value > 0, "above 0")
Count = Annotated[int, _ABOVE_ZERO]
Whole = Annotated[int, at_least(0)]
Positive = Annotated[float, _ABOVE_ZERO]
Weight = Annotated[float, at_least(0)]
Share = Annotated[float, Rule(lambda value: 0 <= value <= 1, "from 0 to 1")]
Seed = Annotated[int, Rule(lambda value: 0 <= value < 2**32, "from 0 to 2³² - 1")]
Widths = Annotated[tuple[Count, ...], Rule(bool, "one number or more")]

_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}
_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass_transform(frozen_default=True)
class Options:
    """A section of the config. Each subclass is a frozen dataclass, and a field may be a section itself."""

    section: ClassVar[str] = ""
    scales: ClassVar[Mapping[str, Changes]] = {}  # what each scale changes in the defaults

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True)(cls)

    @classmethod
    def of(cls, config: Any) -> Self:
        """This section of a ConfigDict, checked."""
        return read(cls, config[cls.section], cls.section)

    @classmethod
    def given(cls, **values: Any) -> Self:
        """From a caller's keywords, checked."""
        for name in values:
            one_of("option", name, declared(cls))  # type: ignore[arg-type]
        return read(cls, vars(cls()) | values, "")

    def faults(self) -> Iterator[str]:
        """What is wrong with the fields taken together. Each line starts with a field's name."""
        return iter(())

    def shaping(self) -> Iterator[str]:
        """The dotted fields and sections that shape the trained weights."""
        for name, kind in declared(type(self)).items():  # type: ignore[arg-type]
            if FREE not in getattr(kind, "__metadata__", ()) and vars(self).get("enabled", True):
                yield f"{self.section}.{name}"
        yield f"{self.section}.enabled"


@functools.cache
def declared(section: Any) -> dict[str, Any]:
    """The type of each field."""
    hints = typing.get_type_hints(section, include_extras=True)
    return {field.name: hints[field.name] for field in dataclasses.fields(section)}


def defaults(section: Any, scale: str) -> ConfigDict:
    """A section as users hold it, at this scale."""
    config = ConfigDict(dataclasses.asdict(section()))
    config.update(section.scales.get(scale, {}))
    return config


def is_section(kind: Any) -> bool:
    return isinstance(kind, type) and issubclass(kind, Options)


def one_of(what: str, name: Any, known: Collection[str]) -> str:
    if isinstance(name, str) and name in known:
        return name
    near = difflib.get_close_matches(str(name), known, 1)
    advice = f": choose from {', '.join(known)}" if len(known) < 25 else near and f"; did you mean {near[0]}?"
    raise InputError(f"unknown {what} {name!r}{advice or ''}")


def read(kind: Any, value: Any, field: str) -> Any:
    """A value of this type, from text, JSON or Python, or else an error that names the field."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin is Annotated:
        value = read(arguments[0], value, field)
        for rule in arguments[1:]:
            if isinstance(rule, Rule) and not rule.holds(value):
                raise InputError(f"{field} must be {rule.words}, not {value!r}")
        return value
    if origin in (types.UnionType, typing.Union):  # the first type, or None
        return None if str(value) == "None" else read(arguments[0], value, field)
    if origin is Literal:
        if (value := read(type(arguments[0]), value, field)) not in arguments:
            raise InputError(f"{field} must be {' or '.join(map(str, arguments))}, not {value!r}")
        return value
    if origin is tuple:
        return tuple(read(arguments[0], item, field) for item in _items(value, arguments[0] is str))
    return _section(kind, value, field) if is_section(kind) else _scalar(kind, value, field)


def _section(kind: Any, values: Any, path: str) -> Options:
    prefix, values = path and f"{path}.", vars(values) if isinstance(values, Options) else values
    options = kind(**{name: read(each, values[name], prefix + name) for name, each in declared(kind).items()})
    for fault in options.faults():
        raise InputError(prefix + fault)
    return options


def _items(value: Any, names: bool) -> list:
    """Takes `A,B`, Python's `('A', 'B')`, and any nesting of numbers. Among names, 007 stays a name."""
    if not isinstance(value, str):
        return [item for each in value for item in _nested(each)] if hasattr(value, "__iter__") else [value]
    bare = re.sub(r"^[(\[](.*)[)\]]$", r"\1", value.strip()) if names else re.sub(r"[][()]", "", value)
    return list(filter(None, (item.strip(" '\"") for item in bare.split(","))))


def _nested(item: Any) -> list:
    return list(item) if isinstance(item, list | tuple) else [item]


def _scalar(kind: type, value: Any, field: str) -> Any:
    text = str(value)
    with contextlib.suppress(KeyError, ValueError, OverflowError):
        if kind is bool:
            return _TRUTH[text.lower()]
        if kind is str and isinstance(value, str | os.PathLike | numbers.Integral):
            return text
        if kind in (int, float) and math.isfinite(float(text)) and kind(float(text)) == float(text):
            return kind(float(text))
    raise InputError(f"{field} takes {_WORDS.get(kind, kind.__name__)}, not {value!r}")


def as_path(value: Any, name: str) -> Path:
    if not isinstance(value, str | os.PathLike) or not str(value):
        raise InputError(f"{name} takes the path of a file or folder, not {value!r:.60}")
    return Path(value).expanduser()
