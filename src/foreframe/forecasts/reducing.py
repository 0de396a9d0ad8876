"""Totals, means, peaks and lows of a forecast, with intervals, from its sample paths."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foreframe.core.circle import TURN, unwrapped
from foreframe.core.quantiles import column_names
from foreframe.errors import unknown
from foreframe.forecasts.paths import check_paths, path_batches, require_room_for_paths
from foreframe.forecasts.spans import Per, partial_span_notes, span_starts
from foreframe.forecasts.tables import keyed

if TYPE_CHECKING:
    from foreframe.forecasts.series import SeriesForecast

# How values are combined; a mean is a sum that is divided afterward.
REDUCTIONS = {"sum": np.add, "mean": np.add, "max": np.maximum, "min": np.minimum}

By = str | Sequence[str] | None

_SUMMARY_VALUES = 500_000


def check_reduction(how: object) -> None:
    """Refuse a name that is not among the `REDUCTIONS`."""
    if not isinstance(how, str) or how not in REDUCTIONS:
        raise unknown("reduction", how, REDUCTIONS)


def summary_names(levels: Sequence[float]) -> list[str]:
    """The table column of each figure of a `summary`."""
    return ["mean", "forecast", *column_names(levels)]


def summary(samples: np.ndarray, levels: Sequence[float]) -> np.ndarray:
    """(..., paths) as (..., 2 + levels): their mean, their median, and these quantiles."""
    ordered, last = np.sort(samples, axis=-1), samples.shape[-1] - 1
    left, share = np.divmod(np.array([0.5, *levels]) * last, 1)
    low, high = (ordered[..., np.minimum(left.astype(int) + step, last)] for step in (0, 1))
    means = samples.mean(axis=-1, keepdims=True)
    return np.concatenate([means, low + share * (high - low)], axis=-1)


def reduce_series(
    forecast: "SeriesForecast", how: str, per: Per, by: By, count: int, seed: int | None
) -> pd.DataFrame:
    """The table of `SeriesForecast.reduce`."""
    check_reduction(how)
    check_paths(count, seed)
    data = forecast.data
    ids, group = data.id_table, np.arange(len(forecast.cases))
    if by is None:
        ids = ids.iloc[forecast.cases.series]
    else:
        ids, of_series = data.grouped([by] if isinstance(by, str) or not np.iterable(by) else by)
        group = of_series[forecast.cases.series]
    grouping = Grouping.of(forecast, per, group)
    require_room_for_paths(len(grouping.case), max(forecast.horizon, grouping.most_spans), count)

    figures = np.empty((len(grouping.sizes), 2 + len(forecast.levels)))
    for cells, samples in _blocks(reduced(forecast, grouping, how, count, seed), count):
        figures[cells] = summary(samples, forecast.levels)
    columns = dict(zip(summary_names(forecast.levels), figures.T, strict=True))
    table = keyed(
        data, ids, grouping.group, grouping.target_of_cell, {"time": grouping.start}, columns
    )
    table.attrs["notes"] = _notes(forecast, how, per, group)
    return table


@dataclass(frozen=True)
class Grouping:
    """Which cell of the answer each forecast step goes into: one group, target and span."""

    case: np.ndarray  # (rows,) in order of group and target
    target: np.ndarray  # (rows,)
    cells: np.ndarray  # (rows, leads); -1 where a step has no forecast
    group: np.ndarray  # this and the rest are (cells,)
    target_of_cell: np.ndarray
    start: np.ndarray  # the time at which its span begins
    sizes: np.ndarray  # the steps that go into it
    most_spans: int  # of one group and target

    @classmethod
    def of(cls, forecast: "SeriesForecast", per: Per, group: np.ndarray) -> "Grouping":
        """`group` is a number for each case; cases with the same one are combined."""
        data, targets = forecast.data, forecast.made.shape[1]
        starts = span_starts(data.clock, data.times(forecast.cases, 0, forecast.horizon), per)
        if per is None:  # series that end at different times still give one figure
            starts = pd.Series(starts[:, 0]).groupby(group).transform("min").to_numpy()[:, None]
        distinct, span = np.unique(starts, return_inverse=True)
        case, target = np.nonzero(forecast.made)
        order = np.argsort(group[case] * targets + target, kind="stable")
        case, target = case[order], target[order]
        given = ~forecast.absent[case, :, target]
        keys = (group[case] * targets + target)[:, None] * len(distinct) + span[case]
        cells = np.full(given.shape, -1)
        keys, cells[given], sizes = np.unique(
            np.broadcast_to(keys, given.shape)[given], return_inverse=True, return_counts=True
        )
        row, span = np.divmod(keys, len(distinct))
        most = int(np.bincount(row).max(initial=0))
        return cls(case, target, cells, *np.divmod(row, targets), distinct[span], sizes, most)


def reduced(
    forecast: "SeriesForecast", grouping: Grouping, how: str, count: int, seed: int | None
) -> Iterator[tuple[int, np.ndarray]]:
    """Each cell of the answer with its (paths,) results, as soon as all its steps are drawn."""
    combine, waiting, unfinished = REDUCTIONS[how], grouping.sizes.copy(), dict[int, np.ndarray]()
    # Directions are averaged as arrows, so that 359 and 1 give north.
    angular = forecast.limits.circular[grouping.case, grouping.target] & (how == "mean")
    for place, paths in path_batches(forecast, grouping.case, grouping.target, count, seed):
        for values, cells, angles in zip(paths, grouping.cells[place], angular[place], strict=True):
            values = np.exp(1j * np.radians(values)) if angles else values
            edges = [0, *(np.flatnonzero(cells[1:] != cells[:-1]) + 1).tolist(), len(cells)]
            for first, stop in pairwise(edges):
                if (cell := int(cells[first])) < 0:
                    continue
                result = combine.reduce(values[first:stop])
                if cell in unfinished:
                    result = combine(result, unfinished.pop(cell))
                waiting[cell] -= stop - first
                if waiting[cell]:
                    unfinished[cell] = result
                elif np.iscomplexobj(result):
                    centre = np.angle(result.sum(), deg=True) % TURN
                    yield cell, unwrapped(np.angle(result, deg=True), centre)
                else:
                    yield cell, result / grouping.sizes[cell] if how == "mean" else result


def _blocks(
    results: Iterable[tuple[int, np.ndarray]], count: int
) -> Iterator[tuple[list[int], np.ndarray]]:
    """Several cells at a time, with their (cells, paths) results."""
    block: dict[int, np.ndarray] = {}
    for cell, samples in results:
        block[cell] = samples
        if len(block) * count >= _SUMMARY_VALUES:
            yield [*block], np.stack([*block.values()])
            block = {}
    if block:
        yield [*block], np.stack([*block.values()])


def _notes(forecast: "SeriesForecast", how: str, per: Per, group: np.ndarray) -> tuple[str, ...]:
    """What a reader could take a figure to cover, and it does not."""
    data = forecast.data
    times = data.times(forecast.cases, -1, forecast.horizon + 1)[:, [0, 1, -2, -1]]
    notes = partial_span_notes(data.clock, times, per)
    if (pd.Series(times[:, 1]).groupby(group).nunique() > 1).any():
        notes.append(
            "the combined series end at different times, and each adds its own forecast steps; "
            "pass --origin to forecast them all from one time"
        )
    if how == "sum" and (meters := np.argwhere(forecast.limits.meter & forecast.made)).size:
        name = data.label(forecast.cases.series[meters[0, 0]], meters[0, 1])
        notes.append(
            f'"{name}" is a running total already, so the sum adds up its readings; '
            "for how much it will rise, take its last reading from the max"
        )
    return tuple(notes)
