"""What the table held, before any averaging or resampling."""

import numpy as np
import pandas as pd

from foreframe.data.summary import Readings, Summary
from foreframe.reading.series.columns import Columns
from foreframe.reading.series.rows import SortedRows
from foreframe.reading.tables.axis import Axis


def summarize(axis: Axis | None, rows: SortedRows, columns: Columns) -> Summary:
    """Times are as written; those written with an offset are in UTC."""
    readings = {name: _readings(values) for name, values in columns.readings.items()}
    if axis is None or not axis.dated:
        time = axis.columns if axis else ()
        return Summary(len(rows), time=time, columns=readings, blank=columns.blank)
    ends = np.append(rows.bounds[:-1], rows.bounds[1:] - 1)
    times = axis.times[rows.positions(ends)]
    zone = "UTC" if axis.zone and not axis.wall_zone else None
    first, last = (
        pd.Timestamp(t, tz=zone).isoformat() for t in (np.nanmin(times), np.nanmax(times))
    )
    return Summary(len(rows), first, last, axis.columns, readings, blank=columns.blank)


def _readings(values: np.ndarray) -> Readings:
    count, total = len(values), values.sum()
    if np.isnan(total):
        known = ~np.isnan(values)
        count, total = int(np.count_nonzero(known)), values.sum(where=known)
    return Readings(count, float(total / count) if count else None)
