"""Numeric columns that count rows, name sensors or repeat the time, and so are not forecast."""

import re

import numpy as np

from foreframe.reading.series.rows import SortedRows
from foreframe.reading.tables.counts import epoch_scale
from foreframe.reading.tables.table import Table, is_text
from foreframe.reading.tables.vocabulary import (
    CALENDAR_NAMES,
    TIME_WORDS,
    is_unnamed,
    names_counter,
    names_key,
    names_place,
    names_source,
    names_time,
    words,
)

_EVIDENCE = 20_000  # rows that are enough to tell a counter from a reading
_DATES = frozenset({"date", "datetime", "datum", "fecha", "timestamp"})


def not_readings(table: Table, numbers: dict[str, np.ndarray], rows: SortedRows) -> dict[str, str]:
    """Such columns, each with what it holds instead."""
    reasons = {}
    for place, (name, values) in enumerate(numbers.items()):
        some = values[:_EVIDENCE]
        whole = _all_whole(some[:4]) and _all_whole(some)
        if whole and _counts_rows(name, some, rows, leading=place == 0):
            reasons[name] = "row numbers"
        elif whole and (names_key(name) or (name == "table" and "result" in table.columns)):
            reasons[name] = "ids"
        elif rows.dated and (_repeats_time(name, some, whole) or _are_decimal_years(some, rows)):
            reasons[name] = "times"
        elif _describes_series(table, name, values, rows, whole):
            reasons[name] = "fixed for each series"
    if len(reasons) < len(numbers):
        return reasons
    # With nothing else to forecast, only a name is evidence: 1, 2, 3 is also a straight line.
    return {name: why for name, why in reasons.items() if _named_as_number(name)}


def _all_whole(values: np.ndarray) -> bool:
    return not np.any(values > np.floor(values))


def _named_as_number(name: str) -> bool:
    return names_key(name) or (len(name) > 1 and bool(words(name)) and names_counter(name))


def _counts_rows(name: str, values: np.ndarray, rows: SortedRows, leading: bool) -> bool:
    unnamed = is_unnamed(name) or names_counter(name)
    if len(values) < 2 or not (unnamed or leading) or np.isinf(values).any():
        return len(values) < 2 and _named_as_number(name)
    as_written = values if rows.order is None else values[rows.order[: len(values)].argsort()]
    by_one = max(np.mean(np.diff(v) == move) for v in (values, as_written) for move in (1, -1))
    if not unnamed:
        # A meter does not start from nothing and gain exactly one on every row.
        return bool(
            by_one == 1 and len(values) >= 10 and values.min() in (0, 1) and not name.isdigit()
        )
    # The labels of a frame that was filtered or shuffled before it was saved.
    is_index = name in ("index", "#", "Unnamed: 0") or (
        name == "column 1" and rows.times is not None
    )
    rising = _named_as_number(name) and (np.diff(values) > 0).all()
    return bool(by_one > 0.8 or rising or (is_index and len(np.unique(values)) == len(values)))


def _repeats_time(name: str, values: np.ndarray, whole: bool) -> bool:
    if whole and "".join(words(name)) in CALENDAR_NAMES:
        return _ticks(values)
    if TIME_WORDS.isdisjoint(words(name)) or len(values) < 3:
        return False
    if _DATES.intersection(words(name)) and not np.any((values < 20_000) | (values > 70_000)):
        return True  # a spreadsheet's serial days
    rising = np.mean(values[1:] > values[:-1]) > 0.95
    return bool(rising and (names_time(name) or epoch_scale(values[0])))


def _are_decimal_years(values: np.ndarray, rows: SortedRows) -> bool:
    """Whether each value is its row's time in years, as 2024.54 is in July."""
    if rows.times is None or not 1000 < values[0] < 2200:
        return False
    years = 1970 + rows.times[: len(values)].astype("datetime64[D]").astype(float) / 365.2425
    return bool(np.abs(values - years).max() < 1 and np.ptp(values - years) < 0.1 < np.ptp(years))


def _ticks(values: np.ndarray) -> bool:
    """Whether values move on by one amount, as a calendar's do, unlike a day tariff's meter."""
    rises = np.diff(values[np.isfinite(values)])
    rises = rises[rises > 0]
    steady = not len(rises) or np.mean(rises == np.median(rises)) > 0.5
    return bool(steady and not np.any(values > 2200))


def _describes_series(
    table: Table, name: str, values: np.ndarray, rows: SortedRows, whole: bool
) -> bool:
    """A sensor's number or place: one value for each series, under a name that says so."""
    column = table.columns[name]
    padded = whole and is_text(column) and re.fullmatch(r"0\d+", str(column[rows.position(0)]))
    if not (padded or names_place(name) or (whole and names_source(name))):
        return False
    lows, highs = rows.ranges(values)
    return not (highs > lows).any()
