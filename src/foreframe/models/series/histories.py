"""Looking at what came before each origin, in batches that keep memory small."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from foreframe.data.series import Cases, Series

RECENT = 1000  # steps that count as lately; a series with no reading in them is not forecast
BATCH_VALUES = 250_000

_LEAST_VARIATION = 0.15  # of the levels, over their mean; less shows no elasticity


def recent(data: Series, cases: Cases, targets: np.ndarray, steps: int) -> np.ndarray:
    """(cases, steps): the newest values of one target for each case, NaN before a series began."""
    series = cases.series[:, None]
    positions = cases.origins[:, None] + np.arange(-steps, 0)
    rows = np.clip(data.offsets[series] + positions, 0, len(data.values) - 1)
    inside = (positions >= 0) & (positions < data.lengths[series])
    return np.where(inside, data.values[rows, targets[:, None]], np.nan)


def whole_history(data: Series, cases: Cases, case: int, target: int) -> np.ndarray:
    """A view of one target's values before one origin."""
    series = cases.series[case]
    length = min(cases.origins[case], data.lengths[series])
    return data.values[data.offsets[series] :][:length, target]


@dataclass(frozen=True)
class SeriesRecord:
    """A summary of all the readings before each origin. Arrays are (cases, targets).

    A change is the difference between a reading and the one before it, across any gap. Its level
    is halfway between the two.
    """

    readings: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    zeros: np.ndarray
    fractional: np.ndarray  # 1 if any reading is not a whole number
    age: np.ndarray  # the steps between the last reading and the origin; infinity if there is none
    last: np.ndarray
    last_change: np.ndarray
    rises: np.ndarray
    falls: np.ndarray
    travel: np.ndarray  # the sum of the changes' sizes
    elasticity: np.ndarray  # by what percent the changes grow when their level grows by one percent

    @classmethod
    def of(cls, data: Series, cases: Cases) -> "SeriesRecord":
        """One pass over the data, however many origins each series has."""
        found = np.empty((len(cls.__dataclass_fields__), len(cases), len(data.targets)))
        for places in _by_rows(data, cases):
            for target in range(len(data.targets)):
                found[:, places, target] = _summarize(data, cases[places], target)
        return cls(*found)


def _by_rows(data: Series, cases: Cases) -> Iterator[np.ndarray]:
    """Places of cases, ordered by series and origin, whose series lie close together."""
    order = np.lexsort((cases.origins, cases.series))
    blocks = data.offsets[cases.series[order]] // BATCH_VALUES
    edges = np.flatnonzero(np.diff(blocks, prepend=-1, append=-1))
    return (order[first:stop] for first, stop in pairwise(edges))


def _summarize(data: Series, cases: Cases, target: int) -> list[np.ndarray]:
    """The fields of `SeriesRecord`, for ordered cases."""
    starts = data.offsets[cases.series]
    stops = starts + np.minimum(cases.origins, data.lengths[cases.series])
    values = data.values[starts[0] : stops[-1], target]
    rows = np.flatnonzero(~np.isnan(values))
    firsts, ends = np.searchsorted(rows, np.stack([starts, stops]) - starts[0])
    # With one spare value at the end, every end is a valid index.
    values, rows = np.append(values[rows], 0.0), np.append(rows, 0) + starts[0]
    changes = np.diff(values, prepend=0.0)
    changes[firsts] = 0
    sizes, levels = np.abs(changes), values - changes / 2
    levels[firsts] = 0
    over, readings = _Prefixes(cases.series, firsts, ends), ends - firsts
    travel, level = over(np.add, sizes, 0), over(np.add, levels, 0)
    with np.errstate(all="ignore"):
        # The slope of a straight line through the sizes against their levels, at the means.
        shared = (readings - 1) * over(np.add, sizes * levels, 0) / (travel * level) - 1
        variation = (readings - 1) * over(np.add, levels**2, 0) / level**2 - 1
        elasticity = np.where(variation > _LEAST_VARIATION**2, shared / variation, 0)
    return [
        readings,
        over(np.minimum, values, np.inf),
        over(np.maximum, values, -np.inf),
        over.count(values == 0),
        over(np.maximum, values != np.floor(values), False),
        np.where(readings > 0, starts + cases.origins - 1 - rows[ends - 1], np.inf),
        np.where(readings > 0, values[ends - 1], np.nan),
        np.where(readings > 0, changes[ends - 1], 0),
        over.count(changes > 0),
        over.count(changes < 0),
        travel,
        elasticity,
    ]


class _Prefixes:
    """Reduces `values[first:end]` for each case. Those of one series share their first."""

    def __init__(self, series: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> None:
        # Each case takes up where the one before it ended, so that no value is read twice.
        begins = np.where(np.diff(series, prepend=-1) == 0, np.roll(ends, 1), firsts)
        self.series, self.empty = series, begins == ends
        self.edges = np.stack([begins, ends], axis=1).ravel()

    def __call__(self, operation: np.ufunc, values: np.ndarray, nothing: float) -> np.ndarray:
        parts = np.where(self.empty, nothing, operation.reduceat(values, self.edges)[::2])
        shift = 1
        while (same := self.series[shift:] == self.series[:-shift]).any():
            parts[shift:][same] = operation(parts[shift:][same], parts[:-shift][same])
            shift *= 2
        return parts

    def count(self, marks: np.ndarray) -> np.ndarray:
        return self(np.add, marks.astype(np.int32), 0)
