"""Where each step of a series falls in its cycles and in the calendar."""

from typing import NamedTuple

import numpy as np

from foreframe.core.calendar import DAY, cyclic, is_off
from foreframe.core.periods import SHORTEST_CONTEXT, calendar_periods, choose_periods

CALENDAR_FEATURES = 6

_WEEK = 7 * DAY
LONGEST_CALENDAR_STEP = _WEEK / 5  # a business day; longer steps have no weekday


class Timeline(NamedTuple):
    """When the steps fall. Each array is (batch, context + leads)."""

    step_seconds: float  # NaN without a calendar
    wall_seconds: np.ndarray  # on the local clock, since a Monday's midnight; or else step numbers
    holidays: np.ndarray


def cycle_inputs(
    values: np.ndarray, leads: np.ndarray, timeline: Timeline
) -> dict[str, np.ndarray]:
    """The decoder's `slots`, `periods` and `calendar` for (batch, context) values."""
    context, step = values.shape[1], timeline.step_seconds
    seen = np.isfinite(values)
    lengths = context - seen.argmax(axis=1)
    implied = calendar_periods(step)
    periods = choose_periods(values, lengths, implied)
    steps = np.concatenate([np.broadcast_to(np.arange(-context, 0), values.shape), leads - 1], 1)
    slots = np.empty((len(values), 3, steps.shape[1]), np.int64)
    # The day and the week keep to the local clock when it changes; other cycles do not.
    wall, local = timeline.wall_seconds, steps
    if step < DAY:
        local = np.rint((wall - wall[:, context - 1, None]) / step) - 1
    for view, period in zip((0, 2), periods.T[..., None], strict=True):
        counted = np.where(np.isin(period, implied), local, steps)
        slots[:, view] = _slots(counted, period, lengths[:, None])
    slots[:, 1] = slots[:, 0]
    calendar = np.zeros((len(values), 1 + leads.shape[1], CALENDAR_FEATURES), np.float32)
    if 60 <= step <= LONGEST_CALENDAR_STEP:
        off, main = is_off(wall, timeline.holidays), periods[:, :1]
        room = np.maximum(lengths[:, None], SHORTEST_CONTEXT)
        by_kind = (main == implied[0]) & (main % 1 == 0) & (2 * main <= room)
        # Days off get slots of their own; at a step of a day, all working days share one.
        slots[:, 1] = np.where(
            by_kind, off if step >= DAY else slots[:, 0] + off * main, slots[:, 0]
        )
    if step <= LONGEST_CALENDAR_STEP:
        calendar[:] = _calendar(wall[:, context - 1 :], timeline.holidays[:, context - 1 :], step)
    return {"slots": slots, "periods": periods.astype(np.float32), "calendar": calendar}


def _calendar(wall: np.ndarray, holidays: np.ndarray, step: float) -> np.ndarray:
    """The time of day and of the week as sines and cosines; a day off; a holiday."""
    angles = cyclic(wall[..., None] / [DAY, _WEEK] % 1)
    angles[..., :2] *= step < DAY
    return np.dstack([angles, is_off(wall, holidays), holidays])


def _slots(steps: np.ndarray, period: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A slot for each step of a cycle; finer ones where a short cycle ends between two steps."""
    whole = np.rint(period)
    finer = np.where(whole == period, 1, np.clip(np.minimum(48, lengths / 8) // period, 1, 8))
    count = whole * finer
    places = np.floor(steps * (count / period) + 0.5)
    return np.asarray(places - count * np.floor(places / count))
