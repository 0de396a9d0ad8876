"""GRIB 1 and 2. A file is a bag of messages, each one map, which cfgrib makes into arrays."""

from collections import ChainMap, Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from importlib.util import find_spec
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from foreframe.data.placement import WGS84, projected_coords, to_projection
from foreframe.errors import require_extra
from foreframe.reading.grids.formats.grib_framing import message_spans
from foreframe.reading.grids.formats.lazy import check_cells, lazy_variable
from foreframe.reading.grids.formats.packing import NO_ECHO_DBZ, Packing

_PARAMETER_KEYS = ("discipline", "parameterCategory", "parameterNumber")
# Messages that agree in all of these are maps of one variable.
_VARIABLE_KEYS = ("paramId", *_PARAMETER_KEYS, "typeOfLevel", "stepType", "numberOfPoints")
_MAP_KEYS = ("validityDate", "validityTime", "level:float", "number")
_RUN_KEYS = ("dataDate", "dataTime")
_MISSING = 2**31 - 1  # what ecCodes gives for a whole number that is not stated

# NOAA's Multi-Radar Multi-Sensor system (MRMS) has parameters of its own, which ecCodes does not
# know, and marks gaps with numbers that only its tables state. These are (category, number).
_MRMS_DISCIPLINE = 209
_MRMS_RATE = (6, 1)
_MRMS_AMOUNTS = {(6, number) for number in (*range(2, 44), 45)}
_MRMS_REFLECTIVITIES = {
    *((3, number) for number in range(52, 59)),
    *((10, number) for number in (0, 2, *range(4, 11))),
    *((11, number) for number in range(4)),
    *((8, 8), (9, 0), (9, 1), (13, 1)),
}
_MRMS_SIGNED = {(3, 0), (3, 1), (7, 0), (7, 1), (9, 4)}  # shear, °C and ZDR can be -1 or -3


def open_grib(file: Any) -> xr.Dataset:
    """A variable for each parameter and kind of level, along the times that its maps are valid."""
    require_extra("grib", "reading GRIB", "cfgrib")
    fields = _fields_of(file)
    variables: dict[tuple[Any, ...], dict[tuple[Any, ...], Any]] = defaultdict(dict)
    for place, field in fields.items():
        _check_size(field)
        variable, which, run = (
            tuple(field.get(key) for key in keys) for keys in (_VARIABLE_KEYS, _MAP_KEYS, _RUN_KEYS)
        )
        # Where the runs of a model overlap, the newest one knows a time best.
        if run >= variables[variable].get(which, (run,))[0]:
            variables[variable][which] = run, place
    if not variables:
        raise ValueError("it holds no GRIB message")
    places = ([place for _, place in maps.values()] for maps in variables.values())
    return _together([_array(_Some(fields, each)) for each in places])


def _check_size(field: Any) -> None:
    check_cells(points := field["numberOfPoints"])
    # A reduced grid leaves its columns "missing", since each row has its own count.
    sides = field.get("Nx"), field.get("Ny")
    is_whole = None not in sides and _MISSING not in sides
    is_regular = field["gridType"].startswith("regular")
    if field["numberOfValues"] > points or (
        sides[0] * sides[1] != points if is_whole else is_regular
    ):
        raise ValueError("the size of a message's grid differs from its count of values")


def _fields_of(file: Any) -> Mapping[Any, Any]:
    import cfgrib
    import eccodes

    if isinstance(file, Path):
        with file.open("rb") as opened, mmap(opened.fileno(), 0, access=ACCESS_READ) as mapped:
            list(message_spans(mapped))
        return cfgrib.FileStream(str(file), errors="raise")
    content = file.read()
    messages = [content[span] for span in message_spans(content)]
    return dict(enumerate(cfgrib.Message(eccodes.codes_new_from_message(m)) for m in messages))


class _Some(Mapping[Any, Any]):
    """Some of a file's messages. Each is fetched when it is needed."""

    def __init__(self, fields: Mapping[Any, Any], places: list[Any]) -> None:
        self._fields, self._places = fields, places

    def __getitem__(self, place: Any) -> Any:
        return _with_axes(self._fields[place])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)


def _with_axes(field: Any) -> Any:
    """A message that states its rows and columns. ecCodes would sort every cell to find them."""
    if field["gridType"] != "regular_ll" or field["iScansNegatively"]:
        return field
    (top, bottom), (west, east) = (
        [field[f"{axis}Of{end}GridPointInDegrees"] for end in ("First", "Last")]
        for axis in ("latitude", "longitude")
    )
    axes = {
        "distinctLatitudes": np.linspace(top, bottom, field["Ny"]),
        "distinctLongitudes": np.linspace(west - 360 * (west > east), east, field["Nx"]),
    }
    return ChainMap(axes, field)


def _array(fields: _Some) -> xr.DataArray:
    dataset = xr.open_dataset(
        fields,  # type: ignore[arg-type]
        engine="cfgrib",
        time_dims=("valid_time",),
        read_keys=(*_PARAMETER_KEYS, "projString"),
        squeeze=False,
        errors="raise",
        cache=False,
        decode_times=False,
        decode_timedelta=False,
        mask_and_scale=False,
    )
    (array,) = dataset.data_vars.values()
    spare = [dim for dim in array.dims[:-2] if array.sizes[dim] == 1 and dim != "valid_time"]
    array = array.isel(dict.fromkeys(spare, 0), drop=True)
    if array.attrs.get("GRIB_discipline") == _MRMS_DISCIPLINE:
        array = _from_mrms(array)
    return array.assign_coords(_placement(array))


def _from_mrms(array: xr.DataArray) -> xr.DataArray:
    parameter = array.attrs["GRIB_parameterCategory"], array.attrs["GRIB_parameterNumber"]
    name, units, packing = "mrms_{}_{}".format(*parameter), "unknown", Packing(missing=(-1, -3))
    if parameter == _MRMS_RATE:
        name, units = "PrecipRate", "mm/h"
    elif parameter in _MRMS_AMOUNTS:
        units = "mm"
    elif parameter in _MRMS_REFLECTIVITIES:
        units, packing = "dBZ", Packing(missing=(-999,), undetect=-99, dry=NO_ECHO_DBZ)
    elif parameter in _MRMS_SIGNED:
        packing = Packing(missing=(-99, -999))

    def read(box: tuple[slice, ...]) -> np.ndarray:
        stored = array.variable[box].values
        return packing.decoded(stored.reshape(-1, stored.shape[-1])).reshape(stored.shape)

    variable = lazy_variable(array.sizes, np.float32, read, array.attrs | {"units": units})
    return xr.Dataset({name: variable}, array.coords)[name]


def _placement(array: xr.DataArray) -> dict[str, Any]:
    """cfgrib places the cells of a projected grid only by their latitude and longitude."""
    if array.dims[-2:] == ("latitude", "longitude"):
        return {"spatial_ref": ((), 0, WGS84)}
    system = array.attrs.get("GRIB_projString", "")
    is_projected = system.startswith("+proj=") and not system.startswith("+proj=longlat")
    if array.dims[-2:] != ("y", "x") or not is_projected or not find_spec("pyproj"):
        return {}
    first, last = (
        np.array(to_projection(system, array.longitude.values[at], array.latitude.values[at]))
        for at in ((0, 0), (-1, -1))
    )
    rows, columns = array.shape[-2:]
    step = (last - first) / np.maximum([columns - 1, rows - 1], 1)
    return projected_coords(system, (rows, columns), tuple(first - step / 2), tuple(step))


def _together(arrays: list[xr.DataArray]) -> xr.Dataset:
    """One dataset, in which variables with other times, levels or cells get axes of their own."""
    taken = Counter(array.name for array in arrays)
    variables: dict[Hashable, xr.Variable] = {}
    coords: dict[Hashable, xr.Variable] = {}
    for number, array in enumerate(arrays):
        name = str(array.name)
        name += f"_{array.attrs.get('GRIB_typeOfLevel')}" if taken[array.name] > 1 else ""
        name += f"_{number}" if name in variables else ""
        own = {key: coord.variable for key, coord in array.coords.items()}
        clashing = {key for key in own if key in coords and not own[key].identical(coords[key])}
        clashing |= {dim for key in clashing for dim in own[key].dims}
        array = array.rename({key: f"{key}_{number}" for key in clashing})
        coords |= {key: coord.variable for key, coord in array.coords.items()}
        variables[name] = array.variable
        if "spatial_ref" in clashing:
            variables[name].attrs["grid_mapping"] = f"spatial_ref_{number}"
    return xr.Dataset(variables, coords)
