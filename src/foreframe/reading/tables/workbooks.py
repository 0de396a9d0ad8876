"""The largest visible sheet of a workbook as a table."""

import io
import re
import zipfile
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from foreframe.errors import InputError, unreadable
from foreframe.reading.tables.layout import HEAD_ROWS, find_layout
from foreframe.reading.tables.table import Table, text_column

_MOST_CELLS = 30_000_000


def read_workbook(data: bytes) -> Table:
    with unreadable("the workbook cannot be opened ({cause}); save it again"):
        if zipfile.is_zipfile(io.BytesIO(data)):
            _check_extent(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        shown = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in shown]
        sheet = max(sheets, key=lambda one: one.height * one.width)
        rows = sheet.to_python()
    layout = find_layout([[_text(cell) for cell in row] for row in rows[:HEAD_ROWS]])
    if sum(one.height > 1 for one in sheets) > 1:
        layout.notes.append(f'read the sheet "{sheet.name}", the largest of {len(sheets)}')
    body = rows[layout.start :]
    columns = {name: _column([row[at] for row in body]) for at, name in enumerate(layout.names)}
    first_row = (sheet.start or (0,))[0] + layout.start + 1
    return Table(columns, layout.notes, ((0, first_row, ""),), captions=layout.captions)


def _check_extent(data: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell could take all the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for name in filter(re.compile(r"xl/worksheets/[^/]+xml").fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', sheet.read(4096))
            width = sum((c - 64) * 26**at for at, c in enumerate(corner[1][::-1])) if corner else 0
            if corner and width * int(corner[2]) > _MOST_CELLS:
                raise InputError(
                    f"a sheet reaches to cell {(corner[1] + corner[2]).decode()}, past the limit "
                    f"of {_MOST_CELLS:,} cells; delete what lies beyond the table, or save as CSV"
                )


def _column(cells: Sequence[object]) -> pa.ChunkedArray:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        return pa.chunked_array([[None if cell == "" else cell for cell in cells]], pa.float64())
    if any(isinstance(cell, time) for cell in cells[:100]):
        cells = [_as_time_of_day(cell) for cell in cells]
    return text_column(map(_text, cells))


def _as_time_of_day(cell: object) -> object:
    """A sheet stores 24:00 as the day 1, which falls at the turn of 1900, or of 1904."""
    if not isinstance(cell, date) or cell.year > 1904:
        return cell
    return cell.time() if isinstance(cell, datetime) and cell.time() != time() else "24:00"


def _text(cell: object) -> str:
    if isinstance(cell, float):
        # With an exponent, a number cannot pass for one with a thousands mark.
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.16e}"
    if isinstance(cell, datetime):
        # Times filled down a sheet drift by milliseconds.
        rounded = (cell + timedelta(seconds=0.5)).replace(microsecond=0)
        return str(rounded if abs(rounded - cell) < timedelta(milliseconds=10) else cell)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell)
