"""The chance that a forecast passes a level, for how long, and when, from its sample paths."""

from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from foreframe.core.settings import is_number
from foreframe.data.clock import Clock
from foreframe.errors import InputError
from foreframe.forecasts.paths import check_paths, path_batches, require_room_for_paths
from foreframe.forecasts.spans import count_steps
from foreframe.forecasts.tables import keyed

if TYPE_CHECKING:
    from foreframe.forecasts.series import SeriesForecast

Level = float | np.ndarray | None  # an array is (cases, targets)
Lasting = int | str | timedelta | None


@dataclass(frozen=True)
class Crossings:
    """(cases, targets) answers; NaN and -1 where there is no forecast."""

    probability: np.ndarray
    lead: np.ndarray  # from 0: the median first crossing of the paths that cross; -1 if none does


@dataclass(frozen=True, eq=False)
class Crossing:
    """An event: lying past the levels, as in `is_past`, for some steps on end."""

    above: Level
    below: Level
    steps: int

    def __str__(self) -> str:
        sides = {"above": self.above, "below": self.below}
        named = [f"{side} {level:.12g}" for side, level in sides.items() if level is not None]
        between = len(named) == 2 and np.less(self.above, self.below)  # type: ignore[arg-type]
        lasting = f" for {self.steps:,} steps on end" * (self.steps > 1)
        return (" and " if between else " or ").join(named) + lasting


def check_level(side: str, level: object) -> None:
    """Refuse a level to be "above" or "below" that is no finite number."""
    if not (is_number(level) and np.isfinite(level)):  # type: ignore[call-overload]
        raise InputError(f"the level to be {side} is {level}; give a number")


def check_levels(above: float | None, below: float | None, what: str) -> None:
    """Refuse a question that has no level, or one that is no number."""
    if above is None and below is None:
        raise InputError(f"{what} needs a level: pass above= or below=")
    for side, level in (("above", above), ("below", below)):
        if level is not None:
            check_level(side, level)


def check_probability(above: float | None, below: float | None) -> None:
    """Refuse the levels of `probability`, where two of them must have a range between them."""
    check_levels(above, below, "probability")
    if above is not None and below is not None and above >= below:
        raise InputError(f"nothing is both above {above} and below {below}; ask for each alone")


def is_past(values: np.ndarray, above: Level, below: Level) -> np.ndarray:
    """Where values lie past the levels: between them if `above` is the lower, else past either."""
    if above is None or below is None:
        return np.asarray(values < below if above is None else values > above)
    over, under = values > above, values < below
    return np.where(np.less(above, below), over & under, over | under)


def begins_run(past: np.ndarray, lasting: int) -> np.ndarray:
    """(..., leads, paths) flags as (..., starts, paths): whether `lasting` true ones begin here."""
    length = 1
    while length < lasting:  # doubling, so that a long run costs few passes
        step = min(length, lasting - length)
        past, length = past[..., :-step, :] & past[..., step:, :], length + step
    return past


def crossed_by_now(past: np.ndarray, lasting: int) -> np.ndarray:
    """As `begins_run`, but whether a run has begun here or earlier."""
    return np.asarray(np.logical_or.accumulate(begins_run(past, lasting), axis=-2))


def median_crossing(so_far: np.ndarray) -> np.ndarray:
    """From (..., starts) counts of the paths that have crossed: their median first lead, or -1."""
    crossed = so_far[..., -1]
    return np.where(crossed > 0, (2 * so_far >= crossed[..., None]).argmax(axis=-1), -1)


def first_crossings(past: np.ndarray, lasting: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """From (..., leads, paths) flags: how many paths cross, and their median first lead or -1."""
    so_far = np.count_nonzero(crossed_by_now(past, lasting), axis=-1)
    return so_far[..., -1], median_crossing(so_far)


def crossing_chance(
    crossed: np.ndarray, count: int, chances: np.ndarray, lasting: int = 1
) -> np.ndarray:
    """The share of `count` paths that crossed, kept within what the (..., leads) chances allow.

    A sample misses rare events, and chances of single steps do not. Whatever ties the steps
    together, a run is no likelier than its least likely step, and no less likely than 1 minus the
    chances that its steps fail (Fréchet's bounds). So only a limit makes the answer 0 or 1.
    """
    lowest, highest = chances, chances
    if lasting > 1:
        from scipy.ndimage import minimum_filter1d

        starts = chances.shape[-1] - lasting + 1
        failures = np.cumsum(np.insert(1 - chances, 0, 0, axis=-1), axis=-1)
        lowest = 1 - (failures[..., lasting:] - failures[..., :starts])
        highest = minimum_filter1d(chances, lasting, origin=-(lasting // 2))[..., :starts]
    share = (crossed + 0.5) / (count + 1)
    return np.maximum(np.minimum(share, highest.sum(axis=-1)), lowest.max(axis=-1))


def series_crossings(
    forecast: "SeriesForecast",
    above: Level,
    below: Level,
    lasting: Lasting,
    count: int,
    seed: int | None,
    wanted: np.ndarray | None = None,
) -> Crossings:
    """The answers of `SeriesForecast.crossing` as arrays. Levels may differ by case and target.

    `wanted` marks the (cases, targets) to answer for; by default, all that have a forecast.
    """
    check_paths(count, seed)
    if above is None and below is None:
        raise InputError("crossing needs a level: pass above= or below=")
    steps = lasting_steps(forecast.data.clock, lasting, forecast.horizon)
    case, target = np.nonzero(forecast.made if wanted is None else forecast.made & wanted)
    require_room_for_paths(len(case), forecast.horizon, count)
    chances = np.nan_to_num(step_chances(forecast, above, below)[case, :, target])
    levels = [
        None if one is None else np.broadcast_to(one, forecast.made.shape)[case, target, None, None]
        for one in (above, below)
    ]
    crossed, lead = np.zeros(len(case), int), np.full(forecast.made.shape, -1)
    for place, paths in path_batches(forecast, case, target, count, seed):
        past = is_past(paths, *(None if one is None else one[place] for one in levels))
        crossed[place], lead[case[place], target[place]] = first_crossings(past, steps)
    probability = np.full(forecast.made.shape, np.nan)
    probability[case, target] = crossing_chance(crossed, count, chances, steps)
    return Crossings(probability, lead)


def crossing_table(forecast: "SeriesForecast", found: Crossings) -> pd.DataFrame:
    """The table of `SeriesForecast.crossing`."""
    data, (case, target) = forecast.data, np.nonzero(forecast.made)
    lead, series = found.lead[case, target], forecast.cases.series[case]
    times = data.clock.advance(data.starts[series], forecast.cases.origins[case] + lead)
    index = pd.Series(data.clock.index(times))
    when = (index if data.clock.freq else index.astype("Int64")).where(lead >= 0)
    columns = {"probability": found.probability[case, target], "time": when}
    return keyed(data, data.id_table, series, target, {}, columns)


def lasting_steps(clock: Clock, lasting: Lasting, horizon: int) -> int:
    """The steps on end that make a crossing."""
    steps = 1 if lasting is None else count_steps(clock, lasting, "lasting")
    if steps > horizon:
        raise InputError(
            f"lasting is {steps:,} steps and the horizon only {horizon:,}; forecast further ahead"
        )
    return steps


def step_chances(forecast: "SeriesForecast", above: Level, below: Level) -> np.ndarray:
    """(cases, leads, targets) chances of `is_past`."""
    sides = {"above": above, "below": below}
    chances = [forecast.chance(side, level) for side, level in sides.items() if level is not None]
    if above is None or below is None:
        return chances[0]
    inside = np.broadcast_to(np.less(above, below), forecast.made.shape)[:, None]
    return np.where(inside, forecast.chance_between(above, below), np.minimum(sum(chances), 1))
