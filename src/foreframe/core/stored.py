"""Checks on what a model folder holds, which may be anything. `load` reports their errors."""

import math
from collections.abc import Callable
from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np

from foreframe.core.settings import LARGEST_WHOLE

Value = TypeVar("Value")

_hints: Callable[[Any], dict[str, Any]] = cache(get_type_hints)


def rebuilt(kind: type[Value], stored: object, name: str = "") -> Value:
    """A JSON value as `kind`: a dataclass, a tuple or any other annotation that it must fit."""
    built: Value = _rebuilt(kind, stored, name or kind.__name__)
    return built


def require(holds: object, name: str) -> None:
    """Refuse a part that does not agree with the others."""
    if not holds:
        raise ValueError(name)


def array_of(arrays: dict[str, np.ndarray], name: str, *shape: int | None) -> np.ndarray:
    """A stored array of finite numbers in this shape; None stands for any length but zero."""
    array = arrays[name]
    fits = array.ndim == len(shape) and all(
        size == wanted if wanted is not None else size > 0
        for size, wanted in zip(array.shape, shape, strict=True)
    )
    require(fits and array.dtype.kind in "fi" and np.isfinite(array).all(), name)
    return array


def _rebuilt(hint: Any, value: Any, name: str) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return (
            None if value is None and NoneType in arguments else _rebuilt(arguments[0], value, name)
        )
    if origin in (list, tuple):
        require(isinstance(value, list), name)
        return origin(_rebuilt(arguments[0], item, name) for item in value)
    if origin is dict:
        require(isinstance(value, dict), name)
        return {key: _rebuilt(arguments[1], item, name) for key, item in value.items()}
    if isinstance(hint, type) and is_dataclass(hint):
        require(isinstance(value, dict) and value.keys() == _hints(hint).keys(), name)
        return hint(**{key: _rebuilt(_hints(hint)[key], item, key) for key, item in value.items()})
    if origin is Literal:
        require(value in arguments, name)
    elif hint is float:
        require(type(value) in (int, float) and math.isfinite(value), name)
    elif hint is not Any:
        require(type(value) is hint and (hint is not int or abs(value) < LARGEST_WHOLE), name)
    return value
