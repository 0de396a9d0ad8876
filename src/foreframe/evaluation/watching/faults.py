"""Whether a sensor is silent, stuck or abnormal. Each is judged by the sensor's own history.

Every check gives a reason in words for each sensor that fails it, by series and target.
"""

from collections.abc import Callable

import numpy as np

from foreframe.core.bounds import OFTEN
from foreframe.core.calendar import season
from foreframe.core.circle import unwrapped
from foreframe.core.wording import counted, duration, reading
from foreframe.data.series import Cases, Series
from foreframe.forecasts.series import SeriesForecast
from foreframe.models.series.absences import absent_steps
from foreframe.models.series.histories import (
    BATCH_VALUES,
    RECENT,
    SeriesRecord,
    recent,
    whole_history,
)

Reasons = dict[tuple[int, ...], str]

_MISSED_GAPS = 3  # usual gaps between readings that make a silence
_MOST_WEEK_STEPS = 20_000  # that are searched for regular absences
_FEWEST_RUNS = 10  # of equal readings, which show how often a sensor changes
_SHORTEST_RUN, _LONG_RUN = 8, 2  # in readings, and in the sensor's own long runs
_FEWEST_READINGS = 12  # before a forecast is trusted to say what is abnormal
_MISS = 2  # times as far from the median as the 1% or 99% quantile is


def silent(data: Series, now: Cases, record: SeriesRecord, allowed: int | None) -> Reasons:
    """Sensors with no reading for `allowed` steps, or else for three of their usual gaps.

    Hours that regularly have no reading, such as a shop's nights, are not counted.
    """
    reasons: Reasons = {}
    clock = data.clock
    for series, target in np.argwhere(record.age >= (allowed or _MISSED_GAPS)).tolist():
        age = record.age[series, target]
        if np.isinf(age):
            reasons[series, target] = "has no reading"
        elif allowed or _is_overdue(data, now[series : series + 1], target, int(age)):
            (since,) = clock.captions(
                clock.advance(data.starts[series], now.origins[series] - int(age) - 1)
            )
            reasons[series, target] = (
                f"no reading for {duration(age, clock.seconds)}, since {since}"
            )
    return reasons


def _is_overdue(data: Series, now: Cases, target: int, age: int) -> bool:
    last = Cases(now.series, now.origins - age)
    read = ~np.isnan(recent(data, last, np.array([target]), RECENT)[0])
    ahead = min(age, _MOST_WEEK_STEPS)
    absent = absent_steps(data, last, SeriesRecord.of(data, last), ahead, back=RECENT)[0, :, target]
    due = np.cumsum(~absent | np.append(read, np.zeros(ahead, bool)))
    gaps = np.diff(due[:RECENT][read])
    # A few outages do not make long gaps usual, as they are for a sensor that reports on change.
    usual = np.quantile(gaps, 0.95, method="lower") if len(gaps) else 1
    return bool(due[-1] - due[RECENT - 1] >= _MISSED_GAPS * usual)


def stuck(data: Series, now: Cases, record: SeriesRecord) -> Reasons:
    """Sensors that have repeated one value for twice as long as they do in their calm spells."""
    reasons: Reasons = {}
    step = data.clock.seconds
    shortest = max(_SHORTEST_RUN, season(step) // 4)
    repeating = (record.last_change == 0) & (record.rises + record.falls >= _FEWEST_RUNS)
    for series, target in np.argwhere(repeating).tolist():
        history = whole_history(data, now, series, target)
        places = np.flatnonzero(~np.isnan(history))
        firsts = np.flatnonzero(np.diff(history[places], prepend=np.nan) != 0)
        runs, values = np.diff(firsts, append=len(places)), history[places[firsts]]
        (run, runs), (value, values) = (runs[-1], runs[:-1]), (values[-1], values[:-1])
        steps = places[-1] - places[firsts[-1]] + 1
        if run < _SHORTEST_RUN or steps < shortest or (value == 0 and _may_rest(values, runs)):
            continue
        # A sensor may dwell on one value, as at saturation, and so excuse a long run of that one.
        calm = np.quantile(runs[values != 0], 0.99, method="higher")
        if run >= _LONG_RUN * runs.max(initial=calm, where=values == value):
            reasons[series, target] = f"has read {reading(value)} for {duration(steps, step)}"
    return reasons


def _may_rest(values: np.ndarray, runs: np.ndarray) -> bool:
    """Whether zero is a state of rest: it is often read, or is the near end of the range."""
    return bool(
        runs[values == 0].sum() >= OFTEN * runs.sum() or 0 <= values.min() <= values.max() / 10
    )


def abnormal(
    data: Series, now: Cases, record: SeriesRecord, forecast: Callable[[Cases, int], SeriesForecast]
) -> Reasons:
    """Sensors whose newest reading is far outside what was forecast for it.

    A model soon follows a new level, so one forecast is made two steps before that reading, and
    another an hour or six steps before. An hourly job then sees any jump since its last run.
    A miss that is no larger than the sensor's large changes, such as a shower's start, is normal.
    """
    reasons: Reasons = {}
    hour = round(3600 / data.clock.seconds) if data.clock.freq else 0
    for lead in (min(max(hour, 6), 360), 2):  # the nearer forecast has the last word
        series, target = np.nonzero(record.readings >= _FEWEST_READINGS + lead)
        origins = now.origins[series] - record.age[series, target].astype(int) - lead
        if not len(series):
            continue
        distinct, case = np.unique(np.stack([series, origins]), axis=1, return_inverse=True)
        made = forecast(Cases(*distinct), lead)
        low, middle, high = made.at((0.01, 0.5, 0.99))[case, -1, target].T
        last = record.last[series, target]
        miss = np.where(made.limits.circular[case, target], unwrapped(last, middle), last) - middle
        far = np.flatnonzero((miss > _MISS * (high - middle)) | (miss < _MISS * (low - middle)))
        usual = _large_changes(data, Cases(series[far], origins[far]), target[far])
        for at in far[np.abs(miss[far]) > np.fmax(usual, 1e-6 * np.abs(last[far]))]:
            expected = " to ".join(dict.fromkeys(reading(each[at], 4) for each in (low, high)))
            reasons[series[at], target[at]] = (
                f"reads {reading(last[at])}, far {'above' if miss[at] > 0 else 'below'} the "
                f"{expected} that was forecast {counted(lead, 'step')} earlier"
            )
    return reasons


def _large_changes(data: Series, cases: Cases, targets: np.ndarray) -> np.ndarray:
    """(cases,) the size of change that one step in a hundred reaches."""
    sizes = np.zeros(len(cases))
    for place, some in cases.batches(BATCH_VALUES // RECENT):
        for row, history in enumerate(recent(data, some, targets[place], RECENT), place.start):
            if len(changes := np.abs(np.diff(history[~np.isnan(history)]))):
                sizes[row] = np.quantile(changes, 0.99, method="lower")
    return sizes
