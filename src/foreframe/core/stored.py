"""Checks on what a model folder holds, which may be anything. `load` reports their errors."""

from typing import TypeVar

import numpy as np

from foreframe.core.settings import converted

Value = TypeVar("Value")


def rebuilt(kind: type[Value], stored: object, name: str = "") -> Value:
    """A JSON value as `kind`: a dataclass, a tuple or any other annotation that it must fit."""
    built: Value = converted(stored, kind, name or kind.__name__)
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
