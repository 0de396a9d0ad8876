"""What a long history adds to the last few frames: each cell's means, and its usual cycle.

This takes plain arrays, so that pretraining prepares simulated maps just as real ones are.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from foreframe.core.calendar import DAY, MONDAY, is_off, phase

SPANS = (12, 48, 192)  # frames in the means
TIMING = 9  # features of a lead

_MOST_CYCLES = 28
_MOST_WEEKS = 12
_READ_VALUES = 4_000_000  # at a time, while summing frames


class MapHistory(NamedTuple):
    """The frames before an origin. Offset -1 is the last of them, and 0 is the first lead."""

    read: Callable[[slice | np.ndarray], np.ndarray]  # offsets to (time, y, x, channel) frames
    known: int  # how many frames there are
    frame_values: int  # that must be decoded to read one
    step_seconds: float  # NaN with no clock
    local: Callable[[np.ndarray], np.ndarray]  # offsets to times on the local clock
    holidays: Callable[[np.ndarray], np.ndarray] | None  # local times to whether they fall on one


def lag_cycles(period: float, weekly: bool, frames: int, most: int) -> tuple[int, ...]:
    """How many cycles back the profiles look: at most `most` lags, within `frames` frames."""
    weeks = range(7, 7 * _MOST_WEEKS + 1, 7) if weekly else ()
    # A few days first, then a week for each further day or two.
    useful = sorted({*range(1, _MOST_CYCLES + 1), *weeks}, key=lambda k: k / 4 if k in weeks else k)
    return tuple(sorted([k for k in useful if 0 < k * period < frames][:most]))


def means_of(history: MapHistory, spans: Sequence[int]) -> np.ndarray:
    """(spans, y, x, channel) the mean of each cell's readings in the last so many frames."""
    total, count, means, done = np.float64(0), np.int64(0), [], 0
    block = max(1, _READ_VALUES // history.frame_values)
    for span in spans:
        for newest in range(done, min(span, history.known), block):
            frames = history.read(slice(-min(newest + block, span, history.known), -newest))
            if frames.dtype.kind != "f":
                sum_type = np.int32 if frames.dtype.itemsize <= 2 and block < 2**15 else float
                total, count = total + frames.sum(0, dtype=sum_type), count + len(frames)
            elif np.isnan(sums := frames.sum(0, dtype=float)).any():
                present = ~np.isnan(frames)
                total, count = total + frames.sum(0, float, where=present), count + present.sum(0)
            else:
                total, count = total + sums, count + len(frames)
        done = span
        with np.errstate(invalid="ignore"):
            means.append(total / count)
    return np.stack(means)


def profiles_of(
    history: MapHistory,
    context: int,
    leads: Sequence[int],
    period: float,
    cycles: Sequence[int],
    weekly: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """(profiles, context + leads, y, x, channel) weighted means of the same moment in earlier
    cycles, the most particular first; and for each lead, how many cycles they rest on.
    """
    offsets = np.array([*range(-context, 0), *(lead - 1 for lead in leads)])
    lags, weights = _lags_and_weights(history, offsets, period, np.array(cycles), weekly)
    # A cycle counts only if it holds the context too, so that all steps have the same ones.
    usable = (lags < 0) & (lags.min(0) >= -history.known)
    profiles = [
        _weighted_means(history.read(lags[step, wanted]), weights[:, step, wanted])
        for step, wanted in enumerate(usable)
    ]
    return np.stack(profiles, axis=1), usable[context:].sum(1)


def timing_of(
    frames: np.ndarray, known: int, leads: Sequence[int], period: float, counts: np.ndarray | int
) -> np.ndarray:
    """(leads, TIMING): each lead against the last frame with a reading, the history and the cycle.

    `counts` are the cycles behind each lead's profiles.
    """
    stale = next((age for age, frame in enumerate(frames[::-1]) if not np.isnan(frame).all()), 0)
    ahead = np.minimum(np.array(leads, float) + stale, 200)  # pretraining saw no further
    turns = (np.array(leads) + stale) / period if period else 0 * ahead
    features = (
        np.log(ahead) - 1.5,
        2 / ahead - 1,
        np.tanh(ahead / 4 - 1.5),
        math.log(min(known, 2000)) / 2 - 2,
        np.log1p(counts) / 2,
        np.minimum(counts, 1),
        math.log(min(max(period, 1), 300)) / 3,
        np.cos(2 * np.pi * turns) - 1,
        np.tanh(3 * turns),
    )
    return np.stack(np.broadcast_arrays(*features), 1, dtype=np.float32)


def _lags_and_weights(
    history: MapHistory, offsets: np.ndarray, period: float, cycles: np.ndarray, weekly: bool
) -> tuple[np.ndarray, np.ndarray]:
    """(steps, cycles) offsets of earlier frames, and (profiles, steps, cycles) weights on them."""

    def off(times: np.ndarray) -> np.ndarray:
        holidays = history.holidays(times) if history.holidays else False
        return is_off((times - MONDAY) / np.timedelta64(1, "s"), holidays)

    lags = offsets[:, None] - np.rint(period * cycles).astype(int)
    same_kind = np.ones(lags.shape, bool)
    if math.isclose(period * history.step_seconds, DAY, rel_tol=1e-5):
        now, then = history.local(offsets), history.local(lags)
        # After a change of clocks, the same hour of the day lies an hour further back or nearer.
        drift = (now[:, None] - then) / np.timedelta64(1, "s") - DAY * cycles
        lags = lags + np.round(drift / history.step_seconds).astype(int)
        same_kind = off(now)[:, None] == off(then)
    elif history.holidays and (period, history.step_seconds) == (7, DAY):
        # At a step of a day, a holiday takes after the Sundays before it.
        now = history.local(offsets)
        to_sunday = 6 - (7 * phase(now, "week") + 1e-9).astype(int)
        lags = lags + (to_sunday * history.holidays(now))[:, None]
        same_kind = off(now)[:, None] == off(history.local(lags))
    alike = np.where(same_kind, 1, 1e-3) if weekly or history.holidays else np.ones(lags.shape)
    slow, fast = alike * 0.93**cycles, alike * 0.6**cycles
    latest = np.broadcast_to(0.01 ** np.minimum(cycles, 15), lags.shape)
    weekday = [np.where((cycles % 7 == 0) & same_kind, 0.98**cycles, 0.02 * slow)] * weekly
    return lags, np.stack([*weekday, slow, fast, latest])


def _weighted_means(frames: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n, ...) frames and (k, n) weights as (k, ...) means of the known values."""
    flat = frames.reshape(len(frames), int(np.prod(frames.shape[1:]))).astype(float)
    absent = np.isnan(flat)
    totals = weights @ ~absent if absent.any() else weights.sum(1, keepdims=True)
    flat[absent] = 0
    with np.errstate(invalid="ignore"):
        return (weights @ flat / totals).reshape(-1, *frames.shape[1:])
