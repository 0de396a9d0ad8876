"""Times that are written as numbers: epochs, 20240301, serial days, or year, month and day."""

import re
from collections.abc import Sequence

import numpy as np

from foreframe.errors import InputError, quoted
from foreframe.reading.tables.cells import holds_clocks
from foreframe.reading.tables.dates import days_of, month_number
from foreframe.reading.tables.labels import read_labels
from foreframe.reading.tables.numbers import NumberReader
from foreframe.reading.tables.stamps import parse_clocks
from foreframe.reading.tables.vocabulary import (
    DATE_WORDS,
    PARTS,
    TIME_WORDS,
    names_counter,
    names_source,
    names_time,
    words,
)

FURTHEST = 1e19  # that any clock counts

_NAT = np.datetime64("NaT", "us")
_EPOCH = (3e8, 4.2e9)  # seconds: 1979 to 2103
_SERIAL_ZERO = np.datetime64("1899-12-30", "us")
_FOLLOWS = {
    "month": ["year"], "day": ["month"], "yearday": ["year"], "hour": ["day", "yearday"],
    "minute": ["hour"], "week": ["year"], "quarter": ["year"], "second": ["minute"],
}  # fmt: skip
_SECONDS = {"hour": 3600, "minute": 60, "second": 1}


def times_from_numbers(name: str, numbers: np.ndarray) -> tuple[np.ndarray, str | None]:
    """Times and their zone; or the numbers themselves where they only count steps or seconds."""
    numbers = np.where(np.abs(numbers) < FURTHEST, numbers, np.nan)
    some = numbers[:: max(1, len(numbers) // 1000)]
    if not np.isfinite(some).any():
        return numbers, None
    typical, named = float(np.median(some[np.isfinite(some)])), set(words(name))
    if (times := compact_times(numbers, typical)) is not None:
        return times, None
    if scale := epoch_scale(typical):
        return _after(np.datetime64(0, "us"), numbers * (1e6 / scale)), "UTC"
    if 1000 <= typical <= 2200 and (named & (PARTS["year"] | {"date"}) or are_years(name, numbers)):
        return _years(numbers), None
    if 20_000 <= typical <= 70_000 and _are_serial_times(numbers, named):
        return _after(_SERIAL_ZERO, np.rint(numbers * 1440) * 60e6), None
    if 20_000 <= typical <= 70_000 and named & (DATE_WORDS - {"day"} | {"timestamp"}):
        return _after(_SERIAL_ZERO, np.rint(numbers * 86_400) * 1e6), None
    return numbers, None


def are_years(name: str, numbers: np.ndarray | None) -> bool:
    """Whether numbers could be years, under a name that does not say they are steps or ids."""
    if numbers is None or names_time(name) or names_counter(name) or names_source(name):
        return False
    return bool(
        np.mean((numbers >= 1600) & (numbers <= 2100) & (numbers == np.rint(numbers))) > 0.9
    )


def _years(numbers: np.ndarray) -> np.ndarray:
    """2024.25 is April. Fractions that are no months stay plain numbers."""
    months = np.where(np.abs(numbers) < 10_000, numbers, np.nan) * 12
    if (np.abs(months - np.rint(months)) > 0.1).any():
        return numbers
    year, month = np.divmod(np.rint(months), 12)
    return _from_parts({"year": year, "month": month + 1})


def epoch_scale(number: float) -> float | None:
    """The units in a second, if this could be a recent time since 1970."""
    return next((s for s in (1, 1e3, 1e6, 1e9) if _EPOCH[0] <= number / s <= _EPOCH[1]), None)


def _are_serial_times(numbers: np.ndarray, named: set[str]) -> bool:
    """Spreadsheets count in days, so that whole minutes are fractions without end.

    Steps of 3, 6 or 12 hours do end, as fractions of a second do, so there the name has to be free
    of units, and the first number a day since 1970.
    """
    some = numbers[np.isfinite(numbers)][:1000]
    whole = np.abs(some * 1440 - np.rint(some * 1440)) < 0.08  # four decimals are enough
    endless = (np.abs(some * 1000 - np.rint(some * 1000)) > 1e-3).any()
    hours = named <= TIME_WORDS and some.min() > 25_569 and (some % 1).any()
    return bool(whole.all() and (endless or (hours and not (some * 8 % 1).any())))


def _after(zero: np.datetime64, micros: np.ndarray) -> np.ndarray:
    usable = np.abs(micros) < 2.5e17  # up to the year 9999
    return np.where(usable, zero + np.rint(np.where(usable, micros, 0)).astype("m8[us]"), _NAT)


def compact_times(numbers: np.ndarray, typical: float) -> np.ndarray | None:
    """Numbers such as 20240301 or 2024030118 as times, if nearly all of them are."""
    digits = len(f"{typical:.0f}")
    if digits not in (6, 8, 10, 12, 14) or not 1.8 <= typical / 10 ** (digits - 1) < 2.2:
        return None
    known = np.abs(numbers) < 1e15
    whole = np.where(known, numbers, 0).astype(np.int64)
    parts = {"year": whole // 10 ** (digits - 4)}
    for place, part in enumerate(("month", "day", *_SECONDS)[: (digits - 4) // 2], start=1):
        parts[part] = whole // 10 ** (digits - 4 - 2 * place) % 100
    times = _from_parts(parts)
    faults = known & (np.isnat(times) | (whole != numbers))
    return times if np.count_nonzero(faults) <= known.sum() // 100 else None


def part_names(names: Sequence[str]) -> dict[str, str]:
    """Which column holds the year, the month and so on, as far as each has the one before it."""
    found: dict[str, str] = {}
    free = {name: "".join(words(name)) for name in names if not name[-1].isdigit()}
    for part, spellings in PARTS.items():
        ready = part == "year" or any(before in found for before in _FOLLOWS[part])
        name = next((name for name, word in free.items() if word in spellings), None)
        superfluous = part in ("yearday", "week", "quarter") and (
            "day" in found or (part != "yearday" and len(found) > 1)
        )
        if ready and name and not superfluous:
            found[part] = name
            del free[name]
    return found


def parts_as_times(names: tuple[str, ...], reader: NumberReader) -> np.ndarray:
    """Columns from the year down; by their names, or else in that order."""
    parts, cells = part_names(names), {name: _part(reader, name) for name in names}
    if len(parts) < len(names):
        by_day = "yearday" in parts or _are_days_of_year(*(cells[name] for name in names[1:3]))
        dates = ("year", "yearday") if by_day else ("year", "month", "day")
        parts = dict(zip((*dates, *_SECONDS), names, strict=False))
    numbers = {part: cells[name] for part, name in parts.items()}
    read = {part: values for part, values in numbers.items() if values is not None}
    if len(read) < len(names):
        raise InputError(
            f"cannot make one time of {quoted(names)}; give --time a date and a time of day, "
            "or numbers for the year, month, day and hour"
        )
    return _from_parts(read)


def _are_days_of_year(after: np.ndarray | None = None, then: np.ndarray | None = None) -> bool:
    """Whether the numbers after a year are no months, and pass 53 weeks or come with hours."""
    if after is None or not np.mean(after > 12) > 0.1:
        return False
    return bool((after > 53).any() or (then is not None and (then > 12).any()))


def _from_parts(parts: dict[str, np.ndarray]) -> np.ndarray:
    known = np.all([np.abs(values) < 10_000 for values in parts.values()], axis=0)
    parts = {part: np.where(known, values, 0) for part, values in parts.items()}
    ones = np.ones(len(known), np.int64)
    if "quarter" in parts:
        parts["month"] = 3 * parts["quarter"] - 2
    days = days_of(*(parts.get(part, ones).astype(np.int64) for part in ("year", "month", "day")))
    if "yearday" in parts:
        days = days_of(parts["year"].astype(np.int64), ones, ones)
        days = days + (parts["yearday"].astype(np.int64) - 1)
        known &= (parts["yearday"] >= 0) & (parts["yearday"] < 368)
    if "week" in parts:  # ISO week 1 begins on the Monday up to 4 January
        days = np.busday_offset(days + 3, 0, "backward", weekmask="Mon")
        days = days + 7 * (parts["week"].astype(np.int64) - 1)
    if "hour" in parts and "minute" not in parts and parts["hour"].max() >= 100:
        parts["hour"], parts["minute"] = np.divmod(parts["hour"], 100)
    seconds = np.zeros(len(known))
    for part in _SECONDS.keys() & parts.keys():
        known &= (parts[part] >= 0) & (parts[part] <= (24 if part == "hour" else 60))
        seconds += parts[part] * _SECONDS[part]
    return np.where(known, days + np.rint(seconds * 1e6).astype("m8[us]"), _NAT)


def _part(reader: NumberReader, name: str) -> np.ndarray | None:
    """A column of numbers; also of month names, of `Q1` or `W09`, or of times of day as hours."""
    column = reader.table.columns[name]
    if holds_clocks(column):
        return np.asarray(parse_clocks(column)[0] / np.timedelta64(1, "h"))
    if (numbers := reader.read(name)) is not None:
        return numbers
    labels = read_labels(reader.table, name)
    known = [
        float(text[1:]) if re.fullmatch(r"[QW]\d\d?", text) else month_number(text) or np.nan
        for text in labels.names
    ]
    return None if np.isnan(known).all() else np.array([*known, np.nan])[labels.codes()]
