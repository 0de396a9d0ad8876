"""Small simulated products in the formats of weather services."""

import h5py
import numpy as np
import pytest

LAEA = "+proj=laea +lat_0=55 +lon_0=10 +x_0=1950000 +y_0=-2100000 +units=m +ellps=WGS84"
LEFT, TOP, CELL = 1_900_000, -2_000_000, 2000


def set_attributes(file, path, **stated):
    texts = {name: np.bytes_(v) if isinstance(v, str) else v for name, v in stated.items()}
    file.require_group(path).attrs.update(texts)


def odim(target, stored, time="120000", what_at="dataset1/data1", chunks=None, **what):
    """A composite with a quality layer, packed as `what` says at the level `what_at`."""
    project = pytest.importorskip("pyproj").Proj(LAEA)
    rows, columns = stored.shape
    corners = {"UL": (LEFT, TOP), "LR": (LEFT + CELL * columns, TOP - CELL * rows)}
    where = {
        f"{corner}_{axis}": degrees
        for corner, place in corners.items()
        for axis, degrees in zip(("lon", "lat"), project(*place, inverse=True), strict=True)
    }
    with h5py.File(target, "w") as file:
        file.attrs["Conventions"] = np.bytes_("ODIM_H5/V2_2")
        set_attributes(file, "what", object=what.pop("object", "COMP"), date="20240601", time=time)
        set_attributes(file, "where", projdef=LAEA, xscale=CELL, yscale=CELL, **where)
        file.create_dataset("dataset1/data1/data", data=stored, compression="gzip", chunks=chunks)
        set_attributes(file, f"{what_at}/what", **{"quantity": "RATE", **what})
        file["dataset1/data1/quality1/data"] = np.full(stored.shape, 200, np.uint8)
        set_attributes(file, "dataset1/data1/quality1/what", gain=0.005)
    return target


def knmi(target, stored, minute=0, formula="GEO=0.01*PV+0.0", units="MM", codes=(65535, 65535)):
    with h5py.File(target, "w") as file:
        file["image1/image_data"] = stored
        set_attributes(file, "image1", image_geo_parameter=f"PRECIPITATION_[{units}]")
        set_attributes(
            file,
            "image1/calibration",
            calibration_formulas=formula,
            calibration_missing_data=np.int32(codes[:1]),
            calibration_out_of_image=np.int32(codes[1:]),
        )
        end = np.array([f"01-JUN-2024;12:{minute:02}:00.000"], "S")
        set_attributes(file, "overview", product_datetime_end=end)
        set_attributes(
            file,
            "geographic",
            geo_dim_pixel="KM,KM",
            geo_pixel_size_x=np.float32([1]),
            geo_pixel_size_y=np.float32([-1]),
            geo_column_offset=np.float32([0]),
            geo_row_offset=np.float32([3650]),
        )
        system = "+proj=stere +lat_0=90 +lon_0=0 +lat_ts=60 +a=6378.137 +b=6356.752 +x_0=0 +y_0=0"
        set_attributes(file, "geographic/map_projection", projection_proj4_params=system)
    return target


def geotiff(target, bands, tags=None, fields=None, **profile):
    """(band, y, x) values on cells of 250 m; `fields` are GDAL's own, such as `scales`."""
    rasterio = pytest.importorskip("rasterio")
    place = {"crs": "EPSG:3067", "transform": rasterio.Affine(250, 0, 3e5, 0, -250, 7e6)}
    size = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with rasterio.open(target, "w", "GTiff", dtype=bands.dtype, **size, **place | profile) as image:
        image.write(bands)
        image.update_tags(**tags or {})
        for name, value in (fields or {}).items():
            setattr(image, name, value)
    return target


def grib_message(values, sample="regular_ll_sfc_grib2", **keys):
    """One map; `values` are repeated to fill it."""
    codes = pytest.importorskip("eccodes")
    message = codes.codes_grib_new_from_samples(sample)
    for key, value in {"dataDate": 20240601, "dataTime": 0, "bitsPerValue": 24, **keys}.items():
        codes.codes_set(message, key, value)
    size = codes.codes_get(message, "numberOfPoints")
    codes.codes_set_values(message, np.resize(np.asarray(values, float), size))
    content = codes.codes_get_message(message)
    codes.codes_release(message)
    return content
