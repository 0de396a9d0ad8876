"""Several files as one table."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa

from foreframe.errors import InputError, quoted, unreadable
from foreframe.reading.tables.table import Table, folded, plain_values
from foreframe.reading.tables.time_columns import find_time_columns

FILE_COLUMN = "file"


def with_readings(files: list[tuple[str, Table]], others: list[str]) -> list[tuple[str, Table]]:
    """Of an archive's tables, those that do not merely describe the station or the columns."""
    times = [set(map(folded, _time_columns(table))) for _, table in files]
    lead = max(range(len(files)), key=lambda at: (bool(times[at]), len(files[at][1])))
    main, kept = files[lead][1], []
    for (name, table), own in zip(files, times, strict=True):
        alike = len(main.present(table.columns)) * 2 > len(table.columns) or own & times[lead]
        if table is main or alike or (own and len(table) * 10 >= len(main)):
            kept.append((name, table))
        else:
            others = [*others, name]
    if others:
        main.notes.append(f"left out the archive's {quoted(others, 4)}, with no table of readings")
    return kept


def _time_columns(table: Table) -> tuple[str, ...]:
    with suppress(InputError):  # whoever reads the times reports their faults
        return find_time_columns(Table(table.columns), frozenset()) if len(table) else ()
    return ()


def stacked(files: list[tuple[str, Table]]) -> Table:
    """The files' rows in turn, with a column that tells which file each came from."""
    # A name that is not UTF-8 holds characters that no text can; they are spelled out.
    paths = [os.fsencode(path).decode(errors="backslashreplace") for path, _ in files]
    tables = [table for _, table in files]
    pieces: dict[str, dict[int, pa.ChunkedArray]] = {}  # by column, then by file
    names: dict[str, str] = {}
    for at, table in enumerate(tables):
        own = {folded(n) if table.is_spelled_once(n) else n: n for n in table.columns}
        if names and names.keys().isdisjoint(own):
            raise InputError(
                f'"{paths[at]}" has the columns {quoted(table.columns)}, '
                f'but "{paths[0]}" has {quoted(tables[0].columns)}; read them separately'
            )
        for key, name in own.items():
            pieces.setdefault(names.setdefault(key, name), {})[at] = plain_values(
                table.columns[name]
            )
    sizes = [len(table) for table in tables]
    with unreadable("the files hold different things in one column ({cause}); read them apart"):
        columns = {name: _joined(own, sizes) for name, own in pieces.items()}
    stems = [Path(path).stem.removesuffix(".csv") or "series" for path in paths]
    labels = stems if len(set(stems)) == len(stems) else paths
    origins = pa.DictionaryArray.from_arrays(np.repeat(np.arange(len(sizes)), sizes), labels)
    columns.setdefault(FILE_COLUMN, pa.chunked_array([origins]))
    firsts = np.cumsum([0, *sizes]).tolist()
    parts = tuple((firsts[at], t.parts[0][1], paths[at]) for at, t in enumerate(tables) if len(t))
    notes = list(dict.fromkeys(note for table in tables for note in table.notes))
    return Table(columns, notes, parts, tables[0].delimiter, captions=tables[0].captions)


def _joined(pieces: dict[int, pa.ChunkedArray], sizes: list[int]) -> pa.ChunkedArray:
    """One column; as text where the files disagree on its type, and blank where one lacks it."""
    kinds = {piece.type for piece in pieces.values()}
    kind = kinds.pop() if len(kinds) == 1 else pa.string()
    chunks: list[pa.Array] = []
    for at, size in enumerate(sizes):
        chunks += pieces[at].cast(kind).chunks if at in pieces else [pa.nulls(size, kind)]
    return pa.chunked_array(chunks, kind)
