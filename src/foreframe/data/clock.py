"""The step of a data set, and the arithmetic of times on it."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, cached_property
from numbers import Integral

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from foreframe.core.calendar import DAY, YEAR
from foreframe.data.options import spelled
from foreframe.errors import InputError, unreadable

_OUT_OF_RANGE = "a time zone holds only for the years 1 to 9999 ({cause}); check the dates"
_CYCLE = (np.datetime64("1800-01-01"), np.datetime64("2200-01-01"))
_SPELLINGS = {
    "M": "ME", "Q": "QE", "Y": "YE", "A": "YE", "AS": "YS", "BM": "BME", "BQ": "BQE", "SM": "SME",
    "H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "d": "D", "w": "W", "b": "B", "y": "YE",
    "m": "min", "mo": "MS", "sec": "s", "second": "s", "minute": "min", "hr": "h", "hour": "h",
    "hourly": "h", "day": "D", "daily": "D", "week": "W", "weekly": "W", "month": "MS",
    "monthly": "MS", "quarter": "QS", "quarterly": "QS", "year": "YS", "yearly": "YS", "min": "min",
}  # fmt: skip
_CALENDAR_SECONDS = {
    "D": DAY, "B": DAY * 7 / 5, "W": 7 * DAY, "SM": YEAR / 24, "M": YEAR / 12, "BM": YEAR / 12,
    "Q": YEAR / 4, "BQ": YEAR / 4, "Y": YEAR, "BY": YEAR,
}  # fmt: skip


def canonical(freq: str) -> str:
    """Today's pandas alias for a step, however it is spelled: `60min`, `1H` and `hour` are `h`."""

    def respell(match: re.Match[str]) -> str:
        word = match[0]
        long_form = word.lower().removesuffix("s") if len(word) > 2 else word
        return _SPELLINGS.get(long_form, word)

    head, dash, anchor = freq.replace(" ", "").partition("-")
    try:
        offset = to_offset(head and re.sub("[A-Za-z]+", respell, head) + dash + anchor.upper())
        if isinstance(offset, pd.offsets.Tick) and offset.rule_code != "D":
            offset = to_offset(pd.Timedelta(offset.nanos))
            if offset.rule_code == "D":  # pandas 2 takes 24 hours for a day of the calendar
                offset = pd.offsets.Hour(24 * offset.n)
        if offset.n > 0 and Clock(offset.freqstr).seconds >= 1e-6:
            return str(offset.freqstr)
    except (ValueError, KeyError, OverflowError):
        pass
    raise InputError(f'"{freq}" is not a step or duration; write it like 30s, 5min, 1h, 2d or MS')


@cache
def _anchors_of_cycle(unit: str) -> np.ndarray:
    """For each day of 400 years, whether a step of this unit can fall on it."""
    dates = pd.date_range(_CYCLE[0], _CYCLE[1] - 1, freq=unit).to_numpy().astype("datetime64[D]")
    return np.isin(np.arange(*_CYCLE), dates)


@dataclass(frozen=True)
class Clock:
    """Evenly spaced times.

    Times are `datetime64[us]` arrays: UTC where `timezone` is set, otherwise as written. Steps of
    hours or less are real durations; days, weeks and months follow the local calendar. A clock
    with no `freq` counts plain int64 step numbers.
    """

    freq: str | None = None  # a `canonical` alias
    timezone: str | None = None  # an IANA name or a fixed offset such as "+01:00"
    guessed: bool = False  # only the zone's changes are known, so times are shown with no offset

    @cached_property
    def _offset(self) -> pd.offsets.BaseOffset:
        assert self.freq is not None
        return to_offset(self.freq)

    @cached_property
    def _fixed(self) -> bool:
        return isinstance(self._offset, pd.offsets.Tick) and self._offset.rule_code != "D"

    @cached_property
    def seconds(self) -> float:
        """The usual length of a step; NaN for plain step numbers."""
        if self.freq is None:
            return float("nan")
        if self._fixed:
            return self._offset.nanos / 1e9
        unit = re.sub("(?<=.)[SE]$", "", self._offset.rule_code.partition("-")[0])
        return _CALENDAR_SECONDS[unit] * self._offset.n

    @property
    def labels_last_day(self) -> bool:
        """Whether a period goes by its last day, as pandas' weeks and month ends do."""
        unit = self._offset.rule_code.partition("-")[0]
        return bool(unit == "W" or unit.endswith("E"))

    def advance(self, times: np.ndarray, steps: np.ndarray | int) -> np.ndarray:
        """The times `steps` later, or earlier where negative. The arguments broadcast."""
        times, steps = np.asarray(times), np.asarray(steps)
        if self.freq is None:
            return np.asarray(times + steps)
        if self._fixed:
            return np.asarray(times + steps * np.timedelta64(self._offset.nanos // 1000, "us"))
        return self.instants(self._advance_dates(self.local(times), steps * self._offset.n))

    def steps_to(self, first: np.ndarray, times: np.ndarray) -> np.ndarray:
        """How many steps each of (n,) times lies after `first`, () or (n,), to the nearest."""
        if self.freq is None:
            return np.asarray(times - first)
        rough = np.rint((times - first) / np.timedelta64(1, "s") / self.seconds).astype(int)
        if self._fixed:
            return np.asarray(rough)
        near = np.arange(-2, 3)  # steps differ in length, as from Friday to Monday
        misses = np.abs(
            self.advance(np.asarray(first)[..., None], rough[:, None] + near) - times[:, None]
        )
        return np.asarray(rough + near[misses.argmin(axis=1)])

    def _advance_dates(self, local: np.ndarray, units: np.ndarray) -> np.ndarray:
        name = self._offset.rule_code
        if name == "D" or name.startswith("W"):
            return np.asarray(local + units * np.timedelta64(1 if name == "D" else 7, "D"))
        if not local.size or not units.size:
            return np.asarray(local + units * np.timedelta64(0, "D"))
        # Each time keeps its distance from the anchor before it, such as the 15th of each month.
        unit_days = self.seconds / self._offset.n / DAY
        reach = np.array([min(units.min(), 0) - 3, max(units.max(), 0) + 3]) * unit_days * 1.01
        days = local.astype("datetime64[D]")
        anchors = self._anchors(days.min() + int(reach[0]), days.max() + int(reach[1]))
        place = np.searchsorted(anchors, days, side="right") - 1
        last = anchors[place + units + 1] - 1  # February has no 30th
        moved = np.minimum(anchors[place + units] + (days - anchors[place]), last)
        return np.asarray(moved + (local - days))

    def _anchors(self, first: np.datetime64, last: np.datetime64) -> np.ndarray:
        days = np.arange(first, last + 1)
        if self._offset.rule_code == "B":
            return days[np.is_busday(days)]
        # The Gregorian calendar repeats every 400 years. One cycle serves dates outside the range
        # that pandas offsets can reach, such as a context of 2,000 yearly steps.
        is_anchor = _anchors_of_cycle(self._offset.rule_code)
        return days[is_anchor[(days - _CYCLE[0]).astype(int) % len(is_anchor)]]

    def local(self, times: np.ndarray) -> np.ndarray:
        """What a wall clock showed at these times."""
        if self.timezone in (None, "UTC"):
            return times
        return self._in_zone(times)[1].to_numpy().reshape(np.shape(times))

    def instants(self, local: np.ndarray) -> np.ndarray:
        """When a wall clock first showed these times; the inverse of `local`."""
        if self.timezone in (None, "UTC"):
            return local
        with unreadable(_OUT_OF_RANGE):
            zoned = pd.DatetimeIndex(local.ravel()).tz_localize(
                self.timezone, ambiguous=np.ones(local.size, bool), nonexistent="shift_forward"
            )
        return zoned.tz_convert(None).to_numpy().reshape(local.shape)

    def index(self, times: np.ndarray) -> pd.Index:
        """The times, flattened, as users see them: in the data's own zone."""
        if self.timezone is None or self.freq is None:
            return pd.Index(np.ravel(times))
        zoned, wall = self._in_zone(times)
        return wall if self.guessed else zoned

    def _in_zone(self, times: np.ndarray) -> tuple[pd.DatetimeIndex, pd.DatetimeIndex]:
        """The flattened times with their offsets, and without."""
        with unreadable(_OUT_OF_RANGE):
            zoned = pd.DatetimeIndex(np.ravel(times)).tz_localize("UTC").tz_convert(self.timezone)
            return zoned, zoned.tz_localize(None)

    def captions(self, times: np.ndarray) -> list[str]:
        """The times as labels, no finer than the step."""
        if self.freq is None:
            return [f"step {time}" for time in np.ravel(times)]
        face = " %H:%M:%S" if self.seconds < 60 else " %H:%M" if self.seconds < DAY else ""
        return list(self.index(times).strftime("%Y-%m-%d" + face))

    def steps_in(self, horizon: int | str | timedelta, round_up: bool = False) -> int:
        """A count of steps, from a count or from a duration such as `2d`."""
        if isinstance(horizon, timedelta | np.timedelta64):
            horizon = spelled(horizon)
        if isinstance(horizon, str) and re.fullmatch(r"\s*[-+]?\d+\s*", horizon):
            horizon = int(horizon)
        if isinstance(horizon, Integral) and not isinstance(horizon, bool) and horizon >= 1:
            return int(horizon)
        if not isinstance(horizon, str):
            raise InputError(f"the horizon is {horizon}; give 1 or more steps or a duration (2d)")
        duration = Clock(canonical(horizon))
        if self.freq is None:
            raise InputError(
                f'the horizon "{horizon}" is a duration, but the data has no times; '
                "give a count of steps, or pass --start-time and --freq"
            )
        if self._offset.rule_code == "B" and duration._offset.rule_code == "D":
            return max(1, round(duration._offset.n / self._offset.n))
        ratio = duration.seconds / self.seconds
        # Months have no exact length in days or weeks, so a near fit counts.
        exact = self.seconds < 28 * DAY and duration.seconds < 28 * DAY
        if round(ratio) < 1 or (exact and abs(ratio - round(ratio)) > 1e-9):
            if round_up and ratio > 0.01:  # less is a slip, such as 3m for three months
                return int(np.ceil(ratio))
            raise InputError(
                f'the horizon "{horizon}" is {ratio:.3g} steps of {self.freq}; '
                "give a whole number of steps"
            )
        return round(ratio)
