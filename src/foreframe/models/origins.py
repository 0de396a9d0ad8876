"""From a caller's `origin` and `until` to the data that is known, and the steps to forecast."""

import re
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from numbers import Integral

import numpy as np
import pandas as pd

from foreframe.core.calendar import DAY
from foreframe.core.settings import is_number
from foreframe.core.wording import counted
from foreframe.data.clock import Clock, canonical
from foreframe.data.grid import Grid
from foreframe.data.options import spelled
from foreframe.data.series import Cases, Series
from foreframe.errors import InputError
from foreframe.forecasts.series import SeriesForecast
from foreframe.models.leads import MOST_STEPS, Horizon, Leads, leads_of, with_rounding_noted
from foreframe.models.series.histories import SeriesRecord

Moment = str | date | np.datetime64 | int | None

_DAYS_AHEAD = {"today": 0, "tomorrow": 1}
_NOTHING = "there is no reading before the origin, {}; make it later"
_CUT = "the origin, {}, is before the last row; no reading from then on is used"


@dataclass(frozen=True)
class Span:
    """What one call forecasts, and from what."""

    data: Series | Grid  # with no reading from the origin on
    leads: tuple[int, ...]  # of series, from each one's origin; of a grid, from its last frame
    origins: np.ndarray  # (series,) the position of the first step to forecast
    horizons: np.ndarray  # (series,) fewer than the leads where a series reaches `until` sooner

    @property
    def reach(self) -> tuple[int, ...]:
        """The leads that a model is asked for, counted from the last reading of most series."""
        if isinstance(self.data, Grid):
            return self.leads
        delay = max(int(np.median(self.origins - self.data.lengths)), 0)
        return tuple(range(1, min(delay + len(self.leads), MOST_STEPS) + 1))

    @property
    def steps(self) -> int:
        """How many steps a model works out, those between a last reading and the origin too."""
        if isinstance(self.data, Grid):
            return len(self.leads)
        delays = np.maximum(self.origins - self.data.lengths, 0)
        return int(delays[delays <= MOST_STEPS].sum()) + len(self.data) * len(self.leads)

    def cut(self, forecast: SeriesForecast) -> SeriesForecast:
        """The forecast without the steps from `until` on."""
        if (self.horizons >= len(self.leads)).all():
            return forecast
        past = np.arange(len(self.leads))[:, None] >= self.horizons[:, None, None]
        made = forecast.made & (self.horizons > 0)[:, None]
        return replace(forecast, made=made, absent=forecast.absent | past)


def span_of(
    data: Series | Grid,
    horizon: Horizon,
    leads: Leads,
    default: tuple[int, ...],
    origin: Moment = None,
    until: Moment = None,
) -> Span:
    """The steps from `origin`, or else from each last reading, up to but not including `until`."""
    clock = data.clock
    if until is not None and (horizon is not None or leads is not None):
        raise InputError("until takes the place of a horizon or leads; give one of them")
    start, stop = moment(clock, origin, "origin"), moment(clock, until, "until")
    if start is not None and leads is None and (days := _whole_days(clock, horizon)):
        # The day of a clock change has 23 or 25 hours.
        stop = clock.instants(clock.local(start) + np.timedelta64(days, "D"))
    if isinstance(data, Series):
        firsts, origins = data.starts, data.lengths
    else:
        firsts, origins = data.times[-1:], np.array([1])
    if start is not None:
        origins = steps_before(clock, firsts, start)
        data = _frames_before(data, start) if isinstance(data, Grid) else _reaching(data, start)
    if stop is None:
        data = with_rounding_noted(data, horizon)
        steps = leads_of(data, horizon, leads, default)
        horizons = np.full(len(origins), steps[-1])
    else:
        horizons = steps_before(clock, firsts, stop) - origins
        if horizons.max() < 1:
            (first,) = clock.captions(clock.advance(firsts, origins).min())
            raise InputError(f"until is {until}, but the forecast starts at {first}; make it later")
        steps = leads_of(data, int(horizons.max()), None)
    if isinstance(data, Series):
        return Span(data, steps, np.maximum(origins, 0), horizons)
    if start is not None:
        delay = int(steps_before(clock, data.times[-1:], start)[0]) - 1
        steps = leads_of(data, None, [delay + lead for lead in steps])
    return Span(data, steps, origins, horizons)


def moment(clock: Clock, given: Moment, name: str) -> np.ndarray | None:
    """A caller's time, as the clock keeps times. One with no offset is in the data's own zone."""
    if given is None:
        return None
    if clock.freq is None:
        if is_number(given, Integral) or re.fullmatch(r"-?\d{1,15}", str(given)):
            return np.asarray(int(str(given)))
        raise InputError(
            f'{name} is "{given}", but the data has no times; give a step number, '
            "or pass --start-time and --freq"
        )
    zone = None if clock.guessed else clock.timezone
    time = _timestamp(given, zone, name)
    if time.tz is None:
        return np.asarray(clock.instants(np.asarray(time.as_unit("us").to_datetime64())))
    if zone is None:
        raise InputError(
            f'{name} "{given}" has an offset from UTC, and the data has none; '
            "leave it out, or pass --timezone"
        )
    return np.asarray(time.tz_convert(None).as_unit("us").to_datetime64())


def _timestamp(given: Moment, zone: str | None, name: str) -> pd.Timestamp:
    word = str(given).strip().lower()
    if word == "now" or word in _DAYS_AHEAD:
        # Data with no zone is taken to keep this machine's time.
        now = pd.Timestamp(datetime.now(UTC)).tz_convert(zone) if zone else pd.Timestamp.now()
        if word == "now":
            return now
        return now.tz_localize(None).normalize() + timedelta(days=_DAYS_AHEAD[word])
    time = pd.NaT
    if isinstance(given, date | np.datetime64):
        time = pd.Timestamp(given)
    elif isinstance(given, str) and re.match(r"\d{4}", word):
        time = pd.to_datetime(given.strip(), format="ISO8601", errors="coerce")
    if not isinstance(time, pd.Timestamp):
        raise InputError(
            f'{name} is "{given}"; give a time such as 2025-03-01 or "2025-03-01 06:00", '
            'or "now", "today" or "tomorrow"'
        )
    return time


def _whole_days(clock: Clock, horizon: Horizon) -> int:
    """The days in a horizon such as `2d`, where the steps are shorter than a day; else 0."""
    text = spelled(horizon)
    if not clock.seconds < DAY or not re.fullmatch(r"\s*\d{1,5}\s*[dDwW][A-Za-z]*\s*", text):
        return 0
    return round(Clock(canonical(text)).seconds / DAY)


def steps_before(clock: Clock, firsts: np.ndarray, time: np.ndarray) -> np.ndarray:
    """For series that begin at `firsts`: the position of the first step at or after `time`."""
    nearest = clock.steps_to(firsts, np.full(len(firsts), time))
    return np.asarray(nearest + (clock.advance(firsts, nearest) < time))


def known_before(data: Series, time: np.ndarray) -> Series:
    """The series as they were known just before `time`, with a note if that leaves any row out."""
    clock = data.clock
    known = steps_before(clock, data.starts, time)
    if data.options.aggregate and not (clock.freq and clock.labels_last_day):
        # A period that is labelled by its start, and is still open, holds later readings too.
        known = known - (clock.advance(data.starts, known) > time)
    if (known < data.lengths).any():
        known = np.clip(known, 0, data.lengths)
        silence = SeriesRecord.of(data, Cases(np.arange(len(data)), known)).age.min(axis=1)
        data = data.until(np.maximum(known - silence, 0).astype(np.int64))
        data = replace(data, notes=(*data.notes, _CUT.format(*clock.captions(time))))
    if not data.lengths.any():
        raise InputError(_NOTHING.format(*clock.captions(time)))
    return replace(data, table_end=None)


def _reaching(data: Series, time: np.ndarray) -> Series:
    """`known_before`, with a note on the gap from the last readings to `time`."""
    data = known_before(data, time)
    delays = (steps_before(data.clock, data.starts, time) - data.lengths)[data.lengths > 0]
    if delays.min() > MOST_STEPS:
        raise InputError(
            f"the origin, {data.clock.captions(time)[0]}, is more than {MOST_STEPS:,} steps after "
            "the last reading; make it earlier"
        )
    if delay := int(delays[delays <= MOST_STEPS].max()):
        most = "up to " * (len(data) > 1) + counted(delay, "step")
        note = f"the forecast reaches across {most} with no reading before its origin"
        return replace(data, notes=(*data.notes, note))
    return data


def _frames_before(data: Grid, time: np.ndarray) -> Grid:
    (caption,), count = data.clock.captions(time), int(np.count_nonzero(data.times < time))
    if not count:
        raise InputError(_NOTHING.format(caption))
    if (data.times[:count] >= time).any():
        raise InputError("these maps are of several places; with an origin, forecast each alone")
    notes = data.notes + (_CUT.format(caption),) * (count < len(data))
    return replace(data.until(count), notes=notes)
