"""Steps with no row, or with too few: zero among records of events, a gap in a logger's sums."""

from dataclasses import replace

import numpy as np

from foreframe.core.calendar import DAY
from foreframe.core.wording import counted
from foreframe.errors import InputError
from foreframe.reading.series.outlying_dates import has_room
from foreframe.reading.series.placement import Placement

_ENOUGH_ROWS = 0.78  # of the usual number; a month of four weeks beside those of five passes
_PEERS = 5  # the periods that show the usual number


def until_table_end(placement: Placement, width: int) -> Placement:
    """Series that are zero where they have no row go on, as zeros, until the table ends."""
    if placement.zeros is None or placement.steps is None or placement.clock.freq is None:
        return placement
    clock, sizes = placement.clock, np.diff(placement.offsets)
    end = clock.advance(placement.starts, sizes - 1).max()
    reach = clock.steps_to(placement.starts, np.full(len(sizes), end)) + 1
    added = np.where(placement.zeros, (reach - sizes).clip(0), 0)
    if not has_room(steps := (sizes + added).sum(dtype=float), len(placement.steps), width):
        raise InputError(
            f"with zeros up to the table's end, {counted(len(placement.steps), 'row')} would fill "
            f"{steps:,.0f} steps of {clock.freq}; pass a longer --freq, or --absent missing"
        )
    shifts = np.append(0, added.cumsum())
    series = np.searchsorted(placement.offsets, placement.steps, side="right") - 1
    return replace(
        placement, offsets=placement.offsets + shifts, steps=placement.steps + shifts[series]
    )


def with_zeros(
    targets: list[np.ndarray], placement: Placement, notes: list[str]
) -> list[np.ndarray]:
    """Zero for each step with no row, up to the table's last reading. A blank row stays a gap."""
    assert placement.zeros is not None
    clock, offsets = placement.clock, placement.offsets
    series = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    positions = np.arange(len(series)) - offsets[series]
    read = np.any([~np.isnan(values) for values in targets], axis=0)
    ends = np.maximum.reduceat(positions * read, offsets[:-1])
    if clock.freq:
        latest = clock.advance(placement.starts, ends).max()
        ends = clock.steps_to(placement.starts, np.full(len(ends), latest))
    absent = placement.zeros[series] & (positions <= ends[series])
    absent[placement.steps] = False
    if absent.any():
        notes.append(
            f"took {counted(absent.sum(), 'step')} with no row as zero; "
            "pass --absent missing if they are gaps"
        )
    targets = [np.where(absent, 0.0, values) for values in targets]
    if placement.unfinished:
        last = placement.zeros[series] & (positions == ends[series]) & (positions > 0)
        notes.append("left out the last period, which the rows do not cover to its end")
        return [np.where(last, np.nan, values) for values in targets]
    return targets


def incomplete(counts: np.ndarray, placement: Placement) -> np.ndarray:
    """(steps,) whether a logger's sum has too few of its rows, given their (steps,) counts.

    A period is held against those at the same time of the week, so a short day that recurs is
    whole. Where those do not agree, or there are none, its neighbours stand in.
    """
    assert placement.logged is not None
    offsets, seconds = placement.offsets, placement.clock.seconds
    series = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    needed = np.full(len(series), _ENOUGH_ROWS)
    if seconds < 28 * DAY:  # months differ in length
        needed[offsets[:-1]] = needed[offsets[1:] - 1] = 1.0
    week = round(7 * DAY / seconds) if 7 * DAY % seconds == 0 else 1
    steps = np.flatnonzero(~np.isnan(counts) & placement.logged[series])
    counts, series = counts[steps], series[steps]
    usual, recurs = _usual(counts, series * week + steps % week)
    usual = np.where(recurs, usual, _usual(counts, series)[0])
    short = np.zeros(len(needed), bool)
    short[steps] = counts < needed[steps] * usual
    return short


def _usual(counts: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each count, the usual one among the latest of its group, and whether that recurs.

    The first few of a group have no past, and are held against each other.
    """
    order = np.argsort(groups, kind="stable")
    first, end = (np.searchsorted(groups[order], groups[order], side) for side in ("left", "right"))
    places = np.maximum(first, np.arange(len(order)) - _PEERS + 1)[:, None] + np.arange(_PEERS)
    latest = np.where(places < end[:, None], counts[order].take(places, mode="clip"), np.inf)
    peers = np.minimum(end - first, _PEERS)
    usual = np.sort(latest)[np.arange(len(order)), np.ceil(0.6 * (peers - 1)).astype(int)]
    recurs = (np.abs(latest / usual[:, None] - 1) <= 1 - _ENOUGH_ROWS).sum(axis=1) > 1
    back = np.argsort(order)
    return usual[back], recurs[back]
