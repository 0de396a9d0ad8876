"""The cycles of a series: those that its step implies, and those found in its values."""

from typing import NamedTuple

import numpy as np

from foreframe.calendar import CYCLE_SECONDS, cyclic

CALENDAR_FEATURES = 6
SHORTEST_CONTEXT = 384

_DAY, _WEEK, _YEAR = (CYCLE_SECONDS[name] for name in ("day", "week", "year"))
LONGEST_CALENDAR_STEP = _WEEK / 5  # a business day; longer steps have no weekday
_SEARCHED = 2048  # the newest steps, among which periods are sought


class Timeline(NamedTuple):
    """When the steps fall. Each array is (batch, context + leads)."""

    step_seconds: float  # NaN without a calendar
    wall_seconds: np.ndarray  # on the local clock, since a Monday's midnight; or else step numbers
    holidays: np.ndarray


def calendar_periods(step_seconds: float) -> tuple[float, float]:
    """The main and the long cycle of this step, in steps; 1 where there is none."""
    if not step_seconds >= 1:
        return 1.0, 1.0
    cycles = (3600.0, _DAY) if step_seconds < 60 else (_DAY, _WEEK, _YEAR)
    periods = [cycle / step_seconds for cycle in cycles if cycle / step_seconds > 1.99]
    main, long, *_ = (*periods, 1.0, 1.0)
    return round(main, 6), round(long, 6)


def cycle_inputs(
    values: np.ndarray, leads: np.ndarray, timeline: Timeline
) -> dict[str, np.ndarray]:
    """The decoder's `slots`, `periods` and `calendar` for (batch, context) values."""
    context, step = values.shape[1], timeline.step_seconds
    seen = np.isfinite(values)
    lengths = context - seen.argmax(axis=1)
    implied = calendar_periods(step)
    periods = choose_periods(values, lengths, implied)
    steps = np.concatenate([np.broadcast_to(np.arange(-context, 0), values.shape), leads - 1], 1)
    slots = np.empty((len(values), 3, steps.shape[1]), np.int64)
    # The day and the week keep to the local clock when it changes; other cycles do not.
    wall, local = timeline.wall_seconds, steps
    if step < _DAY:
        local = np.rint((wall - wall[:, context - 1, None]) / step) - 1
    for view, period in zip((0, 2), periods.T[..., None], strict=True):
        counted = np.where(np.isin(period, implied), local, steps)
        slots[:, view] = _slots(counted, period, lengths[:, None])
    slots[:, 1] = slots[:, 0]
    calendar = np.zeros((len(values), 1 + leads.shape[1], CALENDAR_FEATURES), np.float32)
    if 60 <= step <= LONGEST_CALENDAR_STEP:
        off, main = _is_off(wall, timeline.holidays), periods[:, :1]
        room = np.maximum(lengths[:, None], SHORTEST_CONTEXT)
        by_kind = (main == implied[0]) & (main % 1 == 0) & (2 * main <= room)
        # Days off get slots of their own; at a step of a day, all working days share one.
        slots[:, 1] = np.where(
            by_kind, off if step >= _DAY else slots[:, 0] + off * main, slots[:, 0]
        )
    if step <= LONGEST_CALENDAR_STEP:
        calendar[:] = _calendar(wall[:, context - 1 :], timeline.holidays[:, context - 1 :], step)
    return {"slots": slots, "periods": periods.astype(np.float32), "calendar": calendar}


def _is_off(wall: np.ndarray, holidays: np.ndarray) -> np.ndarray:
    days = np.floor(wall / _DAY)
    return np.asarray((days - 7 * np.floor(days / 7) >= 5) | holidays)


def _calendar(wall: np.ndarray, holidays: np.ndarray, step: float) -> np.ndarray:
    """The time of day and of the week as sines and cosines; a day off; a holiday."""
    angles = cyclic(wall[..., None] / [_DAY, _WEEK] % 1)
    angles[..., :2] *= step < _DAY
    return np.dstack([angles, _is_off(wall, holidays), holidays])


def _slots(steps: np.ndarray, period: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A slot for each step of a cycle; finer ones where a short cycle ends between two steps."""
    whole = np.rint(period)
    finer = np.where(whole == period, 1, np.clip(np.minimum(48, lengths / 8) // period, 1, 8))
    count = whole * finer
    places = np.floor(steps * (count / period) + 0.5)
    return np.asarray(places - count * np.floor(places / count))


def choose_periods(
    values: np.ndarray, lengths: np.ndarray, implied: tuple[float, float]
) -> np.ndarray:
    """(batch, 2): each series' main and long period. The calendar's stand unless clearly beaten."""
    main, long = (
        np.where(period <= np.maximum(lengths, SHORTEST_CONTEXT), period, 1.0) for period in implied
    )
    values = values[:, -_SEARCHED:]
    seen = np.isfinite(values)
    centred = _detrended(values, seen)
    unlikeness = _unlikeness(centred, seen)
    rows = np.arange(len(values))

    def at(period: np.ndarray) -> np.ndarray:
        lag = np.rint(period).astype(int)
        inside = (lag > 1) & (2 * lag <= np.minimum(lengths, _SEARCHED))
        return np.where(inside, np.minimum(unlikeness[rows, lag * inside], 1), 1)

    first, best = _dips(unlikeness, seen.sum(axis=1), np.minimum(lengths, _SEARCHED))
    turns = first / main
    of_calendar = (main > 1) & (np.abs(turns - np.rint(turns)) < 0.02 * turns)
    much_shorter = (4 * first <= main) & (at(first) < at(main) + 0.1)
    # A tide nearly repeats after a day, but has slipped far after three.
    slips = (6 * main <= lengths) & (at(first) < 0.8 * at(main)) & (at(3 * main) > at(first) + 0.5)
    replaces = (first > 1) & ~of_calendar & ((at(first) < at(main) - 0.2) | much_shorter | slips)
    long = np.where(replaces, np.where(main > 1, main, 7 * first), long)
    rival = np.minimum(at(long), at(np.where(replaces, first, main)))
    beaten = (best > 1) & (at(best) < 0.7 * rival - 0.02)
    beaten &= (np.abs(best - long) > 0.03 * long) & (np.abs(best - main) > 0.03 * main)
    for row in np.flatnonzero(replaces):
        main[row] = _refined(centred[row, -lengths[row] :], first[row])
    multiple = np.rint(best / main) * main
    best = np.where(np.abs(multiple - best) <= 1 + 0.005 * best, multiple, best)
    long = np.where(beaten, best, long)
    long = np.where((long > 1) & (long <= np.maximum(lengths, SHORTEST_CONTEXT - 1)), long, main)
    return np.stack([main, long], axis=1)


def _detrended(values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Values less their straight line, with extremes cut back, and zero in the gaps."""
    count = np.maximum(seen.sum(axis=1, keepdims=True), 1)
    ranked = np.sort(np.where(seen, values, np.inf), axis=1)
    spare = (count >= 8) + count // 200
    low, high = (np.take_along_axis(ranked, rank, 1) for rank in (spare, count - 1 - spare))
    low, high = np.where(low < np.inf, low, 0), np.where(high < np.inf, high, 0)
    span = np.where(high > low, high - low, 1)
    level = np.where(seen, np.clip(values, low, high) - low, 0) / span
    steps = np.arange(values.shape[1]) * seen
    steps = (steps - steps.sum(axis=1, keepdims=True) / count) * seen
    leverage = (steps**2).sum(axis=1, keepdims=True) + 1e-9
    slope = (steps * level).sum(axis=1, keepdims=True) / leverage
    return np.asarray((level - level.sum(axis=1, keepdims=True) / count - slope * steps) * seen)


def _unlikeness(centred: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """(batch, lags): the mean squared change over each lag, as a share of that over shorter lags.

    This is the normalised difference of YIN (de Cheveigné and Kawahara, 2002). It is 1 for noise,
    above 1 for a wandering level, and near 0 at the period of a clean cycle.
    """
    lags = centred.shape[1] // 2 + 2
    size = centred.shape[1] * 13 // 8
    signal, squares, mask = np.fft.rfft(np.stack([centred, centred**2, seen]), size)
    spectra = np.stack([(squares * mask.conj()).real - np.abs(signal) ** 2, np.abs(mask) ** 2])
    sums, pairs = np.fft.irfft(spectra, size)[..., :lags]
    changes = np.maximum(sums, 0) / np.maximum(pairs, 1)
    shorter = np.cumsum(changes, axis=1) / np.maximum(np.cumsum(pairs > 0.5, axis=1) - 1, 1)
    return np.where(pairs > 3.5, (changes + 1e-9) / (shorter + 1e-9), 2.0)


def _dips(
    unlikeness: np.ndarray, counts: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The first lag at which a series clearly repeats, and that at which it repeats best; or 1."""
    lags = np.arange(unlikeness.shape[1])
    chance = 0.1 + 2.5 / np.sqrt(np.maximum(counts, 1))[:, None] + lags / lengths[:, None]
    depth = np.where((lags >= 2) & (lags <= lengths[:, None] / 2.5), 1 - unlikeness, 0)
    depth[depth < np.minimum(chance, 0.9)] = 0
    deepest = depth.max(axis=1, keepdims=True)

    def earliest(enough: np.ndarray) -> np.ndarray:
        start = (depth >= enough).argmax(axis=1)[:, None]
        lag = np.where((lags >= start) & (lags <= 1.4 * start), depth, 0).argmax(axis=1)
        return np.where(deepest[:, 0] > 0, lag, 1).astype(float)

    return earliest(0.65 * deepest), earliest(deepest - 0.02)


def _refined(centred: np.ndarray, lag: float) -> float:
    """The period near `lag` whose first harmonics hold most power, to a fraction of a step."""
    size = 16 * 2 ** int(np.ceil(np.log2(len(centred))))
    power = np.abs(np.fft.rfft(centred, size)) ** 2
    leeway = max(0.6, 0.04 * lag)
    bins = np.arange(size / (lag + leeway), size / max(lag - leeway, 2), 0.25)
    harmonics = np.arange(1, max(1, min(4, int(lag / 2.5))) + 1)[:, None]
    strength = np.interp(harmonics * bins, np.arange(len(power)), power).sum(axis=0)
    period = float(size / bins[strength.argmax()])
    for whole in (lag, round(period)):
        # Few cycles cannot tell a fraction: the phase would slip by little over all of them.
        if abs(period - whole) * len(centred) / period < 0.12 * period:
            return float(whole)
    return period
