"""Time zones: naming the one that times follow, and turning its wall clock into instants."""

import re
from functools import cache
from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from foreframe.errors import InputError, unknown

# One zone for each common pattern of clock changes, so that a familiar name wins a tie.
_BY_WALL_CLOCK = (
    "Europe/Berlin", "Europe/London", "Europe/Helsinki", "America/New_York", "Australia/Sydney",
    "Pacific/Auckland",
)  # fmt: skip
_BY_OFFSET = (
    *_BY_WALL_CLOCK, "America/Chicago", "America/Denver", "America/Los_Angeles",
    "America/Halifax", "America/Anchorage", "Australia/Adelaide", "America/Santiago",
)  # fmt: skip
_HOUR = np.timedelta64(1, "h")
_TICK = np.timedelta64(1, "us")
_ENDS = np.array(["0001-01-03", "9999-12-29"], "datetime64[D]")  # of the times that zones can take


def fixed_zone(seconds: float) -> str:
    hours, minutes = divmod(abs(int(seconds)) // 60, 60)
    if hours >= 24:
        raise InputError(f"the times are {hours} hours off UTC, as no place is; mend their offset")
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}" if hours or minutes else "UTC"


def zone_in(text: str) -> str | None:
    """The zone that a text such as `Date Time, GMT-04:00` states."""
    found = re.search(r"(?i)(?<![a-z])(?:UTC|GMT)(?![a-z])(?: ?([-+])(\d\d?):?(\d\d)?)?", text)
    if not found or int(found[2] or 0) > 14 or re.search("(?i)BST|local", text):
        return None
    return fixed_zone(
        int(f"{found[1] or ''}1") * (int(found[2] or 0) * 3600 + int(found[3] or 0) * 60)
    )


def checked_zone(name: str) -> str:
    """The user's zone as `Clock` wants it."""
    name = name.strip()
    if re.fullmatch(r"(?i)Z|(UTC|GMT)? ?([-+]\d\d?:?(\d\d)?)?", name) and (
        zone := zone_in("UTC" + name.upper().lstrip("UTCGMZ "))
    ):
        return zone
    if name.casefold() not in _zones():
        raise unknown("time zone", name, sorted(_zones().values()))
    return _zones()[name.casefold()]


@cache
def _zones() -> dict[str, str]:
    return {name.casefold(): name for name in sorted(available_timezones())}


def zone_of_offsets(instants: np.ndarray, offsets: np.ndarray) -> str | None:
    """A zone whose clocks had these offsets at these instants."""
    order = np.argsort(instants, kind="stable")
    changes = np.flatnonzero(np.diff(offsets[order]))[:200]
    spread = np.linspace(0, len(order) - 1, 200).astype(int)
    picked = order[np.concatenate([changes, changes + 1, spread])]
    utc = pd.DatetimeIndex(np.clip(instants[picked], *_ENDS)).tz_localize("UTC")
    wanted = instants[picked] + offsets[picked].astype("timedelta64[s]")

    def fits(zone: str) -> bool:
        # A stamp at the very moment of a change may carry either offset.
        shown = utc.tz_convert(zone).tz_localize(None).to_numpy()
        before = (utc - _TICK).tz_convert(zone).tz_localize(None).to_numpy() + _TICK
        return bool(((shown == wanted) | (before == wanted)).all())

    places = sorted(_zones().values(), key=lambda zone: zone.rpartition("/")[2].isupper())
    return next(filter(fits, _BY_OFFSET), None) or next(filter(fits, places), None)


def to_instants(
    local: np.ndarray, zone: str, early: bool = True, shift: bool = False
) -> np.ndarray:
    """UTC times, taking the `early` or the late pass through a repeated hour.

    A time that the clocks skipped is NaT, or with `shift` the end of the skipped hour.
    """
    zoned = pd.DatetimeIndex(np.clip(local, *_ENDS)).tz_localize(
        zone, ambiguous=np.full(len(local), early), nonexistent="shift_forward" if shift else "NaT"
    )
    return np.asarray(zoned.tz_convert(None).to_numpy())


def localize(local: np.ndarray, series: np.ndarray, zone: str) -> np.ndarray:
    """Instants for rows in the file's order, which tells the two passes of a repeated hour apart.

    Meters stamp an interval with its end, so that 02:00 may close the hour that is repeated or
    stand just before the one that is skipped. The convention that leaves fewer faults wins.
    """
    if (local == local.astype("datetime64[D]")).all():  # dates; a few zones skip midnight itself
        return to_instants(local, zone, shift=True)
    if zone == "UTC" or zone[0] in "+-":
        return to_instants(local, zone)
    usual = _resolved(local, series, zone)
    if not (faults := _faults(usual, series)):
        return usual
    ending = _resolved(local - _TICK, series, zone) + _TICK
    return ending if _faults(ending, series) < faults else usual


def _resolved(local: np.ndarray, series: np.ndarray, zone: str) -> np.ndarray:
    early, late = to_instants(local, zone), to_instants(local, zone, early=False)
    rows = np.flatnonzero(early < late)
    if not len(rows):
        return early
    forward = np.diff(local.astype(np.int64))[series[1:] == series[:-1]]
    if np.count_nonzero(forward < 0) > np.count_nonzero(forward > 0):
        rows = rows[::-1]
    frame = pd.DataFrame({"series": series[rows], "time": local[rows]})
    nights = frame.groupby(["series", local[rows].astype("datetime64[D]")])
    repeated = frame.duplicated().to_numpy()
    set_back = (frame["time"] < nights["time"].cummax()).to_numpy()
    # In a file sorted by the wall clock, the two passes alternate and the clock is never set back.
    in_order = ~pd.Series(set_back).groupby(nights.ngroup()).transform("any").to_numpy()
    since = pd.Series(set_back | repeated).groupby(nights.ngroup()).cummax().to_numpy()
    second = rows[np.where(in_order, repeated, since)]
    instants = early.copy()
    instants[second] = late[second]
    return instants


def _faults(instants: np.ndarray, series: np.ndarray) -> int:
    real = ~np.isnat(instants)
    repeats = pd.DataFrame({"series": series[real], "time": instants[real]}).duplicated().sum()
    return int(repeats + np.count_nonzero(~real))


def zone_of_wall_clock(
    local: np.ndarray, series: np.ndarray, times: np.ndarray, series_of: np.ndarray
) -> str | None:
    """A zone whose clock changes explain the hours that these rows repeat and skip.

    `times` are the same rows, sorted by series and time. Only otherwise steady data is evidence.
    """
    gaps, same = np.diff(times), np.diff(series_of) == 0
    every = 1 + len(gaps) // 10_000
    moving = gaps[::every][same[::every] & (gaps[::every] > np.timedelta64(0))]
    if len(moving) < 3 or (step := np.sort(moving)[len(moving) // 2]) > _HOUR:
        return None
    uneven = np.flatnonzero(same & (gaps != step))
    repeated, skipped = gaps[uneven] < step / 2, np.abs(gaps[uneven] - step - _HOUR) < step / 4
    odd = times[uneven[repeated | skipped] + 1]
    # Clocks change early on a Sunday; day 3 of the epoch was one.
    early_sunday = (odd - np.datetime64("1970-01-04")) % np.timedelta64(7, "D") <= 5 * _HOUR
    # Among many gaps, one may fall on a skipped hour by chance; a repeated hour is no chance.
    allowance = 10 if repeated.any() else 2
    if early_sunday.sum() * allowance < len(odd) or not early_sunday.any():
        return None

    def unevenness(instants: np.ndarray) -> int:
        if np.isnat(instants).any():
            return len(local)
        steps = np.diff(np.sort(instants))
        return int(np.count_nonzero(np.abs(steps - step) > step / 2))

    # One series that shows a change is evidence enough, and keeps the search short.
    witness = series == series_of[uneven[repeated | skipped][early_sunday][0]]
    local, series = local[witness], series[witness]
    scores = {zone: unevenness(localize(local, series, zone)) for zone in _BY_WALL_CLOCK}
    best = min(scores, key=scores.__getitem__)
    return best if scores[best] < unevenness(local) else None


def in_spring_nights(times: np.ndarray) -> np.ndarray:
    """Among sorted times, one for each hour that clocks might skip, in the north or the south."""
    first, last = times[[0, -1]].astype("datetime64[D]")
    if last - first > np.timedelta64(len(times), "D"):
        return np.empty(0, np.int64)
    sundays = np.arange(np.busday_offset(first, 0, "forward", weekmask="Sun"), last + 1, 7)
    spring = np.isin(sundays.astype("datetime64[M]").astype(int) % 12 + 1, (3, 4, 9, 10))
    hours = (sundays[spring, None] + np.arange(1, 4) * _HOUR).ravel().astype(times.dtype)
    rows = np.searchsorted(times, hours).clip(max=len(times) - 1)
    return np.asarray(rows[times[rows] - hours < _HOUR])


def skipped_time(where: str, zone: str) -> InputError:
    return InputError(
        f"the clocks of {zone} skipped a time that the data has ({where}); "
        'if the logger ignores daylight saving, give its fixed offset, such as --timezone "+01:00"'
    )
