"""Putting frames on an even step."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreframe.clock import Clock, canonical
from foreframe.errors import InputError
from foreframe.options import ReadOptions


@dataclass(frozen=True)
class Timeline:
    """An even time axis, and where on it the frames of a source fall."""

    clock: Clock
    times: np.ndarray  # (slots,)
    order: np.ndarray  # the frames that have a time, earliest first
    slots: np.ndarray  # for each of those
    notes: tuple[str, ...] = ()

    @property
    def is_plain(self) -> bool:
        """Whether the frames are already one to a slot, in order."""
        return np.array_equal(self.order, self.slots) and len(self.order) == len(self.times)


def counted(frames: int, options: ReadOptions) -> Timeline:
    """Frames one step apart: from `start_time` if that is given, otherwise numbered from 0."""
    steps = np.arange(frames)
    if options.start_time is None and options.freq is None:
        return Timeline(Clock(), steps, steps, steps)
    if options.start_time is None or options.freq is None:
        raise InputError("to give frames their times, pass both --start-time and --freq")
    start = pd.Timestamp(options.start_time)
    clock = Clock(canonical(options.freq), options.timezone)
    return Timeline(clock, clock.advance(start.as_unit("us").to_numpy(), steps), steps, steps)


def placed(stamps: np.ndarray, zone: str | None, options: ReadOptions) -> Timeline:
    """Frames at these times."""
    order = np.argsort(stamps, kind="stable")
    stamps = stamps[order]
    step = np.diff(np.unique(stamps)).min()
    slots = ((stamps - stamps[0]) // step).astype(int)
    clock = Clock(canonical(f"{step.astype(int)}us")) if stamps.dtype.kind == "M" else Clock()
    return Timeline(clock, clock.advance(stamps[0], np.arange(slots[-1] + 1)), order, slots)
