"""Data frames, arrays and lists as tables. Nothing here changes the caller's object."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from foreframe.errors import InputError
from foreframe.reading.tables.table import Table, as_text, distinct_names


def from_object(source: Any) -> Table:
    if isinstance(source, pd.Series):
        return _from_pandas(source.to_frame("value" if source.name is None else source.name))
    if isinstance(source, pd.DataFrame):
        return _from_pandas(source)
    if hasattr(source, "collect") and hasattr(source, "collect_schema"):  # a lazy Polars frame
        source = source.collect()
    if hasattr(source, "__arrow_c_stream__") or hasattr(source, "__arrow_c_array__"):
        if hasattr(source, "schema"):
            return from_arrow(pa.table(source))
        return from_arrow(pa.table({getattr(source, "name", "") or "value": pa.array(source)}))
    if isinstance(source, Mapping):
        return from_columns(source)
    if isinstance(source, list | tuple) and source and isinstance(source[0], Mapping):
        return from_records(source)
    return _from_array(source)


def from_arrow(table: pa.Table) -> Table:
    if (table.schema.pandas_metadata or {}).get("index_columns") or any(
        isinstance(kind, pa.BaseExtensionType) for kind in table.schema.types
    ):
        return _from_pandas(table.to_pandas())
    return _table(table.column_names, table.columns)


def from_columns(columns: Mapping[Any, Any]) -> Table:
    lengths = {len(cells) if _is_column(cells) else -1 for cells in columns.values()}
    if len(lengths) != 1 or -1 in lengths:
        raise InputError("the columns must be lists of one length")
    return from_cells(list(columns), list(columns.values()))


def from_cells(names: Sequence[str], columns: Sequence[Sequence[Any]]) -> Table:
    """Columns of one length, whose names may repeat."""
    return _table(names, [_cells(cells) for cells in columns])


def _is_column(cells: Any) -> bool:
    return isinstance(cells, list | tuple | range) or np.ndim(cells) == 1


def from_records(records: Sequence[Any]) -> Table:
    """Rows as mappings; the fields of a nested one are named `outer.inner`."""
    if not all(isinstance(record, Mapping) for record in records):
        raise InputError("every record must be an object with names and values")
    if any(isinstance(value, Mapping) for value in records[0].values()):
        records = [dict(_flattened(record)) for record in records]
    names = list({name: None for record in records for name in record})
    if len(names) * len(records) > max(10**6, 100 * sum(map(len, records))):
        raise InputError(f"the records have {len(names):,} names between them; give them the same")
    return _table(names, [_cells([record.get(name) for record in records]) for name in names])


def _flattened(record: Mapping[Any, Any], path: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{path}{name}.")
        else:
            yield f"{path}{name}", value


def _from_pandas(frame: pd.DataFrame) -> Table:
    names = [" ".join(map(str, n)) if isinstance(n, tuple) else n for n in frame.columns]
    columns = [_cells(column) for _, column in frame.items()]
    for level in reversed(range(frame.index.nlevels)):
        index = frame.index.get_level_values(level)
        is_row_number = index.name is None and index.dtype.kind in "iu" and frame.index.nlevels == 1
        if not is_row_number and index.name not in names:
            is_time = index.dtype.kind in "mMf" or isinstance(index, pd.PeriodIndex)
            unnamed = "time" if is_time and "time" not in names else f"level_{level}"
            names.insert(0, unnamed if index.name is None else index.name)
            columns.insert(0, _cells(index.to_series(index=pd.RangeIndex(len(index)))))
    return _table(names, columns)


def _from_array(source: Any) -> Table:
    try:
        array = np.ma.filled(np.ma.asarray(source, dtype=np.float64), np.nan)
    except (TypeError, ValueError):
        if isinstance(source, list | tuple) and all(isinstance(r, list | tuple) for r in source):
            if len(set(map(len, source))) == 1:
                return _table([""] * len(source[0]), [_cells(c) for c in zip(*source, strict=True)])
            raise InputError("the rows differ in length; give each row the same columns") from None
        array = np.empty(())
    if array.ndim not in (1, 2):
        raise InputError(
            f"cannot read a {type(source).__name__} as series; give a path, a data frame, "
            "or numbers shaped (steps,) or (steps, series)"
        )
    if array.ndim == 1:
        return _table(["value"], [pa.array(array)])
    return _table(range(array.shape[1]), [pa.array(column) for column in array.T])


def _cells(cells: Any) -> pa.Array | pa.ChunkedArray:
    dtype = getattr(cells, "dtype", None)
    if isinstance(dtype, pd.PeriodDtype):
        cells = cells.dt.to_timestamp()
    elif isinstance(getattr(dtype, "categories", None), pd.IntervalIndex):  # from `pd.cut`
        cells = cells.cat.rename_categories(str)
    elif isinstance(dtype, np.dtype) and dtype.kind == "f":
        return pa.array(np.asarray(cells))  # NaN stays NaN, so that no copy is needed
    with suppress(
        pa.ArrowException, OverflowError, TypeError, UnicodeError
    ):  # cells of several types
        column = pa.array(cells, from_pandas=True)
        # Arrow would move Python datetimes with changing offsets to the first one's offset.
        offset = str(getattr(column.type, "tz", "")).startswith(("+", "-"))
        if not offset or getattr(dtype, "kind", "O") != "O":
            return column
    return pa.array(
        [None if pd.isna(cell) is True else as_text(cell) for cell in cells], pa.string()
    )


def _table(names: Any, columns: Sequence[pa.Array | pa.ChunkedArray]) -> Table:
    plain = [pa.chunked_array([c]) if isinstance(c, pa.Array) else c for c in columns]
    return Table(dict(zip(distinct_names(names), map(_ordinary, plain), strict=True)))


def _ordinary(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column in one of the types that Arrow's functions all take."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        return pa.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    if pa.types.is_string_view(kind):
        return column.cast(pa.large_string())
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    if pa.types.is_time(kind) or pa.types.is_null(kind):
        return column.cast(pa.string())
    if pa.types.is_decimal(kind) or pa.types.is_float16(kind):
        return column.cast(pa.float64())
    return (
        _within_calendar(column)
        if pa.types.is_timestamp(kind) or pa.types.is_date(kind)
        else column
    )


def _within_calendar(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Times that Python's calendar cannot show in every zone are no times."""
    if getattr(column.type, "unit", "") == "ns":
        return column
    first, last = (
        pa.scalar(datetime(*day)).cast(column.type) for day in ((1, 1, 3), (9999, 12, 29))
    )
    ends = pc.min_max(column)
    if not pc.or_(pc.less(ends["min"], first), pc.greater(ends["max"], last)).as_py():
        return column
    return pc.if_else(pc.or_(pc.less(column, first), pc.greater(column, last)), None, column)
