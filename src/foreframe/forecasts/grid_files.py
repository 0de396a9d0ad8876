"""A forecast of maps as NetCDF, GeoTIFF or NumPy files."""

import warnings
from io import BytesIO
from typing import TYPE_CHECKING

import numpy as np

from foreframe.core.files import PathLike, replacing
from foreframe.core.quantiles import column_names
from foreframe.data.cf_files import write_cf
from foreframe.data.placement import lattice_of, system_of
from foreframe.errors import InputError, require_extra

if TYPE_CHECKING:
    import xarray as xr

    from foreframe.forecasts.grid import GridForecast

_MOST_BANDS = 65_535  # a TIFF counts them in 16 bits


def write_maps(forecast: "GridForecast", maps: "xr.Dataset", path: PathLike, suffix: str) -> None:
    """Write the variables of `maps`, which are the forecast's own or are computed from it."""
    if suffix in (".nc", ".h5", ".hdf5"):
        write_cf(_with_reference_time(forecast, maps), path)
        return
    content = BytesIO()  # written straight to a file, NumPy and GDAL can miss a full disk
    if suffix == ".npy":
        np.save(content, next(iter(maps.data_vars.values())).values)
    elif suffix == ".npz":
        arrays = {str(name): variable.values for name, variable in maps.variables.items()}
        plain = {n: a.astype(str) if a.dtype.kind == "O" else a for n, a in arrays.items()}
        np.savez(content, allow_pickle=False, **plain)
    else:
        content = BytesIO(_geotiff(forecast, maps))
    with replacing(path) as scratch:
        scratch.write_bytes(content.getbuffer())


def _with_reference_time(forecast: "GridForecast", maps: "xr.Dataset") -> "xr.Dataset":
    if maps["time"].dtype.kind != "M":
        return maps
    return maps.assign_coords(forecast_reference_time=forecast.data.times[forecast.origin - 1])


def _bands(maps: "xr.Dataset") -> dict[str, np.ndarray]:
    """Each (y, x) map under its description: by variable, then level, channel and time."""
    times = maps["time"].values
    labels = np.datetime_as_string(times, "auto") if times.dtype.kind == "M" else times
    bands: dict[str, np.ndarray] = {}
    for name, array in maps.data_vars.items():
        layers = {str(name): array}
        if "quantile" in array.dims:
            names = column_names(array["quantile"].values.tolist())
            layers = {each: array.isel(quantile=level) for level, each in enumerate(names)}
        for kind, layer in layers.items():
            values = layer.transpose("channel", "time", "y", "x").values
            for channel, frames in zip(maps["channel"].values, values, strict=True):
                bands |= {f"{channel} {kind} {t}": f for t, f in zip(labels, frames, strict=True)}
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
            for band, (description, values) in enumerate(bands.items(), start=1):
                image.write(values[turn].astype(size["dtype"], copy=False), band)
                image.set_band_description(band, description)
            units = [array.attrs.get("units") for array in maps.data_vars.values()]
            if len(set(units)) == 1 and units[0]:
                image.units = units[:1] * len(bands)
        return bytes(memory.read())
