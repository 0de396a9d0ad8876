"""Reading sensors so that no one of them stops the others, and finding the present."""

import sys
from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np

from foreframe.data.options import ReadOptions
from foreframe.data.series import Series
from foreframe.errors import InputError
from foreframe.models.model import Model
from foreframe.models.origins import moment
from foreframe.reading.dispatch import read_with
from foreframe.reading.grids.sources import is_grid
from foreframe.reading.series.paces import DifferentStepsError


def read_sensors(
    source: object,
    model: Model | str | None,
    options: ReadOptions,
    columns: tuple[str, ...],
    max_bytes: int | None,
) -> Series:
    """The data, with the `columns` of levels among its covariates."""
    reader = model.schema.read if isinstance(model, Model) else read_with
    if columns and not isinstance(source, Series):
        own = options.past or (
            model.schema.options.get("past", ()) if isinstance(model, Model) else ()
        )
        extra = [name for name in columns if name not in (*options.static, *options.future)]
        options = replace(options, past=(*own, *extra))
    if isinstance(source, str) and source == "-":
        source = BytesIO(sys.stdin.buffer.read())  # it may have to be read twice
    if is_grid(source):
        raise InputError("watch is for tables of sensors, and this data is maps")
    try:
        data = reader(source, options, max_bytes)
    except DifferentStepsError as error:  # a sensor that keeps its own pace stops no other
        for file in source if isinstance(source, list) else [source]:
            if hasattr(file, "seek"):
                file.seek(0)
        data = reader(source, replace(options, freq=error.usual, aggregate="last"), max_bytes)
    if not isinstance(data, Series):
        raise InputError("watch is for tables of sensors, and this data is maps")
    return data


def present(data: Series) -> np.ndarray | None:
    """The moment after the table's newest row; None where the series' ends cannot be compared."""
    if data.table_end is None and data.clock.freq is None and len(data) > 1:
        return None
    ends = data.times(data.ends(), -1, 0)[:, 0]
    # Rows of known-future values are no sign of the time.
    planned = data.table_end is None or any(one.role == "future" for one in data.covariates)
    last_row: Any = ends.max() if planned else data.table_end
    if data.clock.freq:
        # Nor are blank rows for days to come, or one sensor whose clock is far ahead.
        now: Any = moment(data.clock, "now", "origin")
        if (past := ends <= now + np.timedelta64(1, "D")).any():
            newest = ends[past].max()
            last_row = max(newest, min(last_row, now)) if past.all() else newest
    return np.asarray(last_row + 1)
