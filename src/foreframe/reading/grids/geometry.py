"""Where a grid lies: its coordinates, reference system and units."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from foreframe.data.coordinates import role_of
from foreframe.data.grid import MEANING_ATTRIBUTES
from foreframe.data.placement import SYSTEM_ATTRIBUTES
from foreframe.reading.grids.parts import Part


def geometry_of(dataset: xr.Dataset, part: Part) -> xr.Dataset:
    """Coordinates on the dimensions `y` and `x`, also under their own names.

    Its attributes are those that a forecast's variables take over.
    """
    plane: dict[Hashable, str] = {part.dims["y"]: "y", part.dims["x"]: "x"}
    variables = [dataset.variables[channel.variable] for channel in part.channels]
    coords: dict[Hashable, xr.Variable] = {}
    for name, variable in dataset.variables.items():
        locates = name in dataset.coords or role_of(name, variable) in ("y", "x")
        if locates and variable.dims and set(variable.dims) <= set(plane):
            copy = _detached(variable, [plane[dim] for dim in variable.dims])
            coords[name if name not in ("y", "x") or copy.dims == (name,) else f"{name}_in"] = copy
            if name in plane:
                coords[plane[name]] = copy
    attrs = {key: dataset.attrs[key] for key in SYSTEM_ATTRIBUTES if key in dataset.attrs}
    for key in (*SYSTEM_ATTRIBUTES, *MEANING_ATTRIBUTES):
        values = {str(variable.attrs.get(key, "unknown")) for variable in variables}
        if len(values) == 1 and values != {"unknown"}:
            attrs[key] = values.pop()
    units = [_writable(str(variable.attrs.get("units", ""))) for variable in variables]
    if len(set(units)) > 1:
        coords["units"] = xr.Variable("channel", units)
    first = variables[0]
    mapping = first.attrs.get("grid_mapping", first.encoding.get("grid_mapping", "spatial_ref"))
    mapping = str(mapping).partition(":")[0].strip()  # CF's long form also lists the coordinates
    if mapping in dataset.variables:
        coords[mapping] = xr.Variable((), np.int32(0), _plain(dataset[mapping].attrs))
        attrs["grid_mapping"] = mapping
    return xr.Dataset(coords=coords, attrs=_plain(attrs))


def difference(first: xr.Dataset, other: xr.Dataset) -> str | None:
    """The name of a thing in which two geometries differ, if there is one."""
    for axis in ("y", "x"):
        if axis in first.coords and axis in other.coords and first[axis].dtype.kind in "iuf":
            ours, theirs = first[axis].values, other[axis].values
            cell = np.ptp(ours) / len(ours)
            if ours.shape != theirs.shape or not np.allclose(ours, theirs, 1e-6, cell / 10):
                return f"{axis} coordinates"
    units = {geometry.attrs.get("units") for geometry in (first, other)} - {None}
    return "units" if len(units) > 1 else None


def _detached(variable: xr.Variable, dims: list[str]) -> xr.Variable:
    attrs = {key: value for key, value in variable.attrs.items() if key != "bounds"}
    return xr.Variable(dims, np.array(variable.values), _plain(attrs))


def _plain(attrs: dict[Any, Any]) -> dict[Any, Any]:
    """The attributes that a NetCDF file can hold."""
    kept = {key: value for key, value in attrs.items() if np.asarray(value).dtype.kind in "iufU"}
    return {key: _writable(v) if isinstance(v, str) else v for key, v in kept.items()}


def _writable(text: str) -> str:
    """Bytes that are no UTF-8, as in a Latin-1 "°C", arrive as letters that cannot be written."""
    return text.encode(errors="replace").decode().replace("\0", "")
