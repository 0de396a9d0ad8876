"""Sample paths of a series forecast: whole futures that agree with each step's quantiles."""

from collections.abc import Iterator
from dataclasses import fields, replace
from numbers import Integral
from typing import TYPE_CHECKING
from zlib import crc32

import numpy as np

from foreframe.core.calendar import DAY, season
from foreframe.core.circle import TURN
from foreframe.core.periods import choose_periods
from foreframe.core.settings import is_number
from foreframe.errors import InputError
from foreframe.forecasts.dependence import CONTEXT, Dependence, Histories, Noise
from foreframe.forecasts.limits import SeriesLimits

if TYPE_CHECKING:
    from foreframe.forecasts.series import SeriesForecast

PATHS = 1000  # behind an answer, unless the caller says otherwise
MOST_PATHS = 100_000
MOST_KEPT = 300_000_000  # values that `paths` returns, at 8 bytes each
MOST_DRAWN = 30_000_000_000  # values that one answer draws and drops again
MOST_A_SERIES = 20_000_000  # steps x paths, which are in memory together

_FITTED_ROWS = 64
_BATCH_VALUES = 150_000  # drawn at once, which then stay in the processor's cache
_MEAN_SCORES = np.linspace(-4.5, 4.5, 128)


def check_paths(count: object, seed: object, most: int = MOST_PATHS) -> None:
    """Refuse a number of paths or a seed that no forecast could take."""
    seed = 0 if seed is None else seed
    for name, value, low, high in (("paths", count, 1, most), ("seed", seed, 0, 2**63)):
        whole = is_number(value, Integral) and not isinstance(value, bool)
        if not whole or not low <= value <= high:  # type: ignore[operator]
            raise InputError(f"{name} is {value}; give a whole number from {low} to {high:,}")


def require_room_for_paths(rows: int, steps: int, count: int, most: int = MOST_DRAWN) -> None:
    """Refuse `count` paths of `steps` for each of `rows` series, if that is past a limit."""
    for size, limit, what in (
        (steps * count, MOST_A_SERIES, " for one series"),
        (rows * steps * count, most, ""),
    ):
        if size > limit:
            raise InputError(
                f"{count:,} paths hold {size:,} values{what}, more than the limit of {limit:,}; "
                "ask for fewer paths, a shorter horizon or fewer series at a time"
            )


def all_paths(forecast: "SeriesForecast", count: int, seed: int | None) -> np.ndarray:
    """(cases, targets, leads, paths); NaN at the steps that have no forecast."""
    check_paths(count, seed)
    require_room_for_paths(forecast.made.size, forecast.horizon, count, MOST_KEPT)
    case, target = np.indices(forecast.made.shape).reshape(2, -1)
    paths = np.empty((len(case), forecast.horizon, count))
    for place, values in path_batches(forecast, case, target, count, seed):
        paths[place] = values
    return paths.reshape(*forecast.made.shape, forecast.horizon, count)


def path_batches(
    forecast: "SeriesForecast", case: np.ndarray, target: np.ndarray, count: int, seed: int | None
) -> Iterator[tuple[slice, np.ndarray]]:
    """The (rows, leads, paths) of these pairs of case and target, a few rows at a time.

    With one seed, a row's paths are the same whichever rows are asked for with it.
    """
    noise = Noise.of(count, forecast.horizon, seed)
    size = max(1, _BATCH_VALUES // (forecast.horizon * count))
    for first in range(0, len(case), _FITTED_ROWS):
        pairs = case[first : first + _FITTED_ROWS], target[first : first + _FITTED_ROWS]
        rows = _one_target_each(forecast, *pairs)
        dependence = Dependence.of(_histories(forecast, *pairs), forecast.horizon, noise)
        for place, some in rows.cases.batches(size):
            part, scores = rows.part(place), dependence[place].scores(noise)
            _in_lockstep(scores, part.limits)
            values = _drawn(part, scores[:, :, None])
            start = first + place.start
            yield slice(start, start + len(some)), values[:, :, 0]


def step_means(forecast: "SeriesForecast") -> np.ndarray:
    """(cases, leads, targets): the mean of endless paths, by integrating over the quantiles."""
    weights = np.exp(-(_MEAN_SCORES**2) / 2)
    weights /= weights.sum()
    means = np.empty(forecast.absent.shape)
    for place, part in forecast.batches(len(weights)):
        values = _drawn(part, _MEAN_SCORES[None, None, None])
        middle = values[..., len(weights) // 2]
        means[place] = middle + (values - middle[..., None]) @ weights  # a constant stays exact
        case, target = np.nonzero(part.limits.circular)
        arrows = np.exp(1j * np.radians(values[case, :, target])) @ weights
        means[place][case, :, target] = np.angle(arrows, deg=True) % TURN
    return means


def _in_lockstep(scores: np.ndarray, limits: SeriesLimits) -> None:
    """Give each path of a meter one score from restart to restart, in (rows, leads, paths) scores.

    The path then rises as the quantiles do. Sorting a looser path would shift its quantiles.
    """
    for row in np.flatnonzero(limits.meter[:, 0]):
        for period in np.split(scores[row], np.flatnonzero(limits.restarts[row, :, 0])):
            period[:] = period[-1:]


def _drawn(forecast: "SeriesForecast", scores: np.ndarray) -> np.ndarray:
    """(cases, leads, targets, draws) values, with counts rounded to whole numbers."""
    values, limits = forecast.draw(scores), forecast.limits
    if limits.counted.any():
        np.rint(values, out=values, where=limits.counted[:, None, :, None])
    return values


def _one_target_each(
    forecast: "SeriesForecast", case: np.ndarray, target: np.ndarray
) -> "SeriesForecast":
    """These pairs as cases with a single target, so that a very wide table is drawn in parts."""

    def taken(array: np.ndarray) -> np.ndarray:
        return array[case, target, None] if array.ndim == 2 else array[case, :, target][:, :, None]

    limits = SeriesLimits(
        *(taken(getattr(forecast.limits, one.name)) for one in fields(SeriesLimits))
    )
    knots, made, absent = map(taken, (forecast.knots, forecast.made, forecast.absent))
    cases, empty = forecast.cases[case], forecast.part(case[:0])
    return replace(empty, cases=cases, knots=knots, limits=limits, made=made, absent=absent)


def _histories(forecast: "SeriesForecast", case: np.ndarray, target: np.ndarray) -> Histories:
    data, asked, cycle = forecast.data, forecast.cases[case], season(forecast.data.clock.seconds)
    # Series are lined up by their origins. After a long silence, the history is read from further
    # back, by a round number of steps, so that most series stay lined up.
    skipped = (
        (asked.origins - data.lengths[asked.series]).clip(0) // (CONTEXT // 2) * (CONTEXT // 2)
    )
    cases = replace(asked, origins=(asked.origins - skipped).clip(1))
    steps = max(CONTEXT, 4 * cycle)
    history = np.empty((len(case), min(steps, int(cases.origins.max())) if cycle > 1 else steps))
    for column in np.unique(target):
        rows, size = target == column, history.shape[1]
        history[rows] = data.window(data.values[:, column], cases[rows], -size, 0, data.lengths)
    # What known-future covariates did was no error, and would hide how the errors hang together.
    if forecast.causes and any(one.role == "future" for one in data.covariates):
        _, firsts, places = np.unique(case, return_index=True, return_inverse=True)
        if causes := forecast.causes(data, cases[firsts], 0, history.shape[1]):
            history = causes.history[places, :, target]
    # A direction's jump from 359 to 1 is no error, so its angle from the forecast is used.
    circular = forecast.limits.circular[case, target]
    ahead = forecast.knots[case[circular], 0, target[circular]].mean(axis=1, keepdims=True)
    history[circular] = np.sin(np.radians(history[circular] - ahead))
    periods = np.full(len(case), float(cycle))
    if cycle == 1:  # the clock implies no cycle, so look for one
        periods = choose_periods(history, np.minimum(cases.origins, steps).clip(1), (1, 1))[:, 0]
    weekly = cycle > 1 and 60 <= data.clock.seconds < DAY  # the cycle is a day
    periods = periods[:, None] * [1, 7 if weekly else 1]
    pairs = zip(cases.series, target, strict=True)
    keys = np.array([crc32(ascii((data.ids[s], data.targets[t])).encode()) for s, t in pairs])
    gaps = skipped + np.isnan(history[:, ::-1]).argmin(axis=1)
    return Histories(history, periods, gaps, forecast.surprised[case, target], keys)
