"""The time of each frame, from inside its file or from the file's name."""

import re
import warnings
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from foreframe.data.clock import Clock
from foreframe.data.coordinates import role_of
from foreframe.errors import InputError, unknown
from foreframe.reading.grids.parts import Part
from foreframe.reading.tables.counts import times_from_numbers

_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)"
    r"(?:[T_ .-]?(\d\d)(?:[-_.:h]?(\d\d)(?:[-_.:]?(\d\d))?)?)?(?!\d)"
)


def time_variable(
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


def decoded(variable: xr.Variable) -> tuple[np.ndarray | None, str | None]:
    """`datetime64[us]` times and their zone; int64 step numbers; or None if they are neither."""
    values, zone = np.ravel(variable.values), variable.attrs.get("timezone")
    if " since " in str(variable.attrs.get("units")):
        values = _from_cf(variable)
    elif values.dtype.kind in "SUO":
        try:
            instants = pd.to_datetime(values.astype(str), format="ISO8601", utc=True)
            values = instants.tz_convert(None).to_numpy()
        except ValueError:
            return None, None
    elif values.dtype.kind in "iuf":
        return _from_numbers(values)
    return (values.astype("datetime64[us]"), zone) if values.dtype.kind == "M" else (None, None)


def times_in_names(parts: Sequence[Part], freq: str | None) -> np.ndarray | None:
    """Times for files that are named by the date of their one frame, or of their day."""
    names = [part.source.name if isinstance(part.source, Path) else "" for part in parts]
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


def _from_cf(variable: xr.Variable) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="ignore"):
            coder = xr.coders.CFDatetimeCoder(use_cftime=False, time_unit="us")
            times = np.ravel(coder.decode(variable.to_base_variable()).values)
    except (ValueError, OverflowError):
        raise InputError(
            f'cannot date times in "{variable.attrs["units"]}" on the '
            f"{variable.attrs.get('calendar', 'standard')} calendar; pass --start-time and --freq"
        ) from None
    if variable.dtype.kind == "f" and not str(variable.attrs["units"]).startswith(("mi", "s", "n")):
        return pd.DatetimeIndex(times).round("s").to_numpy()  # fractions of a day are inexact
    return times


def _from_numbers(values: np.ndarray) -> tuple[np.ndarray | None, str | None]:
    times, zone = times_from_numbers("time", values.astype(float))
    if times.dtype.kind == "M":
        return times.astype("datetime64[us]"), zone
    whole = np.isfinite(values).all() and (values % 1 == 0).all()
    return values.astype(np.int64) if whole else None, None
