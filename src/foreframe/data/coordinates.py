"""What the axes of a map stand for, and which way they point."""

from collections.abc import Hashable

import numpy as np
import xarray as xr

_NAMES = {
    "t": "t time times valid_time date dates datetime timestamp timestamps frame frames step",
    "y": "y lat lats latitude row rows rlat yc ny south_north northing projection_y_coordinate "
    "grid_latitude degrees_north",
    "x": "x lon lons long longitude col cols column columns rlon xc nx west_east easting "
    "projection_x_coordinate grid_longitude degrees_east",
    "c": "c channel channels band bands variable feature features category level",
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names.split()}


def role_of(name: Hashable, variable: xr.Variable | None) -> str | None:
    """`t`, `y`, `x` or `c`, where the name or the CF attributes of an axis tell."""
    attrs = {} if variable is None else variable.attrs
    if " since " in str(attrs.get("units")) or (
        variable is not None and variable.dtype.kind == "M"
    ):
        return "t"
    clues = (attrs.get("axis"), attrs.get("standard_name"), attrs.get("units"), name)
    words = (str(clue).rpartition("/")[2].lower() for clue in clues)
    return next((_ROLES[word] for word in words if word in _ROLES), None)


def north_up(geometry: xr.Dataset | None) -> tuple[slice, slice, float]:
    """Slices that put north up and east to the right, and a cell's height over its width."""
    (north, latitude), (east, _) = _stride(geometry, "y"), _stride(geometry, "x")
    aspect = abs(north / east) / np.cos(np.radians(min(abs(latitude), 80))) if north * east else 1.0
    rows, columns = (
        slice(None, None, -1 if north > 0 else 1),
        slice(None, None, -1 if east < 0 else 1),
    )
    return rows, columns, float(np.clip(aspect, 0.1, 10))


def _stride(geometry: xr.Dataset | None, axis: str) -> tuple[float, float]:
    """The usual change of position along an axis, and the mean position if it is in degrees."""
    variables = {} if geometry is None else geometry.variables
    for name in sorted(variables, key=lambda name: variables[name].ndim):
        variable = variables[name]
        placed = role_of(name, variable) == axis and variable.dtype.kind in "iuf"
        if placed and variable.sizes.get(axis, 0) > 1:
            values = variable.values.astype(float)
            stride = np.nanmedian(np.diff(values, axis=variable.get_axis_num(axis)))
            degrees = "degree" in str(variable.attrs.get("units")) or str(name).startswith("lat")
            return float(stride), float(np.nanmean(values)) if degrees else 0.0
    return 0.0, 0.0
