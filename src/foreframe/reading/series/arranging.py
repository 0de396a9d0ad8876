"""Sorting a table's rows by series and time, through any changes of the clock."""

from dataclasses import replace

import numpy as np

from foreframe.core.wording import counted
from foreframe.errors import InputError, quoted
from foreframe.reading.series.rows import SortedRows
from foreframe.reading.tables.axis import Axis
from foreframe.reading.tables.labels import Labels, joined_labels
from foreframe.reading.tables.stamps import SECOND_MICROS
from foreframe.reading.tables.table import Table
from foreframe.reading.tables.zones import (
    checked_zone,
    in_spring_nights,
    localize,
    skipped_time,
    to_instants,
    zone_of_wall_clock,
)

_BLOCK = 1 << 16
_TICK = np.timedelta64(1, "us")
_READING = r"^\W{0,3}\d"


def arrange(
    table: Table, axis: Axis | None, id_columns: tuple[str, ...], guess_zone: bool = True
) -> SortedRows:
    """With `guess_zone`, local times may show whose clock changes they follow."""
    whole = Labels(("series",), np.zeros(1, np.int32), np.array([0, len(table)]))
    labels = joined_labels(table, id_columns) if id_columns else whole
    grouped = len(labels.runs) == len(labels.names) and labels.runs.min() >= 0
    if axis is None:
        if grouped:
            return SortedRows(labels.names, labels.bounds, None, None)
        series = labels.codes()
        _check_ids(table, table.filled(np.flatnonzero(series < 0)), id_columns)
        return _sorted(labels.names, series, np.flatnonzero(series >= 0), None)
    times = axis.times if axis.dated else _as_times(axis.times)
    usual = table.conventions.wall_zone if axis.dated and not axis.zone else None
    if grouped and not (axis.wall_zone or usual):
        rows = _paced(SortedRows(labels.names, labels.bounds, None, times, axis.zone, axis.dated))
        if not (_may_change_clock(rows) or (guess_zone and _zone_behind_blanks(table, axis, rows))):
            return rows
    rows = _by_instant(
        table, axis, labels, times.astype("datetime64[us]", copy=False), id_columns, guess_zone
    )
    _check_half_days(axis, rows)
    _note_disorder(table, rows)
    return rows


def _by_instant(
    table: Table,
    axis: Axis,
    labels: Labels,
    times: np.ndarray,
    id_columns: tuple[str, ...],
    guess_zone: bool,
) -> SortedRows:
    """The rows that have a time, sorted again once a wall clock's times have become instants."""
    series = labels.codes()
    kept = _timed_rows(table, times, series, id_columns)
    rows = _sorted(labels.names, series, kept, times)
    zone, wall_zone = axis.zone, axis.wall_zone
    if guess_zone and axis.dated and not zone:
        wall_zone = zone = _guess_zone(table, axis, times[kept], series[kept], rows)
        table.conventions.wall_zone = zone
    if wall_zone:
        instants = np.full_like(times, "NaT")
        instants[kept] = localize(times[kept], series[kept], wall_zone)
        skipped = np.flatnonzero(np.isnat(instants) & ~np.isnat(times))
        if len(read := table.filled(skipped, (*axis.columns, *id_columns), _READING)):
            raise skipped_time(table.cell(axis.columns[-1], read[0]), wall_zone)
        rows = _sorted(labels.names, series, np.flatnonzero(~np.isnat(instants)), instants)
    return replace(rows, zone=zone, dated=axis.dated)


def _as_times(numbers: np.ndarray) -> np.ndarray:
    usable = np.abs(numbers) < 2e11
    micros = np.rint(np.where(usable, numbers, 0) * SECOND_MICROS).astype(np.int64).view("M8[us]")
    return np.where(usable, micros, np.datetime64("NaT", "us"))


def _paced(rows: SortedRows) -> SortedRows:
    """The rows with their `gap` and `skips`, if they keep one step and most are just that apart."""
    assert rows.times is not None
    times, bounds, ticks = rows.times, rows.bounds, rows.times.view(np.int64)
    longest = np.diff(bounds).argmax()
    head = np.diff(times[bounds[longest] : bounds[longest + 1]][:20])
    if not len(head) or np.isnat(times[bounds[:-1]]).any() or not head.min() >= _TICK:
        return rows
    gap, skips = int(head.min().astype(np.int64)), []
    for start in range(0, len(times) - 1, _BLOCK):
        gaps = np.diff(ticks[start : start + _BLOCK + 1])
        inside = slice(*np.searchsorted(bounds[1:-1], [start + 1, start + len(gaps) + 1]))
        gaps[bounds[1:-1][inside] - start - 1] = gap
        odd = np.flatnonzero(gaps != gap)
        if len(odd) * 4 > len(gaps) or ((gaps[odd] <= 0) | (gaps[odd] % gap != 0)).any():
            return rows
        skips.append(odd + start + 1)
    rows_after = np.concatenate(skips)
    if np.isnat(times[rows_after]).any():
        return rows
    return replace(rows, gap=int(head.min() / _TICK), skips=rows_after)


def _may_change_clock(rows: SortedRows) -> bool:
    """Even rows repeat no hour, and show a skipped one as a gap of just that length."""
    return not rows.gap or bool((rows.skipped() == rows.gap + 3600 * SECOND_MICROS).any())


def _check_ids(table: Table, nameless: np.ndarray, id_columns: tuple[str, ...]) -> None:
    if len(nameless):
        raise InputError(f"{table.row(nameless[0])} has no id in {quoted(id_columns)}; give it one")


def _timed_rows(
    table: Table, times: np.ndarray, series: np.ndarray, id_columns: tuple[str, ...]
) -> np.ndarray | slice:
    timed = ~np.isnat(times)
    _check_ids(table, np.flatnonzero(timed & (series < 0)), id_columns)
    if timed.all():
        return slice(None)
    if not timed.any():
        raise InputError("no row has a time; name the column that holds them with --time")
    if len(lost := table.filled(np.flatnonzero(~timed))):
        table.notes.append(
            f"left out {counted(len(lost), 'row')} with no readable time "
            f"(first in {table.row(lost[0])})"
        )
    return np.flatnonzero(timed)


def _sorted(
    names: tuple[str, ...], series: np.ndarray, kept: np.ndarray | slice, times: np.ndarray | None
) -> SortedRows:
    if isinstance(kept, slice) and times is not None and (rows := _in_turns(names, series, times)):
        return rows
    # Small integers sort in linear time.
    codes: np.ndarray = series[kept].astype(np.uint16 if len(names) <= 1 << 16 else np.int32)
    counts = np.bincount(codes, minlength=len(names))
    ids = tuple(name for name, count in zip(names, counts, strict=True) if count)
    if not ids:
        raise InputError("the id column is blank; name another with --id")
    bounds = np.append(0, counts[counts > 0].cumsum())

    def among_kept(order: np.ndarray | None) -> np.ndarray | None:
        return order if isinstance(kept, slice) else kept if order is None else kept[order]

    order = among_kept(np.argsort(codes, kind="stable") if (codes[1:] < codes[:-1]).any() else None)
    if times is None:
        return SortedRows(ids, bounds, order, None)
    ticks: np.ndarray = times.view(np.int64)  # NumPy moves and compares these faster than times
    ordered = ticks if order is None else ticks[order]
    falls = ordered[1:] < ordered[:-1]
    falls[bounds[1:-1] - 1] = False
    if falls.any():
        by_time = np.argsort(ticks[kept], kind="stable")
        order = among_kept(by_time[np.argsort(codes[by_time], kind="stable")])
        ordered = ticks[order]
    ordered = ordered.view(times.dtype)
    return _paced(SortedRows(ids, bounds, order, ordered))


def _in_turns(names: tuple[str, ...], series: np.ndarray, times: np.ndarray) -> SortedRows | None:
    """A quick way for a table that has every series, in one order, at each of its even times."""
    count, (turns, rest) = len(names), divmod(len(series), max(len(names), 1))
    if count < 2 or rest or (series.reshape(turns, count) != np.arange(count, dtype="i4")).any():
        return None
    order = (np.arange(count)[:, None] + np.arange(0, len(series), count)).ravel()
    ordered = times.view(np.int64).reshape(turns, count).T.ravel().view(times.dtype)
    rows = _paced(SortedRows(names, np.arange(count + 1) * turns, order, ordered))
    return rows if rows.gap else None


def _guess_zone(
    table: Table, axis: Axis, times: np.ndarray, series: np.ndarray, rows: SortedRows
) -> str | None:
    assert rows.times is not None
    zone = None
    if _may_change_clock(rows):
        zone = zone_of_wall_clock(times, series, rows.times, rows.series)
    if zone := zone or _zone_behind_blanks(table, axis, rows):
        table.notes.append(
            f"the times repeat or skip an hour when the clocks of {zone} do, so they are read "
            "as local times that change alike; pass --timezone to give them their offset"
        )
        return zone
    usual = table.conventions.wall_zone and checked_zone(table.conventions.wall_zone)
    return usual if usual and not np.isnat(to_instants(times, usual)).any() else None


def _zone_behind_blanks(table: Table, axis: Axis, rows: SortedRows) -> str | None:
    """Some exports have rows with no reading for the hour that the clocks skip."""
    if rows.times is None or not axis.dated or axis.zone:
        return None
    longest, others = np.diff(rows.bounds).argmax(), (*axis.columns, *table.id)
    first, end = rows.bounds[longest : longest + 2]
    nights = rows.positions(first + in_spring_nights(rows.times[first:end]))
    if len(table.filled(nights, others, _READING)) == len(nights):
        return None
    read = table.filled(np.sort(rows.positions(np.arange(first, end))), others, _READING)
    times, series = axis.times[read].astype("datetime64[us]"), np.zeros(len(read), np.int32)
    return zone_of_wall_clock(times, series, np.sort(times), series)


def _note_disorder(table: Table, rows: SortedRows) -> None:
    if rows.order is None:
        return
    falls = rows.order[1:] < rows.order[:-1]
    falls[rows.bounds[1:-1] - 1] = False
    if count := np.count_nonzero(falls):
        table.notes.append(f"sorted {counted(count, 'row')} that stood out of time order")


def _check_half_days(axis: Axis, rows: SortedRows) -> None:
    """Mornings and afternoons must not be averaged because the clock does not tell them apart."""
    assert rows.times is not None
    if rows.gap or not rows.dated or rows.zone or len(rows) < 24:
        return
    some = rows.times[:10_000]
    hours = np.unique(some.astype("datetime64[h]").view(np.int64) % 24)
    if np.array_equal(hours, np.arange(1, 13)) and np.mean(some[1:] == some[:-1]) > 0.3:
        raise InputError(
            f"the hours in {quoted(axis.columns)} run from 1 to 12 twice a day with no AM or PM; "
            "export the times on a 24-hour clock"
        )
