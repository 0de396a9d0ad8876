"""Text as times. Long columns repeat their dates and times of day, so each is parsed once."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreframe.errors import InputError
from foreframe.reading.tables.dates import ORDERS, date_fields, days_in_order
from foreframe.reading.tables.table import distinct_cells, matches, parsed_by_arrow

SECOND_MICROS = 1_000_000
DAY_MICROS = 86_400 * SECOND_MICROS
_OFFSET = r"(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?"
_MERIDIEM = r"(?:[AaPp]\.? ?[Mm]\.?|[ap]$)"
_STAMP = (
    r"^(?P<date>.*?)(?:^|[\sT_,:]+)"
    rf"(?P<clock>(?:\d\d?[:h]\d\d|\d\d? ?{_MERIDIEM}$).*?)"
    r"(?P<after> (?:\d{4}|[\d./-]{8,10}))?$"
)
_CLOCK = (
    r"^(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d?)(?:[:.](?P<second>\d\d?)(?:[.,:](?P<part>\d+))?)?)?"
    rf" ?(?P<half>{_MERIDIEM})? ?(?P<zone>Z|[A-Z]{{3,5}}|Uhr|h)? ?(?:{_OFFSET})?"
    r" ?(?:[A-Z]{3,5}|\(.*\)|\[.*\])?$"
)
# Rarer spellings, each rewritten as a commoner one. Of an interval, the start counts.
_REWRITES = (
    (r"(\d:\d\d(?: [AP]M)?) ?(?:- |\x{2013}|to |bis ).*$", r"\1"),
    (r"^(\d\d?:\d\d)-\d\d?:\d\d$", r"\1"),
    (r"^(\d{8})[T_: -]?(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4"),
    (r"^(\d{8})[T_: -]?(\d\d)(\d\d)(Z?)$", r"\1 \2:\3\4"),
    (r"^(\d{8}[T_: -]?|\d{4}-\d\d-\d\d[T ])(\d\d)(Z?)$", r"\1 \2:00\3"),
    (r"^(\d+[-/.]\d+[-/.]\d+[T_ ]\d\d?)[.-](\d\d)(?:[.-](\d\d))?$", r"\1:\2:0\3"),
    (r":0(\d\d)$", r":\1"),
    (r"[\x{a0}\x{202f}]| {2,}", " "),
)


@dataclass(frozen=True)
class Stamps:
    """Times as they were written."""

    local: np.ndarray  # datetime64; NaT where there is none
    offsets: np.ndarray | None = None  # seconds ahead of UTC; NaN where none was written
    order: str | None = None  # of day, month and year, where the dates had to settle it


class AmbiguousDates(InputError):
    """The dates read equally well in two orders."""

    def __init__(self, orders: list[str], position: int):
        self.orders, self.position = orders, position


def parse_stamps(
    column: pa.ChunkedArray, clocks: pa.ChunkedArray | None = None, usual: str | None = None
) -> Stamps:
    """Dates with or without times of day; `clocks` holds those if they have their own column.

    The `usual` order of day, month and year breaks a tie.
    """
    if clocks is None and (stamps := _parse_iso(column)):
        return stamps
    dates, own_clocks = _split(column)
    micros, offsets = parse_clocks(own_clocks if clocks is None else clocks)
    if clocks is not None and dates.null_count:  # some sheets date each day's first row only
        dates = pc.if_else(micros != np.timedelta64(0), pc.fill_null_forward(dates), dates)
    days, order = _days(dates, micros, usual)
    return Stamps(days + micros, offsets, order)


def parse_formatted(column: pa.ChunkedArray, pattern: str) -> Stamps:
    """Times in the user's `strptime` format, which may cover the date alone."""
    whole = any(code in pattern for code in ("%H", "%I", "%T", "%R", "%X", "%c"))
    dates, clocks = (column, None) if whole else _split(column)
    cells, rows = distinct_cells(dates)
    texts = pd.Series(pc.utf8_trim_whitespace(cells).to_pandas())
    try:
        parsed = pd.to_datetime(texts, format=pattern, errors="coerce", utc="%z" in pattern)
    except (ValueError, KeyError, re.error) as error:
        raise InputError(f'the time format "{pattern}" cannot be used ({error})') from None
    times = _spread(parsed.dt.tz_localize(None).to_numpy("datetime64[us]"), rows, "NaT")
    if clocks is not None:
        micros, offsets = parse_clocks(clocks)
        return Stamps(times + micros, offsets)
    return _with_offsets(times, column) if "%z" in pattern else Stamps(times)


def parse_clocks(column: pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray | None]:
    """Times of day as `timedelta64[us]`, zero where blank; and their offsets, if any has one."""
    cells, rows = distinct_cells(column)
    cells = pc.utf8_trim_whitespace(cells)
    parts = pc.extract_regex(cells, _CLOCK)
    # 13:00-14:00 is an interval: no zone is that far behind UTC.
    if parts.null_count or matches(cells, r"^\d\d?:\d\d-(1[3-9]|2\d):\d\d$").any():
        parts = pc.extract_regex(_rewritten(cells), _CLOCK)
    hour, minute, second = (_field(parts, name) for name in ("hour", "minute", "second"))
    half = pc.struct_field(parts, "half")
    hour = np.where(matches(half, ".") & (hour <= 12), hour % 12 + 12 * matches(half, "[Pp]"), hour)
    fraction = pc.utf8_rpad(pc.utf8_slice_codeunits(pc.struct_field(parts, "part"), 0, 6), 6, "0")
    micros = (hour * 3600 + minute * 60 + second) * SECOND_MICROS + _whole(fraction)
    real = (matches(pc.struct_field(parts, "hour"), ".") | ~matches(cells, ".")) & (hour <= 24)
    real &= (minute < 60) & (second <= 60)
    micros = np.where(real, micros.astype("timedelta64[us]"), np.timedelta64("NaT", "us"))
    offsets = _offsets(parts)
    return _spread(micros, rows, 0), None if offsets is None else _spread(offsets, rows, np.nan)


def _offsets(parts: pa.Array) -> np.ndarray | None:
    """Letters other than UTC's mean different zones in different countries, so they are local."""
    sign, zone = pc.struct_field(parts, "sign"), pc.struct_field(parts, "zone")
    signed, universal = matches(sign, "."), matches(zone, "^(Z|UTC|GMT)$")
    if not (signed | universal).any() or (matches(zone, "^[A-Z]+$") & ~universal & ~signed).any():
        return None
    seconds = _field(parts, "hours") * 3600 + _field(parts, "minutes") * 60
    return np.where(signed | universal, np.where(matches(sign, "-"), -seconds, seconds), np.nan)


def _parse_iso(column: pa.ChunkedArray) -> Stamps | None:
    if (local := parsed_by_arrow(column, pa.timestamp("us"))) is not None:
        return Stamps(local)
    instants = parsed_by_arrow(column, pa.timestamp("us", "UTC"))
    return None if instants is None else _with_offsets(instants, column)


def _with_offsets(instants: np.ndarray, column: pa.ChunkedArray) -> Stamps:
    endings, rows = distinct_cells(pc.binary_slice(column.cast(pa.large_binary()), -6, 2**31 - 1))
    endings = pc.replace_substring_regex(endings, "[^ -~]", "")  # the cut may split a character
    parts = pc.extract_regex(endings.cast(pa.string()), f"(?:(?P<zone>Z)|{_OFFSET})$")
    seconds = _offsets(parts)
    seconds = np.zeros(len(endings)) if seconds is None else np.nan_to_num(seconds)
    offsets = _spread(seconds, rows, 0)
    return Stamps(instants + offsets.astype("timedelta64[s]"), offsets)


def _split(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """The dates and the times of day."""
    if len(column) > 10_000 and (halves := _split_at_space(column)):
        return halves
    cells, rows = distinct_cells(column)
    cells = _rewritten(pc.utf8_trim_whitespace(cells))
    parts = pc.extract_regex(cells, _STAMP)
    dates = pc.binary_join_element_wise(*(pc.struct_field(parts, n) for n in ("date", "after")), "")
    places = pa.array(rows, mask=rows == len(cells))
    halves = pc.coalesce(dates, cells), pc.struct_field(parts, "clock")
    return pa.chunked_array([halves[0].take(places)]), pa.chunked_array([halves[1].take(places)])


def _split_at_space(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray] | None:
    """A quick way for the usual case, a date with no spaces and then the time."""
    usual = r"^[\d./-]{6,10} \d\d?:\d\d[\d:.]*( [AP]M)?$"
    if not pc.all(pc.match_substring_regex(column, usual)).as_py():
        return None
    halves = pc.split_pattern(column, " ", max_splits=1)
    return pc.list_element(halves, 0), pc.list_element(halves, 1)


def _rewritten(cells: pa.Array) -> pa.Array:
    for pattern, replacement in _REWRITES:
        cells = pc.replace_substring_regex(cells, pattern, replacement)
    return cells


def _days(
    dates: pa.ChunkedArray, micros: np.ndarray, usual: str | None
) -> tuple[np.ndarray, str | None]:
    """The days in the one order that suits the whole column; that order, if others differ."""
    cells, rows = distinct_cells(dates)
    fields = [date_fields(cell) for cell in cells.to_pylist()]
    open_orders = {order for one in fields if one and len(one.orders) > 1 for order in one.orders}
    readings = {o: days_in_order(fields, o) for o in ORDERS if o in (open_orders or {"ymd"})}
    fewest = min(np.isnat(days).sum() for days in readings.values())
    possible: dict[str, np.ndarray] = {}
    for order, days in sorted(readings.items(), key=lambda item: item[0] != usual):
        is_new = not any(np.array_equal(days, other, equal_nan=True) for other in possible.values())
        if np.isnat(days).sum() == fewest and is_new:
            possible[order] = days
    if len(possible) > 1 and fewest > sum(one is None for one in fields) + 1:
        return _spread(next(iter(possible.values())), rows, "NaT"), None  # a mixture
    if len(possible) > 1:
        possible = _most_even(possible, rows, micros)
    if len(possible) > 1 and usual not in possible:
        first, second = list(possible.values())[:2]
        differs = np.append((first != second) & ~np.isnat(first), False)[rows]
        raise AmbiguousDates(list(possible), int(differs.argmax()))
    order, days = next(iter(possible.items()))
    alike = sum(np.array_equal(days, other, equal_nan=True) for other in readings.values())
    return _spread(days, rows, "NaT"), order if open_orders and alike == 1 else None


def _most_even(
    readings: dict[str, np.ndarray], rows: np.ndarray, micros: np.ndarray
) -> dict[str, np.ndarray]:
    """The readings that keep the file's order, and then fill most of an even axis."""
    in_order, filled, steps = {}, {}, {}
    for order, days in readings.items():
        moves = np.diff(days[~np.isnat(days)].astype(np.int64))
        in_order[order] = (moves >= 0).all() or (moves <= 0).all()
        times = _spread(days, rows, "NaT") + micros
        gaps: np.ndarray = np.diff(np.unique(times[~np.isnat(times)]).astype(np.int64))
        steps[order] = float(np.median(gaps)) if len(gaps) else 0.0
        filled[order] = min(1.0, steps[order] * len(gaps) / gaps.sum()) if len(gaps) else 1.0
    orders = [order for order in readings if in_order[order]] or list(readings)
    orders = [o for o in orders if filled[o] * 1.5 > max(filled[other] for other in orders)]
    # Nobody writes yearly data as one day of the year with two digits for the year.
    orders = [order for order in orders if steps[order] < 360 * DAY_MICROS] or orders
    return {order: readings[order] for order in orders}


def _spread(values: np.ndarray, rows: np.ndarray, blank: object) -> np.ndarray:
    return np.asarray(np.append(values, np.array(blank, values.dtype))[rows])


def _field(parts: pa.Array, name: str) -> np.ndarray:
    return _whole(pc.utf8_lpad(pc.struct_field(parts, name), 1, "0"))


def _whole(digits: pa.Array) -> np.ndarray:
    return np.asarray(digits.cast(pa.int64()).fill_null(0).to_numpy())
