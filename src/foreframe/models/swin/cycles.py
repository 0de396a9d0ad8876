"""Which cycles a grid repeats, and which past frames say what is usual at a time."""

import math

import numpy as np
import torch

from foreframe.core.calendar import DAY, phase, season
from foreframe.data.grid import Grid
from foreframe.models.swin.pyramid import pooled

_COARSE_SIDE = 16
_PROBES = 32
_SEARCHED_VALUES = 60_000_000
_ENOUGH_LIKENESS = 0.1
_ENOUGH_FOUND_LIKENESS = 0.2
_MOST_CYCLES = 28
_MOST_WEEKS = 12


def find_period(data: Grid, origins: np.ndarray) -> int:
    """The steps in a cycle that the frames repeat: the clock's own, or else any; 0 if none."""
    period = season(data.clock.seconds)
    if period > 1 and _likeness(data, origins, period) > _ENOUGH_LIKENESS:
        return period
    return _searched(data)


def _coarse(frames: np.ndarray) -> np.ndarray:
    """(time, values): block means, in which noise averages out; each channel on its own scale."""
    centred = frames - np.fmin.reduce(frames, axis=(0, 1, 2))
    factor = math.ceil(math.sqrt(frames.shape[1] * frames.shape[2]) / _COARSE_SIDE)
    return pooled(torch.from_numpy(centred).permute(0, 3, 1, 2).float(), factor).flatten(2).numpy()


def _likeness(data: Grid, origins: np.ndarray, period: int) -> float:
    """The correlation between the change over a quarter cycle and the same one a cycle before."""
    quarter = max(1, period // 4)
    usable = [o for o in origins.tolist() if o - data.run_of(o).start >= period + quarter]
    if len(usable) < period / 2:
        return 0.0
    count = min(_PROBES, len(usable), max(6, _SEARCHED_VALUES // math.prod(data.shape[1:]) // 4))
    picks = np.random.default_rng(0).choice(usable, count, replace=False)
    offsets = [-period - quarter, -period, -quarter, 0]
    frames = np.stack([_coarse(data.window(int(origin), offsets)) for origin in picks])
    changes = frames[:, 1::2] - frames[:, ::2]
    earlier, later = np.moveaxis(
        np.where(np.isnan(changes.sum(1, keepdims=True)), 0, changes), 1, 0
    ).astype(float)
    products = [(a * b).sum((0, 2)) for a, b in ((earlier, later), (earlier,) * 2, (later,) * 2)]
    return float((products[0] / (np.sqrt(products[1] * products[2]) + 1e-300)).max())


def _searched(data: Grid) -> int:
    """The shortest lag at which the changes from frame to frame clearly come again."""
    length = len(data) - data.runs[-1].start
    length = min(length, 4096, _SEARCHED_VALUES // int(np.prod(data.shape[1:])))
    if length < 16:
        return 0
    changes = np.nan_to_num(np.diff(_coarse(data.window(len(data), range(-length, 0))), axis=0))
    changes = changes - changes.mean(0)
    power = (np.abs(np.fft.rfft(changes.astype(float), 2 * length, axis=0)) ** 2).sum(2)
    likeness = np.fft.irfft(power, axis=0)[: length // 3 + 2]
    likeness = (likeness / (likeness[0] + 1e-300)).mean(1)
    # A smooth map is like itself at short lags; a cycle must first turn away and then come back.
    returned = np.minimum.accumulate(likeness)[1:-1] < 0
    peaks = returned & (likeness[1:-1] >= likeness[:-2]) & (likeness[1:-1] >= likeness[2:])
    heights = np.where(peaks, likeness[1:-1], 0)
    chance = 4 / math.sqrt(length * min(changes.shape[2], 4))
    if heights.max() < max(_ENOUGH_FOUND_LIKENESS, chance):
        return 0
    return 1 + int(np.argmax(heights > 0.7 * heights.max()))


def lag_cycles(period: int, weekly: bool, frames: int, most: int) -> tuple[int, ...]:
    """How many cycles back the profiles look: at most `most` lags, within `frames` frames."""
    weeks = range(7, 7 * _MOST_WEEKS + 1, 7) if weekly else ()
    # A few days first, then a week for each further day or two.
    useful = sorted({*range(1, _MOST_CYCLES + 1), *weeks}, key=lambda k: k / 4 if k in weeks else k)
    return tuple(sorted([k for k in useful if k * period < frames][:most]))


def profile_weights(
    data: Grid, origin: int, offsets: np.ndarray, period: int, cycles: np.ndarray, weekly: bool
) -> tuple[np.ndarray, np.ndarray]:
    """For the steps at `offsets`: (steps, cycles) offsets of the same moment in earlier cycles,
    and (profiles, steps, cycles) weights on them, the most particular profile first.
    """
    lags = offsets[:, None] - period * cycles
    same_kind = np.ones(lags.shape, bool)
    clock = data.clock
    if period * clock.seconds == DAY:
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
