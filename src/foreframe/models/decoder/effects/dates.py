"""The year, and special days: what returns too seldom for the network's context to show it."""

import numpy as np

from foreframe.core.calendar import DAY, YEAR
from foreframe.models.decoder.cycles import LONGEST_CALENDAR_STEP
from foreframe.models.decoder.effects.effect import Effect
from foreframe.models.decoder.effects.special_days import special_days
from foreframe.models.decoder.effects.stretch import Stretch
from foreframe.models.decoder.effects.yearly import yearly_cycle

FEWEST_DAYS = 85  # three turns of the month
_LIFT = 0.05  # of the mean, so that a day of zeros has a logarithm
_SLIGHT, _MOSTLY = 0.5, 0.85  # effects add if days below this share of the mean are so common
_WHOLE_DAY = 0.75  # of the readings that a usual day has
_ELASTIC = 0.4  # effects multiply where the changes grow with the level at least to this power


def date_effects(stretch: Stretch, values: np.ndarray, floored: np.ndarray) -> list[Effect]:
    """The effect for (rows, back) values, if any row has such effects.

    They may multiply only the (rows,) that are `floored` at zero.
    """
    step = stretch.data.clock.seconds
    if not step <= LONGEST_CALENDAR_STEP or stretch.back * step < FEWEST_DAYS * DAY:
        return []
    means, first = _daily_means(stretch, values)
    ahead = int(stretch.ahead * step / DAY) + 5
    days = first[:, None] + np.arange(means.shape[1] + ahead)
    level = np.nansum(means, 1, keepdims=True) / np.isfinite(means).sum(1, keepdims=True).clip(1)
    # No factor makes a month's rent out of the next to nothing that other days have.
    slight = (means < _SLIGHT * level).sum(1) > _MOSTLY * np.isfinite(means).sum(1)
    elastic = ~slight & (_elasticity(means) > _ELASTIC)
    multiplies = (floored & (elastic | _rests_daily(values, step)))[:, None]
    with np.errstate(all="ignore"):
        means = np.where(multiplies, np.log(means.clip(0) / level + _LIFT), means - level)
    parts = {"special days": special_days(means, days)}
    if step < DAY and means.shape[1] * DAY >= YEAR:  # a context of days holds its years
        parts["year"] = yearly_cycle(means - parts["special days"][:, :-ahead], days)
    chosen = np.flatnonzero(np.any([part.any(1) for part in parts.values()], 0))
    if not len(chosen):
        return []
    at = (stretch[chosen].local - first[chosen, None]) / np.timedelta64(1, "D")
    by_step = {name: np.zeros((len(values), at.shape[1])) for name in parts}
    for row, times in zip(chosen, at, strict=True):
        by_step["special days"][row] = parts["special days"][row].take(
            times.astype(int), mode="clip"
        )
        if "year" in parts:
            by_step["year"][row] = np.interp(
                times - 0.5, np.arange(days.shape[1]), parts["year"][row]
            )
    return [Effect.of(by_step, np.where(multiplies, 0, np.nan))]


def _daily_means(stretch: Stretch, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(rows, days) means, NaN unless the day is nearly whole; and each row's first day."""
    clock, seen = stretch.data.clock, np.isfinite(values)
    if clock.seconds >= DAY:
        days = stretch.local[:, : stretch.back].astype("datetime64[D]")
        places = (days - days[:, :1]).astype(int)
        means = np.full((len(values), int(stretch.back * clock.seconds / DAY) + 5), np.nan)
        np.put_along_axis(means, places, values, 1)
        return means, days[:, 0]
    # Summer time moves midnight by an hour, which a day's mean hardly notices.
    last = clock.local(stretch.data.times(stretch.rows.cases, -1, 0))[:, 0]
    today, count = last.astype("datetime64[D]"), int(stretch.back * clock.seconds / DAY) - 1
    begun = (last - today) / np.timedelta64(1, "s") // clock.seconds + 1
    edges = (stretch.back - begun[:, None] + np.arange(-count, 1) * DAY / clock.seconds).astype(int)
    edges = (edges.clip(0) + stretch.back * np.arange(len(values))[:, None]).ravel()
    sums = np.add.reduceat(np.where(seen, values, 0).ravel(), edges).reshape(len(values), -1)[
        :, :-1
    ]
    counts = np.add.reduceat(seen.ravel(), edges, dtype=np.int32).reshape(len(values), -1)[:, :-1]
    usual = (counts**2.0).sum(1, keepdims=True) / counts.sum(1, keepdims=True).clip(1)
    return sums / np.where(counts > _WHOLE_DAY * usual, counts, np.nan), today - count


def _rests_daily(values: np.ndarray, step: float) -> np.ndarray:
    """(rows,) that come near zero every day, like traffic, so that nothing can be subtracted."""
    half = int(DAY / step / 2)
    if not half:
        return np.zeros(len(values), bool)
    some = slice(None, None, 1 + 2 * (values.shape[1] // 4000))
    earlier, later = values[:, :-half][:, some], values[:, half:][:, some]
    return np.asarray(np.nansum(np.abs(later - earlier), 1) > np.nansum(later + earlier, 1) / 4)


def _elasticity(means: np.ndarray) -> np.ndarray:
    """(rows,): by what percent the change over a week grows when the level grows by one."""
    levels, sizes = means[:, 7:] + means[:, :-7], np.abs(means[:, 7:] - means[:, :-7])
    count = np.isfinite(levels).sum(1)
    with np.errstate(all="ignore"):
        levels = np.nan_to_num(levels * (count / np.nansum(levels, 1))[:, None] - 1)
        return np.asarray(
            np.nansum(sizes * levels, 1) / np.nansum(sizes, 1) * count / (levels**2).sum(1)
        )
