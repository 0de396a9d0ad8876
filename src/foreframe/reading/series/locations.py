"""Where the sensors stand, if the table says."""

import numpy as np

from foreframe.reading.series.rows import SortedRows
from foreframe.reading.tables.numbers import NumberReader
from foreframe.reading.tables.table import Table
from foreframe.reading.tables.vocabulary import names_latitude, names_longitude


def read_locations(table: Table, rows: SortedRows) -> np.ndarray | None:
    """(series, 2) latitude and longitude in degrees, NaN for a series with none or one that moves.

    None if that is so for all.
    """
    names = [next(filter(test, table.columns), "") for test in (names_latitude, names_longitude)]
    if not all(names):
        return None
    reader, locations = NumberReader(table), np.full((len(rows.ids), 2), np.nan)
    for axis, (name, limit) in enumerate(zip(names, (90, 360), strict=True)):
        if (values := reader.read_if_clear(name)) is not None:
            low, high = rows.ranges(rows.take(values))
            locations[:, axis] = np.where((low == high) & (np.abs(low) <= limit), low, np.nan)
    unknown = np.isnan(locations).any(axis=1)
    return None if unknown.all() else np.where(unknown[:, None], np.nan, locations)
