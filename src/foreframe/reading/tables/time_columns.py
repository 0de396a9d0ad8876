"""Which columns hold the time of a row, when the user does not say."""

import re

import numpy as np
import pyarrow as pa

from foreframe.errors import InputError
from foreframe.reading.tables.cells import Kind, holds_clocks, holds_meridiems, kind_of, mostly
from foreframe.reading.tables.counts import FURTHEST, compact_times, epoch_scale, part_names
from foreframe.reading.tables.labels import joined_labels, read_labels
from foreframe.reading.tables.numbers import NumberReader
from foreframe.reading.tables.parts import completed_parts
from foreframe.reading.tables.table import Table, is_text, sample
from foreframe.reading.tables.vocabulary import (
    DATE_WORDS,
    END_WORDS,
    TIME_WORDS,
    is_unnamed,
    names_hour,
    names_time,
    words,
)

_MIDNIGHT = re.compile(r"[ T](0?0:00(:00)?|12:00(:00)? ?AM)(?![:\d]).*")


def find_time_columns(table: Table, taken: frozenset[str]) -> tuple[str, ...]:
    free = {name: column for name, column in table.columns.items() if name not in taken}
    timed = [name for name, column in free.items() if _holds_times(name, column)]
    clocks = [name for name in timed if holds_clocks(free[name])]
    choices = [_with_clock(table, name, clocks, list(free)) for name in timed if name not in clocks]
    if any(len(choice) > 1 or _varies(free[choice[0]]) for choice in choices):
        best = _best(table, choices)
        after = list(free)[list(free).index(best[-1]) + 1 :][:1]
        return (*best, *(name for name in after if holds_meridiems(free[name])))
    names = part_names([name for name in free if not _only_looks_like_a_part(table, name)])
    parts = completed_parts(table, list(names.values()), list(free))
    if len(parts) > 1:
        return parts
    reader = NumberReader(table)
    named = [
        name for name in free if names_time(name) and name not in timed and len(table.columns) > 1
    ]
    numbered = [name for name in named if _counts_time(reader, name)]
    if numbered:
        return _with_clock(table, numbered[0], clocks, list(free))
    if choices or parts:
        return choices[0] if choices else parts
    if clocks:
        return (clocks[0],)
    # A column that is called a time is one, even if nothing here can read it: that is an error.
    unread = [n for n in named if is_text(free[n]) and sample(free[n]) and reader.read(n) is None]
    found = tuple(unread[:1]) or _unannounced(reader, list(free))
    return _with_clock(table, found[0], [], list(free)) if found else ()


def _holds_times(name: str, column: pa.ChunkedArray) -> bool:
    kind = column.type.value_type if pa.types.is_dictionary(column.type) else column.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.null_count < len(column)
    if not (pa.types.is_string(kind) or pa.types.is_large_string(kind)):
        return False
    dated = DATE_WORDS.intersection(words(name)) and names_time(name)
    if not dated and kind_of(column[0].as_py() or "") is Kind.NUMBER:
        return False
    cells = sample(column)
    if mostly(Kind.TIME, cells[::4]):
        return True
    return bool(dated and cells) and all(re.fullmatch(r"(19|20)\d{6}", cell) for cell in cells)


def _varies(column: pa.ChunkedArray) -> bool:
    return len(column) == 1 or not is_text(column) or len(set(sample(column))) > 1


def _with_clock(table: Table, date: str, clocks: list[str], free: list[str]) -> tuple[str, ...]:
    """A column of dates, and the time of day that goes with it."""
    hours = [name for name in free if names_hour(name) and name != date]
    if not clocks and not hours:
        return (date,)
    cells = sample(table.columns[date])
    if any(re.search(r"\d:\d\d", _MIDNIGHT.sub("", c)) for c in cells) or len(cells[0]) > 28:
        return (date,)
    if cells[0].isdecimal() and len(cells[0]) != 8:
        return (date,)
    at = free.index(date)
    for name in sorted(clocks, key=lambda n: (_is_end(n), abs(free.index(n) - at - 0.1))):
        if (
            names_time(name)
            or is_unnamed(name)
            or (_varies(table.columns[name]) and _repeats(table, date))
        ):
            return (date, name)
    hours = [name for name in hours if mostly(Kind.NUMBER, sample(table.columns[name]))]
    if not (hours and _repeats(table, date)):
        return (date,)
    minutes = [name for name in free if name.lower() in ("minute", "minutes", "mi", "mn")]
    return (date, hours[0], *minutes[:1])


def _repeats(table: Table, date: str) -> bool:
    """Whether a series has several rows on one date. If not, a time such as sunrise is data."""
    cells = sample(table.columns[date])
    if table.columns[date].null_count * 2 > len(table):
        return True
    if not table.id:
        return len(set(cells)) < len(cells)
    days, series = read_labels(table, date), joined_labels(table, table.id)
    keys = series.codes().astype(np.int64) * (len(days.names) + 1) + days.codes()
    return len(np.unique(keys)) < 0.9 * len(keys)


def _only_looks_like_a_part(table: Table, name: str) -> bool:
    """Rain is in mm, a level in m, and a lowest value is a min."""
    if (word := "".join(words(name))) in ("m", "d"):
        if name.lower() != word or not {"m", "d"} <= set(map(str.lower, table.columns)):
            return True
    elif name.lower() not in ("mm", "min"):
        return False
    whole = all(re.fullmatch(r"\d\d?(\.0)?", cell) for cell in sample(table.columns[name]))
    return not whole or (name.lower() == "min" and "max" in map(str.lower, table.columns))


def _is_end(name: str) -> bool:
    return bool(END_WORDS.intersection(words(name)))


def _best(table: Table, choices: list[tuple[str, ...]]) -> tuple[str, ...]:
    """Of several times, one that tells most rows apart, and is named as the row's own."""
    if len(choices) == 1:
        return choices[0]
    distinct = {choice: _distinct_rows(table, choice) for choice in choices}

    def merit(choice: tuple[str, ...]) -> tuple[bool, ...]:
        name = choice[0]
        return (
            distinct[choice] * 1.5 > max(distinct.values()),
            table.columns[name].null_count * 2 < len(table),
            not _is_end(name),
            names_time(name) or is_unnamed(name),
            bool(TIME_WORDS.intersection(words(name))),
        )

    best = max(choices, key=merit)
    for other in choices:
        twin = other != best and words(other[0]) == words(best[0]) and not is_unnamed(best[0])
        if twin and not table.columns[other[0]].equals(table.columns[best[0]]):
            raise InputError(
                f'"{best[0]}" and "{other[0]}" hold different times, as if tables stood side by '
                "side; choose one with --time, and its readings with --target"
            )
    return best


def _distinct_rows(table: Table, names: tuple[str, ...]) -> int:
    """Among the first ones. Arrow would take a name that begins with a dot for a path."""
    rows = pa.table({str(at): table.columns[name][:2000] for at, name in enumerate(names)})
    return len(rows.group_by(rows.column_names, use_threads=False).aggregate([]))


def _counts_time(reader: NumberReader, name: str) -> bool:
    """Whether numbers under a name such as "t" move on as times do, unlike a temperature."""
    if pa.types.is_duration(reader.table.columns[name].type):
        return True
    numbers = reader.read(name)
    if numbers is None or not np.isfinite(numbers[:100_000]).any():
        return False
    if name.lower() in ("ds", "timestamp", "date", "datetime"):
        return True
    distinct = np.unique(
        numbers[:100_000][np.isfinite(numbers[:100_000])].clip(-FURTHEST, FURTHEST)
    )
    falling = np.count_nonzero(numbers[1:] < numbers[:-1]) / len(numbers)
    if "time" in words(name) and (epoch_scale(distinct[-1]) or falling < 0.1):
        return True
    gaps = np.diff(distinct)
    even = len(gaps) > 0 and np.isclose(gaps, np.median(gaps), rtol=0.05).mean() > 0.9
    shuffled = len(distinct) == len(numbers[:100_000])
    return bool(even and (shuffled or falling < 0.1))


def _unannounced(reader: NumberReader, free: list[str]) -> tuple[str, ...]:
    """An early column whose name says nothing, but whose numbers are dates or tick like a clock."""
    for name in free[:3] if len(reader.table.columns) > 1 else ():
        numbers = reader.read_if_clear(name)
        if numbers is None or len(numbers) < 3 or not numbers[0] > 1e7:
            continue
        some = numbers[:2000].clip(-FURTHEST, FURTHEST)
        moves = np.diff(some)
        if moves.any() and (moves >= 0).mean() > 0.9:
            ticks = (moves == np.median(moves)).mean() > 0.8 and np.median(moves) % 5 == 0
            is_epoch = epoch_scale(some[0]) and (ticks or is_unnamed(name) or name == "index")
            if is_epoch or compact_times(some, some[0]) is not None:
                return (name,)
    return ()
