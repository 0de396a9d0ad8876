"""The CF conventions for stored values, where xarray's own decoding stops short of them."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from foreframe.reading.grids.formats.lazy import lazy_variable

NAMELESS = "value"  # the variable of a source that is one bare array
NOT_BY_DEFAULT = "foreframe_not_by_default"  # true of a variable that is read only by its name
NOTE = "foreframe_note"  # on a dataset: what its reader has to tell the user
GROUP_ATTRIBUTES = "group_attributes"  # in a variable's encoding: those of the groups about it

# Attributes by which other conventions scale values, each with the value that changes nothing.
# Some multiply and some divide, before or after the offset, so none can be applied on a guess.
_SCALINGS = {
    **dict.fromkeys(("gain", "scale", "scalefactor", "scaling", "scalingfactor"), 1),
    **dict.fromkeys(("slope", "multiplier", "scalevalue", "scalingvalue"), 1),
    **dict.fromkeys(("offset", "addoffset", "intercept", "scalingoffset"), 0),
}
_FORMULAS = ("calibrationformula", "calibrationformulas", "scalingequation", "scalingformula")
_AMOUNT = re.compile(r"precipitation_(amount|flux)|(rainfall|precipitation)_(amount|rate)")


def decoded(dataset: xr.Dataset) -> xr.Dataset:
    """A lazy copy with values in their units, and NaN for every one that is declared no reading."""
    stored = dataset.copy()
    for variable in stored.data_vars.values():
        if _is_unsigned_by_range(variable.variable):
            variable.variable.attrs["_Unsigned"] = "true"
    result = xr.decode_cf(
        stored, concat_characters=False, decode_times=False, decode_timedelta=False
    )
    for name, array in list(result.data_vars.items()):
        if array.ndim >= 2 and array.dtype.kind in "iuf":
            result[name] = _one_version(_within_range(array.variable))
    result.set_close(dataset.close)
    return result


def unapplied_scaling(variable: xr.Variable) -> str | None:
    """What a decoded variable declares of a scaling that CF's attributes have not done."""
    if {"scale_factor", "add_offset"} & set(variable.encoding):
        return None
    return declared_scaling(variable.encoding.get(GROUP_ATTRIBUTES, {}) | variable.attrs)


def declared_scaling(attrs: Mapping[Any, Any]) -> str | None:
    """The attributes, if any, that say that stored numbers are not values, as text."""
    stated = []
    for name, value in attrs.items():
        word = plain_word(name)
        if word in _FORMULAS or (word in _SCALINGS and _differs(value, _SCALINGS[word])):
            stated.append(f"{name} = {str(value)[:60]}")
    return ", ".join(stated) or None


def plain_word(name: object) -> str:
    """`Scale_Factor` as `scalefactor`."""
    return re.sub(r"[^a-z]", "", str(name).lower())


def _differs(value: Any, neutral: float) -> bool:
    try:
        return bool(np.any(np.asarray(value).astype(float) != neutral))
    except (TypeError, ValueError):  # words, as in scale = "regional"
        return False


def _stated_range(attrs: Mapping[Any, Any]) -> tuple[Any, Any]:
    """The lowest and the highest valid number as the file types them; None where none is stated."""
    ends = []
    for name, side in (("valid_min", 0), ("valid_max", -1)):
        stated = np.ravel(attrs.get(name, attrs.get("valid_range")))
        ends.append(stated[side] if stated.size and stated.dtype.kind in "iuf" else None)
    return ends[0], ends[1]


def _is_unsigned_by_range(variable: xr.Variable) -> bool:
    """NetCDF 3 has no unsigned types. A range such as 0 to 250 says that signed bytes are."""
    low, high = _stated_range(variable.attrs)
    if variable.dtype.kind != "i" or not isinstance(high, np.integer) or (low or 0) < 0:
        return False
    top = np.iinfo(variable.dtype).max
    is_wrapped = low is not None and high < 0  # 250 written in the signed type is -6
    return "_Unsigned" not in variable.attrs and bool(is_wrapped or top < high <= 2 * top + 1)


def _valid_range(variable: xr.Variable) -> tuple[float, float]:
    """The limits of a decoded variable's readings, in its units."""
    encoding, ends = variable.encoding, list(_stated_range(variable.attrs))
    stored = np.dtype(encoding.get("dtype", variable.dtype))
    scale = float(np.ravel(encoding.get("scale_factor", 1.0))[0])
    offset = float(np.ravel(encoding.get("add_offset", 0.0))[0])
    fill = np.ravel(encoding.get("_FillValue", 0))[0]
    # By NetCDF's rule a negative fill value also bounds the readings. Many files of quantities
    # that can be negative ignore the rule, so it is applied only to amounts of rain.
    is_amount = _AMOUNT.search(str(variable.attrs.get("standard_name")))
    if ends[0] is None and stored.kind == "i" and fill < 0 and is_amount:
        ends[0] = fill
    is_unsigned = str(encoding.get("_Unsigned")).lower() == "true"
    limits = [-np.inf, np.inf]
    for side, end in zip((-1, 1), ends, strict=True):
        if end is None:
            continue
        is_whole, value = isinstance(end, np.integer), float(end)
        value += 2 ** (8 * stored.itemsize) if is_whole and is_unsigned and end < 0 else 0
        # A little slack absorbs the rounding of unpacked values.
        value += side * (0.5 if is_whole and stored.kind in "iu" else 1e-6 * abs(value))
        # CF states the range in stored units. Only packed integers with a range in floating
        # point follow the older custom of stating it in the units of the values.
        if is_whole or stored.kind == "f":
            limits[side * scale > 0] = value * scale + offset
        else:
            limits[side > 0] = value
    return (limits[0], limits[1]) if limits[0] < limits[1] else (-np.inf, np.inf)


def _within_range(variable: xr.Variable) -> xr.Variable:
    low, high = _valid_range(variable)
    whole = np.finfo(float) if variable.dtype.kind == "f" else np.iinfo(variable.dtype)
    if low <= float(whole.min) and high >= float(whole.max):
        return variable
    dtype = np.result_type(variable.dtype, np.float32)

    def read(box: tuple[slice, ...]) -> np.ndarray:
        values = variable[box].values.astype(dtype)
        values[(values < np.float64(low)) | (values > np.float64(high))] = np.nan
        return values

    return _like(variable, lazy_variable(variable.sizes, dtype, read, variable.attrs))


def _one_version(variable: xr.Variable) -> xr.Variable:
    """ERA5 has an axis `expver` for its final and its provisional data, each blank in part."""
    if "expver" not in variable.dims:
        return variable
    versions = [variable.isel(expver=version) for version in range(variable.sizes["expver"])]
    read = partial(_first_known, versions)
    return _like(variable, lazy_variable(versions[0].sizes, variable.dtype, read, variable.attrs))


def _first_known(versions: list[xr.Variable], box: tuple[slice, ...]) -> np.ndarray:
    values = versions[0][box].values
    for version in versions[1:]:
        values = np.where(np.isnan(values), version[box].values, values)
    return values


def _like(original: xr.Variable, variable: xr.Variable) -> xr.Variable:
    variable.encoding = original.encoding
    return variable
