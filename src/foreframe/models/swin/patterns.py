"""The strongest patterns of a map with a cycle, forecast as series by the bundled decoder.

A dozen patterns hold most of what the cells do together. The decoder reads their whole history,
where the map network sees a few frames and profiles, so its forecast of them is the better one.
"""

import math

import numpy as np
import pandas as pd

from foreframe.core.metrics import known_mean
from foreframe.core.quantiles import DECILES
from foreframe.data.grid import Grid
from foreframe.models.catalog import DEFAULTS, forecaster_class
from foreframe.models.forecaster import Job
from foreframe.models.public_holidays import near_holidays
from foreframe.models.swin.cycles import leading_vectors
from foreframe.models.swin.inputs import Plan
from foreframe.reading.dispatch import read

_PATTERNS = 12
_MOST_FRAMES, _MOST_VALUES = 4096, 2**24  # that are read
_SHAPING_FRAMES = 600  # the newest, in which the patterns are found
_FEWEST_CYCLES = 3
_WHOLE_SHARE = 0.9  # of the best frame's readings; with fewer, a frame is a gap in the series


def has_patterns(plan: Plan) -> bool:
    """Whether the map has a cycle and stays put."""
    return bool(plan.cycles) and not plan.motion_cell


def correction(data: Grid, origin: int, plan: Plan, mean: np.ndarray) -> np.ndarray | None:
    """What to add to a (leads, y, x, channel) mean, so that its patterns are the decoder's."""
    known = origin - data.run_of(origin).start
    length = min(known, _MOST_FRAMES, _MOST_VALUES // math.prod(data.shape[1:]))
    if not has_patterns(plan) or length < _FEWEST_CYCLES * plan.period:
        return None
    frames = data.window(origin, range(-length, 0))
    readings = (~np.isnan(frames)).sum((1, 2, 3))
    whole = readings >= _WHOLE_SHARE * readings.max()
    if not whole[-1]:
        return None
    centre = known_mean(frames[-_SHAPING_FRAMES:], 0).astype(frames.dtype)
    unit = np.sqrt(known_mean((frames[-_SHAPING_FRAMES:] - centre) ** 2, (0, 1, 2)))
    unit = np.where(unit > 0, unit, 1).astype(frames.dtype)

    def flat(maps: np.ndarray) -> np.ndarray:
        rows = ((maps - centre) / unit).reshape(len(maps), -1).astype(np.float32, copy=False)
        return np.where(np.isnan(rows), 0, rows)

    rows = flat(frames)
    shapes = leading_vectors(rows[-_SHAPING_FRAMES:].T, _PATTERNS)  # (values, patterns)
    strengths = np.where(whole[:, None], rows @ shapes, np.nan)
    change = _by_decoder(data, origin, strengths, plan.leads) - flat(mean) @ shapes
    if plan.holidays:  # only the profiles know of them
        times = data.clock.local(data.times_from(origin, [lead - 1 for lead in plan.leads]))
        change[near_holidays(plan.holidays, times.astype("datetime64[D]")).any(-1)] = 0
    return np.asarray((change @ shapes.T).reshape(mean.shape) * unit, mean.dtype)


def _by_decoder(
    data: Grid, origin: int, strengths: np.ndarray, leads: tuple[int, ...]
) -> np.ndarray:
    """(leads, patterns) the mean of the deciles of each column of (time, patterns)."""
    table = pd.DataFrame(strengths.astype(float)).add_prefix("pattern")
    targets = list(table)
    table["time"] = data.clock.index(data.times[origin - len(table) : origin])
    series = read(table, time="time", target=targets)
    job = Job(DEFAULTS["series"], tuple(range(1, leads[-1] + 1)))
    decoder = forecaster_class("series", job.name).ready(series, job)
    assert decoder is not None
    deciles = decoder.predict(series, series.ends(), job.leads, DECILES).quantiles
    return np.asarray(deciles[0, np.array(leads) - 1].mean(-1))
