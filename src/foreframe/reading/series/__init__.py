"""A table as a `Series`: give its columns roles, sort its rows, and put them on an even step."""

from copy import deepcopy
from dataclasses import replace
from typing import Any

from foreframe.data.conventions import Conventions
from foreframe.data.options import ReadOptions
from foreframe.data.series import Series
from foreframe.reading.series.arranging import arrange
from foreframe.reading.series.assembly import assemble
from foreframe.reading.series.columns import read_columns
from foreframe.reading.series.ids import id_columns
from foreframe.reading.series.locations import read_locations
from foreframe.reading.series.parallel import refuse_parallel_series
from foreframe.reading.series.placement import place
from foreframe.reading.series.roles import named_roles
from foreframe.reading.series.summary import summarize
from foreframe.reading.tables.axis import read_axis
from foreframe.reading.tables.shapes import lengthwise, without_day_zero, without_total
from foreframe.reading.tables.sources import read_table


def read_series(
    source: Any,
    options: ReadOptions,
    max_bytes: int | None = None,
    conventions: Conventions | None = None,
) -> Series:
    """Read paths, globs, "-", a file object, a data frame or an array.

    `max_bytes` limits the size of a file's content once it is unpacked. `conventions` are those of
    an earlier table.
    """
    table = lengthwise(without_day_zero(without_total(read_table(source, options, max_bytes))))
    table.conventions = deepcopy(conventions) or Conventions()
    # A known-future column may be in the second table alone.
    future = options.future if options.ahead is None else table.present(options.future)
    roles = named_roles(table, replace(options, future=future))
    axis = read_axis(table, options, roles.taken())
    rows = arrange(table, axis, roles.id)
    columns = read_columns(table, axis, roles, rows, options)
    refuse_parallel_series(table, roles, rows, columns)
    summary = replace(summarize(axis, rows, columns), id=roles.id)
    locations = read_locations(table, rows)
    placement = place(table, rows, columns, options)
    guessed = bool(axis and rows.zone != axis.zone)
    ids = id_columns(table, roles.id, rows)
    del axis, rows  # their copy of the times may be as large as the values that come next
    placement = replace(placement, clock=replace(placement.clock, guessed=guessed))
    series = replace(assemble(columns, placement, locations, table.notes), id_columns=ids)
    options = replace(options, target=series.targets, ahead=None, query=None)
    notes = tuple(table.notes)
    return replace(
        series, notes=notes, options=options, conventions=table.conventions, summary=summary
    )
