"""Data frames as table files, in which a user's text stays text."""

import gzip
import json
import re
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreframe.core.files import PathLike, path_of, replacing
from foreframe.errors import InputError

TABLE_SUFFIXES = (".csv", ".gz", ".parquet", ".xlsx", ".jsonl")
_SHEET_ROWS = 1_048_575
_BATCH_ROWS = 100_000
_FORMULA = re.compile(r"[\t\r]|\s*[=@]|\s*[-+](?!\d+(\.\d+)?\Z)")


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write the columns of `frame` in the format that the file's name ends in."""
    name = path_of(path).name.lower()
    if name.endswith(".gz") and not name.endswith(".csv.gz"):
        raise InputError(f'cannot write "{path}"; only CSV is compressed, so end it in .csv.gz')
    with replacing(path, TABLE_SUFFIXES) as scratch:
        if name.endswith(".parquet"):
            scratch.write_bytes(frame.to_parquet(index=False))  # Arrow takes only UTF-8 paths
        elif name.endswith(".xlsx"):
            _write_workbook(frame, scratch)
        else:
            with scratch.open("wb") as file:
                blocks = json_blocks(frame) if name.endswith(".jsonl") else _csv_blocks(frame)
                if name.endswith(".gz"):
                    blocks = (gzip.compress(block, compresslevel=1, mtime=0) for block in blocks)
                file.writelines(blocks)


def csv_text(frame: pd.DataFrame) -> str:
    """The same CSV as `write_table` writes."""
    return b"".join(_csv_blocks(frame)).decode()


def json_rows(frame: pd.DataFrame) -> bytes:
    """The rows that `write_table` writes as JSON lines, in one JSON array."""
    return b"[%b]" % b"".join(json_blocks(frame)).replace(b"\n", b",")[:-1]


def _csv_field(text: str) -> str:
    if _FORMULA.match(text):
        text = f"'{text}"
    # Semicolons and tabs separate fields in other locales, where a formula could follow one.
    return '"' + text.replace('"', '""') + '"' if re.search('[",;\t\r\n]', text) else text


def _csv_blocks(frame: pd.DataFrame) -> Iterator[bytes]:
    yield (",".join(_csv_field(str(name)) for name in frame.columns) + "\n").encode()
    yield from _blocks(frame, ["", *[","] * (frame.shape[1] - 1), "\n"], _csv_field, "")


def json_blocks(frame: pd.DataFrame) -> Iterator[bytes]:
    """Batches of lines, each line one row as a JSON object."""
    keys = [f"{',' if i else '{'}{json.dumps(str(name))}:" for i, name in enumerate(frame.columns)]
    yield from _blocks(frame, [*keys, "}\n"], json.dumps, "null")


def _blocks(
    frame: pd.DataFrame, joints: list[str], quote: Callable[[str], str], blank: str
) -> Iterator[bytes]:
    """Batches of lines, each line the row's cells with `joints` before, between and after them."""
    columns = [_prepared(column, quote) for _, column in frame.items()]
    for start in range(0, len(frame), _BATCH_ROWS):
        parts = [joints[0]]
        for column, joint in zip(columns, joints[1:], strict=True):
            parts += [column.slice(start, _BATCH_ROWS).cast(pa.string()).fill_null(blank), joint]
        lines = pc.binary_join_element_wise(*parts, "")
        yield lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()].to_pybytes()


def _prepared(column: pd.Series, quote: Callable[[str], str]) -> pa.Array:
    """Numbers as they are; anything else as text, with each distinct value formatted once."""
    if pd.api.types.is_numeric_dtype(column):
        numbers = pa.chunked_array(pa.array(column)).combine_chunks()
        if pa.types.is_floating(numbers.type):
            return pc.if_else(pc.is_finite(numbers), numbers, None)
        return numbers
    codes, distinct = pd.factorize(column)
    texts = pa.array([quote(text) for text in distinct.astype(str)], pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), texts)


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    import xlsxwriter

    if len(frame) > _SHEET_ROWS:
        raise InputError(
            f"the table has {len(frame):,} rows and a sheet holds {_SHEET_ROWS:,}; "
            "write a .csv or .parquet file"
        )
    settings = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    columns = [_sheet_cells(column) for _, column in frame.items()]
    content = BytesIO()  # a zip that failed on disk would try again when it is collected
    book = xlsxwriter.Workbook(content, settings | {"tmpdir": path.parent})
    sheet = book.add_worksheet()
    try:
        sheet.add_write_handler(str, type(sheet).write_string)  # never a formula or a link
        sheet.set_column(0, frame.shape[1] - 1, 20)
        sheet.write_row(0, 0, [str(name) for name in frame.columns])
        for number, row in enumerate(zip(*columns, strict=True), start=1):
            sheet.write_row(number, 0, row)
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the `OSError` that it wraps
    path.write_bytes(content.getbuffer())


def _sheet_cells(column: pd.Series) -> list[object]:
    # A sheet's dates have no zone and begin in 1900.
    if column.dtype.kind == "M" and (column.dt.tz or column.min() < pd.Timestamp("1900-03-01")):
        column = column.astype(str)
    usable = column.abs() < float("inf") if column.dtype.kind == "f" else column.notna()
    return column.astype(object).where(usable, None).tolist()
