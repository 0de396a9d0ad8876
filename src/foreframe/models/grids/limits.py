"""What the frames before an origin say that a forecast cannot do, and where there is none."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from foreframe.core.bounds import OFTEN
from foreframe.core.quantities import Quantity, quantity_of
from foreframe.data.grid import Grid

_READ_VALUES = 2**22  # at a time
_RECENT = 12  # frames in which readings are counted on the lowest value
PILE = 5  # how many times commoner than the next value the lowest must be, to be a floor


class MapLimits(NamedTuple):
    """The limits that one origin's whole history implies."""

    low: np.ndarray  # (channel,) minus infinity where there is none
    high: np.ndarray  # (channel,)
    unseen: np.ndarray  # (y, x, channel) true where no frame had a reading


def implied_limits(data: Grid, origins: np.ndarray) -> Iterator[MapLimits]:
    """The limits at each origin. Rising origins of one run read each frame only once."""
    quantities, done = quantities_in(data), 0
    for origin in origins.tolist():
        start = data.run_of(origin).start
        if not start < done <= origin:
            done, lowest, highest = start, *np.full((2, *data.shape[1:]), np.nan)
        if data.frames.dtype.kind == "u" and "relative humidity" not in quantities:
            lowest[:] = 0  # this type holds no gap and nothing negative, so nothing need be read
            done = origin
        block = max(1, _READ_VALUES // math.prod(data.shape[1:]))
        for first in range(done, origin, block):
            frames = data.frames[first : min(first + block, origin), :, :]
            lowest = np.fmin(lowest, np.fmin.reduce(frames))
            if "relative humidity" in quantities:
                highest = np.fmax(highest, np.fmax.reduce(frames))
        done = origin
        low, high = np.full((2, len(quantities)), [[-np.inf], [np.inf]])
        for channel, quantity in enumerate(quantities):
            least = float(np.fmin.reduce(lowest[..., channel], None))
            if quantity != "temperature":
                low[channel] = _floor(data, origin, channel, least)
            if quantity == "relative humidity" and not (highest[..., channel] > 100).any():
                high[channel] = 100
        yield MapLimits(low, high, np.isnan(lowest))


def quantities_in(data: Grid) -> list[Quantity | None]:
    """What each channel measures, where its name or its units say."""
    geometry, variable = data.geometry, data.options.variable or ""
    attrs = {} if geometry is None else geometry.attrs
    shared = [attrs.get("standard_name"), attrs.get("long_name"), "," not in variable and variable]
    units = [attrs.get("units", "")] * len(data.targets)
    if geometry is not None and "units" in geometry.coords:
        units = geometry["units"].values.tolist()
    found = []
    for target, unit in zip(data.targets, units, strict=True):
        names = [f"{name} ({unit})" if unit else str(name) for name in (target, *shared) if name]
        found.append(next(filter(None, map(quantity_of, names)), None))
    return found


def _floor(data: Grid, origin: int, channel: int, least: float) -> float:
    """The lowest reading ever if readings pile up on it, as dry cells do at -32 dBZ; or else
    zero if none was negative.
    """
    if least != 0:
        stride = slice(None, None, math.ceil(math.sqrt(math.prod(data.shape[1:3])) / 256))
        recent = data.window(origin, range(-_RECENT, 0))[:, stride, stride, channel]
        above, ties = recent[recent > least], np.count_nonzero(recent == least)
        if len(above) and ties > max(OFTEN * len(above), PILE * (above == above.min()).sum()):
            return least
    return 0.0 if least >= 0 else -math.inf
