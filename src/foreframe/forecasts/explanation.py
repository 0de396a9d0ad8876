"""A forecast's median as a sum: the level, each cycle, and the part of each covariate."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foreframe.core.calendar import CYCLE_SECONDS
from foreframe.core.metrics import known_mean
from foreframe.core.periods import calendar_periods, choose_periods

if TYPE_CHECKING:
    from foreframe.forecasts.series import SeriesForecast

_FEWEST_STEPS, _TURNS, _MOST_STEPS = 512, 8, 300_000  # of history; turns of the long cycle
_OTHER = "other cycle"  # one that is not the calendar's


@dataclass(frozen=True)
class Causes:
    """What a forecast of series owes to inputs other than their own values."""

    history: np.ndarray  # (cases, steps, targets) the newest values, less those effects
    parts: dict[str, np.ndarray]  # (cases, leads, targets) each cause's share of the median


def explanation_table(forecast: "SeriesForecast") -> pd.DataFrame:
    """A column for each of `parts_of`, beside the id, target and time."""
    parts = parts_of(forecast)
    return forecast.table({name: forecast.rows(part) for name, part in parts.items()})


def parts_of(forecast: "SeriesForecast") -> dict[str, np.ndarray]:
    """(cases, leads, targets) parts by name, which add up to the median."""
    long = max(calendar_periods(forecast.data.clock.seconds))
    back = int(np.clip(_TURNS * long, _FEWEST_STEPS, _MOST_STEPS))
    back = max(min(back, int(forecast.cases.origins.max(initial=0))), 4)
    parts: dict[str, np.ndarray] = {}
    for place, some in forecast.batches(1 + back // forecast.horizon):
        for name, part in _parts(some, back).items():
            parts.setdefault(name, np.zeros(forecast.absent.shape))[place] = part
    return parts


def _parts(forecast: "SeriesForecast", back: int) -> dict[str, np.ndarray]:
    data, cases, horizon = forecast.data, forecast.cases, forecast.horizon
    causes = forecast.causes(data, cases, horizon, back) if forecast.causes else None
    causes = causes or Causes(data.history(cases, back), {})
    own = forecast.at((0.5,))[..., 0] - sum(causes.parts.values())
    paths = np.concatenate([causes.history, own], axis=1).swapaxes(1, 2).reshape(-1, back + horizon)
    lengths = back - np.isfinite(paths[:, :back]).argmax(axis=1)
    periods = choose_periods(paths[:, :back], lengths, calendar_periods(data.clock.seconds))
    cycles: dict[str, np.ndarray] = {}
    for main, long in np.unique(periods, axis=0):
        rows = np.flatnonzero((periods == (main, long)).all(axis=1))
        for period, part in _cycles(paths[rows], back, main, long):
            name = _named(period * data.clock.seconds)
            cycles.setdefault(name, np.zeros((len(paths), horizon)))[rows] += part[:, back:]
    cycles = {k: v.reshape(len(cases), -1, horizon).swapaxes(1, 2) for k, v in cycles.items()}
    parts = {"level": own - sum(cycles.values()), **cycles}
    taken = {"id", "target", "time", "level", _OTHER, *(n for n in cycles)}
    columns = {one.name for one in data.covariates}
    for name, part in causes.parts.items():
        name = f"{name} (covariate)" if name in taken and name in columns else name
        parts[name] = parts.get(name, 0) + part
    return parts


def _cycles(
    paths: np.ndarray, back: int, main: float, long: float
) -> list[tuple[float, np.ndarray]]:
    """Each period with its part of (rows, steps) paths, of which the first `back` are history.

    The main cycle is what a mean over one turn smooths away. The long one is the history's mean
    turn of what that leaves.
    """
    found, steps = [], np.arange(paths.shape[1])
    if 1 < main <= back:
        smooth = _moving_mean(paths, round(main))
        found, paths = [(main, np.nan_to_num(paths - smooth))], smooth
    if main < long <= back / 2:
        swings = (paths - _moving_mean(paths, round(long)))[:, :back]
        turns = np.rint(long * np.arange(1, back // long + 1)).astype(int)
        places = back + (steps - back) % long - turns[:, None]
        found.append(
            (long, np.nan_to_num(known_mean(swings[:, places.astype(int).clip(0, back - 1)], 1)))
        )
    return found


def _moving_mean(paths: np.ndarray, period: int) -> np.ndarray:
    """The mean of the turn around each step. In gaps and past the end, the last turn repeats."""
    from scipy.ndimage import uniform_filter1d  # slow to import, and a plain forecast needs none

    longer = np.pad(paths, ((0, 0), (0, period)), constant_values=np.nan)
    for _ in range(2):
        np.copyto(
            longer[:, period:], longer[:, :-period].copy(), where=np.isnan(longer[:, period:])
        )
    seen = np.isfinite(longer)
    sums, shares = (
        uniform_filter1d(each, period, mode="constant")[:, : paths.shape[1]]
        for each in (np.where(seen, longer, 0), seen.astype(float))
    )
    return np.asarray(sums / np.where(shares * period > 0.5, shares, np.nan))


def _named(seconds: float) -> str:
    matches = (name for name, length in CYCLE_SECONDS.items() if abs(seconds / length - 1) < 0.01)
    return next(matches, _OTHER)
