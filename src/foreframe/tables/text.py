"""Delimited text as a table of text cells."""

import csv
import io
import re
from itertools import islice

import numpy as np
import pyarrow as pa
from charset_normalizer import from_bytes
from clevercsv import Sniffer
from pyarrow import csv as arrow_csv

from foreframe.errors import InputError
from foreframe.tables.layout import HEAD_ROWS, Layout, find_layout
from foreframe.tables.table import Table, counted, text_column

_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252", "latin_1"]
_LINE = re.compile(rb"[^\r\n]*(?:\r+\n|\r|\n)|[^\r\n]+")
_HEAD_BYTES = 200_000
_DIALECT_BYTES = 1_000


def as_utf8(data: bytes) -> bytes:
    """Text in any of the usual encodings, as UTF-8 without a byte-order mark."""
    match = from_bytes(data, cp_isolation=_ENCODINGS, threshold=10, language_threshold=1).best()
    if match is None:
        raise InputError("the file is not text in a known encoding; save it as UTF-8")
    if match.encoding in ("ascii", "utf_8") and not match.bom:
        return data
    return str(match).encode()


def read_text(data: bytes) -> Table:
    """Read UTF-8 text, whatever its delimiter and whatever stands above the table."""
    lines = _head(data)
    if any("\0" in line for line in lines[:3]):
        raise InputError("the file is not a table; give CSV, xlsx, Parquet or JSON")
    delimiter, quote = _dialect(lines)
    if not delimiter:
        # Columns lined up with spaces, or a single column.
        delimiter, data = "\t", _spaces_as_tabs(data, lines)
        lines = _head(data)
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
    rows, ends = [], [0]
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error as error:
        raise InputError(f"row {ends[-1] + 1} cannot be read ({error}); check its quotes") from None
    layout = find_layout(rows)
    skipped = lines[: ends[layout.start]]
    if any(f"{delimiter} {quote}" in line for line in lines[len(skipped) :][:20]):
        data = data.replace(f"{delimiter} {quote}".encode(), f"{delimiter}{quote}".encode())
        skipped = _head(data)[: len(skipped)]
    body = pa.py_buffer(data)[len("".join(skipped).encode()) :]
    table = Table({}, layout.notes, ((0, len(skipped) + 1, ""),), delimiter)
    table.columns = dict(zip(layout.names, _cells(body, layout, quote, table), strict=True))
    return table


def _head(data: bytes) -> list[str]:
    lines = []
    for match in islice(_LINE.finditer(data), HEAD_ROWS):
        lines.append(match[0].decode())
        if match.end() > _HEAD_BYTES and len(lines) > 16:
            break
    return lines


def _dialect(lines: list[str]) -> tuple[str, str]:
    """The delimiter and quote of the rows in the middle, clear of any preamble and footer."""
    filled = [line.strip("\r\n") for line in lines if line.strip(" \t\r\n,;|")]
    middle = filled[len(filled) // 2 :] if len(filled) > 8 else filled
    count = min(8, max(2, _DIALECT_BYTES // len(middle[0]))) if middle else 0
    dialect = Sniffer().sniff("\n".join(middle[:count]), delimiters=",;\t|") if count else None
    if dialect is None:
        return ",", '"'
    return dialect.delimiter, "'" if dialect.quotechar == "'" else '"'


def _spaces_as_tabs(data: bytes, lines: list[str]) -> bytes:
    if not any(len(line.split()) > 1 for line in lines[len(lines) // 2 :]):
        return data
    data = re.sub(rb"(?m)^ +| +(?=\r?$)", b"", data)
    # A date stays with its time of day, unless the header names the two apart.
    apart = re.search(rb"(?i)\bdat(e|um) +(time|zeit|uhrzeit)\b", data[:_HEAD_BYTES])
    joined = rb"" if apart else rb"(?!(?<=\d) \d\d?:\d\d)"
    return re.sub(rb'("[^"\n]*")|' + joined + rb"(?! [AP]M\b) +", lambda m: m[1] or b"\t", data)


def _cells(body: pa.Buffer, layout: Layout, quote: str, table: Table) -> list[pa.ChunkedArray]:
    names = layout.names
    if not body.size:
        return [text_column([]) for _ in names]
    ragged: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    def parse(careful: bool) -> pa.Table:
        # Blocks grow with the width, or a wide table would be cut into very many small pieces.
        block = min(max(1 << 22, len(names) << 13), 1 << 30)
        threads = not careful and body.size > block  # only a single thread knows row numbers
        return arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=names, use_threads=threads, block_size=block),
            arrow_csv.ParseOptions(
                delimiter=table.delimiter,
                quote_char=quote,
                newlines_in_values=careful,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside if careful else None,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )

    try:
        return list(parse(careful=False).columns)
    except pa.ArrowInvalid:
        try:
            columns = parse(careful=True).columns
        except pa.ArrowInvalid as error:
            raise InputError(f"the rows cannot be read ({error}); check their quotes") from None
    return _with_ragged(columns, ragged, quote, table) if ragged else list(columns)


def _with_ragged(
    columns: list[pa.ChunkedArray], ragged: dict[int, str], quote: str, table: Table
) -> list[pa.ChunkedArray]:
    """Put back the rows with too few or too many fields, each in its place."""
    width, rows, short = len(columns), [], []
    for position, text in ragged.items():
        if "\n" in text and text.count(quote) % 2:
            raise InputError(f"{table.row(position)} opens a quote that is never closed")
        lines = io.StringIO(text, newline="")
        row = next(csv.reader(lines, delimiter=table.delimiter or ",", quotechar=quote), [])
        if "".join(row[width:]).strip():
            if any(re.match(r"\s*[-+]?\d", cell) for cell in row[:width]):
                raise InputError(
                    f"{table.row(position)} has {len(row)} fields where the table has {width} "
                    f"({text[:60]}); mend that row, or quote the values that hold a delimiter"
                )
            row = row[:1]
        elif 1 < len(row) < width:
            short.append(position)
        rows.append(row[:width] + [""] * (width - len(row)))
    if short:
        table.notes.append(
            f"took the absent fields of {counted(len(short), 'short row')} as missing "
            f"(first in {table.row(short[0])})"
        )
    whole = len(columns[0])
    places = np.fromiter(ragged, np.int64) - np.arange(len(rows))
    order = np.insert(np.arange(whole), places, whole + np.arange(len(rows)))
    return [
        pa.chunked_array([*column.chunks, *text_column(cells).chunks]).take(order)
        for column, cells in zip(columns, zip(*rows, strict=True), strict=True)
    ]
