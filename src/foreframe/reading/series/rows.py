"""A table's rows in order: by series, then by time."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class SortedRows:
    """The rows that have a time. A clean table is used as it lies, with no copy."""

    ids: tuple[str, ...]
    bounds: np.ndarray  # (series + 1,) the row at which each series begins
    order: np.ndarray | None  # (rows,) each row's position in the table; None if it is the same
    times: np.ndarray | None  # datetime64; plain numbers are held as seconds since 1970
    zone: str | None = None
    dated: bool = False
    gap: int | None = None  # microseconds, where every series moves on by just this much...
    skips: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # ...or a multiple, to here

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def series(self) -> np.ndarray:
        """(rows,) each row's series."""
        return np.repeat(np.arange(len(self.ids), dtype=np.int32), np.diff(self.bounds))

    def skipped(self) -> np.ndarray:
        """For each of `skips`, the microseconds since the row before it."""
        assert self.times is not None
        gaps = self.times[self.skips] - self.times[self.skips - 1]
        return np.asarray(gaps.astype("timedelta64[us]").view(np.int64))

    def take(self, values: np.ndarray) -> np.ndarray:
        """A column of the table in this order."""
        return values if self.order is None else values[self.order]

    def ranges(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each series' lowest and highest value."""
        firsts = self.bounds[:-1]
        return np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)

    def repeats(self) -> np.ndarray:
        """The rows whose time is that of the row before, in the same series."""
        if self.gap or self.times is None:
            return np.empty(0, np.int64)
        return np.flatnonzero((self.times[1:] == self.times[:-1]) & (np.diff(self.series) == 0)) + 1

    def positions(self, rows: np.ndarray) -> np.ndarray:
        """Where these rows stand in the table."""
        return rows if self.order is None else self.order[rows]

    def position(self, row: int | np.integer) -> int:
        return int(row if self.order is None else self.order[row])
