"""Tables in which time runs along the rows, turned so that it runs down them."""

import re
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from foreframe.core.wording import counted
from foreframe.errors import InputError
from foreframe.reading.tables.cells import Kind, kind_of, mostly
from foreframe.reading.tables.counts import part_names
from foreframe.reading.tables.dates import month_number
from foreframe.reading.tables.table import Table, is_text, plain_values, sample, text_column
from foreframe.reading.tables.vocabulary import names_place, names_source, names_time

_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[AP]M)?( ?- ?\d\d?:\d\d)?")
_HOUR = re.compile(r"(?:HE?|(?i:hour|hr))[ _]?(\d\d?)")
_TOTAL = re.compile(r"(?i)\s*((grand )?totals?|sum(me)?|gesamt|average|mean)\W*")
_DAY_ZERO = re.compile(r"(1899-12-3[01]|12/3[01]/1899|3[01][./]12[./]1899)[ T]")
_TIME_COLUMNS = 20  # the first ones, among which such a time is looked for
_STEP = re.compile(r"(?:[VXFdt]_?|column )?(\d{1,5})")


def without_total(table: Table) -> Table:
    """Drop a last row of totals, which in a table with no times would pass for a reading."""
    first = next(iter(table.columns.values()))
    ends = [cell or "" for cell in first[-2:].to_pylist()] if is_text(first) else []
    if (
        len(ends) < 2
        or not _TOTAL.fullmatch(ends[1])
        or pc.sum(pc.equal(first, ends[1])).as_py() > 1
    ):
        return table
    table.notes.append(f'left out the "{ends[1].strip()}" in {table.row(len(table) - 1)}')
    return replace(table, columns={name: cells[:-1] for name, cells in table.columns.items()})


def without_day_zero(table: Table) -> Table:
    """Databases date the time of day beside a date by the day that they count from."""
    early = dict(islice(table.columns.items(), _TIME_COLUMNS))
    firsts = {name: cells[0].as_py() or "" for name, cells in early.items() if is_text(cells)}
    for name, first in firsts.items():
        if zero := _DAY_ZERO.match(first):
            dated = any(kind_of(cell) is Kind.TIME for cell in firsts.values() if cell != first)
            if dated and pc.all(pc.starts_with(early[name], zero[0])).as_py():
                table.columns[name] = pc.utf8_slice_codeunits(early[name], zero.end())
    return table


def lengthwise(table: Table) -> Table:
    """A table with a series, a day or a year on each row becomes a long one."""
    names = list(table.columns)
    if len(names) < 4:
        return table
    if len(across := [name for name in names if _CLOCK.fullmatch(name)]) >= 4:
        return _melted(table, across, "a day", "time")
    if len(hours := {name: at[1] for name in names if (at := _HOUR.fullmatch(name))}) == 24:
        table.rename({name: f"{hour}:00" for name, hour in hours.items()})
        return lengthwise(table)
    if 13 <= len(names) <= 24 and len(across := list(filter(month_number, names))) == 12:
        return _melted(table, across, "a year", "month") if part_names(names) else table
    if kind_of(names[len(names) * 3 // 4]) is Kind.TIME:
        across = [name for name in names if kind_of(name) is Kind.TIME]
        return _melted(table, across, "a series", "time") if len(across) * 2 > len(names) else table
    across = [name for name in names[1:] if _STEP.fullmatch(name)]
    return _melted(table, across, "a series", None) if _count_steps(table, across) else table


def _count_steps(table: Table, across: list[str]) -> bool:
    """Whether these columns are numbered steps, beside a different name on each row."""
    first = next(iter(table.columns.values())).drop_null()
    if len(across) < 8 or not is_text(first) or not mostly(Kind.WORD, sample(first)):
        return False
    numbers = [int(re.sub(r"\D", "", name)) for name in across]
    timed = any(
        names_time(name) or mostly(Kind.TIME, sample(table.columns[name]))
        for name in _others(table, across)
    )
    return not timed and bool((np.diff(numbers) == 1).all()) and _all_differ(first)


def _all_differ(column: pa.ChunkedArray) -> bool:
    return len(column.drop_null().unique()) == len(column) - column.null_count


def _others(table: Table, across: list[str]) -> list[str]:
    melted = set(across)
    return [name for name in table.columns if name not in melted]


def _melted(table: Table, across: list[str], each_row: str, time: str | None) -> Table:
    rows, width = len(table), len(across)
    cells = [plain_values(table.columns[name]) for name in across]
    kinds = {column.type for column in cells}
    numeric = all(
        pa.types.is_integer(k) or pa.types.is_floating(k) or k == pa.bool_() for k in kinds
    )
    if any(map(pa.types.is_nested, kinds)):
        raise InputError("the rows hold lists or objects among their steps; give plain numbers")
    kind = pa.float64() if numeric else pa.string()
    values = pa.concat_arrays([c for column in cells for c in column.cast(kind, safe=False).chunks])
    row, place = np.divmod(np.arange(rows * width), width)
    # Totals and the like belong to a whole row, not to each of its steps.
    kept = [
        name
        for at, name in enumerate(_others(table, across))
        if at == 0
        or names_source(name)
        or names_time(name)
        or names_place(name)
        or not mostly(Kind.NUMBER, sample(table.columns[name]))
    ]
    columns = {name: table.columns[name].take(row) for name in kept}
    if time:
        columns[time if time not in columns else "time of day"] = text_column(across).take(place)
    columns["value"] = pa.chunked_array([values.take(place * rows + row)])
    ids: tuple[str, ...] = ()
    if each_row == "a series":
        labels = [name for name in kept if not names_place(name)]
        ids = tuple([name for name in labels if _all_differ(table.columns[name])][:1] or labels)
        if not ids:
            columns["row"], ids = pa.chunked_array([row + 1]), ("row",)
    table.notes.append(f"read each row as {each_row} of {counted(width, 'step')}")
    return Table(columns, table.notes, table.parts, table.delimiter, ids, width)
