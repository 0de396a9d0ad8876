"""Dates far from all the others, which would stretch a series over millions of empty steps."""

import numpy as np
import pandas as pd

from foreframe.core.wording import counted
from foreframe.errors import InputError
from foreframe.reading.series.rows import SortedRows
from foreframe.reading.tables.slots import Slots
from foreframe.reading.tables.stamps import DAY_MICROS
from foreframe.reading.tables.table import Table

_FREE_CELLS = 20_000_000
_CELLS_PER_READING = 20


def without_outlying_dates(
    table: Table, rows: SortedRows, times: np.ndarray, gap: int | None
) -> np.ndarray | slice:
    """The rows to use: all but a few at either end, cut off by more time than the rest covers."""
    ticks = times.view(np.int64)
    jumps = np.flatnonzero(np.diff(ticks) > max(300 * DAY_MICROS, 25 * (gap or 0))) + 1
    outlying = np.zeros(len(times), bool)
    for series in np.unique(rows.series[jumps]):
        first, end = rows.bounds[series : series + 2]
        inside = jumps[slice(*np.searchsorted(jumps, [first + 1, end]))]
        size = end - first
        # A clock that was never set writes a run of early rows; a late date is a slip of the hand.
        early = inside[inside - first <= max(1, size // 20)]
        late = inside[end - inside <= max(1, min(size // 100, 5))]
        low, high = early.max(initial=first), late.min(initial=end)
        if high - low < 3:
            continue
        span = ticks[high - 1] - ticks[low]
        early, late = (cuts[ticks[cuts] - ticks[cuts - 1] > span] for cuts in (early, late))
        outlying[first : early.max(initial=first)] = outlying[late.min(initial=end) : end] = True
    if not outlying.any():
        return slice(None)
    row = outlying.argmax()
    table.notes.append(
        f"left out {counted(outlying.sum(), 'row')} dated far from the others "
        f"({table.row(rows.position(row))}: {pd.Timestamp(times[row])})"
    )
    return np.flatnonzero(~outlying)


def has_room(steps: float, rows: int, width: int) -> bool:
    """Whether so many steps of `width` columns are within the limit for these rows."""
    return float(steps) * width <= _FREE_CELLS or steps <= _CELLS_PER_READING * rows


def check_span(
    table: Table, rows: SortedRows, used: np.ndarray | slice, slots: Slots, width: int, steps: int
) -> None:
    """Refuse, before any memory is spent on it, an axis that would be almost all gaps."""
    if has_room(steps, len(slots.slots), width):
        return
    jump = int(np.diff(slots.slots).argmax())
    before, after = (
        table.row(rows.position(r)) for r in np.arange(len(rows))[used][jump : jump + 2]
    )
    raise InputError(
        f"{counted(len(slots.slots), 'row')} would spread over {steps:,} steps of "
        f"{slots.clock.freq or 1}, with the longest gap between {before} and {after}; "
        "mend the times there, or pass a longer --freq with --aggregate"
    )
