"""Placed rows as the arrays of a `Series`."""

from dataclasses import replace

import numpy as np

from foreframe.core.wording import counted
from foreframe.data.series import Covariate, Series
from foreframe.errors import InputError, quoted
from foreframe.reading.series.columns import Columns
from foreframe.reading.series.placement import Placement
from foreframe.reading.series.sums import incomplete, until_table_end, with_zeros

_STALE_STEPS = 10


def assemble(
    columns: Columns, placement: Placement, locations: np.ndarray | None, notes: list[str]
) -> Series:
    """Each series ends at its last reading, or at the last known-future value after that."""
    placement = until_table_end(placement, len(columns.targets) + len(columns.covariates))
    offsets = placement.offsets
    targets = [
        _on_steps(columns.readings[name], placement, _how(name, columns, placement.aggregate))
        for name in columns.targets
    ]
    if placement.logged is not None:
        targets = _whole_periods(targets, columns, placement, notes)
    if placement.zeros is not None and placement.steps is not None:
        targets = with_zeros(targets, placement, notes)
    covariates = [covariate_on_steps(one, columns, placement) for one in columns.covariates]
    ends = np.array([_lengths(values, offsets) for values in targets])  # (targets, series)
    lengths = ends.max(axis=0)
    ahead = [_lengths(one.values, offsets) for one in covariates if one.role == "future"]
    alive = lengths > 0
    if not alive.any():
        raise InputError(f"no reading is left to forecast from: {'; '.join(notes[-2:])}")
    sizes = np.max([lengths, *ahead], axis=0) * alive
    kept = None
    if (spare := np.diff(offsets) - sizes).any():
        kept = np.repeat(np.tile([True, False], len(sizes)), np.ravel([sizes, spare], "F"))
        covariates = [
            replace(one, values=one.values[alive if one.role == "static" else kept])
            for one in covariates
        ]
    series = Series(
        ids=tuple(name for name, lives in zip(placement.ids, alive, strict=True) if lives),
        targets=columns.targets,
        values=_side_by_side(targets, kept),
        offsets=np.append(0, sizes[alive].cumsum()),
        lengths=lengths[alive],
        starts=placement.starts[alive],
        clock=placement.clock,
        covariates=tuple(covariates),
        measured=columns.measured,
        locations=None if locations is None else locations[alive],
        table_end=_table_end(placement),
        listed=_listed(placement, lengths)[alive] if ahead else None,
    )
    if not alive.all():
        dead = [name for name, lives in zip(placement.ids, alive, strict=True) if not lives]
        notes.append(f"left out {len(dead):,} series with no readings: {quoted(dead, 4)}")
    notes += _gap_notes(series, placement) + _stale_notes(series, ends[:, alive])
    return series


def _listed(placement: Placement, lengths: np.ndarray) -> np.ndarray:
    """(series,) the first step with no row after each history."""
    offsets = placement.offsets
    if placement.steps is None:
        return np.diff(offsets)
    absent = np.flatnonzero(np.bincount(placement.steps, minlength=offsets[-1] + 1) == 0)
    firsts = absent[np.searchsorted(absent, offsets[:-1] + lengths)]
    return np.asarray(np.minimum(firsts, offsets[1:]) - offsets[:-1])


def _table_end(placement: Placement) -> np.datetime64 | np.int64 | None:
    if placement.clock.freq is None and len(placement.ids) > 1:
        return None
    end: np.datetime64 = placement.clock.advance(
        placement.starts, np.diff(placement.offsets) - 1
    ).max()
    return end


def _how(name: str, columns: Columns, aggregate: str) -> str:
    """Directions have no sum, and their mean lies on the circle."""
    return (
        "circle" if aggregate != "last" and columns.measured.get(name) == "direction" else aggregate
    )


def _on_steps(values: np.ndarray, placement: Placement, how: str) -> np.ndarray:
    if placement.steps is None:
        return values
    values, size = values[placement.rows], int(placement.offsets[-1])
    placed = np.full(size, np.nan)
    if placement.one_row_a_step:
        placed[placement.steps] = values
        return placed
    known = ~np.isnan(values)
    values, steps = values[known], placement.steps[known]
    firsts = np.flatnonzero(np.diff(steps, prepend=-1))
    counts = np.diff(firsts, append=len(steps))
    if len(firsts) == len(steps) or how == "last":
        placed[steps[firsts]] = values[firsts + counts - 1]
    elif how == "sum":
        placed[steps[firsts]] = np.add.reduceat(values, firsts)
    elif how == "circle":
        turns = np.exp(1j * np.radians(values - np.repeat(values[firsts], counts)))
        turn = np.degrees(np.angle(np.add.reduceat(turns, firsts)))
        placed[steps[firsts]] = (values[firsts] + turn).round(10) % 360
    else:
        # Averaging the differences keeps equal readings exactly as they are.
        extra = np.add.reduceat(values - np.repeat(values[firsts], counts), firsts)
        placed[steps[firsts]] = values[firsts] + extra / counts
    return placed


def _whole_periods(
    sums: list[np.ndarray], columns: Columns, placement: Placement, notes: list[str]
) -> list[np.ndarray]:
    """Missing is not zero, so a sum of too few rows is missing itself."""
    whole, masked = [], 0
    for name, values in zip(columns.targets, sums, strict=True):
        short = incomplete(_on_steps(columns.readings[name] * 0 + 1, placement, "sum"), placement)
        whole.append(np.where(short, np.nan, values))
        masked += int(np.count_nonzero(short))
    if masked:
        notes.append(f"took {counted(masked, 'sum')} over an incomplete period as missing")
    return whole


def covariate_on_steps(one: Covariate, columns: Columns, placement: Placement) -> Covariate:
    """A sum suits the amounts being forecast, not the temperature beside them."""
    if one.role == "static":
        return one
    how = "last" if one.categories is not None or placement.aggregate == "last" else "mean"
    return replace(
        one, values=np.array(_on_steps(one.values, placement, _how(one.name, columns, how)))
    )


def _lengths(values: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The steps of each series up to its last value."""
    lengths = np.diff(offsets)
    for series in np.flatnonzero(np.isnan(values[offsets[1:] - 1])):
        known = np.flatnonzero(~np.isnan(values[offsets[series] : offsets[series + 1]]))
        lengths[series] = known[-1] + 1 if len(known) else 0
    return lengths


def _side_by_side(targets: list[np.ndarray], kept: np.ndarray | None) -> np.ndarray:
    """A (rows, targets) array that shares nothing with the caller's frame."""
    if len(targets) > 1:
        return np.stack(targets, axis=1)[slice(None) if kept is None else kept]
    if kept is not None:
        return targets[0][kept, None]
    # Arrow's views of the source are read-only, so any other array is already a copy.
    return np.require(targets[0], requirements="W")[:, None]


def _gap_notes(series: Series, placement: Placement) -> list[str]:
    ahead = int((np.diff(series.offsets) - series.lengths).sum()) * len(series.targets)
    missing = np.count_nonzero(np.isnan(series.values)) - ahead
    if not missing:
        return []
    total = int(series.lengths.sum()) * len(series.targets)
    note = f"masked {counted(missing, 'missing value')} of {total:,}"
    if placement.steps is None or placement.zeros is not None:
        return [note]
    if len(skips := np.flatnonzero(np.diff(placement.steps) > 1)):
        absent = placement.steps[skips + 1] - placement.steps[skips] - 1
        note += f"; the times have {counted(len(skips), 'gap')} of {counted(absent.sum(), 'step')}"
        note += f" in all, the longest of {absent.max():,}" if len(skips) > 1 else ""
    return [note]


def _stale_notes(series: Series, lengths: np.ndarray) -> list[str]:
    """Point out the sensors whose last reading lies well before the latest of all."""
    if lengths.size == 1:
        return []
    clock = series.clock
    lasts = clock.advance(series.starts[None], np.maximum(lengths - 1, 0))
    own_end = clock.advance(series.starts, series.lengths - 1 - _STALE_STEPS)
    latest = clock.advance(lasts.max(), -_STALE_STEPS) if clock.freq else own_end
    stale = lasts < latest
    if not stale.any():
        return []
    names = []
    for target, one in np.argwhere(stale)[:3]:
        parts = [series.ids[one]] * (len(series) > 1) + [series.targets[target]] * (
            len(lengths) > 1
        )
        names.append(f'"{" ".join(parts)}" ({clock.index(lasts[target, one])[0]})')
    more = f" and {stale.sum() - 3:,} more" if stale.sum() > 3 else ""
    return [f"{counted(stale.sum(), 'stale sensor')} stopped early: {', '.join(names)}{more}"]
