"""Known-future values from a second table, matched to the series by id and time."""

import re
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace

import numpy as np

from foreframe.core.calendar import DAY
from foreframe.data.clock import Clock
from foreframe.data.options import ReadOptions
from foreframe.data.series import Covariate, Series
from foreframe.errors import InputError, quoted
from foreframe.reading.series.arranging import arrange
from foreframe.reading.series.assembly import covariate_on_steps
from foreframe.reading.series.columns import read_covariates
from foreframe.reading.series.placement import Placement
from foreframe.reading.series.roles import named_roles
from foreframe.reading.series.rows import SortedRows
from foreframe.reading.tables.axis import Axis, read_axis
from foreframe.reading.tables.sources import read_table
from foreframe.reading.tables.stacking import FILE_COLUMN
from foreframe.reading.tables.stamps import SECOND_MICROS
from foreframe.reading.tables.steps import gaps_within, usual_gap
from foreframe.reading.tables.table import Table

_MOST_VALUES = 50_000_000  # that a table may add, once it is repeated for each series


def with_ahead(data: Series, source: object, max_bytes: int | None = None) -> Series:
    """The data with the values that `source` has for its known-future columns.

    After a series' last reading they replace the data's own; before it they fill its gaps.
    """
    if not data.options.future:
        raise InputError(
            "--ahead gives values for known-future columns, and there are none; name them with "
            "--future, also when the model is fitted"
        )
    try:
        table, options = _table_and_options(data, source, max_bytes)
        roles = named_roles(table, options)
        axis = _axis(data, table, options, roles.taken())
        _check_zone(data.clock, axis)
        rows = arrange(table, axis, roles.id, guess_zone=False)
        columns = read_covariates(table, roles, rows, options)
        _refuse_conflicts(table, rows, columns.covariates)
        placement = _placed(data, rows, _partners(data, rows.ids, roles.id))
    except InputError as error:
        raise InputError(f"in the table for --ahead: {error}") from None
    given = {one.name: covariate_on_steps(one, columns, placement) for one in columns.covariates}
    series = np.repeat(np.arange(len(data)), data.sizes)
    old_rows = np.arange(len(series)) + (placement.offsets - data.offsets)[series]
    in_history = np.zeros(placement.offsets[-1], bool)
    in_history[old_rows] = np.arange(len(series)) < (data.offsets[:-1] + data.lengths)[series]

    def lengthened(values: np.ndarray) -> np.ndarray:
        longer = np.full((len(in_history), *values.shape[1:]), np.nan)
        longer[old_rows] = values
        return longer

    covariates = {
        one.name: one if one.role == "static" else replace(one, values=lengthened(one.values))
        for one in data.covariates
    }
    for name, one in given.items():
        covariates[name] = _merged(covariates[name], one, in_history) if name in covariates else one
    return replace(
        data,
        values=lengthened(data.values),
        offsets=placement.offsets,
        listed=None,
        covariates=tuple(covariates.values()),
        notes=(*data.notes, *(f"in the table for --ahead: {note}" for note in table.notes)),
        measured=columns.measured | data.measured,
        conventions=replace(data.conventions, categorical=table.conventions.categorical),
    )


def _table_and_options(
    data: Series, source: object, max_bytes: int | None
) -> tuple[Table, ReadOptions]:
    """The table is read as the data was, as far as it has the same columns."""
    options = replace(data.options, target=(), past=(), static=(), start_time=None)
    options = replace(options, id=tuple(name for name in data.summary.id if name != FILE_COLUMN))
    table = read_table(source, options, max_bytes)
    table.conventions = deepcopy(data.conventions)
    time, future = table.present(options.time), table.present(options.future)
    if absent := {*options.future} - {*future} - {one.name for one in data.covariates}:
        raise InputError(f"neither it nor the data has {quoted(sorted(absent))}")
    if not future:
        raise InputError(f"it has {quoted(table.columns)}, and not {quoted(options.future)}")
    return table, replace(
        options,
        id=table.present(data.summary.id),
        time=time if time == options.time else (),
        future=future,
        timezone=options.timezone or data.clock.timezone,
    )


def _axis(data: Series, table: Table, options: ReadOptions, taken: frozenset[str]) -> Axis | None:
    """The table's times. It may come from another program than the data, in another format.

    A single day such as 02.04. cannot show its order, so the one nearest the data's end is taken.
    """
    with suppress(InputError):
        return read_axis(table, options, taken)
    end = data.times(data.ends(), 0, 1).max()
    choices = []
    for order in ("dmy", "mdy"):
        table.conventions.date_order = order
        choices.append(read_axis(table, replace(options, time_format=None), taken))
    dated = [axis for axis in choices if axis and axis.dated and data.clock.freq]
    return min(dated, key=lambda axis: np.nanmin(np.abs(axis.times - end)), default=choices[0])


def _check_zone(clock: Clock, axis: Axis | None) -> None:
    """Times with no zone are in the data's, but the data's cannot be taken from the table."""
    zoned = axis and axis.zone and (not axis.wall_zone or axis.wall_zone != clock.timezone)
    if zoned and clock.freq and (clock.guessed or not clock.timezone):
        raise InputError("its times have a zone and the data's have none; pass --timezone")


def _refuse_conflicts(table: Table, rows: SortedRows, covariates: tuple[Covariate, ...]) -> None:
    repeats = rows.repeats()
    for one in covariates:
        for row in repeats[np.abs(one.values[repeats] - one.values[repeats - 1]) > 0][:1]:
            raise InputError(
                f"{table.row(rows.position(row - 1))} and {table.row(rows.position(row))} give "
                f'"{one.name}" two values for one time; keep one, or add the data\'s id column'
            )


def _partners(data: Series, ids: tuple[str, ...], id_columns: tuple[str, ...]) -> np.ndarray:
    """(series,) which of the table's `ids` serves each series; -1 for none."""
    shared = [at for at, name in enumerate(data.summary.id) if name in id_columns]
    if not shared:
        if len(ids) > 1:
            raise InputError(f"it has the series {quoted(ids, 3)}, and the data has no ids")
        return np.zeros(len(data), int)

    def parts(label: str, count: int) -> list[str]:
        """Undoes `joined_labels`."""
        found = re.findall(r"((?:\\.|[^\\/])*)/", f"{label}/")
        return [re.sub(r"\\(.)", r"\1", part) for part in found] if count > 1 else [label]

    places = {tuple(parts(label, len(shared))): at for at, label in enumerate(ids)}
    keys = (parts(label, len(data.summary.id)) for label in data.ids)
    return np.array([places.get(tuple(key[at] for at in shared), -1) for key in keys])


def _placed(data: Series, rows: SortedRows, partners: np.ndarray) -> Placement:
    """The table's rows on each series' steps, with room for those that lie past its end."""
    counts = np.append(np.diff(rows.bounds), 0)[partners]
    if counts.sum() > max(_MOST_VALUES, len(rows), len(data.values)):
        raise InputError(
            f"its rows would give {len(data):,} series {counts.sum():,} values, past the limit of "
            f"{_MOST_VALUES:,}; keep only the rows that the horizon needs"
        )
    series = np.repeat(np.arange(len(data)), counts)
    used = np.arange(len(series)) + (rows.bounds[partners] - counts.cumsum() + counts)[series]
    if rows.dated != bool(data.clock.freq):
        raise InputError("either it or the data has no dates; give both the same kind of time")
    if rows.times is None:  # with no times at all, the rows follow the last reading
        steps = used - rows.bounds[partners][series] + data.lengths[series]
    elif not rows.dated:
        gaps = gaps_within(numbers := rows.times.astype("datetime64[us]"), rows.series)
        step = usual_gap(gaps) if len(gaps) else SECOND_MICROS
        steps = numbers.view(np.int64)[used] // step - data.starts[series]
    else:
        steps = _steps(data.clock, data.starts[series], rows, used)
    # A row further off would leave a gap before it, so no forecast could use it.
    inside = (steps >= 0) & (steps < (data.sizes + counts)[series])
    series, used, steps = series[inside], used[inside], steps[inside]
    sizes = data.sizes.copy()
    np.maximum.at(sizes, series, steps + 1)
    offsets = np.append(0, sizes.cumsum())
    return Placement(data.ids, data.clock, data.starts, offsets, used, offsets[series] + steps)


def _steps(clock: Clock, starts: np.ndarray, rows: SortedRows, used: np.ndarray) -> np.ndarray:
    """The nearest step; or for days and longer, and for quicker rows, the one that holds each."""
    assert rows.times is not None
    times = rows.times.astype("datetime64[us]")
    gaps = gaps_within(times, rows.series)
    quicker = len(gaps) > 0 and np.median(gaps) < 0.75 * clock.seconds * SECOND_MICROS
    times = times[used]
    steps = clock.steps_to(starts, times)
    if clock.seconds < DAY and not quicker:
        return steps
    labels = clock.advance(starts, steps)
    if clock.seconds < DAY:
        return np.asarray(steps - (labels > times))
    own, day = (clock.local(one).astype("datetime64[D]") for one in (labels, times))
    return np.asarray(steps + (own < day) if clock.labels_last_day else steps - (own > day))


def _merged(own: Covariate, given: Covariate, in_history: np.ndarray) -> Covariate:
    if (own.categories is None) != (given.categories is None):
        raise InputError(
            f'"{own.name}" holds numbers in only one of the data and the table for --ahead'
        )
    ours, theirs, categories = own.values, given.values, None
    if own.categories is not None and given.categories is not None:
        categories = tuple(sorted({*own.categories, *given.categories}))
        ours, theirs = _renumbered(own, categories), _renumbered(given, categories)
    kept = np.isnan(theirs) | (in_history & ~np.isnan(ours))
    return replace(own, values=np.where(kept, ours, theirs), categories=categories)


def _renumbered(one: Covariate, categories: tuple[str, ...]) -> np.ndarray:
    """The values as positions in a longer, sorted list of categories."""
    places = np.append(np.searchsorted(categories, one.categories or ()), np.nan)
    return np.asarray(places[np.nan_to_num(one.values, nan=-1).astype(int)])
