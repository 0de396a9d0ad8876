"""Files that a GIS opens in the right place."""

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import foreframe as ff
from tests.reading.grids.formats.products import CELL, LAEA, LEFT, TOP, knmi, odim

rasterio, pyproj = pytest.importorskip("rasterio"), pytest.importorskip("pyproj")

VALUES = np.random.default_rng(0).integers(1, 90, (3, 4, 5)).astype(np.uint8)
TIMES = pd.date_range("2024-06-01 12:00", periods=3, freq="5min")
ALBERS = {
    "grid_mapping_name": "albers_conical_equal_area",
    "standard_parallel": [-26.0, -29.0],
    "longitude_of_central_meridian": 153.0,
    "latitude_of_projection_origin": -28.0,
    "false_easting": 100.0,
    "false_northing": 0.0,
    "semi_major_axis": 6378137.0,
    "inverse_flattening": 298.257222101,
}


def south_up(_):
    coords = {"time": TIMES, "lat": 50 + np.arange(4), "lon": 10 + np.arange(5) / 2}
    data = xr.DataArray(VALUES[:, ::-1], coords, ("time", "lat", "lon"))
    return data, "EPSG:4326", (9.75, 53.5), (12.25, 49.5)


def in_kilometres(_):
    y, x = ("y", 1.5 - np.arange(4), {"units": "km"}), ("x", 100.5 + np.arange(5), {"units": "km"})
    coords = {"time": TIMES, "y": y, "x": x, "proj": ((), 0, ALBERS)}
    data = xr.DataArray(VALUES, coords, ("time", "y", "x"), attrs={"grid_mapping": "proj"})
    system = "+proj=aea +lat_1=-26 +lat_2=-29 +lon_0=153 +lat_0=-28 +ellps=GRS80"
    return data, system, (0, 2000), (5000, -2000)


def from_odim(folder):
    files = [odim(folder / f"{n}.hdf", VALUES[n], f"12{5 * n:02}00") for n in range(3)]
    return files, LAEA, (LEFT, TOP), (LEFT + 5 * CELL, TOP - 4 * CELL)


def from_knmi(folder):
    files = [knmi(folder / f"{n}.hdf", VALUES[n], 5 * n, "GEO=PV") for n in range(3)]
    system = "+proj=stere +lat_0=90 +lat_ts=60 +a=6378137 +b=6356752"
    return files, system, (0, -3650e3), (5000, -3654e3)


def in_degrees(system, *places):
    return pyproj.Transformer.from_crs(system, 4326, always_xy=True).transform(
        *np.transpose(places)
    )


@pytest.mark.parametrize("form", [south_up, in_kilometres, from_odim, from_knmi])
@pytest.mark.parametrize("name", ["a.tif", "a.nc"])
def test_gdal_finds_the_corners_and_the_values(form, name, tmp_path):
    data, system, *corners = form(tmp_path)
    ff.forecast(data, 2, "last", quantiles=[0.1, 0.9]).save(tmp_path / name)
    address = f'netcdf:"{tmp_path / name}":forecast' if name == "a.nc" else tmp_path / name
    with rasterio.open(address) as image:
        assert (image.shape, image.count) == ((4, 5), 2 if name == "a.nc" else 6)
        np.testing.assert_array_equal(image.read(2), VALUES[-1])
        found = in_degrees(image.crs, image.xy(0, 0, offset="ul"), image.xy(3, 4, offset="lr"))
    np.testing.assert_allclose(found, in_degrees(system, *corners), atol=1e-6)


def test_bands_say_what_they_hold(tmp_path):
    forecast = ff.forecast(from_odim(tmp_path)[0], 2, "last", quantiles=[0.9])
    forecast.save(tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as image:
        assert image.descriptions[1:3] == (
            "RATE forecast 2024-06-01T12:20",
            "RATE q0.9 2024-06-01T12:15",
        )
        assert image.units[0] == "mm/h"
        np.testing.assert_array_equal(image.read(3), forecast.quantiles[0, ..., 0, 0])


def test_uneven_cells_are_refused_as_geotiff(tmp_path):
    data = south_up(None)[0].assign_coords(lat=[50, 51, 53, 58])
    with pytest.raises(ff.InputError, match="evenly spaced y"):
        ff.forecast(data, 1, "last").save(tmp_path / "a.tif")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", [south_up, from_odim])
def test_netcdf_keeps_to_cf_and_reads_back(form, tmp_path):
    forecast = ff.forecast(form(tmp_path)[0], 2, "last")
    forecast.save(tmp_path / "a.nc")
    with h5py.File(tmp_path / "a.nc") as file:
        for name, array in file.items():
            assert array.dtype.kind != "u" and array.dtype != np.int64, name  # noqa: PT018
            assert ("_FillValue" in array.attrs) == (name in ("forecast", "quantiles"))
    saved = xr.load_dataset(tmp_path / "a.nc")
    assert saved["quantiles"].dims == ("quantile", "channel", "time", "y", "x")
    assert saved.forecast_reference_time == TIMES[-1]
    assert saved.forecast_reference_time.standard_name == "forecast_reference_time"
    again = ff.read(tmp_path / "a.nc", variable="forecast")
    np.testing.assert_array_equal(again.frames, forecast.mean)
    np.testing.assert_array_equal(again.times, forecast.times)


@pytest.mark.parametrize("name", ["a.tif", "a.nc"])
def test_units_that_were_not_utf_8_are_still_written(name, tmp_path):
    data = south_up(None)[0].assign_attrs(units=b"\xb0C".decode(errors="surrogateescape"))
    ff.forecast(data, 1, "last").save(tmp_path / name)
    assert (
        ff.read(
            tmp_path / name, variable="forecast", freq="5min", start_time="2024-06-01"
        ).geometry.attrs["units"]
        == "?C"
    )
