"""ODIM HDF5, the format of EUMETNET OPERA and of most European weather services.

Images lie at `/datasetN/dataN/data`. The groups `what` and `where` describe them, and may stand at
any level above; the nearest one holds.
"""

from dataclasses import replace
from datetime import datetime
from importlib.util import find_spec
from typing import Any

import h5py
import numpy as np
import xarray as xr

from foreframe.data.placement import projected_coords, to_projection
from foreframe.errors import InputError
from foreframe.reading.grids.formats.cf import NOTE
from foreframe.reading.grids.formats.hdf5 import attributes, numbers
from foreframe.reading.grids.formats.packing import Packing, dry_value
from foreframe.reading.grids.formats.radar import RadarImage, is_image, map_shape, radar_dataset

_UNITS = {
    **dict.fromkeys(("DBZH", "DBZV", "DBZ", "TH", "TV"), "dBZ"),
    **dict.fromkeys(("VRAD", "VRADH", "VRADV", "WRAD", "WRADH", "UWND", "VWND"), "m s-1"),
    **dict.fromkeys(("RATE", "URATE"), "mm/h"),
    "ACRR": "mm",
    "HGHT": "km",
    "VIL": "kg m-2",
    "ZDR": "dB",
}
_NOT_MAPS = {"PVOL", "SCAN", "RAY", "AZIM", "ELEV", "XSEC", "VP", "PIC"}


def is_odim(file: h5py.File) -> bool:
    """Whether the file says so, or is laid out that way."""
    stated = str(attributes(file).get("Conventions", "")).startswith("ODIM")
    return "dataset1" in file and (stated or "what" in file)


def open_odim(file: h5py.File, arrays: dict[str, h5py.Dataset], label: str) -> xr.Dataset:
    """The images among the file's `arrays`, decoded and placed."""
    top = attributes(file.get("what"))
    if top.get("object") in _NOT_MAPS:
        raise InputError(
            f"{label} holds a radar's scan or profile (ODIM object {top['object']}), not a map; "
            "give a composite or another Cartesian product"
        )
    found = {path: a for path, a in arrays.items() if path.endswith("/data") and is_image(a)}
    images = [_image(file, path, array, top) for path, array in found.items()]
    ends = [_time(_stated(file, path, "what"), "end") for path in found]
    images = _dated_apart(images, ends)
    shape = map_shape(images)
    first = next(path for path, image in zip(found, images, strict=True) if not image.is_quality)
    if not find_spec("pyproj"):
        note = 'the map has no coordinates; for those, run pip install ".[geo]" in the checkout'
        return radar_dataset(images, {}).assign_attrs({NOTE: note})
    return radar_dataset(images, _coords(_stated(file, first, "where"), shape))


def _stated(file: h5py.File, path: str, group: str) -> dict[str, Any]:
    """The attributes that hold for the array at `path`, from all levels of one kind of group."""
    steps = path.split("/")
    stated: dict[str, Any] = {}
    for depth in range(len(steps)):
        stated |= attributes(file.get("/".join([*steps[:depth], group])))
    return stated


def _image(file: h5py.File, path: str, array: h5py.Dataset, top: dict[str, Any]) -> RadarImage:
    # A quality layer lies inside the data's group, but is not packed like the data.
    is_layer = "/quality" in path
    own = f"{path.rpartition('/')[0]}/what"
    what = attributes(file.get(own)) if is_layer else _stated(file, path, "what")
    quantity = "quality" if is_layer else str(what.get("quantity", "data")).strip()
    units = _UNITS.get(quantity, "dBZ" if quantity.startswith("DBZ") else None)
    units = units or str(what.get("unit", what.get("units", ""))) or None  # a national quantity
    packing = Packing(
        float(what.get("gain", 1)),
        float(what.get("offset", 0)),
        numbers(what, "nodata"),
        next(iter(numbers(what, "undetect")), None),
        dry_value(units),
    )
    return RadarImage(array, packing, quantity, units, _time(top), is_layer or quantity == "QIND")


def _time(what: dict[str, Any], prefix: str = "") -> np.datetime64 | None:
    if f"{prefix}date" not in what or f"{prefix}time" not in what:
        return None
    text = f"{what[f'{prefix}date']} {what[f'{prefix}time']:0<6}"
    return np.datetime64(datetime.strptime(text, "%Y%m%d %H%M%S"), "us")


def _dated_apart(images: list[RadarImage], ends: list[np.datetime64 | None]) -> list[RadarImage]:
    """The file's nominal time dates its images, unless a quantity recurs with several ends."""
    dated = list(zip(images, ends, strict=True))
    quantities = {image.quantity for image in images}
    recurring = {q for q in quantities if len({e for i, e in dated if i.quantity == q}) > 1}
    return [replace(i, time=end) if i.quantity in recurring else i for i, end in dated]


def _coords(where: dict[str, Any], shape: tuple[int, int]) -> dict[str, Any]:
    """The corners are the outer ones of the corner cells, and row 0 is the top."""
    if not {"projdef", "xscale", "yscale"} <= set(where):
        return {}
    system, (width, height) = str(where["projdef"]), numbers(where, "xscale", "yscale")
    corners = {
        name: to_projection(system, *place)
        for name in ("UL", "LR", "LL", "UR")
        if len(place := numbers(where, f"{name}_lon", f"{name}_lat")) == 2
    }
    if {"UL", "LR"} <= set(corners):
        (left, top), (right, bottom) = corners["UL"], corners["LR"]
    elif {"LL", "UR"} <= set(corners):
        (left, bottom), (right, top) = corners["LL"], corners["UR"]
    else:
        return {}
    spans = (right - left) / shape[1], (top - bottom) / shape[0]
    # The scales are in metres, which is not the unit of every projection.
    if not np.allclose(spans, (width, height), rtol=0.02):
        width, height = spans
    return projected_coords(system, shape, (left, top), (width, -height))
