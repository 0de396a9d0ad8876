"""Records of single events, such as trips, with a time and some numbers each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foreframe.data.options import ReadOptions
from foreframe.errors import InputError, quoted
from foreframe.reading.tables.axis import read_axis
from foreframe.reading.tables.codes import mask_codes
from foreframe.reading.tables.numbers import NumberReader
from foreframe.reading.tables.sources import read_table
from foreframe.reading.tables.table import Table
from foreframe.reading.tables.zones import skipped_time, to_instants


@dataclass(frozen=True)
class Points:
    """A table whose times are parsed, and whose numbers are parsed on request."""

    table: Table
    times: np.ndarray  # datetime64[us], as `Clock` keeps them; NaT where a row has none
    timezone: str | None
    time_columns: tuple[str, ...]
    missing: Sequence[str]

    def numbers(self, name: str) -> np.ndarray:
        """A column as float64, NaN where missing. Repairs are added to `table.notes`."""
        name = self.table.find(name)
        reader = NumberReader(self.table, self.missing)
        values = reader.read(name, insist=True)
        if values is None:
            raise InputError(f'column "{name}" has no numbers ({self.table.cell(name, 0)})')
        masked, notes = mask_codes({name: values}, self.missing)
        self.table.notes.extend([*reader.notes.values(), *notes])
        return masked[name]


def read_points(source: Any, options: ReadOptions) -> Points:
    """Read any table source, with the options `time`, `time_format`, `timezone` and `missing`."""
    table = read_table(source, options)
    axis = read_axis(table, options)
    if axis is None or not axis.dated:
        raise InputError(f"found no times among {quoted(table.columns)}; name them with --time")
    times = axis.times.astype("datetime64[us]", copy=False)
    if axis.wall_zone:
        times = to_instants(times, axis.wall_zone)
        if (skipped := np.isnat(times) & ~np.isnat(axis.times)).any():
            raise skipped_time(table.cell(axis.columns[-1], skipped.argmax()), axis.wall_zone)
    return Points(table, times, axis.zone, axis.columns, options.missing)
