"""The spans of time that `reduce` works over: the horizon, or each day, week or month."""

from datetime import timedelta

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from foreframe.core.calendar import DAY, MONDAY
from foreframe.data.clock import Clock, canonical
from foreframe.data.options import spelled
from foreframe.errors import InputError

Per = int | str | timedelta | None

_MONTHS = {"M": 1, "Q": 3, "Y": 12}


def span_starts(clock: Clock, times: np.ndarray, per: Per) -> np.ndarray:
    """For the (cases, leads) times of forecast steps, the time at which each one's span begins.

    With no `per`, a case's span is its whole horizon, and a count of steps cuts that into pieces.
    Durations follow the local calendar: days begin at midnight, weeks on Monday (`W-SAT` ends them
    on Saturday), and multiples such as `3D` count from the span of the earliest step.
    """
    if isinstance(per, timedelta | np.timedelta64):
        per = spelled(per)
    if per is None or not isinstance(per, str) or per.strip().isdigit():
        size = times.shape[1] if per is None else count_steps(clock, per, "per")
        return times[:, np.arange(times.shape[1]) // size * size]
    span = Clock(canonical(per))
    if clock.freq is None:
        raise InputError(f'per is "{per}", but the data has no times; give a count of steps')
    if span.seconds < 0.99 * clock.seconds:
        raise InputError(f'per is "{per}", shorter than a step of {clock.freq}; give a longer one')
    distinct, places = np.unique(times, return_inverse=True)
    local = clock.local(distinct)
    starts = _floored(local, span, per)
    if span.seconds < DAY:  # the hour that a clock repeats in autumn is two hours
        return np.asarray((distinct - (local - starts))[places])
    return np.asarray(clock.instants(starts)[places])


def partial_span_notes(clock: Clock, times: np.ndarray, per: Per) -> list[str]:
    """Say if the forecast begins or ends inside a span.

    `times` is (cases, 4): the step before the forecast, its first and last, and the step after it.
    """
    if not isinstance(per, str) or per.strip().isdigit():
        return []
    spans = span_starts(clock, times, per)
    ends = {"first": spans[:, 0] == spans[:, 1], "last": spans[:, 2] == spans[:, 3]}
    cut = " and the ".join(name for name, shared in ends.items() if shared.any())
    note = f"the forecast covers only part of the {cut} {per}; each figure is of the forecast steps"
    return [f"{note} alone"] if cut else []


def count_steps(clock: Clock, length: int | str | timedelta, name: str) -> int:
    """The steps in the option of this name, given as a count or a duration."""
    try:
        return clock.steps_in(length)
    except InputError as error:
        raise InputError(str(error).replace("the horizon", name)) from None


def _floored(local: np.ndarray, span: Clock, per: str) -> np.ndarray:
    """The wall-clock start of the span around each of these rising wall-clock times."""
    offset = to_offset(span.freq)
    unit = offset.rule_code.partition("-")[0]
    size: np.timedelta64
    if unit[0] in _MONTHS:
        # Quarters and years are named by their first month (QS-APR) or their last (QE-MAR).
        named = getattr(offset, "startingMonth", None) or getattr(offset, "month", None) or 1
        size, anchor = np.timedelta64(_MONTHS[unit[0]], "M"), np.datetime64("1970-01")
        anchor, times = anchor + named - unit.endswith("S"), local.astype("datetime64[M]")
    elif unit == "W":
        size, times = np.timedelta64(7, "D"), local
        anchor = MONDAY + np.timedelta64(offset.weekday + 1, "D")
    elif unit == "D" or isinstance(offset, pd.offsets.Tick):
        size, times, anchor = np.timedelta64(1, "D"), local, MONDAY
    else:
        raise InputError(f'per is "{per}"; give hours, days, weeks, months, quarters or years')
    first = times[0] - (times[0] - anchor) % size
    length = offset.n * size
    if isinstance(offset, pd.offsets.Tick):
        length = np.timedelta64(offset.nanos // 1000, "us")
    return np.asarray((first + (times - first) // length * length).astype(local.dtype))
