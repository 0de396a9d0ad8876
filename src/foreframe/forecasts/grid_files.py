"""A forecast of maps as a table, or as a NetCDF, GeoTIFF or NumPy file."""

import warnings
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foreframe.core.quantiles import column_names
from foreframe.core.version import __version__
from foreframe.data.cf_files import cf_file
from foreframe.data.placement import lattice_of, system_of
from foreframe.errors import InputError, require_extra

if TYPE_CHECKING:
    import xarray as xr

    from foreframe.forecasts.grid import GridForecast

_MOST_BANDS = 65_535  # a TIFF counts them in 16 bits


def map_table(forecast: "GridForecast", maps: "xr.Dataset") -> pd.DataFrame:
    """A row for each time, cell and channel of `maps`, and for each path if they have those."""
    dims = [dim for dim in ("time", "y", "x", "channel", "path") if dim in maps.dims]
    sizes = {dim: maps.sizes[dim] for dim in dims}

    def column(variable: "xr.Variable") -> np.ndarray:
        return variable.set_dims(sizes).values.ravel()

    def places(dim: str) -> np.ndarray:
        return column(maps[dim].variable.to_base_variable().copy(data=np.arange(sizes[dim])))

    placed = [name for name, coord in maps.coords.items() if {"y", "x"} & set(coord.dims)]
    table: dict[str, Any] = {str(name): column(maps[name].variable) for name in ("y", "x", *placed)}
    table["target"] = pd.array(forecast.targets, "str")[places("channel")]
    if "time" in dims:
        table["time"] = forecast.data.clock.index(maps["time"].values)[places("time")]
    if "path" in dims:
        table["path"] = places("path")
    for name, layer in _layers(maps).items():
        values = column(layer.variable)
        table[name] = forecast.shown_times(values) if name == "time" else values
    frame = pd.DataFrame(table).rename(columns={"paths": "value"})
    frame.attrs = {key: value for key, value in maps.attrs.items() if key == "notes"}
    return frame


def map_file(forecast: "GridForecast", maps: "xr.Dataset", suffix: str) -> bytes:
    """The bytes of a file of `maps`, which are the forecast's own or are computed from it.

    Written straight to disk, NumPy and GDAL can miss that it is full.
    """
    # A crossing's time is no axis, which readers would take it for. Its lead says the same.
    maps = maps.drop_vars("time") if "time" in maps.data_vars else maps.copy()
    maps.attrs["comment"] = "; ".join([*forecast.notes, *maps.attrs.pop("notes", ())]) or "none"
    if suffix in (".nc", ".h5", ".hdf5"):
        return cf_file(_for_netcdf(forecast, maps))
    if suffix in (".tif", ".tiff"):
        return _geotiff(forecast, maps)
    content = BytesIO()
    if suffix == ".npy":
        chances = [name for name in maps.data_vars if str(name).startswith("p_")]
        np.save(content, maps[next(iter(chances or maps.data_vars))].values)
    else:
        arrays = {str(name): variable.values for name, variable in maps.variables.items()}
        plain = {n: a.astype(str) if a.dtype.kind == "O" else a for n, a in arrays.items()}
        np.savez(content, allow_pickle=False, **plain)
    return content.getvalue()


def _for_netcdf(forecast: "GridForecast", maps: "xr.Dataset") -> "xr.Dataset":
    """With names of letters, digits and underscores, as CF asks, and the time of the last frame."""
    legal = str.maketrans({".": "_", "-": "minus_", "+": ""})
    maps = maps.rename({name: str(name).translate(legal) for name in maps.data_vars})
    maps = maps.assign_attrs(title="Forecast", history=f"written by foreframe {__version__}")
    if forecast.data.clock.freq is None:
        return maps
    return maps.assign_coords(forecast_reference_time=forecast.data.times[forecast.origin - 1])


def _layers(maps: "xr.Dataset") -> dict[str, "xr.DataArray"]:
    """Each variable by its name, and each level of the quantiles by that of its column."""
    layers: dict[str, xr.DataArray] = {}
    for name, array in maps.data_vars.items():
        if "quantile" in array.dims:
            names = column_names(array["quantile"].values.tolist())
            layers |= {each: array.isel(quantile=level) for level, each in enumerate(names)}
        else:
            layers[str(name)] = array
    return layers


def _bands(maps: "xr.Dataset") -> list[tuple[str, str, np.ndarray]]:
    """Each (y, x) map with its description and units: by variable or path, channel and time."""
    times = maps["time"].values if "time" in maps.dims else np.array([""])
    labels = np.datetime_as_string(times, "auto") if times.dtype.kind == "M" else times
    layers = _layers(maps)
    if "path" in maps.dims:
        layers = {f"path {number}": path for number, path in enumerate(maps["paths"])}
    bands = []
    for kind, layer in layers.items():
        values = layer.transpose("channel", ..., "y", "x").values
        for channel, frames in zip(maps["channel"].values, values, strict=True):
            for label, frame in zip(labels, frames.reshape(-1, *values.shape[-2:]), strict=True):
                name = f"{channel} {kind} {label}".strip()
                bands.append((name, layer.attrs.get("units", ""), frame))
    return bands


def _geotiff(forecast: "GridForecast", maps: "xr.Dataset") -> bytes:
    require_extra("geo", "writing GeoTIFF", "rasterio", "pyproj")
    import rasterio

    geometry, bands = forecast.data.geometry, _bands(maps)
    if len(bands) > _MOST_BANDS:
        raise InputError(
            f"a GeoTIFF holds {_MOST_BANDS:,} bands, and this needs {len(bands):,}; "
            "ask for fewer leads or quantiles, or write a .nc file"
        )
    height, width = forecast.mean.shape[1:3]
    lattice, system = lattice_of(geometry, "GeoTIFF"), system_of(geometry)
    place, turn = {}, (slice(None), slice(None))
    if lattice is not None:
        # A GIS expects north at the top, and longitudes from -180.
        (x, y), (across, down) = lattice.corner, lattice.step
        turn = slice(None, None, 1 if down < 0 else -1), slice(None, None, 1 if across > 0 else -1)
        left, top = min(x, x + across * width), max(y, y + down * height)
        left -= 360 if system is not None and system.is_geographic and left >= 180 else 0
        place["transform"] = rasterio.Affine(abs(across), 0, left, 0, -abs(down), top)
        place["crs"] = None if system is None else system.to_wkt()
    layout = {"tiled": min(height, width) >= 256, "interleave": "band", "bigtiff": "if_safer"}
    packing = {"compress": "deflate", "zlevel": 1, "predictor": 3, "nodata": np.nan}
    size = {"height": height, "width": width, "count": len(bands), "dtype": forecast.mean.dtype}
    with rasterio.MemoryFile() as memory, warnings.catch_warnings(action="ignore"):
        with memory.open(driver="GTiff", **size, **place, **layout, **packing) as image:
            for band, (description, units, values) in enumerate(bands, start=1):
                image.write(values[turn].astype(size["dtype"], copy=False), band)
                image.set_band_description(band, description)
                image.set_band_unit(band, units)
        return bytes(memory.read())
