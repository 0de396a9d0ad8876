"""Totals, means, peaks and lows of a map forecast, for cells or regions, from its members."""

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foreframe.core.wording import chance
from foreframe.errors import InputError, quoted
from foreframe.forecasts.grid_members import MOST_VALUES
from foreframe.forecasts.paths import MOST_DRAWN, MOST_KEPT, check_paths
from foreframe.forecasts.reducing import REDUCTIONS, check_reduction, summary, summary_names
from foreframe.forecasts.spans import Per, partial_span_notes, span_starts

if TYPE_CHECKING:
    import xarray as xr

    from foreframe.data.grid import Grid
    from foreframe.forecasts.grid import GridForecast
    from foreframe.reading.grids.regions import Regions

_USUAL_VALUES, _FEWEST_MEMBERS, _MOST_MEMBERS = 50_000_000, 20, 200
_BAND_VALUES = 2**21  # sorted at once
_HOURLY_RATES = ("mm/h", "mm/hr", "mm h-1", "mm hr-1")


def member_count(values: int, paths: int | None, seed: int | None) -> int:
    """The members behind an answer about this many values: as asked, or fewer for larger maps."""
    usual = int(np.clip(_USUAL_VALUES // values // 2 * 2, _FEWEST_MEMBERS, _MOST_MEMBERS))
    count = usual if paths is None else paths
    check_paths(count, seed)
    require_room_for_members(count, values, MOST_DRAWN)
    return count


def require_room_for_members(count: int, values: int, most: int) -> None:
    """Refuse `count` members of this many values each, if that is past the limit."""
    if count * values > most:
        raise InputError(
            f"{count:,} paths hold {count * values:,} values, more than the limit of {most:,}; "
            "ask for fewer paths or leads, or a part of the map"
        )


def skipped_lead_notes(forecast: "GridForecast", needing_all: str | None) -> list[str]:
    """Say if the leads skip steps; refuse that if an answer, named here, needs every step."""
    if forecast.leads[-1] == len(forecast.leads):
        return []
    leads = ", ".join(map(str, forecast.leads[:12])) + ", ..." * (len(forecast.leads) > 12)
    if needing_all:
        raise InputError(
            f"{needing_all} needs every step, and the forecast has only the leads {leads}; "
            "forecast a whole horizon"
        )
    return [f"the answer covers only the leads {leads}, and not the steps between them"]


class Spans:
    """How a forecast's leads are combined."""

    def __init__(self, forecast: "GridForecast", how: str, per: Per) -> None:
        check_reduction(how)
        data, clock = forecast.data, forecast.data.clock
        times = data.times_from(forecast.origin, range(-1, forecast.leads[-1] + 1))
        starts = span_starts(clock, times[None, 1:-1], per)[0, np.array(forecast.leads) - 1]
        self.how, (self.starts, firsts) = how, np.unique(starts, return_index=True)
        self.leads = [slice(*ends) for ends in pairwise([*firsts, len(starts)])]
        self.notes = partial_span_notes(clock, times[None, [0, 1, -2, -1]], per)
        if len(self.starts) < len(starts) or per is None:
            self.notes += skipped_lead_notes(forecast, "a sum" if how == "sum" else None)
        if how == "sum" and _units(data) in _HOURLY_RATES and clock.freq and clock.seconds != 3600:
            self.notes.append(
                f"the sum adds up rates in mm/h, one for each step; multiply it by "
                f"{clock.seconds / 3600:.4g} for a depth in mm"
            )

    def reduced(self, values: np.ndarray) -> np.ndarray:
        """(leads, ...) as (spans, ...)."""
        combine = np.mean if self.how == "mean" else REDUCTIONS[self.how].reduce
        return np.stack([combine(values[leads], axis=0) for leads in self.leads])


def _units(data: "Grid") -> str:
    return "" if data.geometry is None else str(data.geometry.attrs.get("units")).lower()


def reduce_cells(
    forecast: "GridForecast", how: str, per: Per, paths: int | None, seed: int | None
) -> "xr.Dataset":
    """The maps of `GridForecast.reduce`."""
    spans, count = Spans(forecast, how, per), member_count(forecast.mean.size, paths, seed)
    shape, dtype = (len(spans.starts), *forecast.mean.shape[1:]), forecast.mean.dtype
    size, names = int(np.prod(shape)), summary_names(forecast.levels)
    require_room_for_members(count, size, MOST_VALUES)
    samples, figures = np.empty((count, size), dtype), np.empty((size, len(names)), dtype)
    for place, member in enumerate(forecast.members(count, seed)):
        samples[place] = spans.reduced(member).ravel()
    band = max(1, _BAND_VALUES // count)
    for first in range(0, size, band):
        some = np.ascontiguousarray(samples[:, first : first + band].T)
        figures[first : first + band] = summary(some, forecast.levels)
    figures = figures.reshape(*shape, len(names))
    maps = {"mean": figures[..., 0], "forecast": figures[..., 1], "quantiles": figures[..., 2:]}
    dataset = forecast.dataset(maps, spans.starts)
    for array in dataset.data_vars.values():
        array.attrs.pop("standard_name", None)
        array.attrs["long_name"] = f"{how} over the span that begins at each time"
    return dataset.assign_attrs(notes=tuple(spans.notes))


def area_means(
    forecast: "GridForecast", regions: "Regions", paths: int | None, seed: int | None
) -> tuple[np.ndarray, list[str]]:
    """(leads, regions, channel, paths) means over the cells that have a forecast, and notes."""
    count = member_count(forecast.mean.size, paths, seed)
    leads, _, _, channels = forecast.mean.shape
    require_room_for_members(count, leads * len(regions.names) * channels, MOST_KEPT)
    cells = np.unique(regions.weights.indices)
    weights = regions.weights[:, cells]

    def totals(maps: np.ndarray) -> np.ndarray:
        inside = np.nan_to_num(maps.reshape(leads, -1, channels)[:, cells]).swapaxes(0, 1)
        return np.reshape(weights @ inside.reshape(len(cells), -1), (-1, leads, channels))

    areas = totals(np.isfinite(forecast.mean))
    means = np.empty((*areas.shape, count))
    with np.errstate(invalid="ignore"):  # a region with no such cell has no mean
        for place, member in enumerate(forecast.members(count, seed)):
            means[..., place] = totals(member) / areas
        seen = np.nan_to_num(areas.min((1, 2)) / weights.sum(axis=1)) * regions.on_map
    np.clip(means, forecast.cells.low[:, None], forecast.cells.high[:, None], out=means)
    return means.swapaxes(0, 1), [*regions.notes, *_coverage_notes(regions.names, seen)]


def _coverage_notes(names: list[str], seen: np.ndarray) -> list[str]:
    notes, partly = [], np.flatnonzero((seen > 0) & (seen < 0.98))
    if (seen == 0).any():
        lacking = quoted(names[place] for place in np.flatnonzero(seen == 0))
        notes.append(f"the map has no forecast within {lacking}, so those figures are blank")
    if len(partly):
        shares = ", ".join(f'{chance(seen[place])} of "{names[place]}"' for place in partly[:12])
        more = f" and part of {len(partly) - 12:,} more" * (len(partly) > 12)
        notes.append(f"the forecast covers only {shares}{more}; each figure is of that part")
    return notes


def reduce_regions(
    forecast: "GridForecast",
    how: str,
    per: Per,
    regions: "Regions",
    paths: int | None,
    seed: int | None,
) -> pd.DataFrame:
    """The table of `GridForecast.reduce`."""
    spans = Spans(forecast, how, per)
    means, notes = area_means(forecast, regions, paths, seed)
    figures = np.moveaxis(summary(spans.reduced(means), forecast.levels), -1, 0)
    columns = dict(zip(summary_names(forecast.levels), figures, strict=True))
    return region_table(forecast, regions, spans.starts, columns, [*notes, *spans.notes])


def region_table(
    forecast: "GridForecast",
    regions: "Regions",
    times: np.ndarray | None,
    columns: dict[str, np.ndarray],
    notes: list[str],
) -> pd.DataFrame:
    """Columns `id, target, time` and these, each (time, regions, channel, ...), by region."""
    columns = {name: np.moveaxis(values, 0, 2) for name, values in columns.items()}
    region, channel, step, *_ = (a.ravel() for a in np.indices(next(iter(columns.values())).shape))
    table = pd.DataFrame(
        {
            "id": pd.array(regions.names, "str")[region],
            "target": pd.array(forecast.targets, "str")[channel],
            **({} if times is None else {"time": forecast.data.clock.index(times)[step]}),
            **{name: values.ravel() for name, values in columns.items()},
        }
    )
    table.attrs["notes"] = tuple(notes)
    return table
