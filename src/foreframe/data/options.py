"""The options of `read`, which every verb also takes. Flags and queries are made from this list."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date, timedelta
from typing import Any, TypedDict

from foreframe.errors import unknown

AGGREGATES = ("mean", "sum", "last")
ABSENT = ("zero", "missing")
_OF_A_CALL = ("ahead", "query")

Names = str | int | Sequence[str | int] | None


def _one(placeholder: str, meaning: str) -> Any:
    return field(default=None, metadata={"placeholder": placeholder, "meaning": meaning})


def _several(placeholder: str, meaning: str) -> Any:
    return field(default=(), metadata={"placeholder": placeholder, "meaning": meaning})


@dataclass(frozen=True)
class ReadOptions:
    """The options as the readers get them: text and tuples of text, empty where not given.

    `ahead` alone stays as it came, since it is data: a path, a file object or a frame.
    """

    target: tuple[str, ...] = _several("NAME", "A column or channel to forecast, if not all")
    time: tuple[str, ...] = _several("NAME", "The time column, or a date and a time")
    id: tuple[str, ...] = _several("NAME", "The column that tells series apart")
    past: tuple[str, ...] = _several("NAME", "A covariate known up to now")
    future: tuple[str, ...] = _several("NAME", "A covariate also known ahead")
    static: tuple[str, ...] = _several("NAME", "A covariate fixed for each series or cell")
    ahead: object = _one("FILE", "A second table, with the values of the known-future columns")
    missing: tuple[str, ...] = _several("VALUE", "A code for a missing reading, such as -9999")
    start_time: str | None = _one("TIME", "The first row's or frame's time, for data with none")
    freq: str | None = _one("STEP", "The step, such as 5min; checked, unless --aggregate is given")
    aggregate: str | None = _one("HOW", "Resample to --freq by mean, sum or last")
    absent: str | None = _one("WHAT", "What a step with no row is: zero or missing")
    timezone: str | None = _one("ZONE", "The zone of the times, such as Europe/Berlin")
    time_format: str | None = _one("FORMAT", "How times are written, such as %d/%m/%Y")
    decimal: str | None = _one("MARK", "The decimal mark, . or , where 1,234 could be either")
    encoding: str | None = _one("NAME", "The encoding of a text file, such as windows-1251")
    query: str | None = _one("SQL", "For a database: the SELECT statement that gives the table")
    variable: str | None = _one("NAME", "Grids: the array to read from the file")
    dims: str | None = _one("ORDER", "Grids: the order of the axes, such as tcyx")
    convert: str | None = _one("UNITS", "Grids: mm/h turns reflectivity in dBZ into a rain rate")
    zr: tuple[str, ...] = _several("A,B", "For --convert: Z = a R^b; Marshall-Palmer's 200,1.6")

    def __post_init__(self) -> None:
        if self.aggregate not in (None, *AGGREGATES):
            raise unknown("aggregate", self.aggregate, AGGREGATES)
        if self.absent not in (None, *ABSENT):
            raise unknown("choice for absent", self.absent, ABSENT)
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, ".,")

    @classmethod
    def of(cls, arguments: Mapping[str, object]) -> "ReadOptions":
        """Normalise a caller's keyword arguments."""
        given: dict[str, Any] = {}
        for name, value in arguments.items():
            if name not in READ_OPTIONS:
                raise unknown("option", name, READ_OPTIONS)
            if value is None:
                continue
            if name == "ahead":
                given[name] = value
            elif READ_OPTIONS[name].default is None:
                given[name] = spelled(value)
            elif isinstance(value, Iterable) and not isinstance(value, str):
                given[name] = tuple(map(str, value))
            else:
                given[name] = (str(value),)
        return cls(**given)

    def given(self) -> dict[str, Any]:
        """The options that are set, ready for JSON. A model remembers these."""
        return {name: one for name, one in vars(self).items() if name not in _OF_A_CALL and one}

    def of_call(self) -> dict[str, Any]:
        """The options that say where one call's data is, which nothing remembers."""
        return {name: getattr(self, name) for name in _OF_A_CALL}


READ_OPTIONS = {one.name: one for one in fields(ReadOptions)}


class ReadArguments(TypedDict, total=False):
    """For type checkers: the options as a caller may spell them."""

    target: Names
    time: Names
    id: Names
    past: Names
    future: Names
    static: Names
    ahead: object
    missing: str | float | Sequence[str | float] | None
    start_time: str | date | None
    freq: str | timedelta | None
    aggregate: str | None
    absent: str | None
    timezone: str | None
    time_format: str | None
    decimal: str | None
    encoding: str | None
    query: str | None
    variable: str | None
    dims: str | None
    convert: str | None
    zr: str | Sequence[float] | None


def spelled(value: object) -> str:
    """A value as it would be typed; a duration or a pandas offset as a step, such as `2D`."""
    import numpy as np
    import pandas as pd

    if isinstance(value, np.timedelta64):
        value = value.astype("timedelta64[us]").item()
    if not isinstance(value, timedelta):
        return str(value.freqstr if isinstance(value, pd.offsets.BaseOffset) else value)
    days, rest = divmod(value, timedelta(days=1))
    return f"{value // timedelta(microseconds=1)}us" if rest else f"{days}D"
