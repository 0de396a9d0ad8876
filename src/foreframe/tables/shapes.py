"""Tables in which time runs along the rows, turned so that it runs down them."""

import re

import numpy as np
import pyarrow as pa

from foreframe.tables.cells import Kind, kind_of, mostly
from foreframe.tables.table import Table, counted, is_text, sample, text_column
from foreframe.tables.vocabulary import names_counter, names_source, names_time

_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?( ?[AP]M)?( ?- ?\d\d?:\d\d)?")
_STEP = re.compile(r"(?:[VXFdt]_?|column )?(\d{1,5})")


def lengthwise(table: Table) -> Table:
    """A table with a series or a day on each row becomes a long one; others stay as they are."""
    names = list(table.columns)
    if len(names) < 4 or not re.search(r"\d", names[len(names) * 3 // 4]):
        return table
    if len(across := [name for name in names if _CLOCK.fullmatch(name)]) >= 4:
        return _melted(table, across, "time", name_series=False)
    if len(across := [name for name in names if kind_of(name) is Kind.TIME]) * 2 > len(names):
        return _melted(table, across, "time", name_series=True)
    if not _is_label(table, names[0]):
        return table
    across = [name for name in names[1:] if _STEP.fullmatch(name) and not _is_label(table, name)]
    if len(across) < 8:
        return table
    numbers = [int(re.sub(r"\D", "", name)) for name in across]
    labels = _others(table, across)
    timed = any(
        names_time(name) or mostly(Kind.TIME, sample(table.columns[name])) for name in labels
    )
    first = table.columns[names[0]]
    if (
        timed
        or (np.diff(numbers) != 1).any()
        or len(first.drop_null().unique()) < len(first.drop_null())
    ):
        return table
    return _melted(table, across, None, name_series=True)


def _is_label(table: Table, name: str) -> bool:
    column = table.columns[name]
    return is_text(column) and mostly(Kind.WORD, sample(column[:8]))


def _others(table: Table, across: list[str]) -> list[str]:
    melted = set(across)
    return [name for name in table.columns if name not in melted]


def _melted(table: Table, across: list[str], time: str | None, name_series: bool) -> Table:
    rows, width = len(table), len(across)
    kinds = {table.columns[name].type for name in across}
    kind = pa.string() if kinds & {pa.string(), pa.large_string()} else pa.float64()
    chunks = [chunk for name in across for chunk in table.columns[name].cast(kind).chunks]
    row, place = np.divmod(np.arange(rows * width), width)
    # Totals and the like belong to a whole row, not to each of its steps.
    kept = [
        name
        for at, name in enumerate(_others(table, across))
        if not mostly(Kind.NUMBER, sample(table.columns[name]))
        or names_source(name)
        or names_time(name)
        or (at == 0 and (name_series or names_counter(name)))
    ]
    columns = {name: table.columns[name].take(row) for name in kept}
    if time:
        columns[time if time not in columns else "time of day"] = text_column(across).take(place)
    columns["value"] = pa.chunked_array([pa.concat_arrays(chunks).take(place * rows + row)])
    ids: tuple[str, ...] = ()
    if name_series:
        if not kept:
            columns["row"], kept = pa.chunked_array([row + 1]), ["row"]
        alone = [
            name
            for name in kept
            if len(table.columns.get(name, pa.array(range(rows))).unique()) == rows
        ]
        ids = tuple(alone[:1] or kept)
    what = "a series" if name_series else "a day"
    table.notes.append(f"read each row as {what} of {counted(width, 'step')}")
    return Table(columns, table.notes, table.parts, table.delimiter, ids, width)
