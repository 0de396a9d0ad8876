"""The chance that a cell or a region passes a level: at each lead, or at any of them."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foreframe.core.quantiles import KNOTS, chance_above
from foreframe.forecasts.crossing import (
    Lasting,
    check_levels,
    crossed_by_now,
    crossing_chance,
    is_past,
    lasting_steps,
    median_crossing,
)
from foreframe.forecasts.grid_reducing import (
    area_means,
    member_count,
    region_table,
    skipped_lead_notes,
)
from foreframe.forecasts.limits import least_spread
from foreframe.forecasts.reducing import summary

if TYPE_CHECKING:
    import xarray as xr

    from foreframe.forecasts.grid import GridForecast
    from foreframe.reading.grids.regions import Regions

Level = float | None

_BAND_VALUES = 2**15  # worked out at once, which then stay in cache


def chances_past(
    forecast: "GridForecast", above: Level, below: Level, knots: np.ndarray | None = None
) -> np.ndarray:
    """(..., channel) chances of `is_past`, for each cell and lead or else for these quantiles.

    Only a limit makes a chance 0 or 1, or rounding.
    """
    knots = forecast.cells.knots if knots is None else knots
    low, high, last = forecast.cells.low, forecast.cells.high, forecast.frames_at([-1])
    lowest, highest = (end.reduce(last, (0, 1, 2)) for end in (np.fmin, np.fmax))
    spread = least_spread(highest - lowest, highest)

    def chance(some: np.ndarray, sign: int, level: float) -> np.ndarray:
        past = chance_above(sign * some[..., ::sign], KNOTS, sign * level, spread)
        nearer, farther = (low, high)[::sign]
        return np.where(
            sign * level >= sign * farther, 0, np.where(sign * level < sign * nearer, 1, past)
        )

    def either_or_both(some: np.ndarray) -> np.ndarray:
        if above is None or below is None:
            return chance(some, 1, above) if above is not None else chance(some, -1, below or 0)
        both = chance(some, 1, above) + chance(some, -1, below)
        return np.clip(both - (above < below), 0, 1)

    flat = knots.reshape(-1, *knots.shape[-2:])
    chances, band = np.empty(flat.shape[:-1], knots.dtype), max(1, _BAND_VALUES // len(low))
    for first in range(0, len(flat), band):
        some = flat[first : first + band]
        chances[first : first + band] = np.where(
            np.isnan(some[..., 0]), np.nan, either_or_both(some)
        )
    return chances.reshape(knots.shape[:-1])


def region_chances(
    forecast: "GridForecast", means: np.ndarray, above: Level, below: Level
) -> np.ndarray:
    """`chances_past` for (..., channel, paths) area means."""
    return chances_past(forecast, above, below, summary(means, KNOTS)[..., 2:])


def described(above: Level, below: Level) -> str:
    """Such as `above 1`."""
    sides = [f"{s} {x:.12g}" for s, x in (("above", above), ("below", below)) if x is not None]
    return (" and " if above is None or below is None or above < below else " or ").join(sides)


def cell_crossings(
    forecast: "GridForecast",
    above: Level,
    below: Level,
    lasting: Lasting,
    paths: int | None,
    seed: int | None,
) -> "xr.Dataset":
    """The maps of `GridForecast.crossing`."""
    steps, notes = _run_length(forecast, above, below, lasting)
    count, leads = member_count(forecast.mean.size, paths, seed), len(forecast.leads)
    so_far = np.zeros((leads - steps + 1, forecast.mean[0].size), np.int32)
    for member in forecast.members(count, seed):
        so_far += crossed_by_now(is_past(member.reshape(leads, -1), above, below), steps)
    chances = chances_past(forecast, above, below).reshape(leads, -1)
    probability = crossing_chance(so_far[-1], count, chances.T, steps).astype(chances.dtype)
    found = {"probability": probability, **_when(forecast, median_crossing(so_far.T))}
    maps = {name: values.reshape(forecast.mean.shape[1:]) for name, values in found.items()}
    meanings = {
        "probability": f"chance of being {described(above, below)} for {steps} step(s) on end",
        "time": "median time at which that begins",
        "lead": "median lead at which that begins",
    }
    return forecast.dataset(maps, meanings=meanings).assign_attrs(notes=tuple(notes))


def region_crossings(
    forecast: "GridForecast",
    above: Level,
    below: Level,
    lasting: Lasting,
    regions: "Regions",
    paths: int | None,
    seed: int | None,
) -> pd.DataFrame:
    """The table of `GridForecast.crossing`."""
    steps, notes = _run_length(forecast, above, below, lasting)
    means, said = area_means(forecast, regions, paths, seed)
    past = np.moveaxis(is_past(means, above, below), 0, -2)
    so_far = np.count_nonzero(crossed_by_now(past, steps), axis=-1)
    chances = np.moveaxis(region_chances(forecast, means, above, below), 0, -1)
    probability = crossing_chance(so_far[..., -1], means.shape[-1], chances, steps)
    table = region_table(forecast, regions, None, {"probability": probability[None]}, said + notes)
    table["time"] = forecast.shown_times(_when(forecast, median_crossing(so_far))["time"])
    return table


def _run_length(
    forecast: "GridForecast", above: Level, below: Level, lasting: Lasting
) -> tuple[int, list[str]]:
    check_levels(above, below, "crossing")
    steps = lasting_steps(forecast.data.clock, lasting, forecast.leads[-1])
    return steps, skipped_lead_notes(forecast, "lasting" if steps > 1 else None)


def _when(forecast: "GridForecast", places: np.ndarray) -> dict[str, np.ndarray]:
    """The time and the lead at these places among the leads; -1 stands for never."""
    never = np.datetime64("NaT", "us") if forecast.data.clock.freq else np.nan
    leads = np.array([*forecast.leads, np.nan], np.float32)
    return {"time": np.append(forecast.times, never)[places], "lead": leads[places]}
