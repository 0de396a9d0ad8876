"""The rows of delimited text, split into fields."""

import csv
import io
import re
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pyarrow as pa
from pyarrow import csv as arrow_csv

from foreframe.core.wording import counted
from foreframe.errors import InputError
from foreframe.reading.tables.cells import Kind, kind_of, mostly
from foreframe.reading.tables.table import Table, bare, sample, text_column
from foreframe.reading.tables.vocabulary import names_key, names_source, names_time

_TIMES = re.compile(r"(\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?;)+")
_NUMBERS = re.compile(r"(-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?;)+")
_WORDS = re.compile(r"([A-Za-z][^;]*;)+")


def plain_types(
    names: list[str], rows: list[list[str]], as_text: Collection[str], delimiter: str
) -> dict[str, pa.DataType]:
    """Types for the columns whose first rows leave no doubt. Parsing them once saves a copy."""
    types, wanted = {}, set(map(bare, as_text))
    columns = [[cell for cell in column if cell] for column in zip(*rows[-8:], strict=False)]
    for name, cells in zip(names, columns, strict=False):
        text = ";".join(cells) + ";"
        is_label = bare(name) in wanted or names_source(name) or names_key(name)
        if _TIMES.fullmatch(text) and not is_label:
            types[name] = pa.timestamp("us")
        elif _NUMBERS.fullmatch(text) and not is_label and not names_time(name):
            types[name] = pa.float64()
        elif _WORDS.fullmatch(text) and is_label:
            types[name] = pa.dictionary(pa.int32(), pa.string())
    # In the company of decimal commas, 1.234 may be a thousand.
    commas = delimiter == ";" or any("," in cell for cells in columns for cell in cells)
    return {name: kind for name, kind in types.items() if not commas or kind != pa.float64()}


def read_cells(
    body: pa.Buffer, names: list[str], types: dict[str, pa.DataType], quote: str, table: Table
) -> dict[str, pa.ChunkedArray]:
    """Columns of `types` if every cell fits, otherwise of text. Notes go to `table`."""
    if not body.size:
        return {name: text_column([]) for name in names}
    ragged: dict[int, str] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    def parse(types: dict[str, pa.DataType], careful: bool) -> dict[str, pa.ChunkedArray]:
        # Blocks grow with the width, or a wide table would be cut into very many small pieces.
        block = min(max(1 << 20, len(names) << 11), 1 << 27) << (3 * careful)
        threads = not careful and body.size > block  # only a single thread knows row numbers
        parsed = arrow_csv.read_csv(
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
                column_types=dict.fromkeys(names, pa.string()) | types,
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
        return dict(zip(names, parsed.columns, strict=True))

    for attempt in (types, {}) if types else ({},):
        with suppress(pa.ArrowInvalid):
            return parse(attempt, careful=False)
    try:
        columns = parse({}, careful=True)
    except pa.ArrowInvalid as error:
        raise InputError(f"the rows cannot be read ({error}); check their quotes") from None
    if not ragged:
        return columns
    return dict(zip(names, _with_ragged(list(columns.values()), ragged, quote, table), strict=True))


def _with_ragged(
    columns: list[pa.ChunkedArray], ragged: dict[int, str], quote: str, table: Table
) -> list[pa.ChunkedArray]:
    """Put back the rows with too few or too many fields, each in its place."""
    width, rows, short, remarked = len(columns), [], [], []
    numeric = not len(columns[0]) or mostly(Kind.NUMBER, sample(columns[-1]))
    endings = (Kind.NUMBER, Kind.BLANK) if numeric else (Kind.WORD,)
    for position, text in ragged.items():
        if "\n" in text and text.count(quote) % 2:
            raise InputError(f"{table.row(position)} opens a quote that is never closed")
        lines = io.StringIO(text, newline="")
        row = next(csv.reader(lines, delimiter=table.delimiter or ",", quotechar=quote), [])
        if extra := [cell for cell in row[width:] if cell.strip()]:
            # A row that a stray delimiter has shifted would end in a cell of another kind.
            if kind_of(extra[0]) is Kind.WORD and kind_of(row[width - 1]) in endings:
                remarked.append(position)
            elif any(re.match(r"\s*[-+]?\d", cell) for cell in row[:width]):
                raise InputError(
                    f"{table.row(position)} has {len(row)} fields where the table has {width} "
                    f"({text[:60]}); mend that row, or quote the values that hold a delimiter"
                )
            else:
                row = row[:1]
        elif 1 < len(row) < width:
            short.append(position)
        rows.append(row[:width] + [""] * (width - len(row)))
    if short:
        table.notes.append(
            f"took the absent fields of {counted(len(short), 'short row')} as missing "
            f"(first in {table.row(short[0])})"
        )
    if remarked:
        table.notes.append(
            f"left out the remark after {counted(len(remarked), 'row')} "
            f"(first in {table.row(remarked[0])})"
        )
    whole = len(columns[0])
    places = np.fromiter(ragged, np.int64) - np.arange(len(rows))
    order = np.insert(np.arange(whole), places, whole + np.arange(len(rows)))
    return [
        pa.chunked_array([*column.chunks, *text_column(cells).chunks]).take(order)
        for column, cells in zip(columns, zip(*rows, strict=True), strict=True)
    ]
