"""The year, month, day and hour in columns of their own, where the names do not say so."""

import numpy as np

from foreframe.errors import InputError, quoted
from foreframe.reading.tables.cells import holds_clocks
from foreframe.reading.tables.counts import are_years, parts_as_times
from foreframe.reading.tables.numbers import NumberReader
from foreframe.reading.tables.stamps import DAY_MICROS
from foreframe.reading.tables.table import Table
from foreframe.reading.tables.vocabulary import is_unnamed, names_hour, names_source, words

_EVIDENCE = 20_000  # rows


def completed_parts(table: Table, named: list[str], free: list[str]) -> tuple[str, ...]:
    """The `named` parts, or else a column of years, and the columns after them that refine it."""
    if len(free) < 2:
        return tuple(named)
    last = free.index(named[-1]) if named else 2
    some = {name: table.columns[name][:_EVIDENCE] for name in (*named, *free[: last + 7])}
    reader = NumberReader(Table(some))
    names = named or [name for name in free[:3] if are_years(name, reader.read_if_clear(name))][:1]
    if not names or (times := _times(names, reader)) is None:
        return tuple(named)
    count = len(np.unique(times))
    found = names if named or (count > 4 and _run_evenly(times)) else []
    for name in free[free.index(names[-1]) + 1 :][:6]:
        # Beside a column that is called "year", one called "region" holds no months.
        could_be = len("".join(words(name))) <= 3 or is_unnamed(name) or names_hour(name)
        if names_source(name) or not (could_be or not named or holds_clocks(some[name])):
            break
        if len(names) == 6 or (times := _times(names := [*names, name], reader)) is None:
            continue  # the next column may yet show what this one is
        if (finer := len(np.unique(times))) > 1.5 * count and _run_evenly(times):
            found, count = names, finer
    if len(found) > max(1, len(named)):
        table.notes.append(f"took {quoted(found)} as the time, going by the values")
    return tuple(found)


def _times(names: list[str], reader: NumberReader) -> np.ndarray | None:
    """Microseconds, if nearly every row makes a time of these columns."""
    last = reader.read_if_clear(names[-1])
    if last is not None and (last > np.floor(last)).any():
        return None
    try:
        times = parts_as_times(tuple(names), reader)
    except InputError:
        return None
    return times[~np.isnat(times)].view(np.int64) if np.isnat(times).mean() < 0.1 else None


def _run_evenly(times: np.ndarray) -> bool:
    """Whether times keep one direction and fill most of their span; or the days, with no nights."""
    moves, gaps = np.diff(times), np.diff(np.unique(times))
    ordered = max((moves > 0).sum(), (moves < 0).sum()) > 0.8 * np.count_nonzero(moves)
    step = np.median(gaps)
    return bool(ordered and step * len(gaps) / gaps.sum() > (0.3 if step < DAY_MICROS else 0.7))
