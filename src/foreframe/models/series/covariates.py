"""Covariates and public holidays as features that a network can take."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from foreframe.core.stored import require
from foreframe.core.wording import counted
from foreframe.data.series import Cases, Covariate, Series
from foreframe.errors import InputError
from foreframe.models.public_holidays import holidays_in, near_holidays
from foreframe.models.series.absences import absent_steps
from foreframe.models.series.histories import SeriesRecord

_MOST_CATEGORIES = 16  # the commonest; the rest share the all-zero code
_CLIP = 5.0  # in standard deviations


@dataclass(frozen=True)
class Column:
    """How one covariate is encoded: as (scaled value, is known), or one-hot."""

    name: str
    role: Literal["past", "future", "static"]
    centre: float = 0.0
    spread: float = 1.0
    categories: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        require(self.spread > 0, "spread")

    @classmethod
    def fit(cls, covariate: Covariate, values: np.ndarray) -> "Column":
        values = values[~np.isnan(values)]
        if covariate.categories is not None:
            counts = np.bincount(values.astype(int))
            common = np.argsort(-counts, kind="stable")[
                : min(_MOST_CATEGORIES, counts.astype(bool).sum())
            ]
            names = tuple(covariate.categories[code] for code in common)
            return cls(covariate.name, covariate.role, categories=names)
        if not len(values):
            return cls(covariate.name, covariate.role)
        calm = np.clip(values, *np.quantile(values, [0.001, 0.999]))  # a wild reading sets no scale
        spread = float(calm.std() or values.std() or 1.0)
        return cls(covariate.name, covariate.role, float(calm.mean()), spread)

    @property
    def width(self) -> int:
        return 2 if self.categories is None else len(self.categories)

    def encode(self, covariate: Covariate, values: np.ndarray) -> np.ndarray:
        """(...) values as (..., width)."""
        if self.categories is None:
            if covariate.categories is not None:
                raise InputError(f'column "{self.name}" holds text; the model had numbers there')
            scaled = np.clip((values - self.centre) / self.spread, -_CLIP, _CLIP)
            return np.stack([np.nan_to_num(scaled), ~np.isnan(values)], axis=-1)
        if covariate.categories is None:
            raise InputError(f'column "{self.name}" holds numbers; the model had text there')
        codes = {name: code for code, name in enumerate(covariate.categories)}
        return np.asarray(values[..., None] == [codes.get(name, -1) for name in self.categories])


@dataclass(frozen=True)
class CovariateEncoder:
    """Scales and vocabularies learned from training data. Holidays count as known-future."""

    columns: tuple[Column, ...] = ()
    holidays: str | None = None

    def __post_init__(self) -> None:
        if self.holidays is not None:
            holidays_in(self.holidays, 2000)  # refuses an unknown place

    @classmethod
    def fit(cls, data: Series, holidays: str | None = None) -> "CovariateEncoder":
        """Learn from the histories in `data`; nothing after them is looked at."""
        if holidays is not None:
            if data.clock.freq is None:
                raise InputError("holidays need dates; pass --start-time and --freq")
            if not isinstance(holidays, str):
                raise InputError(f'holidays is {holidays}; give a place, such as "DE" or "US-MN"')
        if not data.covariates:
            return cls((), holidays)
        ends = np.repeat(data.offsets[:-1] + data.lengths, data.sizes)
        known = np.arange(len(ends)) < ends
        columns = tuple(
            Column.fit(one, one.values if one.role == "static" else one.values[known])
            for one in data.covariates
        )
        return cls(columns, holidays)

    def roles(self) -> dict[str, str]:
        """The columns that the data must have."""
        return {column.name: column.role for column in self.columns}

    def width(self, role: str) -> int:
        """The number of features of this role: `past`, `future` or `static`."""
        extra = 3 if role == "future" and self.holidays else 0
        return extra + sum(column.width for column in self.columns if column.role == role)

    def encode(self, data: Series, role: str, cases: Cases, start: int, stop: int) -> np.ndarray:
        """(cases, stop - start, width) float32 for the steps from `origin + start`.

        A past covariate is unknown from the origin on; a static one is repeated at each step.
        """
        shape = (len(cases), stop - start)
        found = {covariate.name: covariate for covariate in data.covariates}
        parts = [np.empty((*shape, 0))]
        for column in (column for column in self.columns if column.role == role):
            covariate = found[column.name]
            if role == "static":
                values = np.broadcast_to(covariate.values[cases.series, None], shape)
            else:
                values = data.window(covariate.values, cases, start, stop, data.sizes)
            if role == "past":
                values[:, max(-start, 0) :] = np.nan
            parts.append(column.encode(covariate, values))
        if role == "future" and self.holidays:
            days = data.clock.local(data.times(cases, start, stop)).astype("datetime64[D]")
            parts.append(near_holidays(self.holidays, days))
        return np.concatenate(parts, axis=-1, dtype=np.float32)


def require_future(
    data: Series, names: list[str], cases: Cases, horizons: np.ndarray | int
) -> tuple[str, ...]:
    """Refuse to forecast where the rows for a known-future covariate do not cover the horizon.

    A blank cell is a gap, as in a history, unless the column is blank throughout. So is a step
    that other series have already passed. The notes on such gaps are returned.
    """
    horizon, notes = int(np.max(horizons)), []
    needed = np.arange(horizon) < np.broadcast_to(horizons, len(cases))[:, None]
    for covariate in (one for one in data.covariates if one.name in names):
        unknown = np.isnan(data.window(covariate.values, cases, 0, horizon, data.sizes)) & needed
        if unknown.any():  # hours that never have a reading are not forecast, and need no value
            needed &= ~absent_steps(data, cases, SeriesRecord.of(data, cases), horizon).all(axis=2)
        if not (unknown := unknown & needed).any():
            continue
        rows, leads = np.nonzero(unknown)
        series, steps = cases.series[rows], cases.origins[rows] + leads
        times = data.clock.advance(data.starts[series], steps)
        lacking = steps >= (data.lengths if data.listed is None else data.listed)[series]
        if data.clock.freq:
            lacking &= times > data.times(data.ends(), -1, 0).max()
        lacking |= len(rows) == needed.sum()
        first = lacking.argmax()
        problem = (
            f'known-future column "{covariate.name}" has no value for series '
            f'"{data.ids[series[first]]}" at {data.clock.index(times[first])[0]}'
        )
        if lacking[first]:
            raise InputError(
                f"{problem}; add rows for all {horizon} steps ahead, with the target left blank "
                "or in a second table (--ahead), or shorten the horizon"
            )
        others = f" and at {counted(len(rows) - 1, 'other step')}" * (len(rows) > 1)
        notes.append(f"{problem}{others}; it is taken as unknown")
    return tuple(notes)
