"""Which step of its series each row belongs to."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property

import numpy as np

from foreframe.core.calendar import YEAR
from foreframe.core.wording import counted
from foreframe.data.clock import Clock, canonical
from foreframe.data.options import ReadOptions
from foreframe.errors import InputError, quoted
from foreframe.reading.series.columns import Columns
from foreframe.reading.series.outlying_dates import check_span, without_outlying_dates
from foreframe.reading.series.paces import DifferentStepsError, Paces
from foreframe.reading.series.rows import SortedRows
from foreframe.reading.tables.slots import Slots, binned, nearest, stops_short
from foreframe.reading.tables.stamps import DAY_MICROS, SECOND_MICROS
from foreframe.reading.tables.start import given_clock
from foreframe.reading.tables.steps import asserted, clock_of, gaps_within, near, usual_gap
from foreframe.reading.tables.table import Table


@dataclass(frozen=True)
class Placement:
    ids: tuple[str, ...]
    clock: Clock
    starts: np.ndarray  # (series,)
    offsets: np.ndarray  # (series + 1,) the first step of each series, end to end
    rows: np.ndarray | slice | None = None  # the rows in use; None if each is simply the next step
    steps: np.ndarray | None = None  # the step of each row in use, never falling
    aggregate: str = "mean"
    zeros: np.ndarray | None = None  # (series,) whether a step with no row is zero; None if never
    logged: np.ndarray | None = None  # (series,) whether a sum that lacks some rows is a gap
    unfinished: bool = False  # whether records of events stop short of their last period's end

    @cached_property
    def one_row_a_step(self) -> bool:
        return self.steps is None or not (self.steps[1:] == self.steps[:-1]).any()


def place(table: Table, rows: SortedRows, columns: Columns, options: ReadOptions) -> Placement:
    if rows.times is None:
        numbered = Placement(rows.ids, Clock(), np.zeros(len(rows.ids), np.int64), rows.bounds)
        return _given_times(numbered, options)
    if not rows.dated:
        return _given_times(_by_number(table, rows, columns, options), options)
    resamples = options.freq and options.aggregate
    zeros = options.absent == "zero" or options.aggregate == "sum"
    if not (resamples or zeros) and (even := _as_it_lies(rows, columns, options.freq)):
        return even
    times = _micros(rows)
    gaps, leading = _step_evidence(times, rows.series, columns)
    paces = Paces(rows, times, usual_gap(gaps) if len(gaps) else None)
    if options.freq and options.aggregate:
        return _resampled(table, paces, columns, Clock(canonical(options.freq), rows.zone), options)
    if mixed := paces.different_steps():
        (quick, short), (slow, long) = mixed
        if options.aggregate:
            return _resampled(table, paces, columns, long, options)
        error = DifferentStepsError(
            f'the series "{quick}" has a step of {short.freq} and "{slow}" one of {long.freq}; '
            f"read them apart, or pass --freq {long.freq} with --aggregate mean, sum or last"
        )
        mostly_long = np.median(gaps) > 0.9 * long.seconds * SECOND_MICROS
        error.usual = (long if mostly_long else short).freq
        raise error
    if not options.aggregate:
        paces.refuse_several_values(table, columns)
    return _repaired(table, paces, columns, options, gaps, leading)


def _as_it_lies(rows: SortedRows, columns: Columns, freq: str | None) -> Placement | None:
    """The quick way, for rows that are already even, but for a few gaps."""
    assert rows.times is not None
    if not rows.gap or rows.gap >= (DAY_MICROS if rows.zone else 13 * DAY_MICROS):
        return None
    heads = (columns.readings[name][:1000] for name in columns.targets)
    if all(np.isnan(head).mean() > 0.4 for head in heads):  # perhaps another logger's rows
        return None
    starts = rows.times[rows.bounds[:-1]].astype("datetime64[us]")
    if len(rows.skips) and not _are_mere_gaps(rows):
        return None
    found = clock_of(rows.gap, rows.times if len(rows.skips) else starts[:1], rows.zone)
    clock = asserted(found, freq, np.array([rows.gap]), rows.zone)
    if round(clock.seconds * SECOND_MICROS) != rows.gap:
        return None
    if not len(rows.skips):
        return Placement(rows.ids, clock, starts, rows.bounds)
    steps = np.ones(len(rows), np.int64)
    steps[0], steps[rows.skips] = 0, rows.skipped() // rows.gap
    np.cumsum(steps, out=steps)
    offsets = np.append(steps[rows.bounds[:-1]], steps[-1] + 1)
    return Placement(rows.ids, clock, starts, offsets, slice(None), steps)


def _are_mere_gaps(rows: SortedRows) -> bool:
    """Whether the skips cannot be a slower pace, a series with its own step, or a wrong date."""
    assert rows.gap is not None
    skips, lengths = rows.skips, rows.skipped()
    alike = (np.diff(skips) == 1) & (np.abs(np.diff(lengths)) <= 0.1 * lengths[1:])
    return bool(
        (alike[3:] & alike[2:-1] & alike[1:-2] & alike[:-3]).sum() < 3
        and (np.diff(np.searchsorted(skips, rows.bounds)) * 3 < np.diff(rows.bounds)).all()
        and lengths.max() <= 300 * DAY_MICROS
        and (lengths // rows.gap).sum() < len(rows)
    )


def _repaired(
    table: Table,
    paces: Paces,
    columns: Columns,
    options: ReadOptions,
    gaps: np.ndarray,
    leading: np.ndarray,
) -> Placement:
    rows, times, gap = paces.rows, paces.times, paces.gap
    used = without_outlying_dates(table, rows, times, gap)
    found = None if gap is None else clock_of(gap, times[used], rows.zone)
    clock = asserted(found, options.freq, gaps, rows.zone)
    if clock.freq == "B" and not np.is_busday(clock.local(times[used]).astype("M8[D]")).all():
        raise InputError(
            "--freq is B, but the times are D apart and include weekends; leave it out"
        )
    slots = nearest(times[used], rows.series[used], clock, leading[used])
    placement = _placed(table, rows, columns, used, slots, options.aggregate or "mean", leading)
    events = paces.are_events(clock) if options.aggregate == "sum" else None
    return replace(placement, zeros=_zeros(rows, options, events))


def _zeros(rows: SortedRows, options: ReadOptions, events: np.ndarray | None) -> np.ndarray | None:
    """Which series are zero where they have no row: records of events, unless the user says."""
    zeros = np.full(len(rows.ids), options.absent == "zero") if options.absent else events
    return zeros if zeros is not None and zeros.any() else None


def _by_number(table: Table, rows: SortedRows, columns: Columns, options: ReadOptions) -> Placement:
    """Plain numbers, such as steps or elapsed seconds, count from wherever they begin."""
    times = _micros(rows)
    if rows.gap == SECOND_MICROS and not len(rows.skips):
        starts = times[rows.bounds[:-1]].view(np.int64) // SECOND_MICROS
        return Placement(rows.ids, Clock(), starts, rows.bounds)
    gaps, leading = _step_evidence(times, rows.series, columns)
    repeats = rows.repeats()
    if len(repeats) * 3 > len(times) and not options.aggregate:
        again = table.row(rows.position(repeats[0]))
        raise InputError(
            f"the times are plain numbers that start over ({again}); "
            "name the date too with --time, or what tells the series apart with --id"
        )
    gap = usual_gap(gaps) if len(gaps) else SECOND_MICROS
    if gap != SECOND_MICROS:
        table.notes.append(
            f"the times are plain numbers, so each {gap / SECOND_MICROS:g} is one step"
        )
    slots = nearest(times, rows.series, Clock(canonical(f"{gap}us")), leading)
    slots = replace(slots, clock=Clock(), starts=slots.starts.view(np.int64) // gap)
    how = options.aggregate or "mean"
    placement = _placed(table, rows, columns, slice(None), slots, how, leading)
    return replace(placement, zeros=_zeros(rows, options, None))


def _resampled(
    table: Table, paces: Paces, columns: Columns, clock: Clock, options: ReadOptions
) -> Placement:
    rows, times, how = paces.rows, paces.times, options.aggregate or "mean"
    used = np.arange(len(times))[without_outlying_dates(table, rows, times, paces.gap)]
    if how == "sum" and len(copies := paces.copies(columns)):
        table.notes.append(f"left out {counted(len(copies), 'repeated row')}")
        used = np.setdiff1d(used, copies, assume_unique=True)
    slots = binned(times[used], rows.series[used], clock)
    placement = _placed(table, rows, columns, used, slots, how, None)
    table.notes.append(
        f"resampled {counted(len(used), 'row')} to {counted(placement.offsets[-1], 'step')} "
        f"of {clock.freq} by their {how}"
    )
    if how != "sum":
        return replace(placement, zeros=_zeros(rows, options, None))
    events = paces.are_events(clock)
    zeros = _zeros(rows, options, events)
    read = np.any([~np.isnan(columns.readings[name][used]) for name in columns.targets], axis=0)
    return replace(
        placement,
        zeros=zeros,
        logged=None if options.absent == "zero" or events.all() else ~events,
        unfinished=zeros is not None and stops_short(np.unique(times[used][read]), clock),
    )


def _micros(rows: SortedRows) -> np.ndarray:
    assert rows.times is not None
    return rows.times.astype("datetime64[us]", copy=False)


def _step_evidence(
    times: np.ndarray, series: np.ndarray, columns: Columns
) -> tuple[np.ndarray, np.ndarray]:
    """The gaps that show the step, and the rows that show the phase.

    Where loggers take turns on the rows, these are the fullest target's own.
    """
    gaps = gaps_within(times, series)
    masks = (~np.isnan(columns.readings[name]) for name in columns.targets)
    filled = max(masks, key=lambda mask: (np.count_nonzero(mask), -mask.argmax()))
    own = gaps_within(times[filled], series[filled]) if filled.mean() < 0.9 else gaps[:0]
    if len(own) > 2 and near(own, usual_gap(own)).mean() > 0.6:
        return own, filled
    for name in () if filled.all() else columns.targets:
        filled |= ~np.isnan(columns.readings[name])
    return gaps, filled


def _placed(
    table: Table,
    rows: SortedRows,
    columns: Columns,
    used: np.ndarray | slice,
    slots: Slots,
    how: str,
    leading: np.ndarray | None,
) -> Placement:
    """`leading` marks the rows whose repairs are worth a note; None when resampling."""
    series = rows.series[used]
    lasts = np.append(np.flatnonzero(np.diff(series)), len(series) - 1)
    offsets = np.append(0, np.cumsum(slots.slots[lasts] + 1))
    check_span(
        table, rows, used, slots, len(columns.targets) + len(columns.covariates), offsets[-1]
    )
    steps = offsets[series] + slots.slots
    if leading is not None:
        noted = slice(None) if leading.all() else leading[used]
        _note_repairs(table, _micros(rows)[used][noted], steps[noted], slots.moved[noted], how)
        if slots.clock.freq and not leading.all():
            _note_other_loggers(table, rows, columns, np.arange(len(rows))[used], slots, leading)
    return Placement(rows.ids, slots.clock, slots.starts, offsets, used, steps, how)


def _note_repairs(
    table: Table, times: np.ndarray, steps: np.ndarray, moved: np.ndarray, how: str
) -> None:
    shared = steps[1:] == steps[:-1]
    repeated = np.count_nonzero(shared & (times[1:] == times[:-1]))
    verb = {"mean": "averaged", "sum": "summed", "last": "kept the last of"}[how]
    if repeated:
        table.notes.append(f"{verb} {counted(repeated, 'row')} with a repeated time")
    if closer := np.count_nonzero(shared) - repeated:
        table.notes.append(f"{verb} {counted(closer, 'row')} that came faster than the usual step")
    if moved.any():
        table.notes.append(f"moved {counted(moved.sum(), 'uneven time')} to the nearest step")


def _note_other_loggers(
    table: Table,
    rows: SortedRows,
    columns: Columns,
    used: np.ndarray,
    slots: Slots,
    leading: np.ndarray,
) -> None:
    """A series has one set of times, so a logger on rows of its own is moved to the fullest's."""
    moved = np.flatnonzero(slots.moved & ~leading[used])[-1000:]
    shown = slots.clock.advance(slots.starts[rows.series[used[moved]]], slots.slots[moved])
    lags = (_micros(rows)[used[moved]] - shown) / np.timedelta64(1, "s")
    behind: dict[int, list[str]] = {}
    for name in columns.targets:
        if len(own := lags[~np.isnan(columns.readings[name][used[moved]])]):
            behind.setdefault(round(np.median(own)), []).append(name)
    table.notes += [
        f"the readings of {quoted(names, 4)} were taken {timedelta(seconds=abs(lag))} "
        f"{'after' if lag > 0 else 'before'} the times given, which are another logger's; "
        "name them alone with --target for their own times"
        for lag, names in list(behind.items())[:4]
        if lag
    ]


def _given_times(placement: Placement, options: ReadOptions) -> Placement:
    """Step numbers become times if the user says when they begin."""
    if not options.start_time and not options.freq:
        return placement
    if not options.start_time or not options.freq:
        raise InputError("the data has no dates, so pass both --start-time and --freq, or neither")
    clock, first = given_clock(options.start_time, options.freq, options.timezone)
    later = placement.starts - placement.starts.min()
    if later.max() * clock.seconds > 10_000 * YEAR:
        raise InputError(
            f"the series begin up to {later.max():,} steps of {clock.freq} apart, which no "
            "calendar holds; check the step numbers"
        )
    starts = clock.advance(first, later)
    return replace(placement, clock=clock, starts=starts)
