"""Any source that a user may name, as one table."""

import glob
import mmap
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa

from foreframe.core.files import path_of
from foreframe.data.options import ReadOptions
from foreframe.errors import InputError, quoted, unreadable
from foreframe.reading.tables.archives import TABLES, Content, check_size, unpack, unpacked_limit
from foreframe.reading.tables.databases import is_database, no_database, read_database
from foreframe.reading.tables.documents import is_json, read_json
from foreframe.reading.tables.frames import from_arrow, from_object
from foreframe.reading.tables.stacking import FILE_COLUMN, stacked, with_readings
from foreframe.reading.tables.table import Table

_MAPPED_BYTES = 1 << 24


def read_table(source: Any, options: ReadOptions, max_bytes: int | None = None) -> Table:
    """Read paths, globs, "-", file objects, a database, a data frame or an array.

    `max_bytes` limits the size of a file's content once it is unpacked. Several files get a column
    that tells which of them each row is from.
    """
    many = isinstance(source, list | tuple) and len(source) > 0 and all(map(_is_file, source))
    if is_database(source):
        table = read_database(source, options.query)
    elif options.query:
        raise no_database()
    elif many or _is_file(source):
        tables: list[tuple[str, Table]] = []
        size = 0
        for name, data in chain.from_iterable(map(_contents, source if many else [source])):
            for named in _parse(name, data, max_bytes or unpacked_limit(len(data)), options):
                if max_bytes and tables:  # it holds for all the files together
                    size += sum(column.nbytes for column in tables[-1][1].columns.values())
                    check_size(size, max_bytes)
                tables.append(named)
        odd = [name for name, _ in tables if re.search("[\udc80-\udcff]", name)]
        if odd and FILE_COLUMN in options.id:
            raise InputError(
                f"the file name {os.fsencode(odd[0])!r} is not UTF-8, so it is no id; rename it"
            )
        alone = len(tables) == 1 and FILE_COLUMN not in options.id
        table = tables[0][1] if alone else stacked(tables)
    else:
        table = from_object(source)
    if not table.columns:
        raise InputError("the table is empty")
    if not len(table):
        raise InputError(f"the table has the columns {quoted(table.columns)} but no rows")
    return table


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _is_file(source: object) -> bool:
    return _is_path(source) or (hasattr(source, "read") and not hasattr(source, "columns"))


def _contents(source: Any) -> Iterator[tuple[str, Content]]:
    if source == "-":
        source = sys.stdin.buffer
    if not _is_path(source):
        data = source.read()
        yield str(getattr(source, "name", "")), data.encode() if isinstance(data, str) else data
        return
    pattern = os.fspath(path_of(source))
    paths = [pattern] if os.path.lexists(pattern) else sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
    if not paths:
        raise InputError(f'there is no file "{str(source)[:200]}"')
    for path in paths:
        try:
            yield path, _file_content(Path(path))
        except IsADirectoryError:
            raise InputError(
                f'"{path}" is a folder; name its files, as in "{path}/*.csv"'
            ) from None
        except OSError as error:
            raise InputError(f'cannot read "{path}": {error.strerror}') from None


def _file_content(path: Path) -> Content:
    """A large file is mapped, which spares a copy of it."""
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size > _MAPPED_BYTES:
            with suppress(OSError):  # not every file system can
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return file.read()


def _parse(name: str, data: Content, limit: int, options: ReadOptions) -> list[tuple[str, Table]]:
    """The file's table, or the tables of readings in an archive."""
    try:
        members, tables, others = unpack(name, data, limit), [], []
        for member, content in members:
            if content is not data and content[:4] == b"PK\x03\x04":
                unpack(member, content, limit)  # checks the size of a workbook inside an archive
            try:
                tables.append((member, _by_format(content, limit, options)))
            except InputError:
                others.append(member)  # a .txt may be mere prose
                if member.lower().endswith(TABLES) or len(others) == len(members):
                    raise
        return with_readings(tables, others) if len(members) > 1 else tables
    except InputError as error:
        raise InputError(f"{Path(name).name}: {error}" if name else str(error)) from None


def _by_format(data: Content, limit: int, options: ReadOptions) -> Table:
    """Content decides, not the name: loggers call text `.xls`, and a pipe has no name."""
    if data[:4] in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        from foreframe.reading.tables.workbooks import read_workbook

        return read_workbook(data[:])
    if data[:16] == b"SQLite format 3\0":
        raise InputError("a database is read only by its own path, alone; export its table as CSV")
    if data[:4] == b"PAR1":
        return _read_parquet(data[:], limit)
    from foreframe.reading.tables.text import as_utf8, read_text

    data, notes = as_utf8(data, options.encoding)
    labels = (*options.id, *options.static, *options.past, *options.future)
    as_text = None if options.decimal or options.time_format else labels
    table = read_json(data[:]) if is_json(data[:1000]) else read_text(data, as_text)
    table.notes += notes
    return table


def _read_parquet(data: bytes, limit: int) -> Table:
    from pyarrow import parquet

    with unreadable("the Parquet file cannot be read ({cause})"):
        file = parquet.ParquetFile(pa.BufferReader(data))
        facts = file.metadata
        stored = sum(facts.row_group(at).total_byte_size for at in range(facts.num_row_groups))
        check_size(max(stored, facts.num_rows * facts.num_columns * 8), limit)
        table = file.read()
        table.validate(full=True)  # damaged text would otherwise fail wherever it is first used
        return from_arrow(table)
