"""CF times, which are counts of a unit since a date, on any of CF's calendars."""

import re
import warnings

import numpy as np
import pandas as pd
import xarray as xr

from foreframe.errors import InputError

_MONTHS_IN = {"month": 1, "year": 12}
_DATE = re.compile(r"\s*(\d{1,4})(?:-(\d\d?))?(?:-(\d\d?))?")
_FIELDS = ("year", "month", "day", "hour", "minute", "second", "microsecond")


def cf_times(variable: xr.Variable) -> np.ndarray:
    """`datetime64` times. A model calendar's day that real years lack, as 30 February, is NaT."""
    units, calendar = str(variable.attrs["units"]), str(variable.attrs.get("calendar", "standard"))
    unit, _, since = units.lower().partition(" since ")
    counts = np.ravel(variable.values)
    try:
        with warnings.catch_warnings(action="ignore"):
            if months := _MONTHS_IN.get(unit.strip().removesuffix("s")):
                return _months_after(since, counts * months)
            coder = xr.coders.CFDatetimeCoder(time_unit="us")  # cftime's dates where NumPy's fail
            times = np.ravel(coder.decode(variable.to_base_variable()).values)
            times = times if times.dtype.kind == "M" else _gregorian(times)
    except (ValueError, OverflowError, TypeError):
        raise InputError(
            f'cannot date times in "{units}" on the {calendar} calendar; '
            "pass --start-time and --freq"
        ) from None
    if counts.dtype.kind == "f" and not unit.startswith(("mi", "s", "n")):
        return pd.DatetimeIndex(times).round("s").to_numpy()  # fractions of a day are inexact
    return times


def _months_after(since: str, counts: np.ndarray) -> np.ndarray:
    """Publishers mean calendar months by the unit, and the middle of one by a half."""
    date, whole = _DATE.match(since), np.floor(counts + 0.01)
    if date is None or not (np.abs(whole) < 120_000).all():
        raise ValueError(since)
    year, month, day = (int(part) for part in date.groups("1"))
    months = np.datetime64(f"{year:04}-{month:02}") + whole.astype("m8[M]")
    last_days = (months + 1).astype("M8[D]") - 1
    return np.asarray(np.minimum(months.astype("M8[D]") + (day - 1), last_days), "M8[us]")


def _gregorian(dates: np.ndarray) -> np.ndarray:
    """The same year, month, day and time on the real calendar."""
    parts = np.array([[getattr(date, field) for field in _FIELDS] for date in dates])
    year, month, day, hour, minute, second, micro = parts.T
    months = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    days = months.astype("M8[D]") + (day - 1)
    within = (((hour * 60 + minute) * 60 + second) * 10**6 + micro).astype("m8[us]")
    return np.where(days.astype("M8[M]") == months, days + within, np.datetime64("NaT", "us"))
