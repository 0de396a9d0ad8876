"""The time of each row, from whichever columns hold it."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreframe.data.clock import Clock
from foreframe.data.options import ReadOptions
from foreframe.errors import InputError, quoted
from foreframe.reading.tables.cells import holds_clocks, holds_meridiems
from foreframe.reading.tables.counts import parts_as_times, times_from_numbers
from foreframe.reading.tables.numbers import NumberReader
from foreframe.reading.tables.stamps import (
    AmbiguousDates,
    Stamps,
    parse_clocks,
    parse_formatted,
    parse_stamps,
)
from foreframe.reading.tables.start import parse_start
from foreframe.reading.tables.table import Table, folded, matches, plain_values, sample
from foreframe.reading.tables.time_columns import find_time_columns
from foreframe.reading.tables.zones import checked_zone, fixed_zone, zone_in, zone_of_offsets

_SPELLED = {"dmy": "day/month", "mdy": "month/day", "ymd": "year/month/day"}


@dataclass(frozen=True)
class Axis:
    """When each row was read."""

    columns: tuple[str, ...]
    times: np.ndarray  # datetime64 of any unit, NaT where a row has none; or plain float64 numbers
    zone: str | None = None  # the zone to show times in
    wall_zone: str | None = None  # set while `times` are still what this zone's clocks showed

    @property
    def dated(self) -> bool:
        return self.times.dtype.kind == "M"


def read_axis(
    table: Table, options: ReadOptions, taken: frozenset[str] = frozenset()
) -> Axis | None:
    """The axis in the columns that the user names, or else among those that are not `taken`."""
    names = tuple(map(table.find, options.time)) or _usual_columns(table, taken)
    if not names:
        return None
    table.conventions.time = list(names)
    try:
        axis = _as_written(table, names, options)
    except AmbiguousDates as error:
        raise _ambiguous(table, names, error) from None
    if not axis.dated:
        return axis
    if options.start_time and (
        len(names) > 1 or not holds_clocks(plain_values(table.columns[names[0]]))
    ):
        raise InputError(f'the table has dates of its own, in "{names[0]}"; leave out --start-time')
    _check_readable(table, axis, options.time_format)
    wanted = checked_zone(options.timezone) if options.timezone else None
    if axis.zone:
        table.conventions.zone = wanted or _usual_zone(
            axis.times, axis.zone, table.conventions.zone
        )
        return replace(axis, zone=table.conventions.zone)
    stated = zone_in(" ".join(names))
    return replace(axis, zone=wanted or stated, wall_zone=stated or wanted)


def _usual_columns(table: Table, taken: frozenset[str]) -> tuple[str, ...]:
    """Those that held the time in an earlier table, unless this one adds to them."""
    found = find_time_columns(table, taken)
    free = {
        folded(name): name for name in table.columns if table.conventions.time and name not in taken
    }
    usual = tuple(free.get(folded(name), "") for name in table.conventions.time)
    return usual if all(usual) and not set(usual) <= set(found) else found


def _usual_zone(instants: np.ndarray, zone: str, usual: str | None) -> str:
    """UTC names no place, and a few weeks of a zone look like a fixed offset."""
    usual = checked_zone(usual) if usual else None
    if zone == "UTC":
        return usual or zone
    if usual is None or not zone.startswith(("+", "-")):
        return zone
    ends = np.array([np.nanmin(instants), np.nanmax(instants)])
    return usual if (Clock("h", usual).local(ends) == Clock("h", zone).local(ends)).all() else zone


def _as_written(table: Table, names: tuple[str, ...], options: ReadOptions) -> Axis:
    columns = [plain_values(table.columns[name]) for name in names]
    if len(names) == 2 and holds_clocks(columns[0]):
        names, columns = names[::-1], columns[::-1]
    first, kind = columns[0], columns[0].type
    if len(names) == 1 and pa.types.is_timestamp(kind):
        return Axis(
            names, first.to_numpy(), kind.tz and ("UTC" if kind.tz == "+00:00" else kind.tz)
        )
    if len(names) == 1 and pa.types.is_duration(kind):
        return Axis(names, first.to_numpy() / np.timedelta64(1, "s"))
    if len(names) == 1 and holds_clocks(first) and not options.time_format:
        return Axis(names, _undated(table, names[0], first, options.start_time))
    reader = NumberReader(table)
    numbers = None if options.time_format else reader.read(names[0])
    if numbers is not None and len(names) == 1:
        times, zone = times_from_numbers(names[0], numbers)
        return Axis(names, times, zone)
    if (numbers is not None and np.nanmax(numbers, initial=0) < 10_000) or len(names) > 3:
        return Axis(names, parts_as_times(names, reader))
    stamps = _stamps(names, columns, reader, options.time_format)
    table.conventions.date_order = stamps.order or table.conventions.date_order
    return _zoned(table, names, stamps)


def _stamps(
    names: tuple[str, ...], columns: list[pa.ChunkedArray], reader: NumberReader, form: str | None
) -> Stamps:
    texts = [_as_text(name, column) for name, column in zip(names, columns, strict=True)]
    if len(names) > 1 and holds_meridiems(columns[-1]):
        texts[-2:] = [_spaced(texts[-2:])]
    if len(texts) > 1 and not re.search("%[HIT]", form or "") and not holds_clocks(columns[1]):
        texts[1:] = [_clocks_from_hours(names[1:], reader)]
    if form is None:
        clocks = texts[1] if len(texts) > 1 else None
        return parse_stamps(texts[0], clocks, reader.table.conventions.date_order)
    return parse_formatted(_spaced(texts), form)


def _spaced(texts: list[pa.ChunkedArray]) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*texts, " ")


def _clocks_from_hours(names: tuple[str, ...], reader: NumberReader) -> pa.ChunkedArray:
    numbers = [reader.read(name) for name in names]
    read = [np.where(abs(one) < 10_000, one, np.nan) for one in numbers if one is not None]
    if len(read) < len(names):
        raise InputError(f"{quoted(names)} cannot be read as hours or times of day; check --time")
    hours, minutes = read[0], read[1] if len(read) > 1 else 0
    if np.nanmax(hours, initial=0) >= 100:  # 1330 is half past one
        hours, minutes = np.divmod(hours, 100)
    whole, rest = np.divmod(np.rint(hours * 60 + minutes), 60)
    parts = [pa.array(part, from_pandas=True).cast(pa.string()) for part in (whole, rest)]
    clocks = pc.binary_join_element_wise(parts[0], pc.utf8_lpad(parts[1], 2, "0"), ":")
    return pa.chunked_array([clocks.fill_null("?")])


def _as_text(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None).cast(pa.int64(), safe=False)
    if pa.types.is_nested(column.type):
        raise InputError(f'column "{name}" holds lists or objects, not times; check --time')
    return column.cast(pa.string())


def _undated(table: Table, name: str, column: pa.ChunkedArray, start: str | None) -> np.ndarray:
    """Times of day, from the day of `start` on; a fall of over 12 hours is a new day."""
    if start is None:
        raise InputError(
            f'column "{name}" holds times of day with no date ({table.cell(name, 0)}); '
            "pass the first day as --start-time, or name the date column too with --time"
        )
    clocks = np.where(column.is_null(), np.timedelta64("NaT"), parse_clocks(column)[0])
    days = np.cumsum(np.diff(clocks, prepend=clocks[:1]) < np.timedelta64(-12, "h"))
    day = np.datetime64(parse_start(start).date())
    return np.asarray(day + days + clocks)


def _zoned(table: Table, names: tuple[str, ...], stamps: Stamps) -> Axis:
    """Offsets become instants, and a zone that continues them."""
    timed = ~np.isnat(stamps.local)
    if stamps.offsets is None or not timed.any():
        return Axis(names, stamps.local)
    if (bare := timed & np.isnan(stamps.offsets)).any():
        raise InputError(
            f'column "{names[-1]}" has times with and without a UTC offset '
            f"({table.cell(names[-1], bare.argmax())}); write them all the same way"
        )
    instants = stamps.local - np.nan_to_num(stamps.offsets).astype("timedelta64[s]")
    offsets = stamps.offsets[timed]
    if offsets.min() == offsets.max():
        return Axis(names, instants, fixed_zone(offsets[0]))
    zone = zone_of_offsets(instants[timed], offsets)
    latest = fixed_zone(offsets[instants[timed].argmax()])
    table.notes.append(
        f"the UTC offsets change as those of {zone} do, so times follow that zone"
        if zone
        else f"the UTC offsets match no one time zone, so times are given at {latest}"
    )
    return Axis(names, instants, zone or latest)


def _check_readable(table: Table, axis: Axis, form: str | None) -> None:
    """A few rows with no readable time are damage, to be left out; more are another format."""
    lost = np.flatnonzero(np.isnat(axis.times))
    if not len(lost):
        return
    readable = len(table) - len(lost)
    if readable:
        # Totals, footers and repeated headers never claimed to have a time.
        cells = _as_text(axis.columns[0], table.columns[axis.columns[0]].take(lost))
        lost = table.filled(lost[matches(cells, r"^\W*(\pL+\W+){0,2}\d")], axis.columns)
        if len(lost) <= max(1, readable // 100):
            return
    cells = " ".join(str(table.columns[name][lost[0]]) for name in axis.columns)
    fix = f' as "{form}"; check' if form else "; write them all alike, or pass a"
    raise InputError(
        f"cannot read the times in {quoted(axis.columns)} ({table.row(lost[0])}: {cells[:60]})"
        f'{fix} --time-format, such as "%d/%m/%Y %H:%M"'
    )


def _ambiguous(table: Table, names: tuple[str, ...], error: AmbiguousDates) -> InputError:
    name = next(name for name in names if not holds_clocks(plain_values(table.columns[name])))
    example = sample(table.columns[name][error.position : error.position + 1])[0]
    mark = (re.findall("[-/. _]", example) or ["/"])[0]
    year = "%Y" if re.match(r"\D*\d+\D+\d+\D+\d{4}", example) else "%y"
    forms = [mark.join(year if c == "y" else f"%{c}" for c in order) for order in error.orders]
    return InputError(
        f'column "{name}" reads as both {" and ".join(_SPELLED[o] for o in error.orders[:2])} '
        f"({table.cell(name, error.position)}); pass "
        + " or ".join(f'--time-format "{form}"' for form in forms)
    )
