"""Turning `settings={...}`, `--set KEY=VALUE` and stored JSON into typed, frozen dataclasses."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from foreframe.errors import InputError, unknown

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Config = TypeVar("Config", bound="DataclassInstance")

_TRUTHS = dict.fromkeys(("true", "1", "on", "yes"), True)
_TRUTHS |= dict.fromkeys(("false", "0", "off", "no"), False)
_WORDS: dict[type, Mapping[str, bool | None]] = {
    bool: _TRUTHS,
    NoneType: {"none": None, "null": None},
}
_NUMBERS = {int: Integral, float: Real}
_LARGEST_WHOLE = 2**40

_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def override(defaults: Config, settings: Mapping[str, object]) -> Config:
    """A copy of `defaults` with `settings` applied. Values may be text, as typed in a shell."""
    hints = _hints(type(defaults))
    names = [field.name for field in fields(defaults)]
    changes = {}
    for name, value in settings.items():
        if name not in names:
            raise unknown("setting", name, names)
        try:
            changes[name] = converted(value, hints[name], name)
        except ValueError:
            raise InputError(f"setting {name}={value} must be {_describe(hints[name])}") from None
    return replace(defaults, **changes)


def split(settings: Mapping[str, object], *kinds: type) -> list[dict[str, object]]:
    """Deal one flat mapping out to several dataclasses, by the names of their fields."""
    names = [[field.name for field in fields(kind)] for kind in kinds]
    known = [name for group in names for name in group]
    for name in settings:
        if name not in known:
            raise unknown("setting", name, known)
    return [{name: settings[name] for name in group if name in settings} for group in names]


def require_positive(config: object, *names: str) -> None:
    """Refuse a zero or negative value in any of these fields, or in their elements."""
    for name in names:
        value = getattr(config, name)
        items = value if isinstance(value, tuple) else (value,)
        if value is not None and (not items or min(items) <= 0):
            raise InputError(f"setting {name}={value} must be above zero")


def require_within(config: object, least: int, **most: int) -> None:
    """Refuse a field, or an element of one, outside `least` to its `most`."""
    for name, limit in most.items():
        value = getattr(config, name)
        if value is not None and not all(
            least <= item <= limit for item in (value if isinstance(value, tuple) else [value])
        ):
            raise InputError(f"setting {name}={value} must be from {least} to {limit:,}")


def is_number(value: object, kind: type = Real) -> bool:
    """NumPy counts its durations among the integers."""
    return isinstance(value, kind) and type(value).__name__ != "timedelta64"


def converted(value: Any, hint: Any, name: str) -> Any:
    """A value from a caller, a shell or JSON as the type `hint`, or `ValueError(name)`.

    A dictionary becomes a dataclass field by field. Fields that it lacks take their defaults.
    """
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        errors = []
        for option in arguments:
            try:
                return converted(value, option, name)
            except ValueError as error:
                errors.append(error)
        raise errors[0]
    if origin in (list, tuple):
        if isinstance(value, str):
            value = [item.strip() for item in value.strip("()[] ").split(",")]
        items = value if isinstance(value, list | tuple | range) else [value]
        alike = origin is list or arguments[-1] is ...
        kinds = arguments[:1] * len(items) if alike else arguments
        if len(kinds) == len(items):
            return origin(converted(*pair, name) for pair in zip(items, kinds, strict=True))
    elif origin is dict and isinstance(value, dict):
        return {key: converted(item, arguments[1], name) for key, item in value.items()}
    elif isinstance(hint, type) and is_dataclass(hint) and isinstance(value, dict):
        hints = _hints(hint)
        for key in value.keys() - hints.keys():
            raise ValueError(key)
        return hint(**{key: converted(item, hints[key], key) for key, item in value.items()})
    elif origin is Literal:
        if value in arguments:
            return value
    elif (
        hint is Any
        or (hint is str and isinstance(value, str))
        or (origin is Callable and callable(value))
    ):
        return value
    elif hint in _WORDS and str(value).lower() in _WORDS[hint]:
        return _WORDS[hint][str(value).lower()]
    elif hint in _NUMBERS and (isinstance(value, str) or is_number(value, _NUMBERS[hint])):
        with suppress(ValueError, OverflowError):
            largest = _LARGEST_WHOLE if hint is int else math.inf
            if not isinstance(value, bool) and abs(hint(value)) < largest:
                return hint(value)
    raise ValueError(name)


def _describe(hint: Any) -> str:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return " or ".join(_describe(option) for option in arguments)
    if origin is Literal:
        return "one of " + ", ".join(map(str, arguments))
    if origin is tuple:
        count = "" if arguments[-1] is ... else f"{len(arguments)} "
        return f"{count}comma-separated values, each {_describe(arguments[0])}"
    words = {int: "a whole number", float: "a number", bool: "true or false", NoneType: "none"}
    return words.get(hint, "a function" if origin is Callable else "text")
