"""Which cycles a grid repeats, and which past frames say what is usual at a time."""

import math

import numpy as np

from foreframe.core.calendar import DAY, phase
from foreframe.core.metrics import known_mean
from foreframe.core.periods import calendar_periods, choose_periods
from foreframe.data.grid import Grid

_SEARCHED_FRAMES, _SEARCHED_SIDE = 2048, 24  # the newest frames, on a lattice of cells
_DECODED_VALUES = 60_000_000  # bounds the frames that are read from disk to search them
_PATTERNS = 3
_ENOUGH_LIKENESS = 0.1
_MOST_CYCLES = 28
_MOST_WEEKS = 12


def find_periods(data: Grid, origin: int) -> tuple[float, float]:
    """The steps in the main and the long cycle of the frames before `origin`; zeros if none.

    The periods are those that a series would get, for the map's strongest pattern that repeats.
    """
    known, implied = origin - data.run_of(origin).start, calendar_periods(data.clock.seconds)
    length = min(known, _SEARCHED_FRAMES)
    if not isinstance(data.frames, np.ndarray):
        length = min(length, _DECODED_VALUES // math.prod(data.shape[1:]))
    if length < 2 * implied[0] and length < known:  # too few frames were read to doubt the clock
        return implied
    if length < 8:
        return 0.0, 0.0
    stride = math.ceil(math.sqrt(math.prod(data.shape[1:3])) / _SEARCHED_SIDE)
    lattice = [slice(min(stride, side) // 2, None, stride) for side in data.shape[1:3]]
    series = _patterns(data.window(origin, range(-length, 0), *lattice))
    found = choose_periods(series, np.full(len(series), length), implied)
    for values, (main, long) in zip(series, found.tolist(), strict=True):
        main = implied[0] if main == 1 else main
        if main > 1 and _repeats(values, round(main)):
            return main, max(long, implied[1]) if main == implied[0] else long
    return 0.0, 0.0


def _patterns(frames: np.ndarray) -> np.ndarray:
    """(patterns, time): how strong each leading principal component is in each frame."""
    anomalies = frames - known_mean(frames, 0)
    anomalies /= np.sqrt(known_mean(anomalies**2, (0, 1, 2))) + 1e-300
    rows = np.nan_to_num(anomalies).reshape(len(frames), -1).astype(np.float32)
    basis = np.random.default_rng(0).standard_normal((len(rows), _PATTERNS), np.float32)
    for _ in range(4):  # subspace iteration, which is far cheaper than a whole decomposition
        basis = np.linalg.qr(rows @ (rows.T @ basis)).Q
    return np.where(np.isnan(frames).all((1, 2, 3)), np.nan, basis.T.astype(float))


def _repeats(values: np.ndarray, period: int) -> bool:
    """Whether the change over a quarter cycle is like the same one a cycle before."""
    quarter = max(1, period // 4)
    changes = np.nan_to_num(values[quarter:] - values[:-quarter])
    earlier, later = changes[:-period], changes[period:]
    sizes = math.sqrt((earlier @ earlier) * (later @ later))
    return len(later) >= period / 4 and bool(earlier @ later > _ENOUGH_LIKENESS * sizes)


def lag_cycles(period: float, weekly: bool, frames: int, most: int) -> tuple[int, ...]:
    """How many cycles back the profiles look: at most `most` lags, within `frames` frames."""
    weeks = range(7, 7 * _MOST_WEEKS + 1, 7) if weekly else ()
    # A few days first, then a week for each further day or two.
    useful = sorted({*range(1, _MOST_CYCLES + 1), *weeks}, key=lambda k: k / 4 if k in weeks else k)
    return tuple(sorted([k for k in useful if k * period < frames][:most]))


def profile_weights(
    data: Grid, origin: int, offsets: np.ndarray, period: float, cycles: np.ndarray, weekly: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For the steps at `offsets`: (steps, cycles) offsets of the same moment in earlier cycles,
    and (profiles, steps, cycles) weights on them, the most particular profile first.
    """
    lags = offsets[:, None] - np.rint(period * cycles).astype(int)
    same_kind = np.ones(lags.shape, bool)
    clock = data.clock
    if math.isclose(period * clock.seconds, DAY, rel_tol=1e-5):
        now, then = (
            clock.local(data.times_from(origin, at.tolist())) for at in (offsets, lags.ravel())
        )
        then = then.reshape(lags.shape)
        # After a change of clocks, the same hour of the day lies an hour further back or nearer.
        drift = (now[:, None] - then) / np.timedelta64(1, "s") - DAY * cycles
        lags = lags + np.round(drift / clock.seconds).astype(int)
        weekend_now, weekend_then = (phase(times, "week") >= 5 / 7 for times in (now, then))
        same_kind = weekend_now[:, None] == weekend_then
    slow, fast, latest = 0.93**cycles, 0.6**cycles, 0.01 ** np.minimum(cycles, 15)
    if not weekly:
        return lags, np.stack([np.broadcast_to(w, lags.shape) for w in (slow, fast, latest)])
    alike = np.where(same_kind, 1, 1e-3)
    weekday = np.where(cycles % 7 == 0, 0.98**cycles, 0.02 * alike * slow)
    return lags, np.stack(
        [weekday, alike * slow, alike * fast, np.broadcast_to(latest, lags.shape)]
    )
