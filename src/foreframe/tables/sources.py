"""Any source that a user may name, as one table."""

import glob
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from foreframe.errors import InputError, quoted
from foreframe.tables.archives import check_size, unpack, unpacked_limit
from foreframe.tables.documents import is_json, read_json
from foreframe.tables.frames import from_arrow, from_object
from foreframe.tables.table import Table, folded

FILE_COLUMN = "file"


def read_table(source: Any, max_bytes: int | None = None, name_files: bool = False) -> Table:
    """Read paths, globs, "-", a file object, a data frame or an array.

    `max_bytes` limits the size of a file's content once it is unpacked. Several files, or
    one with `name_files`, get a column that tells which file each row is from.
    """
    many = isinstance(source, list | tuple) and len(source) > 0 and all(map(_is_path, source))
    if many or _is_path(source) or (hasattr(source, "read") and not hasattr(source, "columns")):
        tables = [
            named
            for one in (source if many else [source])
            for name, data in _contents(one)
            for named in _parse(name, data, max_bytes or unpacked_limit(len(data)))
        ]
        table = tables[0][1] if len(tables) == 1 and not name_files else _stacked(tables)
    else:
        table = from_object(source)
    if not len(table):
        raise InputError(
            f"the table has the columns {quoted(table.columns)} but no rows"
            if table.columns
            else "the table is empty"
        )
    return table


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _contents(source: Any) -> Iterator[tuple[str, bytes]]:
    if source == "-":
        source = sys.stdin.buffer
    if not _is_path(source):
        data = source.read()
        yield str(getattr(source, "name", "")), data.encode() if isinstance(data, str) else data
        return
    pattern = os.path.expanduser(source)  # noqa: PTH111
    paths = [pattern] if os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    if not paths:
        raise InputError(f'there is no file "{str(source)[:200]}"')
    for path in paths:
        try:
            yield path, Path(path).read_bytes()
        except IsADirectoryError:
            raise InputError(
                f'"{path}" is a folder; name its files, as in "{path}/*.csv"'
            ) from None
        except OSError as error:
            raise InputError(f'cannot read "{path}": {error.strerror}') from None


def _parse(name: str, data: bytes, limit: int) -> Iterator[tuple[str, Table]]:
    try:
        for member, content in unpack(name, data, limit):
            if content is not data and content.startswith(b"PK\x03\x04"):
                unpack(member, content, limit)  # checks the size of a workbook inside an archive
            yield member, _by_format(content, limit)
    except InputError as error:
        raise InputError(f"{Path(name).name}: {error}" if name else str(error)) from None


def _by_format(data: bytes, limit: int) -> Table:
    """Content decides, not the name: loggers call text `.xls`, and a pipe has no name."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from foreframe.tables.workbooks import read_workbook

        return read_workbook(data)
    if data.startswith(b"PAR1"):
        return _read_parquet(data, limit)
    from foreframe.tables.text import as_utf8, read_text

    data = as_utf8(data)
    return read_json(data) if is_json(data) else read_text(data)


def _read_parquet(data: bytes, limit: int) -> Table:
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(pa.BufferReader(data))
        facts = file.metadata
        stored = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
        check_size(max(stored, facts.num_rows * facts.num_columns * 8), limit)
        return from_arrow(file.read())
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"the Parquet file cannot be read ({error})") from None


def _stacked(tables: list[tuple[str, Table]]) -> Table:
    """The files' rows in turn, with a column that tells which file each came from."""
    names: dict[str, str] = {}
    keyed = [{_key(name, one): name for name in one.columns} for _, one in tables]
    for (path, one), own in zip(tables, keyed, strict=True):
        if names and not names.keys() & own.keys():
            raise InputError(
                f'"{path}" has the columns {quoted(one.columns)}, '
                f'but "{tables[0][0]}" has {quoted(tables[0][1].columns)}; read them separately'
            )
        names = names | {key: name for key, name in own.items() if key not in names}
    columns = {}
    for key, name in names.items():
        pieces = [
            one.columns.get(own.get(key, "")) for (_, one), own in zip(tables, keyed, strict=True)
        ]
        columns[name] = _joined(pieces, [len(one) for _, one in tables])
    paths = [path for path, _ in tables]
    stems = [Path(path).name.partition(".")[0] for path in paths]
    labels = stems if len(set(stems)) == len(stems) else paths
    sizes = [len(one) for _, one in tables]
    files = pa.DictionaryArray.from_arrays(np.repeat(np.arange(len(sizes)), sizes), labels)
    columns.setdefault(FILE_COLUMN, pa.chunked_array([files]))
    firsts = np.cumsum([0, *sizes]).tolist()
    parts = tuple(
        (at, one.parts[0][1], path)
        for at, (path, one) in zip(firsts, tables, strict=False)
        if len(one)
    )
    notes = list(dict.fromkeys(note for _, one in tables for note in one.notes))
    return Table(columns, notes, parts, tables[0][1].delimiter)


def _key(name: str, table: Table) -> str:
    return folded(name) if table.is_spelled_once(name) else name


def _joined(pieces: list[pa.ChunkedArray | None], sizes: list[int]) -> pa.ChunkedArray:
    kinds = {piece.type for piece in pieces if piece is not None}
    kind = kinds.pop() if len(kinds) == 1 else pa.string()
    chunks = [
        [pa.nulls(size, kind)] if piece is None else piece.cast(kind).chunks
        for piece, size in zip(pieces, sizes, strict=True)
    ]
    return pa.chunked_array([chunk for some in chunks for chunk in some], kind)
