"""The rows of delimited text, split into fields."""

import csv
import io
import re

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from foreframe.errors import InputError
from foreframe.tables.table import Table, counted, text_column


def read_cells(
    body: pa.Buffer, names: list[str], quote: str, table: Table
) -> list[pa.ChunkedArray]:
    """One column for each name. Notes on rows of another width go to `table`."""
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
