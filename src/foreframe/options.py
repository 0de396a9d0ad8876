"""The options of `read`, which every verb also takes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import date, timedelta
from typing import Any, TypedDict

import numpy as np
import pandas as pd

from foreframe.errors import unknown

AGGREGATES = ("mean", "sum", "last")

Names = str | int | Sequence[str | int] | None


class ReadArguments(TypedDict, total=False):
    """The options as a caller may spell them."""

    target: Names
    time: Names
    id: Names
    past: Names
    future: Names
    static: Names
    missing: str | float | Sequence[str | float] | None
    start_time: str | date | None
    freq: str | timedelta | None
    aggregate: str | None
    timezone: str | None
    time_format: str | None
    decimal: str | None
    variable: str | None
    dims: str | None


@dataclass(frozen=True)
class ReadOptions:
    """The options as the readers get them: text and tuples of text, empty where not given."""

    target: tuple[str, ...] = ()
    time: tuple[str, ...] = ()
    id: tuple[str, ...] = ()
    past: tuple[str, ...] = ()
    future: tuple[str, ...] = ()
    static: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    start_time: str | None = None
    freq: str | None = None
    aggregate: str | None = None
    timezone: str | None = None
    time_format: str | None = None
    decimal: str | None = None
    variable: str | None = None
    dims: str | None = None

    def __post_init__(self) -> None:
        if self.aggregate not in (None, *AGGREGATES):
            raise unknown("aggregate", self.aggregate, AGGREGATES)
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, ".,")

    @classmethod
    def of(cls, arguments: Mapping[str, object]) -> "ReadOptions":
        """Normalise a caller's keyword arguments."""
        defaults = {field.name: field.default for field in fields(cls)}
        given: dict[str, Any] = {}
        for name, value in arguments.items():
            if name not in defaults:
                raise unknown("option", name, defaults)
            if value is None:
                continue
            if defaults[name] is None:
                given[name] = spelled(value)
            elif isinstance(value, Iterable) and not isinstance(value, str):
                given[name] = tuple(map(str, value))
            else:
                given[name] = (str(value),)
        return cls(**given)

    def given(self) -> dict[str, Any]:
        """The options that are set, ready for JSON."""
        return {name: value for name, value in vars(self).items() if value}


def spelled(value: object) -> str:
    """A value as it would be typed; a duration or a pandas offset as a step, such as `2D`."""
    if isinstance(value, np.timedelta64):
        value = value.astype("timedelta64[us]").item()
    if not isinstance(value, timedelta):
        return str(value.freqstr if isinstance(value, pd.offsets.BaseOffset) else value)
    days, rest = divmod(value, timedelta(days=1))
    return f"{value // timedelta(microseconds=1)}us" if rest else f"{days}D"
