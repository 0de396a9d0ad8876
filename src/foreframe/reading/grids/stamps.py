"""The time of each frame, from inside its file or from the file's name."""

import re
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from foreframe.data.clock import Clock
from foreframe.data.coordinates import role_of
from foreframe.data.options import ReadOptions
from foreframe.errors import InputError, unknown, unreadable
from foreframe.reading.grids.calendars import cf_times
from foreframe.reading.grids.parts import Part
from foreframe.reading.tables.counts import times_from_numbers

_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)"
    r"(?:[T_ .-]?(\d\d)(?:[-_.:h]?(\d\d)(?:[-_.:]?(\d\d))?)?)?(?!\d)"
)


def stamps_of(
    dataset: xr.Dataset, part: Part, options: ReadOptions
) -> tuple[np.ndarray | None, str | None]:
    """The times that a source gives its frames, and their zone; see `_decoded`."""
    variable = _time_variable(dataset, part.dims.get("t"), part.shape[0], options.time)
    if variable is None or options.start_time:
        return None, None
    if options.time:
        return _decoded_as_named(variable, options.time[0], options.time_format)
    return _decoded(variable)


def _time_variable(
    dataset: xr.Dataset, dim: Hashable | None, length: int, named: Sequence[str] = ()
) -> xr.Variable | None:
    """The variable that dates the `length` frames along `dim`, or the one frame if that is None."""
    for name in named:
        if name not in dataset.variables:
            raise unknown("time variable", name, map(str, dataset.variables))
        if dataset.variables[name].size != length:
            raise InputError(f'"{name}" has {dataset[name].size} times for {length} frames')
        return dataset.variables[name]
    bare = "#" in str(dim)  # such arrays are matched by their length
    found = {
        name: variable
        for name, variable in dataset.variables.items()
        if role_of(name, variable) == "t"
        and variable.size == length
        and (dim in variable.dims or dim is None or bare)
    }

    def rank(name: Hashable) -> tuple[bool, ...]:
        # A model run also has a time of issue, and an accumulation a time of start.
        dated = " since " in str(found[name].attrs.get("units")) or found[name].dtype.kind == "M"
        standard = found[name].attrs.get("standard_name") == "time"
        return dated, name == "valid_time", name == dim, standard, name == "time"

    return found[max(found, key=rank)] if found else None


def _decoded(variable: xr.Variable) -> tuple[np.ndarray | None, str | None]:
    """`datetime64[us]` times and their zone; int64 step numbers; or None if they are neither."""
    values, zone = np.ravel(variable.values), variable.attrs.get("timezone")
    zone = None if zone is None else str(zone)
    if " since " in str(variable.attrs.get("units")):
        values = cf_times(variable)
    elif values.dtype.kind in "SUO":
        try:
            instants = pd.to_datetime(values.astype(str), format="ISO8601", utc=True)
            values = instants.tz_convert(None).to_numpy()
        except ValueError:
            return None, None
    elif values.dtype.kind in "iuf":
        return _from_numbers(values)
    return (values.astype("datetime64[us]"), zone) if values.dtype.kind == "M" else (None, None)


def _decoded_as_named(
    variable: xr.Variable, name: str, time_format: str | None
) -> tuple[np.ndarray, str | None]:
    """`_decoded`, for a variable that the user named, and that so may not be passed over."""
    values = np.ravel(variable.values)
    is_text = values.dtype.kind in "SUO"
    if time_format and (is_text or values.dtype.kind in "iu"):
        with unreadable(f'"{name}" does not follow --time-format: {{cause}}'):
            instants = pd.to_datetime(values.astype(str), format=time_format, utc=True)
        return np.asarray(instants.tz_convert(None), "M8[us]"), None
    stamps, zone = _decoded(variable)
    stamps = _from_slots(values.astype(str)) if stamps is None and is_text else stamps
    if stamps is None:
        raise InputError(
            f'"{name}" holds no times that can be read, but "{values[:1].astype(str)[0]}"; '
            "pass --time-format, or --start-time and --freq"
        )
    return stamps, zone


def times_in_names(parts: Sequence[Part], freq: str | None) -> np.ndarray | None:
    """Times for files that are named by the date of their one frame, or of their day."""
    names = [_file_name(part.source) for part in parts]
    found = [match.groups("00") for name in names if (match := _IN_NAME.search(name))]
    try:
        starts = np.array(["{}-{}-{}T{}:{}:{}".format(*each) for each in found], "datetime64[us]")
    except ValueError:
        return None
    if len(set(starts)) != len(parts) or (len(parts) == 1 and freq is None):
        return None
    lengths = [part.shape[0] for part in parts]
    if max(lengths) == 1:
        return starts
    within = np.concatenate([np.arange(length) for length in lengths])
    if freq is not None:
        return Clock(freq).advance(np.repeat(starts, lengths), within)
    day = np.timedelta64(86_400_000_000, "us")
    if np.diff(np.sort(starts)).min() != day or 86_400 % max(lengths):
        return None
    return np.repeat(starts, lengths) + within * (day // max(lengths))


def _from_slots(texts: np.ndarray) -> np.ndarray | None:
    """Times written as a day and a slot of it, such as 2014040124.

    Slots from 0 to 23 are hours. Others count from 1, and the highest says how many a day has.
    """
    if not all(re.fullmatch(r"\d{10,11}", text) for text in texts):
        return None
    days = pd.to_datetime([text[:8] for text in texts], format="%Y%m%d", errors="coerce")
    slots = np.array([int(text[8:]) for text in texts])
    first, in_a_day = (0, 24) if slots.max() < 24 else (1, slots.max())
    if days.hasnans or slots.min() < first or 1440 % in_a_day:
        return None
    return np.asarray(days + pd.to_timedelta((slots - first) * (1440 // in_a_day), "min"), "M8[us]")


def _from_numbers(values: np.ndarray) -> tuple[np.ndarray | None, str | None]:
    times, zone = times_from_numbers("time", values.astype(float))
    if times.dtype.kind == "M":
        return times.astype("datetime64[us]"), zone
    whole = np.isfinite(values).all() and (values % 1 == 0).all()
    return values.astype(np.int64) if whole else None, None


def _file_name(source: object) -> str:
    is_file = isinstance(source, Path) or hasattr(source, "read")
    return Path(str(getattr(source, "name", ""))).name if is_file else ""
