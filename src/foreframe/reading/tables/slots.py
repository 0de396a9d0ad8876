"""Times as whole numbers of steps on a clock."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from foreframe.data.clock import Clock, canonical
from foreframe.reading.tables.stamps import DAY_MICROS, SECOND_MICROS
from foreframe.reading.tables.steps import asserted, clock_of, gaps_within, grain, usual_gap
from foreframe.reading.tables.zones import to_instants

_RECENT = 31  # the readings that set a series' phase, so that forecasts continue the latest one


@dataclass(frozen=True)
class Slots:
    """Where sorted times fall on a clock."""

    clock: Clock
    starts: np.ndarray  # (series,) the time of each series' slot 0
    slots: np.ndarray  # (times,) int64, never falling within a series
    moved: np.ndarray  # (times,) whether the time differs from its slot's


def even_slots(
    times: np.ndarray, zone: str | None, freq: str | None = None, aggregate: str | None = None
) -> Slots:
    """Slots for the sorted `datetime64[us]` times of one series, under the options of `read`."""
    series = np.zeros(len(times), np.int32)
    if freq and aggregate:
        return binned(times, series, Clock(canonical(freq), zone))
    gaps = gaps_within(times, series)
    found = clock_of(usual_gap(gaps), times, zone) if len(gaps) else None
    return nearest(times, series, asserted(found, freq, gaps, zone))


def nearest(
    times: np.ndarray, series: np.ndarray, clock: Clock, leading: np.ndarray | None = None
) -> Slots:
    """Each time goes to the nearest step in its series' own phase, as the `leading` rows set it."""
    ruler = _Ruler(times, clock)
    firsts = _firsts(series)
    phases, regular = _phases(ruler, series, firsts, leading)
    since = ruler.marks - phases[series]
    # Not quite half, or a second logger half a step behind would flicker between two slots.
    slots = (since + np.where(regular, int(ruler.step * 0.45), 0)[series]) // ruler.step
    starts = ruler.times(phases + slots[firsts] * ruler.step)
    return Slots(clock, starts, slots - slots[firsts][series], since != slots * ruler.step)


def binned(times: np.ndarray, series: np.ndarray, clock: Clock) -> Slots:
    """Each time goes to the period that holds it, labelled as pandas' `resample` labels it."""
    ruler, firsts = _Ruler(times, clock), _firsts(series)
    origin, since = _since_origin(ruler, times, series)
    slots = since // ruler.step
    starts = ruler.times(origin + slots[firsts] * ruler.step)
    return Slots(clock, starts, slots - slots[firsts][series], np.zeros(len(times), bool))


def stops_short(times: np.ndarray, clock: Clock) -> bool:
    """Whether sorted times end clearly earlier in their last period than in any period before."""
    if len(times) < 3:
        return False
    ruler = _Ruler(times, clock)
    slots, into = np.divmod(_since_origin(ruler, times, np.zeros(len(times), int))[1], ruler.step)
    before = into[:-1][np.diff(slots) > 0]
    return bool(len(before) > 1 and into[-1] < before.min() - 0.1 * ruler.step)


def _since_origin(
    ruler: "_Ruler", times: np.ndarray, series: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The label of a period for each series, and how far each time lies after that one's start."""
    firsts = _firsts(series)
    if ruler.unit.startswith("W"):
        weekday = to_offset(ruler.clock.freq).weekday
        origin = np.full(len(firsts), (weekday - 3) % 7 * DAY_MICROS)  # the epoch was a Thursday
    else:
        ahead = ruler.ahead_of_utc(times[firsts])
        origin = (ruler.marks[firsts] + ahead) // ruler.length * ruler.length - ahead
    since = ruler.marks - origin[series]
    return origin, since + (ruler.step - DAY_MICROS) * ruler.clock.labels_last_day


def _firsts(series: np.ndarray) -> np.ndarray:
    return np.searchsorted(series, np.arange(series[-1] + 1))


class _Ruler:
    """Times as int64 `marks` on which all steps are equally long, even months."""

    def __init__(self, times: np.ndarray, clock: Clock):
        offset = to_offset(clock.freq)
        self.clock, self.unit, self.anchors = clock, str(offset.rule_code), None
        self.length = DAY_MICROS  # of the unit whose start anchors resampled periods
        self.is_duration = self.unit in ("h", "min", "s", "ms", "us")
        local = times if self.is_duration else clock.local(times)
        self.marks, self.step = local.view(np.int64), round(clock.seconds * SECOND_MICROS)
        if self.is_duration or self.unit == "D" or self.unit.startswith("W"):
            return
        # Units are numbered from 1970, so that steps of several fall alike in every file.
        one = Clock(offset.base.freqstr)
        zero = offset.base.rollforward(pd.Timestamp("1970-01-01")).to_datetime64().astype("M8[us]")
        span = (np.array([local.min(), local.max()]) - zero) / np.timedelta64(1, "s") / one.seconds
        self.first = int(span[0]) - 2 * offset.n - 3
        self.anchors = one.advance(zero, np.arange(self.first, int(span[1]) + 2 * offset.n + 4))
        self.length = (
            DAY_MICROS if self.unit == "B" else int(np.diff(self.anchors.view(np.int64)).max())
        )
        place = np.searchsorted(self.anchors, local, side="right") - 1
        into = np.minimum((local - self.anchors[place]).view(np.int64), self.length - 1)
        self.marks, self.step = (place + self.first) * self.length + into, self.length * offset.n

    def times(self, marks: np.ndarray) -> np.ndarray:
        if self.anchors is not None:
            marks = self.anchors[marks // self.length - self.first] + marks % self.length
        if self.is_duration or self.clock.timezone is None:
            return marks.view("M8[us]")
        return to_instants(marks.view("M8[us]"), self.clock.timezone, shift=True)

    def ahead_of_utc(self, times: np.ndarray) -> np.ndarray:
        """How far the marks of these times lie behind the wall clock."""
        if not self.is_duration:
            return np.zeros(len(times), np.int64)
        return np.asarray((self.clock.local(times) - times).view(np.int64))


def _phases(
    ruler: _Ruler, series: np.ndarray, firsts: np.ndarray, leading: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each series' place within a step, and whether its times keep to one at all."""
    step = ruler.step
    rows = np.arange(len(series)) if leading is None else np.flatnonzero(leading)
    # A burst of quick readings says nothing about the phase.
    spaced = (np.diff(ruler.marks[rows]) > step // 2) | (np.diff(series[rows]) != 0)
    rows = np.append(rows[:1], rows[1:][spaced])
    if len(idle := firsts[np.bincount(series[rows], minlength=len(firsts)) == 0]):
        rows = np.sort(np.append(rows, idle))
    begins = _firsts(series[rows])
    ends = np.append(begins[1:], len(rows))
    back = np.arange(_RECENT) % np.minimum(ends - begins, _RECENT)[:, None]
    recent = ruler.marks[rows[ends[:, None] - 1 - back]]  # (series, _RECENT)
    places = recent % step
    middle = np.sort(places, axis=1)[:, _RECENT // 2]
    exact = (places == middle[:, None]).mean(axis=1) > 0.5
    ahead = ruler.ahead_of_utc(recent[:, 0].view("M8[us]"))
    pull = np.exp(2j * np.pi * ((recent + ahead[:, None]) % step) / step).mean(axis=1)
    share, regular = np.angle(pull) / (2 * np.pi), np.abs(pull) > 0.5
    unit = grain(step / 10)
    own = np.where(regular & (np.abs(share) > 0.06), np.rint(share * step / unit) * unit, 0)
    return np.where(exact, middle, own.astype(np.int64) - ahead), exact | regular
