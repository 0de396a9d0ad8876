"""Hours and weekdays at which a series regularly has no reading, such as a shop's nights."""

import numpy as np

from foreframe.core.calendar import CYCLE_SECONDS, DAY, MONDAY
from foreframe.data.series import Cases, Series
from foreframe.models.series.histories import BATCH_VALUES, SeriesRecord, recent

_WEEKS, _MOST_STEPS = 10, 100_000  # that are looked at
_FEWEST_TURNS = {"day": 3, "week": 2}  # how often a slot must have come round
_RARELY = 8  # a slot is still absent with a reading in one of this many turns
_EVIDENCE = 200  # times as many slots are empty as random gaps would leave


def absent_steps(
    data: Series, cases: Cases, record: SeriesRecord, horizon: int, back: int = 0
) -> np.ndarray:
    """(cases, leads, targets): true where the time of day or of the week is one with no readings.

    Gaps at random must not count, so the empty slots have to be far more than the share of gaps
    in the other slots explains. With `back`, that many steps before the origin come first.
    """
    absent = np.zeros((len(cases), back + horizon, len(data.targets)), bool)
    step = data.clock.seconds
    if not step <= DAY:
        return absent
    spans = cases.origins[:, None] - record.age
    case, target = np.nonzero((record.readings >= 2) & (spans - record.readings >= 2))
    steps = int(min(_WEEKS * 7 * DAY / step, _MOST_STEPS, cases.origins.max()))
    cycles = [c for c, turns in _FEWEST_TURNS.items() if step < CYCLE_SECONDS[c] < steps * step]
    for place, some in (
        cases[case].batches(BATCH_VALUES // (steps + back + horizon)) if cycles else ()
    ):
        read = ~np.isnan(recent(data, some, target[place], steps))
        # Only the steps from the first reading to the last say anything.
        due = np.logical_or.accumulate(read, axis=1)
        due &= np.logical_or.accumulate(read[:, ::-1], axis=1)[:, ::-1]
        times = data.clock.local(data.times(some, -max(steps, back), horizon))
        microseconds = (times - MONDAY).astype(np.int64)
        for cycle in cycles:
            slots = microseconds % round(CYCLE_SECONDS[cycle] * 1e6) // round(step * 1e6)
            empty = _empty_slots(slots[:, -steps - horizon : -horizon], due, read, cycle, step)
            asked = slots[:, -back - horizon :]
            absent[case[place], :, target[place]] |= np.take_along_axis(empty, asked, 1)
    return absent


def _empty_slots(
    slots: np.ndarray, due: np.ndarray, read: np.ndarray, cycle: str, step: float
) -> np.ndarray:
    """(rows, slots of the cycle), from the slot of each of (rows, steps) past steps."""
    count = int(CYCLE_SECONDS[cycle] / step) + 1
    numbered = slots + count * np.arange(len(slots))[:, None]
    turns, readings = (
        np.bincount(numbered[marks], minlength=count * len(slots)).reshape(-1, count)
        for marks in (due, read)
    )
    judged = turns >= _FEWEST_TURNS[cycle]
    allowed = turns // _RARELY
    empty = judged & (readings <= allowed)
    others = judged & ~empty
    gaps = ((turns - readings).sum(axis=1, where=others) + 1) / (
        turns.sum(axis=1, where=others) + 2
    )
    # An upper bound on the chance that random gaps leave a slot with so few readings.
    by_chance = np.exp(allowed * np.log(turns + 1) + (turns - allowed) * np.log(gaps[:, None]))
    regular = empty.sum(axis=1) >= _EVIDENCE * by_chance.sum(axis=1, where=judged)
    return np.asarray(empty & regular[:, None])
