"""A table's rows in order: by series, then by time."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foreframe.errors import InputError, quoted
from foreframe.tables.axis import Axis
from foreframe.tables.labels import Labels, joined_labels
from foreframe.tables.stamps import SECOND
from foreframe.tables.table import Table, counted
from foreframe.tables.zones import localize, skipped_time, zone_of_wall_clock

_BLOCK = 1 << 20


@dataclass(frozen=True)
class Rows:
    """The rows that have a time. A clean table is used as it lies, with no copy."""

    ids: tuple[str, ...]
    bounds: np.ndarray  # (series + 1,) the row at which each series begins
    order: np.ndarray | None  # (rows,) each row's position in the table; None if it is the same
    times: np.ndarray | None  # datetime64; plain numbers are held as seconds since 1970
    zone: str | None = None
    dated: bool = False
    gap: int | None = None  # microseconds, where every series moves on by just this much

    def __len__(self) -> int:
        return int(self.bounds[-1])

    @cached_property
    def series(self) -> np.ndarray:
        """(rows,) each row's series."""
        return np.repeat(np.arange(len(self.ids), dtype=np.int32), np.diff(self.bounds))

    def take(self, values: np.ndarray) -> np.ndarray:
        """A column of the table in this order."""
        return values if self.order is None else values[self.order]

    def ranges(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each series' lowest and highest value."""
        return np.fmin.reduceat(values, self.bounds[:-1]), np.fmax.reduceat(
            values, self.bounds[:-1]
        )

    def position(self, row: int | np.integer) -> int:
        return int(row if self.order is None else self.order[row])


def arrange(table: Table, axis: Axis | None, id_columns: tuple[str, ...]) -> Rows:
    whole = Labels(("series",), np.zeros(1, np.int32), np.array([0, len(table)]))
    labels = joined_labels(table, id_columns) if id_columns else whole
    times = None if axis is None else axis.times if axis.dated else _as_times(axis.times)
    zone, dated = (axis.zone, axis.dated) if axis else (None, False)
    grouped = len(labels.runs) == len(labels.names) and labels.runs.min() >= 0
    if grouped and not (axis and axis.wall_zone):
        gap = None if times is None else _even_gap(times, labels.bounds)
        if gap or times is None:
            return Rows(labels.names, labels.bounds, None, times, zone, dated, gap)
    series = labels.codes()
    if axis is None or times is None:
        return _sorted(labels.names, series, np.flatnonzero(series >= 0), None)
    times = times.astype("datetime64[us]", copy=False)
    kept = _timed_rows(table, times, series, id_columns)
    rows = replace(_sorted(labels.names, series, kept, times), zone=zone, dated=dated)
    wall_zone = axis.wall_zone
    if dated and not zone and not rows.gap:
        wall_zone = zone = _guess_zone(table, times[kept], series[kept], kept, rows)
    if wall_zone:
        times = times.copy()
        times[kept] = localize(times[kept], series[kept], wall_zone)
        skipped = np.isnat(times[kept])
        if len(read := table.filled(kept[skipped], (*axis.columns, *id_columns))):
            raise skipped_time(table.cell(axis.columns[-1], read[0]), wall_zone)
        kept = kept[~skipped]
        rows = replace(_sorted(labels.names, series, kept, times), zone=zone, dated=dated)
    _check_repeats(table, axis, rows)
    _note_disorder(table, rows)
    return rows


def _as_times(numbers: np.ndarray) -> np.ndarray:
    usable = np.abs(numbers) < 2e11
    micros = np.rint(np.where(usable, numbers, 0) * SECOND).astype(np.int64).view("M8[us]")
    return np.where(usable, micros, np.datetime64("NaT", "us"))


def _even_gap(times: np.ndarray, bounds: np.ndarray) -> int | None:
    """The gap between rows, if it is one and the same within all series."""
    longest, ticks = np.diff(bounds).argmax(), times.view(np.int64)
    if bounds[longest + 1] - bounds[longest] < 2 or np.isnat(times[bounds[:-1]]).any():
        return None
    gap = times[bounds[longest] + 1] - times[bounds[longest]]
    if not gap >= np.timedelta64(1, "us"):
        return None
    for start in range(0, len(times) - 1, _BLOCK):
        uneven = np.diff(ticks[start : start + _BLOCK + 1]) != gap.astype(np.int64)
        inside = slice(*np.searchsorted(bounds[1:-1], [start + 1, start + len(uneven) + 1]))
        uneven[bounds[1:-1][inside] - start - 1] = False
        if uneven.any():
            return None
    return int(gap / np.timedelta64(1, "us"))


def _timed_rows(
    table: Table, times: np.ndarray, series: np.ndarray, id_columns: tuple[str, ...]
) -> np.ndarray:
    timed = ~np.isnat(times)
    if (nameless := timed & (series < 0)).any():
        raise InputError(
            f"{table.row(nameless.argmax())} has no id in {quoted(id_columns)}; give each row one"
        )
    if not timed.any():
        raise InputError("no row has a time; name the column that holds them with --time")
    if len(lost := table.filled(np.flatnonzero(~timed))):
        table.notes.append(
            f"left out {counted(len(lost), 'row')} with no readable time "
            f"(first in {table.row(lost[0])})"
        )
    return np.flatnonzero(timed)


def _sorted(
    names: tuple[str, ...], series: np.ndarray, kept: np.ndarray, times: np.ndarray | None
) -> Rows:
    codes = series[kept]
    counts = np.bincount(codes, minlength=len(names))
    ids = tuple(name for name, count in zip(names, counts, strict=True) if count)
    if not ids:
        raise InputError("the id column is blank; name another with --id")
    bounds = np.append(0, counts[counts > 0].cumsum())
    # Small integers sort in linear time.
    narrow = codes.astype(np.uint16) if len(names) <= 1 << 16 else codes
    order = kept[np.argsort(narrow, kind="stable")]
    if times is None:
        return Rows(ids, bounds, order, None)
    ordered = times[order]
    falls = ordered[1:] < ordered[:-1]
    falls[bounds[1:-1] - 1] = False
    if falls.any():
        by_time = np.argsort(times[kept].view(np.int64), kind="stable")
        order = kept[by_time[np.argsort(narrow[by_time], kind="stable")]]
        ordered = times[order]
    return Rows(ids, bounds, order, ordered, gap=_even_gap(ordered, bounds))


def _guess_zone(
    table: Table, times: np.ndarray, series: np.ndarray, kept: np.ndarray, rows: Rows
) -> str | None:
    assert rows.times is not None
    zone = zone_of_wall_clock(times, series, rows.times, rows.series)
    if zone:
        table.notes.append(
            f"the times repeat or skip an hour when the clocks of {zone} do, so they follow "
            "that zone; pass --timezone if it is another"
        )
    return zone


def _note_disorder(table: Table, rows: Rows) -> None:
    assert rows.order is not None
    falls = np.diff(rows.order) < 0
    falls[rows.bounds[1:-1] - 1] = False
    if count := np.count_nonzero(falls):
        table.notes.append(f"sorted {counted(count, 'row')} that stood out of time order")


def _check_repeats(table: Table, axis: Axis, rows: Rows) -> None:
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
