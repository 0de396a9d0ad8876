"""Putting frames on an even step."""

from dataclasses import dataclass

import numpy as np

from foreframe.core.wording import counted
from foreframe.data.clock import Clock
from foreframe.data.options import ReadOptions
from foreframe.errors import InputError
from foreframe.reading.tables.slots import even_slots
from foreframe.reading.tables.start import given_clock
from foreframe.reading.tables.zones import checked_zone

_MOST_STEPS_A_FRAME, _ANY_STEPS = 100, 5_000


@dataclass(frozen=True)
class FrameTimes:
    """An even time axis, and where on it the frames of a source fall."""

    clock: Clock
    times: np.ndarray  # (slots,)
    order: np.ndarray  # the frames that have a time, earliest first
    slots: np.ndarray  # for each of those
    notes: tuple[str, ...] = ()


def consecutive(frames: int, options: ReadOptions) -> FrameTimes:
    """Frames one step apart: from `start_time` if that is given, otherwise numbered from 0."""
    steps = np.arange(frames)
    if options.start_time is None and options.freq is None:
        return FrameTimes(Clock(), steps, steps, steps)
    if options.start_time is None or options.freq is None:
        raise InputError("to give the frames times, pass both --start-time and --freq")
    clock, first = given_clock(options.start_time, options.freq, options.timezone)
    return FrameTimes(clock, clock.advance(first, steps), steps, steps)


def placed(stamps: np.ndarray, zone: str | None, options: ReadOptions) -> FrameTimes:
    """Frames at these times, or at these step numbers."""
    dated = stamps.dtype.kind == "M"
    order = np.argsort(stamps, kind="stable")
    order = order[~np.isnat(stamps[order])] if dated else order
    if options.aggregate and not options.freq:
        raise InputError("--aggregate resamples to a step; give that with --freq")
    if not len(order) or (dated and stamps[order[0]] == stamps[order[-1]] and not options.freq):
        raise InputError("the frames have no two different times to show the step; pass --freq")
    times = stamps[order]
    if dated:
        found = even_slots(times, zone and checked_zone(zone), options.freq, options.aggregate)
        clock, start, slots, moved = found.clock, found.starts[0], found.slots, found.moved.sum()
    else:
        step = max(np.gcd.reduce(times - times[0]), 1)
        clock, start, slots, moved = Clock(), times[0] // step, (times - times[0]) // step, 0
    if slots[-1] > max(_MOST_STEPS_A_FRAME * len(slots), _ANY_STEPS):
        gap = np.diff(slots).argmax()
        before, after = clock.index(times[gap : gap + 2])
        raise InputError(
            f"no frame lies between {before} and {after}, a gap of {slots[gap + 1] - slots[gap]:,} "
            "steps; leave out the stray frames, or correct their times"
        )
    undated, whole = len(stamps) - len(order), _in_whole_steps(slots, options.aggregate)
    order, slots = order[whole], slots[whole]
    start, slots = clock.advance(start, slots[0]), slots - slots[0]
    filled = len(np.unique(slots))
    repeats = 0 if options.aggregate else len(slots) - filled
    repairs = {
        "left out {} with no time": undated,
        "left out {} from steps that the data covers only in part": np.count_nonzero(~whole),
        "moved {} to the nearest step": moved,
        "averaged {} with another of the same time": repeats,
        "found {} missing": slots[-1] + 1 - filled,
    }
    notes = tuple(text.format(counted(count, "frame")) for text, count in repairs.items() if count)
    return FrameTimes(clock, clock.advance(start, np.arange(slots[-1] + 1)), order, slots, notes)


def _in_whole_steps(slots: np.ndarray, aggregate: str | None) -> np.ndarray:
    """Which frames to resample. A part of a step spoils any sum, and the mean at either end."""
    _, members, counts = np.unique(slots, return_inverse=True, return_counts=True)
    whole = counts >= 0.9 * np.sort(counts)[len(counts) // 2]  # February has 0.903 of March's days
    if aggregate == "mean":
        whole[1:-1] = True
    return np.asarray(whole[members] | (aggregate not in ("mean", "sum")))
