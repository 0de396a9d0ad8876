"""The HDF5 format of the Royal Netherlands Meteorological Institute (KNMI), version 3.

Images lie at `/imageN/image_data`, each with a formula that gives the geophysical value (GEO) from
the pixel value (PV).
"""

import re
from typing import Any

import h5py
import numpy as np
import pandas as pd
import xarray as xr

from foreframe.data.placement import projected_coords
from foreframe.reading.grids.formats.hdf5 import attributes, numbers
from foreframe.reading.grids.formats.packing import Packing, dry_value, unknown_scaling
from foreframe.reading.grids.formats.radar import RadarImage, is_image, map_shape, radar_dataset

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_FORMULA = re.compile(rf"GEO=(?:({_NUMBER})\*)?PV(?:([-+])({_NUMBER}))?")
_PARAMETER = re.compile(r"(.*?)_?\[(.*)\]")  # such as REFLECTIVITY_[DBZ]
_UNITS = {"DBZ": "dBZ", "MM": "mm", "MM/H": "mm/h", "MM/HR": "mm/h", "KM": "km"}
_SMALLEST_EARTH = 1e5  # an axis of the ellipsoid below this is given in km


def is_knmi(file: h5py.File) -> bool:
    """Whether the file is laid out that way."""
    return "image1/image_data" in file and "image1/calibration" in file


def open_knmi(file: h5py.File, arrays: dict[str, h5py.Dataset], label: str) -> xr.Dataset:
    """The images among the file's `arrays`, calibrated and placed."""
    end = attributes(file.get("overview")).get("product_datetime_end")
    found = [a for path, a in arrays.items() if path.endswith("/image_data") and is_image(a)]
    images = [_image(array, end, label) for array in found]
    return radar_dataset(images, _coords(file, map_shape(images)))


def _image(array: h5py.Dataset, end: str | None, label: str) -> RadarImage:
    stated, calibration = attributes(array.parent), attributes(array.parent.get("calibration"))
    parameter = str(stated.get("image_geo_parameter", "image"))
    quantity, units = found.groups() if (found := _PARAMETER.match(parameter)) else (parameter, "")
    units = _UNITS.get(units.upper(), units) or None
    formula = str(calibration.get("calibration_formulas", "GEO=PV"))
    terms = _FORMULA.fullmatch("".join(formula.split()))
    if terms is None:
        raise unknown_scaling(label, formula)
    gain, offset = float(terms[1] or 1), float(terms[3] or 0) * (-1 if terms[2] == "-" else 1)
    missing = numbers(calibration, "calibration_missing_data")
    outside = numbers(calibration, "calibration_out_of_image")
    # Reflectivity composites call the bottom of their scale missing, and mean "no echo" by it.
    undetect = 0.0 if units == "dBZ" and missing == (0.0,) else None
    codes = outside if undetect == 0 else missing + outside
    text = stated.get("image_datetime_valid", end)
    time = text and pd.to_datetime(text.split(".")[0], format="%d-%b-%Y;%H:%M:%S").to_datetime64()
    packing = Packing(gain, offset, codes, undetect, dry_value(units))
    return RadarImage(array, packing, quantity, units, time or None, "QUALITY" in quantity.upper())


def _coords(file: h5py.File, shape: tuple[int, int]) -> dict[str, Any]:
    """Offsets count cells from the projection's origin to the image's upper left corner."""
    stated = attributes(file.get("geographic")) | attributes(file.get("geographic/map_projection"))
    sizes = numbers(stated, "geo_pixel_size_x", "geo_pixel_size_y")
    offsets = numbers(stated, "geo_column_offset", "geo_row_offset")
    if len(sizes + offsets) < 4 or "projection_proj4_params" not in stated:
        return {}
    left, top = np.multiply(offsets, sizes)
    in_km = str(stated.get("geo_dim_pixel", "KM")).upper().startswith("KM")
    system = _on_earth(str(stated["projection_proj4_params"]), in_km)
    return projected_coords(system, shape, (left, top), (sizes[0], sizes[1]))


def _on_earth(system: str, in_km: bool) -> str:
    """KNMI gives every length in km, where PROJ takes metres and would see a tiny planet."""
    terms = dict(term.partition("=")[::2] for term in system.split())
    if float(terms.get("+a", _SMALLEST_EARTH)) < _SMALLEST_EARTH:
        lengths = {"+a", "+b", "+x_0", "+y_0"} & set(terms)
        terms |= {name: f"{float(terms[name]) * 1000:.10g}" for name in lengths}
    terms |= {"+units": "km"} if in_km else {}
    return " ".join(f"{name}={value}" if value else name for name, value in terms.items())
