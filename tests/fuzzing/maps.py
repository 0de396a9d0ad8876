"""Small simulated products of each format of maps, with damaged attributes or bytes."""

import gzip
import json
import warnings
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np
import xarray as xr
from eccodes import CodesInternalError

import foreframe as ff
from foreframe.reading.grids.regions import read_regions
from tests.forecasts.test_grid_answers import BASINS, rain
from tests.fuzzing.damage import damaged_bytes, damaged_json
from tests.reading.grids.formats.products import geotiff, grib_message, knmi, odim

ATTRIBUTES = [
    0, 1, -1, 255, 1e300, -1e-300, np.nan, np.inf, 2**40, "", "x", "0", "dBZ", "km", "COMP", "QIND",
    "20241301", "246060", "+proj=longlat", "+proj=geos +h=1", "+proj=stere +a=0", "EPSG:4978",
    "GEO=PV*PV", "GEO=0*PV", "days since 0-0-0", "months since 9999-12", "360_day", "true", "rain",
    "x: y", "polar_stereographic", np.zeros(0), np.arange(2), np.array([250, 3], "u1"),
    np.ones((2, 2)), np.array([b"a", b"\xff"]), np.bytes_(b"\xff\xfe"), True,
]  # fmt: skip
CF_NAMES = [
    "scale_factor", "add_offset", "_FillValue", "missing_value", "valid_range", "valid_min",
    "valid_max", "_Unsigned", "units", "calendar", "grid_mapping", "coordinates", "bounds", "axis",
    "standard_name", "ancillary_variables", "timezone", "crs_wkt", "grid_mapping_name", "gain",
]  # fmt: skip
GRIB_KEYS = {
    "dataDate": [0, 20240231, 99991231],
    "dataTime": [600, 2359],
    "step": [1, 6, 240],
    "level": [2, 850],
    "paramId": [165, 167, 130],
    "iScansNegatively": [1],
    "jScansPositively": [1],
    "bitmapPresent": [1],
}
OPTIONS = {
    "freq": ["5min", "h", "MS"],
    "aggregate": ["mean", "sum"],
    "variable": ["RATE", "rain", "t", "dataset1/data1/quality1/data"],
    "dims": ["tyx", "yx", "cyx"],
    "convert": ["mm/h"],
    "missing": ["none", "0"],
    "time": ["time", "lat"],
    "timezone": ["Europe/Oslo"],
}


def stored(rng):
    shape = rng.choice([(6, 8), (6, 8), (1, 1), (100, 120)])
    values = np.random.default_rng(rng.randrange(99)).integers(0, 256, shape)
    return values.astype(rng.choice(["u1", "u2", ">i2", "f4", "f8"]))


def spoil_hdf5(file, rng):
    with h5py.File(file, "r+") as opened:
        for _ in range(rng.choice([0, 1, 1, 2, 4])):
            names = ["/"]
            opened.visit(names.append)
            item = opened[name := rng.choice(names)]
            if name != "/" and rng.random() < 0.15:
                del opened[name]
                if rng.random() < 0.6:
                    opened[name] = rng.choice([*ATTRIBUTES, stored(rng)])
                continue
            key = rng.choice(list(item.attrs) * 8 + CF_NAMES)
            if key in item.attrs:
                del item.attrs[key]
            if rng.random() < 0.8:
                item.attrs[key] = rng.choice(ATTRIBUTES)
    return file.getvalue()


def odim_file(rng):
    what = {"gain": 0.5, "offset": -32.0, "nodata": 255.0, "undetect": 0.0}
    quantity = rng.choice(["RATE", "DBZH"])
    return spoil_hdf5(odim(BytesIO(), stored(rng), quantity=quantity, **what), rng), ".h5"


def knmi_file(rng):
    return spoil_hdf5(knmi(BytesIO(), stored(rng), units=rng.choice(["MM", "DBZ"])), rng), ".h5"


def netcdf_file(rng):
    mapping = xr.Variable((), 0, {"grid_mapping_name": "latitude_longitude"})
    data = rain(3).assign_attrs(grid_mapping="crs").assign_coords(crs=mapping)
    data = data.expand_dims(expver=[1, 5]) if rng.random() < 0.1 else data
    packed = {"dtype": rng.choice(["i1", "i2"]), "scale_factor": 0.1, "_FillValue": -1}
    file = BytesIO()
    data.to_netcdf(file, engine="h5netcdf", encoding={"rain": rng.choice([{}, packed])})
    return spoil_hdf5(file, rng), ".nc"


def geotiff_file(rng):
    names = ["gain", "offset", "nodata", "undetect", "units", "Observation time", "GDAL_METADATA"]
    tags = {name: str(rng.choice(ATTRIBUTES)) for name in names if rng.random() < 0.15}
    bands = np.stack([stored(rng)] * rng.choice([1, 1, 3])).astype(rng.choice(["u1", "i2", "f4"]))
    profile = {"compress": rng.choice(["none", "lzw", "deflate"]), "tiled": rng.random() < 0.3}
    return geotiff(BytesIO(), bands, tags, **profile).getvalue(), ".tif"


def grib_file(rng):
    sample = rng.choice(["regular_ll_sfc", "regular_ll_sfc", "polar_stereographic_sfc"])
    sample += rng.choice(["_grib1", "_grib2"])
    messages = []
    for hour in range(rng.choice([1, 2, 3])):
        keys = {key: rng.choice(among) for key, among in GRIB_KEYS.items() if rng.random() < 0.08}
        with suppress(CodesInternalError):  # an edition that cannot hold these keys
            messages.append(grib_message(stored(rng), sample, **{"dataTime": 100 * hour} | keys))
    return b"".join(messages), ".grib"


def attempt(rng):
    if rng.random() < 0.1:
        regions = json.dumps(damaged_json(BASINS, rng)).encode()
        with warnings.catch_warnings(action="error"):
            read_regions(BytesIO(regions), ff.read(rain(3))).outlines()
        return
    with warnings.catch_warnings(action="ignore"):
        content, suffix = rng.choice([odim_file, knmi_file, netcdf_file, geotiff_file, grib_file])(
            rng
        )
    for _ in range(rng.choice([0, 0, 1, 1, 3])):
        content = damaged_bytes(content, rng)
    if rng.random() < 0.03:
        content, suffix = gzip.compress(content, mtime=0), suffix + ".gz"
    options = {name: rng.choice(among) for name, among in OPTIONS.items() if rng.random() < 0.04}
    if suffix != ".nc":
        options.setdefault("freq", "5min")
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="error"):
        if rng.random() < 0.5:
            (source := Path(folder, f"map{suffix}")).write_bytes(content)
        else:
            source = BytesIO(content)
            source.name = f"map{suffix}"
        grid = ff.read(source, **options)
        assert not np.isinf(grid.frames[:1, :, :]).any()
        if rng.random() < 0.2 and np.prod(grid.shape) < 1e6:  # what was read must be fit to write
            with np.errstate(all="ignore"):
                forecast = ff.forecast(grid, 1, "last")
            forecast.save(Path(folder, rng.choice(["out.nc", "out.tif"])))


def prepare():
    return attempt
