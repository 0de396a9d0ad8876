"""Writing maps as NetCDF that follows CF 1.8, and that GDAL puts in the right place."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import xarray as xr

from foreframe.core.files import netcdf_bytes
from foreframe.data.coordinates import role_of
from foreframe.data.placement import WGS84, axis_attributes, is_geographic, mapping_of, system_of
from foreframe.errors import InputError

_UNITS = (("seconds", "s"), ("milliseconds", "ms"), ("microseconds", "us"))
_LONG_NAMES = {
    "lead": "steps after the last known frame",
    "channel": "name of the quantity",
    "quantile": "level of the quantile",
    "path": "number of the member",
    "units": "units of each channel",
    "time": "number of the frame",
    "y": "row",
    "x": "column",
}


def cf_file(dataset: xr.Dataset, compressed: bool = False) -> bytes:
    """A file of variables on (time, rows, columns) and any further axes, which go before those.

    GDAL takes the last two axes as the map and all others as bands.
    """
    first = next(iter(dataset.data_vars.values()))
    plane = [
        next(dim for dim in first.dims if role_of(dim, dataset.variables.get(dim)) == axis)
        for axis in "yx"
    ]
    order = [dim for dim in ("path", "quantile", "channel", "time") if dim in dataset.dims]
    dataset = _placed(dataset.transpose(*order, *plane).copy(), plane)
    coords = {name: _storable(str(name), dataset.variables[name]) for name in dataset.coords}
    dataset = dataset.assign_coords(coords).assign_attrs(Conventions="CF-1.8")
    # xarray gives every float a fill value, which a coordinate may not have.
    encoding: dict[Any, Any] = {name: {"_FillValue": None} for name in dataset.coords}
    for name, array in dataset.data_vars.items():
        array.attrs.setdefault("long_name", str(name))
        chunks = (*[1] * (array.ndim - 2), *array.shape[-2:])
        encoding[name] = {"zlib": True, "complevel": 1, "chunksizes": chunks} if compressed else {}
    if "grid_mapping" in (attrs := dataset[first.name].attrs):
        dataset = dataset.reset_coords(attrs["grid_mapping"])  # CF has it as a plain variable
    return netcdf_bytes(dataset, encoding=encoding)


def _placed(dataset: xr.Dataset, plane: list[Any]) -> xr.Dataset:
    """With the reference system and the meaning of the two axes spelled out, where known."""
    first = next(iter(dataset.data_vars.values()))
    geometry = xr.Dataset(coords=first.coords, attrs=first.attrs)
    geometry = geometry.rename({a: b for a, b in zip(plane, "yx", strict=True) if a != b})
    try:
        system = system_of(geometry) if find_spec("pyproj") else None
    except InputError:  # the input's own statement is kept, for a reader that understands it
        return dataset
    is_stated = "grid_mapping" in first.attrs
    if system is None and (is_stated or not is_geographic(geometry) or "x" not in geometry):
        return dataset
    name = first.attrs.get("grid_mapping", "spatial_ref")
    dataset.coords[name] = ((), np.int32(0), WGS84 if system is None else mapping_of(system))
    for array in dataset.data_vars.values():
        array.attrs["grid_mapping"] = name
    for axis, dim in zip("yx", plane, strict=True):
        dataset[dim].attrs.update(axis_attributes(system)[axis], axis=axis.upper())
        for other, coord in dataset.coords.items():  # the input's own name for the same axis
            if other != dim and coord.dims == (dim,):
                coord.attrs.pop("axis", None)
                coord.attrs.pop("standard_name", None)
    return dataset


def _storable(name: str, variable: xr.Variable) -> xr.Variable:
    """A coordinate in the types of CF 1.8, which has no 64-bit and no unsigned integers."""
    values, attrs = variable.values, dict(variable.attrs)
    if values.dtype.kind == "M":
        start = values.min().astype("M8[s]")
        unit, code = next((u, c) for u, c in _UNITS if (values == values.astype(f"M8[{c}]")).all())
        values = (values - start) / np.timedelta64(1, code)  # type: ignore[call-overload]
        attrs["units"] = f"{unit} since {str(start).replace('T', ' ')}"
        attrs |= {"calendar": "proleptic_gregorian", "standard_name": name}
        attrs |= {"axis": "T"} if name == "time" else {}
    elif values.dtype.kind == "u" or values.dtype == np.int64:
        values = values.astype(np.int32 if np.abs(values).max() < 2**31 else np.float64)
    if "standard_name" not in attrs:
        attrs.setdefault("long_name", _LONG_NAMES.get(name, name))
    return xr.Variable(variable.dims, values, attrs)
