"""Which cycles a grid repeats."""

import math

import numpy as np

from foreframe.core.metrics import known_mean
from foreframe.core.periods import calendar_periods, choose_periods
from foreframe.data.grid import Grid

_SEARCHED_FRAMES, _SEARCHED_SIDE = 2048, 24  # the newest frames, on a lattice of cells
_DECODED_VALUES = 60_000_000  # bounds the frames that are read from disk to search them
_PATTERNS = 3
_ENOUGH_LIKENESS = 0.1
_WEEKLY_SHARE = 0.85  # of the squared difference between other days, that a week's must be under


def find_cycle(data: Grid, origin: int) -> tuple[float, bool]:
    """The steps in the cycle of the frames before `origin`, or 0; and whether seven make a week.

    The periods are those that a series would get, for the map's strongest pattern that repeats.
    """
    known, implied = origin - data.run_of(origin).start, calendar_periods(data.clock.seconds)
    length = min(known, _SEARCHED_FRAMES)
    if not isinstance(data.frames, np.ndarray):
        length = min(length, _DECODED_VALUES // math.prod(data.shape[1:]))
    if length < 2 * implied[0] and length < known:  # too few frames were read to doubt the clock
        return implied[0], _is_week(*implied) and known >= 3 * implied[0]
    if length < 8:
        return 0.0, False
    stride = math.ceil(math.sqrt(math.prod(data.shape[1:3])) / _SEARCHED_SIDE)
    lattice = [slice(min(stride, side) // 2, None, stride) for side in data.shape[1:3]]
    series = _patterns(data.window(origin, range(-length, 0), *lattice))
    found = choose_periods(series, np.full(len(series), length), implied)
    for values, (main, long) in zip(series, found.tolist(), strict=True):
        main = implied[0] if main == 1 else main
        if main > 1 and _repeats(values, round(main)):
            week = _is_week(main, long) or _is_week(main, implied[1])
            return main, week and _differs_by_weekday(series, main)
    return 0.0, False


def _is_week(main: float, long: float) -> bool:
    return math.isclose(long, 7 * main, rel_tol=1e-5)


def _patterns(frames: np.ndarray) -> np.ndarray:
    """(patterns, time): how strong each leading principal component is in each frame."""
    anomalies = frames - known_mean(frames, 0)
    anomalies /= np.sqrt(known_mean(anomalies**2, (0, 1, 2))) + 1e-300
    rows = np.nan_to_num(anomalies).reshape(len(frames), -1).astype(np.float32)
    basis = leading_vectors(rows, _PATTERNS)
    return np.where(np.isnan(frames).all((1, 2, 3)), np.nan, basis.T.astype(float))


def leading_vectors(rows: np.ndarray, count: int) -> np.ndarray:
    """(rows, count) about the leading left singular vectors; fewer if there are fewer rows."""
    basis = np.random.default_rng(0).standard_normal((len(rows), count), np.float32)
    for _ in range(4):  # subspace iteration, which is far cheaper than a whole decomposition
        basis = np.linalg.qr(rows @ (rows.T @ basis)).Q
    return basis


def _repeats(values: np.ndarray, period: int) -> bool:
    """Whether the change over a quarter cycle is like the same one a cycle before."""
    quarter = max(1, period // 4)
    changes = np.nan_to_num(values[quarter:] - values[:-quarter])
    earlier, later = changes[:-period], changes[period:]
    sizes = math.sqrt((earlier @ earlier) * (later @ later))
    return len(later) >= period / 4 and bool(earlier @ later > _ENOUGH_LIKENESS * sizes)


def _differs_by_weekday(series: np.ndarray, period: float) -> bool:
    """Whether days a week apart are more alike than days a little nearer or further apart."""
    if series.shape[1] < 14 * period:  # too soon to tell, and most maps of people's doings do
        return series.shape[1] >= 3 * period
    lags = [round(days * period) for days in (7, 5, 6, 8, 9)]
    week, *others = (known_mean((series[:, k:] - series[:, :-k]) ** 2, 1) for k in lags)
    return bool((week < _WEEKLY_SHARE * np.min(others, 0)).any())
