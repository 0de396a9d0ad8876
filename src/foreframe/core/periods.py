"""The periods of a series: those that its step implies, and those found in its values.

The decoder uses this for each series, and `swin` for the strongest patterns of a map. Periods are
compared by their `_unlikeness`, which is 0 where the values repeat exactly and 1 for noise.
"""

import numpy as np

from foreframe.core.calendar import DAY, YEAR

SHORTEST_CONTEXT = 384  # a period up to this length is kept before the history holds one whole

_SEARCHED = 2048  # the newest steps, among which periods are sought

# When a period that was found takes the place of the calendar's main one.
_SAME_PERIOD = 0.02  # a lag this near to a whole number of days is the day; a tide is 3.5% longer
_CLEAR_GAIN = 0.2  # the calendar is usually right, so a rival must win by more than luck gives
_MUCH_SHORTER, _NEARLY_AS_GOOD = 4, 0.1  # a quick cycle that divides the day wins a near tie
# A tide nearly repeats after a day, but has slipped far after three; a true day has not.
_SLIP_CYCLES, _SLIP_SHARE, _SLIP_LOSS = 3, 0.8, 0.5

# When the lag that repeats best becomes the long period. It is the best of a thousand, so it must
# win by a share, and by a margin that keeps two clean cycles from trading places over rounding.
_LONG_SHARE, _LONG_MARGIN = 0.7, 0.02
_OTHER_PERIOD = 0.03  # a lag nearer than this to a known period lies in that period's own dip
_DRIFT = 0.005  # of a lag, beside one step of rounding: within it, it is so many main periods


def calendar_periods(step_seconds: float) -> tuple[float, float]:
    """The main and the long cycle of this step, in steps; 1 where there is none."""
    if not step_seconds >= 1:
        return 1.0, 1.0
    cycles = (3600.0, DAY) if step_seconds < 60 else (DAY, 7 * DAY, YEAR)
    periods = [cycle / step_seconds for cycle in cycles if cycle / step_seconds > 1.99]
    main, long, *_ = (*periods, 1.0, 1.0)
    return round(main, 6), round(long, 6)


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
        # A lag is judged only where the history holds it twice.
        inside = (lag > 1) & (2 * lag <= np.minimum(lengths, _SEARCHED))
        return np.where(inside, np.minimum(unlikeness[rows, lag * inside], 1), 1)

    first, best = _dips(unlikeness, seen.sum(axis=1), np.minimum(lengths, _SEARCHED))
    turns = first / main
    of_calendar = (main > 1) & (np.abs(turns - np.rint(turns)) < _SAME_PERIOD * turns)
    much_shorter = (_MUCH_SHORTER * first <= main) & (at(first) < at(main) + _NEARLY_AS_GOOD)
    slips = (2 * _SLIP_CYCLES * main <= lengths) & (at(first) < _SLIP_SHARE * at(main))
    slips &= at(_SLIP_CYCLES * main) > at(first) + _SLIP_LOSS
    clearly_better = at(first) < at(main) - _CLEAR_GAIN
    replaces = (first > 1) & ~of_calendar & (clearly_better | much_shorter | slips)
    # The calendar's period then becomes the long one. With no clock, the cycle may well be a day.
    long = np.where(replaces, np.where(main > 1, main, 7 * first), long)
    rival = np.minimum(at(long), at(np.where(replaces, first, main)))
    beaten = (best > 1) & (at(best) < _LONG_SHARE * rival - _LONG_MARGIN)
    for known in (long, main):
        beaten &= np.abs(best - known) > _OTHER_PERIOD * known
    for length, lag in set(zip(lengths[replaces].tolist(), first[replaces].tolist(), strict=True)):
        alike = replaces & (lengths == length) & (first == lag)
        main[alike] = _refined(centred[alike, -length:], lag)
    multiple = np.rint(best / main) * main
    best = np.where(np.abs(multiple - best) <= 1 + _DRIFT * best, multiple, best)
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
    # Noise makes dips of about 1 / sqrt(count), and deeper ones at lags that fit in few times.
    chance = 0.1 + 2.5 / np.sqrt(np.maximum(counts, 1))[:, None] + lags / lengths[:, None]
    depth = np.where((lags >= 2) & (lags <= lengths[:, None] / 2.5), 1 - unlikeness, 0)
    depth[depth < np.minimum(chance, 0.9)] = 0
    deepest = depth.max(axis=1, keepdims=True)

    def earliest(enough: np.ndarray) -> np.ndarray:
        start = (depth >= enough).argmax(axis=1)[:, None]
        # The bottom of this dip lies before the next one, which is at twice the lag.
        lag = np.where((lags >= start) & (lags <= 1.4 * start), depth, 0).argmax(axis=1)
        return np.where(deepest[:, 0] > 0, lag, 1).astype(float)

    # Multiples of a period dip as deep as it does, so the earliest lag that comes close is taken.
    return earliest(0.65 * deepest), earliest(deepest - 0.02)


def _refined(centred: np.ndarray, lag: float) -> np.ndarray:
    """For each row, the period near `lag` whose first harmonics hold most power."""
    steps = centred.shape[1]
    size = 16 * 2 ** int(np.ceil(np.log2(steps)))
    power = np.abs(np.fft.rfft(centred, size)) ** 2
    leeway = max(0.6, 0.04 * lag)
    bins = np.arange(size / (lag + leeway), size / max(lag - leeway, 2), 0.25)
    harmonics = np.arange(1, max(1, min(4, int(lag / 2.5))) + 1)[:, None]
    shares, below = np.modf(harmonics * bins)
    lower, upper = (power.take(below.astype(int) + shift, 1, mode="clip") for shift in (0, 1))
    period = size / bins[(lower + shares * (upper - lower)).sum(axis=1).argmax(axis=1)]
    # A few cycles cannot show a fractional period, since the phase would slip too little over them.
    wholes = [lag, np.rint(period)]
    near = [np.abs(period - whole) * steps / period < 0.12 * period for whole in wholes]
    return np.select(near, wholes, period)
