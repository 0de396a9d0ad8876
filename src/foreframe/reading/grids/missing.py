"""Values that are no readings though the file does not say so: codes, and infinities.

The rule for codes is that of tables. A map's codes are judged by the readings of their own frame,
of the frames just before it and of the first frame, and so never by a later one.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from foreframe.core.quantities import Quantity
from foreframe.data.grid import WHOLE, Frames
from foreframe.errors import InputError
from foreframe.reading.grids.frames import Key, LazyFrames
from foreframe.reading.tables.codes import FILL_VALUE, LARGEST, code_positions, is_customary

_RECENT_CELLS = 2**20  # in the frames before that count: one of a large map, all of a small one


class MaskedFrames(LazyFrames):
    """Frames in the order of time, with NaN for each code as they are read."""

    def __init__(
        self, frames: Frames, stated: Sequence[str], quantities: Sequence[Quantity | None]
    ) -> None:
        try:
            self._named = [float(code) for code in stated if code.lower() != "none"]
        except ValueError as error:
            raise InputError(f"--missing takes numbers for maps, such as -9999: {error}") from None
        self._frames, self._quantities, self._guess = frames, quantities, not stated
        self.shape, self.dtype = frames.shape, frames.dtype
        self.codes = set(self._named)  # all that were met so far
        self._recent = max(1, _RECENT_CELLS // (self.shape[1] * self.shape[2]))
        # The lowest and highest ordinary value of each frame, found when a code needs judging.
        self._ranges = np.full((self.shape[0], self.shape[3], 2), np.nan)
        self._is_surveyed = np.zeros(self.shape[0], bool)
        self._first_codes: list[np.ndarray] = []

    def box(self, key: Key) -> np.ndarray:
        values = masked = self._frames[key]
        for channel in range(self.shape[3]):
            gaps = self._gaps(values[..., channel], key[0].start, channel)
            if gaps is not None and gaps.any():
                if masked is values:  # which may be the caller's own array
                    masked = values.astype(np.result_type(values.dtype, np.float32))
                masked[..., channel][gaps] = np.nan
        return masked

    def _gaps(self, values: np.ndarray, start: int, channel: int) -> np.ndarray | None:
        """Where (time, y, x) values from frame `start` on are no readings; None if nowhere."""
        ends = _extremes(values)
        # A code lies beyond every reading, so only frames with an odd extreme can hold one.
        suspects = np.flatnonzero(is_customary(ends).any(axis=1) & self._guess)
        overflows = bool((np.abs(ends) > LARGEST).any())
        if not (self._named or overflows or len(suspects)):
            return None
        gaps = np.abs(values) > np.float64(LARGEST) if overflows else np.zeros(values.shape, bool)
        with np.errstate(over="ignore"):
            for code in self._named:
                gaps |= values == np.result_type(values.dtype, np.float32).type(code)
        if len(suspects):
            some = _capped(values[suspects])
            for code in _codes_in(some):
                holds = (hits := some == code).any(axis=(1, 2))
                is_gap = self._is_gap(float(code), start + suspects[holds], channel)
                gaps[suspects[holds][is_gap]] |= hits[holds][is_gap]
                self.codes |= {float(code)} if is_gap.any() else set()
        return gaps

    def _is_gap(self, code: float, frames: np.ndarray, channel: int) -> np.ndarray:
        """Whether the code stands for a gap in each of these frames."""
        start, stop = max(frames[0] - self._recent, 0), frames[-1] + 1
        self._survey(0, 1)
        self._survey(start, stop)
        recent = pd.DataFrame(self._ranges[start:stop, channel]).rolling(self._recent + 1, 1)
        low, high = (end.to_numpy()[frames - start] for end in (recent[0].min(), recent[1].max()))
        # For each frame, a short series of all that the rule may know, which ends in the code.
        series = np.full((len(frames), 6), code)
        series[:, :2], series[:, 3], series[:, 4] = self._ranges[0, channel], low, high
        if code not in self._first_codes[channel]:
            series[:, 2] = np.nan
        if self.shape[1] * self.shape[2] > 1:  # a whole map of one code is an outage
            series[np.isnan(series[:, 0]) & np.isnan(low), 3:5] = 0
        bounds = np.arange(0, series.size + 1, 6)
        found = code_positions(series.ravel(), bounds, self._quantities[channel])
        return np.isin(bounds[1:] - 1, found)

    def _survey(self, start: int, stop: int) -> None:
        for first in range(start, stop, self._recent):
            times = slice(first, min(first + self._recent, stop))
            if self._is_surveyed[times].all():
                continue
            channels = np.moveaxis(_capped(self._frames[times, WHOLE, WHOLE]), -1, 0)
            for channel, values in enumerate(channels):
                ordinary = np.where(is_customary(values), np.float32("nan"), values)
                self._ranges[times, channel] = _extremes(ordinary)
            if first == 0:
                self._first_codes = [_codes_in(values[0]).astype(float) for values in channels]
            self._is_surveyed[times] = True


def _extremes(values: np.ndarray) -> np.ndarray:
    """(time, 2): the lowest and highest of (time, y, x) values, NaN aside."""
    ends = [extreme.reduce(values, axis=(1, 2)) for extreme in (np.fmin, np.fmax)]
    return np.stack(ends, axis=1, dtype=float)


def _capped(values: np.ndarray) -> np.ndarray:
    """With all fill values as one, since a damaged file can hold millions of different ones."""
    if values.dtype.kind != "f" or values.dtype.itemsize < 4:
        return values
    return np.clip(values, -10 * FILL_VALUE, 10 * FILL_VALUE)


def _codes_in(values: np.ndarray) -> np.ndarray:
    return pd.unique(values[is_customary(values)])
