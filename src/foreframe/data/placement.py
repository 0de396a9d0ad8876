"""Where on Earth a map's cells lie: its reference system, and the even grid that it lays there.

A map's `geometry` states these in CF's terms. pyproj, of the `geo` extra, interprets them.
"""

import re
import warnings
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from foreframe.data.coordinates import role_of
from foreframe.errors import InputError, require_extra, unreadable

if TYPE_CHECKING:
    from pyproj import CRS

WGS84 = {
    "grid_mapping_name": "latitude_longitude",
    "semi_major_axis": 6378137.0,
    "inverse_flattening": 298.257223563,
}
SYSTEM_ATTRIBUTES = ("crs", "crs_wkt", "proj4", "proj4string", "projection")

_NAMES_A_PATH = re.compile(
    r'(init|grids|file|model)\s*=\s*"?[^\s"]{0,200}[/\\]|PARAMETERFILE\s*[(\[][^]]{0,400}[/\\]',
    re.I,
)
_METRES = {
    "km": 1000.0,
    "kilometer": 1000.0,
    "kilometre": 1000.0,
    "m": 1.0,
    "meter": 1.0,
    "metre": 1.0,
}
_DEGREES = {
    "y": {"units": "degrees_north", "standard_name": "latitude"},
    "x": {"units": "degrees_east", "standard_name": "longitude"},
}


@dataclass(frozen=True)
class Lattice:
    """Cells of one size, in the units of their reference system."""

    corner: tuple[float, float]  # x and y of the outer corner of row 0, column 0
    step: tuple[float, float]  # from column to column, and from row to row


def projected_coords(
    system: str | None, shape: tuple[int, int], corner: tuple[float, ...], step: tuple[float, ...]
) -> dict[str, Any]:
    """Coordinates `y`, `x` and `spatial_ref` for a lattice in a system that pyproj can parse."""
    if not np.isfinite([*corner, *step]).all() or not all(step):
        raise ValueError(f"its cells of size {step} from the corner {corner} lie nowhere")
    mapping, attrs = _in_cf_terms(system) if system else ({}, {"y": {}, "x": {}})
    coords: dict[str, Any] = {"spatial_ref": ((), np.int32(0), mapping)} if mapping else {}
    for axis, start, stride, size in zip("xy", corner, step, shape[::-1], strict=True):
        coords[axis] = (axis, start + stride * (np.arange(size) + 0.5), attrs[axis])
    return coords


def to_projection(system: str, longitude: float, latitude: float) -> tuple[float, float]:
    """The x and y of a place, on the system's own ellipsoid."""
    return _projector(system).transform(longitude, latitude)


def system_of(geometry: xr.Dataset | None) -> "CRS | None":
    """The map's reference system, in the units of its coordinates; None if it states none.

    Latitudes and longitudes with no stated system are taken as WGS 84.
    """
    if geometry is None or not {"y", "x"} <= set(geometry.coords):
        return None
    require_extra("geo", "placing a map on the Earth", "pyproj")
    from pyproj import CRS

    stated = geometry.attrs
    mapping = dict(geometry[stated["grid_mapping"]].attrs) if "grid_mapping" in stated else {}
    metres = metres_in(geometry)
    given = [(mapping | stated).get(name) for name in ("spatial_ref", *SYSTEM_ATTRIBUTES)]
    texts = [text for text in given if isinstance(text, str)]
    with unreadable("the map's reference system is not understood: {cause}"):
        if mapping == WGS84 or (not mapping and not texts and is_geographic(geometry)):
            return CRS.from_epsg(4326)
        for text in texts:
            _self_contained(text)
        if "crs_wkt" in mapping or "grid_mapping_name" in mapping:
            # CF gives the false origin in the unit of the coordinates, and pyproj takes metres.
            shifts = {"false_easting", "false_northing"} & set(mapping)
            system = CRS.from_cf(mapping | {key: mapping[key] * (metres or 1) for key in shifts})
        elif texts:
            system = _parsed(texts[0])
        else:
            return None
        return _in_units(system, metres) if system.is_projected and metres else system


def metres_in(geometry: xr.Dataset) -> float | None:
    """The length of the coordinates' unit, if they state one."""
    units = geometry["x"].attrs.get("units") if "x" in geometry.coords else None
    return _METRES.get(str(units).lower().removesuffix("s"))


def is_geographic(geometry: xr.Dataset) -> bool:
    """Whether rows follow latitude and columns longitude."""
    names = {str(name).lower() for name, c in geometry.coords.items() if c.dims == ("y",)}
    attrs = geometry["y"].attrs if "y" in geometry.coords else {}
    by_attrs = attrs.get("standard_name") == "latitude" or "north" in str(attrs.get("units"))
    return "y" in geometry.coords and (by_attrs or bool(names & {"lat", "lats", "latitude"}))


def axis_attributes(system: "CRS | None") -> dict[str, dict[str, str]]:
    """What CF calls the axes `y` and `x` of a system; None stands for latitude and longitude."""
    if system is None or (system.is_geographic and not system.is_derived):
        return _DEGREES
    if system.is_geographic:  # about a rotated pole
        names = {"y": "grid_latitude", "x": "grid_longitude"}
        return {axis: {"units": "degrees", "standard_name": names[axis]} for axis in names}
    metres = system.axis_info[0].unit_conversion_factor
    units = {1.0: "m", 1e3: "km"}.get(metres, f"{metres!r} m")
    return {a: {"units": units, "standard_name": f"projection_{a}_coordinate"} for a in "yx"}


def mapping_of(system: "CRS") -> dict[str, Any]:
    """The attributes of a CF grid mapping, with the system's full text as `crs_wkt`."""
    with warnings.catch_warnings(action="ignore"):  # of what only the full text can hold
        mapping = {key: value for key, value in system.to_cf().items() if value is not None}
    if mapping.get("grid_mapping_name") == "polar_stereographic":  # pyproj leaves out the pole
        pole = float(np.copysign(90, mapping.get("standard_parallel", 1)))
        mapping.setdefault("latitude_of_projection_origin", pole)
    return mapping


def lattice_of(geometry: xr.Dataset | None, what: str) -> Lattice | None:
    """The map's even grid; None if it has no coordinates. `what` needs the grid to be even."""
    if geometry is None or not any(
        role_of(name, coord.variable) in ("y", "x") for name, coord in geometry.coords.items()
    ):
        return None
    steps = {}
    for axis in "xy":
        centres = geometry[axis].values if axis in geometry.coords else np.array([])
        is_even = centres.size > 0 and centres.dtype.kind in "iuf"
        if is_even and centres.size > 1:
            first, last = float(centres[0]), float(centres[-1])
            even, steps[axis] = np.linspace(first, last, centres.size, retstep=True)
            is_even = steps[axis] != 0 and np.abs(centres - even).max() <= abs(steps[axis]) / 20
        if not is_even:
            raise InputError(f"{what} needs evenly spaced {axis} coordinates, which this map lacks")
    side = abs(next(iter(steps.values()), 1.0))  # a single row or column has square cells
    width, height = float(steps.get("x", side)), float(steps.get("y", -side))
    x, y = (float(geometry[axis].values[0]) for axis in "xy")
    return Lattice((x - width / 2, y - height / 2), (width, height))


def _parsed(text: str) -> "CRS":
    from pyproj import CRS

    return CRS.from_user_input(_self_contained(text))


def _self_contained(text: str) -> str:
    """A system's text may name a file for PROJ to open, and an upload must not reach one."""
    if _NAMES_A_PATH.search(text):
        raise InputError("the map's reference system refers to another file; state it in full")
    return text


@lru_cache(maxsize=16)
def _projector(text: str) -> Any:
    from pyproj import Transformer

    system = _parsed(text)
    return Transformer.from_crs(system.geodetic_crs, system, always_xy=True)


@lru_cache(maxsize=16)
def _in_cf_terms(text: str) -> tuple[dict[str, Any], dict[str, dict[str, str]]]:
    """A system's grid mapping and axes. Without pyproj, its text is kept for a later reader."""
    if not find_spec("pyproj"):
        return {"proj4": text}, {"y": {}, "x": {}}
    system = _parsed(text)
    return mapping_of(system), axis_attributes(system)


def _in_units(system: "CRS", metres: float) -> "CRS":
    """The same projection, with coordinates that count this many metres."""
    if np.isclose(system.axis_info[0].unit_conversion_factor, metres):
        return system
    stated = system.to_json_dict()
    inner = stated.get("source_crs", stated)
    inner.pop("id", None)
    name = "metre" if metres == 1 else "kilometre"
    for axis in inner["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": name, "conversion_factor": metres}
    return type(system).from_json_dict(stated)
