"""The result of a query as a table. Nothing is written, and no error holds a password."""

import os
import re
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from foreframe.core.files import path_of
from foreframe.core.urls import is_url
from foreframe.errors import InputError, quoted, require_extra
from foreframe.reading.tables.frames import from_cells
from foreframe.reading.tables.table import Table

_QUOTED = re.compile(
    r"""(?s)--[^\n]*|/\*.*?\*/|\b[Ee]'(?:\\.|[^'\\])*'|'[^']*'|"[^"]*"|`[^`]*`|(\$\w*\$).*?\1"""
)
_SELECT = re.compile(r"(?i)[\s(]*(select|with|values|table)\b")
_WRITING = re.compile(r"(?i);\s*[^\s;]|(?<!\.)\b(insert|update|delete|into)\b")
_SQLITE_READS = (
    sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE,
)  # fmt: skip
_READ_ONLY_TRANSACTIONS = ("postgresql", "mysql", "mariadb", "oracle")
_BLOCK_ROWS = 500  # so few live at a time that the garbage collector has little to walk


def is_database(source: object) -> bool:
    """Whether this is a URL, or the path of a SQLite file."""
    if is_url(source):
        return True
    # Under 512 bytes no file is a database, though SQLite takes an empty one for it.
    path = path_of(source) if isinstance(source, str | os.PathLike) else None
    return bool(
        path and path.is_file() and path.stat().st_size >= 512 and _opens(path, "immutable")
    )


def no_database() -> InputError:
    """For a query with another source. That may be a mistyped URL, so it is not shown."""
    return InputError("--query needs a database's URL, or the path of a SQLite file that exists")


def _opens(path: Path, switch: str) -> bool:
    """SQLite has to do the opening: a plain `close` would drop this process's locks on the file."""
    address = f"{path.resolve().as_uri()}?mode=ro&{switch}=1"
    try:
        with closing(sqlite3.connect(address, uri=True)) as connection:
            connection.execute("pragma schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CORRUPT
    return True


def read_database(source: Any, query: str | None) -> Table:
    """The rows of a query, or with none those of the database's one table."""
    bare = _QUOTED.sub(" ", query or "select")
    if not _SELECT.match(bare) or _WRITING.search(bare):
        raise InputError("reading never writes, so --query takes a single SELECT statement")
    if path := sqlite_path(source):
        return _read_sqlite(path, query)
    url = _parsed(source)
    try:
        return _read_server(url, query)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each driver has errors of its own
        cause = _cause(getattr(error, "orig", None) or error, url)
    # Raised out here, it does not carry the driver's error along.
    raise InputError(f"cannot read the {url.get_backend_name()} database: {cause}")


def sqlite_path(source: Any) -> Path | None:
    """The file that a path or a `sqlite:///` URL names; None for other URLs."""
    if not is_url(source):
        return path_of(source)
    if not str(source).strip().startswith("sqlite"):
        return None
    return path_of((_parsed(source).database or ":memory:").removeprefix("file:"))


def _read_sqlite(path: Path, query: str | None) -> Table:
    def allow_reading(action: int, *_: object) -> int:
        return sqlite3.SQLITE_OK if action in _SQLITE_READS else sqlite3.SQLITE_DENY

    try:
        path = path.resolve()
        before = path.stat().st_mtime_ns
        # A file that keeps a write-ahead log, which takes locks, has none while nobody has it open.
        # Even a reader would then leave one beside it, unless told that the file cannot change.
        closed = not Path(f"{path}-wal").exists() and not _opens(path, "nolock")
        address = f"{path.as_uri()}?mode=ro{'&immutable=1' * closed}"
        with closing(sqlite3.connect(address, uri=True)) as connection:
            listing = "select name from sqlite_master where type in ('table', 'view')"
            names = [name for (name,) in connection.execute(listing) if name[:7] != "sqlite_"]
            connection.set_authorizer(allow_reading)
            query = query or _whole_table(
                names, lambda name: '"{}"'.format(name.replace('"', '""'))
            )
            table = _fetched(connection.cursor(), query)
        if closed and path.stat().st_mtime_ns != before:
            raise InputError(f'"{path}" changed while it was read; try again')
        return table
    except OSError as error:
        raise InputError(f'cannot read "{path}": {error.strerror}') from None
    except (sqlite3.Error, UnicodeError) as error:
        raise InputError(f'cannot read the database "{path.name}": {error}') from None


def _parsed(source: Any) -> Any:
    require_extra("sql", "a database URL", "sqlalchemy")
    from sqlalchemy import exc, make_url

    url = None
    with suppress(exc.ArgumentError, ValueError):  # their messages quote the URL
        url = make_url(source.strip() if isinstance(source, str) else source)
    # After an @ in a password, the rest of it would be taken for the host, and sent and shown.
    if url is None or (url.password and "@" in f"{url.host}{url.database}{[*url.query]}"):
        raise InputError(
            "cannot read the URL; write it like postgresql://user:password@host:5432/database, "
            "with %40 for an @ in the password"
        )
    if url.drivername in ("http", "https", "ftp", "file", "s3", "gs"):
        raise InputError("a URL has to be a database's; download the file, and give its path")
    return url.set(drivername="postgresql") if url.drivername == "postgres" else url


def _read_server(url: Any, query: str | None) -> Table:
    import sqlalchemy

    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    with engine.connect() as connection:  # it ends in a rollback
        if engine.dialect.name in _READ_ONLY_TRANSACTIONS:
            connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        if not query:
            schema = sqlalchemy.inspect(connection)
            names = [*schema.get_table_names(), *schema.get_view_names()]
            query = _whole_table(names, engine.dialect.identifier_preparer.quote)
        with closing(connection.connection.cursor()) as cursor:
            return _fetched(cursor, query)


def _whole_table(names: list[str], quote: Callable[[str], str]) -> str:
    if len(names) != 1:
        raise InputError(
            f"the database has {f'the tables {quoted(sorted(names))}' if names else 'no table'}; "
            'choose the readings with --query "select ... from ..."'
        )
    return f"select * from {quote(names[0])}"


def _fetched(cursor: Any, query: str) -> Table:
    cursor.execute(query)
    names = [column[0] for column in cursor.description]
    columns: list[list[Any]] = [[] for _ in names]
    while rows := cursor.fetchmany(_BLOCK_ROWS):
        for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
            column += cells
    return from_cells(names, [_plain(column) for column in columns])


def _plain(cells: Sequence[Any]) -> Sequence[Any]:
    """Arrow is slow to take decimals, and would show a UUID as its bytes."""
    first = next((cell for cell in cells if cell is not None), None)
    if not isinstance(first, Decimal | UUID):
        return cells
    convert = float if isinstance(first, Decimal) else str
    return [None if cell is None else convert(cell) for cell in cells]


def _cause(error: BaseException, url: Any) -> str:
    """The first line of a driver's message, without whatever in the URL could be a secret."""
    if isinstance(error, ImportError):
        return f"its driver is not installed ({error.name}); pip install it"
    message, secrets = str(error).strip() or type(error).__name__, [url.password or ""]
    for name, values in url.normalized_query.items():
        if re.search("(?i)pass|pwd|secret|token|key|connect$|dsn", name):
            secrets += [part for value in values for part in (value, *re.split("[;=]", value))]
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        message = message.replace(secret, "***")
    return message.splitlines()[0][:300]
