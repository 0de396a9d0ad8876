"""Delimited text as a table of text cells."""

import csv
import re
from collections.abc import Collection

import numpy as np
import pyarrow as pa
from chardet import detect
from clevercsv import Sniffer

from foreframe.errors import InputError, unreadable
from foreframe.reading.tables.archives import Content
from foreframe.reading.tables.fields import plain_types, read_cells
from foreframe.reading.tables.layout import HEAD_ROWS, find_layout, late_sample
from foreframe.reading.tables.spaces import spaces_as_tabs
from foreframe.reading.tables.table import Table, is_text, matches

# A table has too few letters to tell code pages apart: given more, detection garbles "Höhe °C".
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_OTHER_ENCODING = "if its letters look wrong, pass --encoding, such as utf-8 or windows-1251"
_BLANK_LINE = re.compile(rb"\n *\r?(?=\n)")
_LONG_BYTES = 1 << 20
_HEAD_BYTES = 200_000
_DIALECT_BYTES = 1_000


def as_utf8(data: Content, encoding: str | None = None) -> tuple[Content, list[str]]:
    """Text as UTF-8 without a byte-order mark, and a note if its encoding is in doubt."""
    if not encoding and b"\0" not in data[:4] and np.frombuffer(data, "u1").max(initial=0) < 128:
        return data, []  # ASCII is UTF-8 already, which spares two copies
    data = data[:]
    used = encoding or detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)["encoding"]
    with unreadable(f'cannot read text as "{used}" ({{cause}}); give an --encoding such as cp1251'):
        text = data.decode(used or "utf-8", "replace").removeprefix("\ufeff").encode()
    sure = encoding or str(used).lower().startswith("utf")
    return text, [] if sure else [f"read the text as {used or 'UTF-8'}; {_OTHER_ENCODING}"]


def read_text(data: Content, as_text: Collection[str] | None = None) -> Table:
    """Read UTF-8 text, whatever its delimiter and whatever stands above the table.

    With `as_text`, the other columns of a long file are parsed at once if they are plainly typed.
    """
    data = _cleaned(data)
    lines = _head(data)
    delimiter, quote = _dialect(lines)
    mended = data if delimiter else spaces_as_tabs(data[:].decode(), lines).encode()
    delimiter = delimiter or "\t"
    if any(f"{delimiter} {quote}" in line for line in late_sample(lines)):
        mended = mended[:].replace(f"{delimiter} {quote}".encode(), f"{delimiter}{quote}".encode())
    if mended is not data:
        data, lines = mended, _head(mended)
    rows, ends = _rows(lines, delimiter, quote)
    layout = find_layout(rows)
    start, width = layout.start, len(layout.names)
    while width > 1 and start < len(rows) and rows[start] in ([], [""]):
        start += 1
    above = lines[: ends[start]]
    body = pa.py_buffer(data)[len("".join(above).encode()) :]
    if not layout.dated and width > 1 and _BLANK_LINE.search(body):
        # With no times to go by, an empty line would pass for a step with no readings.
        body = pa.py_buffer(_BLANK_LINE.sub(b"", body))
    table = Table({}, layout.notes, ((0, len(above) + 1, ""),), delimiter, captions=layout.captions)
    is_long = as_text is not None and len(data) > _LONG_BYTES
    types = plain_types(layout.names, rows[start:], as_text or (), delimiter) if is_long else {}
    table.columns = read_cells(body, layout.names, types, quote, table)
    if any(map(is_text, table.columns.values())) and data.find(quote.encode()) >= 0:
        _check_quotes(table)
    return table


def _cleaned(data: Content) -> Content:
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", data[:1000])) > 10:
        raise InputError("the file is not a table; give CSV, xlsx, Parquet or JSON")
    if b"\r\r\n" in data[:_HEAD_BYTES]:  # Windows line ends that were converted twice
        data = data[:].replace(b"\r\r\n", b"\n")
    return data


def _rows(lines: list[str], delimiter: str, quote: str) -> tuple[list[list[str]], list[int]]:
    """The rows, and the number of lines above each."""
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
    rows, ends = [], [0]
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error as error:
        raise InputError(f"row {ends[-1] + 1} cannot be read ({error}); check its quotes") from None
    return rows, ends


def _check_quotes(table: Table) -> None:
    """A quote that is never closed swallows the rows below it."""
    row = rf"\n([^\n]*[{table.delimiter}]){{{min(len(table.columns) - 1, 20)}}}"
    for column in filter(is_text, table.columns.values()):
        # Each chunk's text lies end to end, so most columns are cleared by one quick search.
        if not any(b"\n" in bytes(chunk.buffers()[2] or b"") for chunk in column.chunks):
            continue
        if (swallowed := matches(column, row) & matches(column, r"\n[^\n]*\d\D\d")).any():
            raise InputError(f"{table.row(swallowed.argmax())} opens a quote that is never closed")


def _head(data: Content) -> list[str]:
    """The first lines with their ends; fewer of them where they are very long."""
    size = _HEAD_BYTES
    while len(lines := data[:size].splitlines(keepends=True)) < 16 and size < len(data):
        size *= 4
    return [line.decode() for line in lines[: min(HEAD_ROWS, len(lines) - (size < len(data)))]]


def _dialect(lines: list[str]) -> tuple[str, str]:
    """The delimiter and quote of the rows richest in digits, clear of any preamble and footer."""
    filled = [line.strip("\r\n") for line in lines if line.strip(" \t\r\n,;|")]
    if not filled:
        raise InputError("the file is empty")
    late = late_sample(filled)
    if "," not in filled[0] and all(re.fullmatch(r"-?[\d.]+(,\d+)?", line) for line in late):
        return ";", '"'  # a single column, perhaps with decimal commas
    digits = [sum(map(line[:200].count, "0123456789")) / len(line[:200]) for line in late]
    picked = [line for line, share in zip(late, digits, strict=True) if share * 2 >= max(digits)]
    count = min(4, max(2, _DIALECT_BYTES // len(picked[0])))
    text = "\n".join(line[:_DIALECT_BYTES] for line in picked[:count])
    text = text.replace("\0", "?")  # which the sniffer refuses
    dialect = Sniffer().sniff(text, delimiters=_candidates(picked, filled))
    if dialect is None:
        return ",", '"'
    return dialect.delimiter or "", "'" if dialect.quotechar == "'" else '"'


def _candidates(rows: list[str], lines: list[str]) -> str:
    """Commas stand inside dates and numbers too, so they yield to a mark that every row has."""
    for mark in "\t;|":
        if all(mark in re.sub('"[^"]*"', "", row) for row in rows):
            first = next(at for at, line in enumerate(lines) if mark in line)
            if not first or not 0 < lines[first - 1].count(",") == lines[first].count(","):
                return mark
    return ",;\t|"
