"""Turning `settings={...}` and `--set KEY=VALUE` into typed, frozen dataclasses."""

import math
from collections.abc import Mapping
from dataclasses import fields, replace
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from foreframe.errors import InputError, unknown

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Config = TypeVar("Config", bound="DataclassInstance")

_TRUTHS = dict.fromkeys(("true", "1", "on", "yes"), True)
_TRUTHS |= dict.fromkeys(("false", "0", "off", "no"), False)
LARGEST_WHOLE = 2**40


def override(defaults: Config, settings: Mapping[str, object]) -> Config:
    """A copy of `defaults` with `settings` applied. Values may be text, as typed in a shell."""
    hints = get_type_hints(type(defaults))
    names = [field.name for field in fields(defaults)]
    changes = {}
    for name, value in settings.items():
        if name not in names:
            raise unknown("setting", name, names)
        try:
            changes[name] = _convert(value, hints[name])
        except (TypeError, ValueError, OverflowError):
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


def _convert(value: Any, hint: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        for option in arguments:
            try:
                return _convert(value, option)
            except (TypeError, ValueError, OverflowError):
                continue
    elif origin is Literal:
        if value in arguments:
            return value
    elif origin is tuple:
        items = value.strip("()[] ").split(",") if isinstance(value, str) else value
        items = list(items) if isinstance(items, list | tuple | range) else [items]
        kinds = [arguments[0]] * len(items) if arguments[-1] is ... else arguments
        return tuple(_convert(item, kind) for item, kind in zip(items, kinds, strict=True))
    elif hint is NoneType:
        if str(value).lower() in ("none", "null"):
            return None
    elif hint is bool:
        if str(value).lower() in _TRUTHS:
            return _TRUTHS[str(value).lower()]
    elif isinstance(value, bool):
        pass
    elif hint is int and (isinstance(value, str) or is_number(value, Integral)):
        if abs(int(value)) < LARGEST_WHOLE:
            return int(value)
    elif hint is float and (isinstance(value, str) or is_number(value)):
        if math.isfinite(float(value)):
            return float(value)
    elif hint is str and isinstance(value, str):
        return value.strip()
    raise ValueError(value)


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
    return words.get(hint, "text")
