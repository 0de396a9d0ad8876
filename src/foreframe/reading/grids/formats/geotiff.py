"""GeoTIFF. Bands are channels, unless each is described by a time."""

import re
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from foreframe.data.placement import projected_coords
from foreframe.errors import require_extra
from foreframe.reading.grids.formats.cf import NAMELESS, declared_scaling, plain_word
from foreframe.reading.grids.formats.lazy import check_cells, lazy_variable
from foreframe.reading.grids.formats.packing import Packing, dry_value, unknown_scaling
from foreframe.reading.grids.sources import picture_refusal

# Tags by which publishers state `value = gain * stored + offset`.
_GAINS, _OFFSETS = ("gain", "scalefactor"), ("offset", "addoffset")
_MISSING = ("nodata", "fillvalue", "missingvalue")
_ITEM = re.compile(r'<Item name="([^"]*)"([^<>]*)>([^<]*)</Item>')
_DATED = re.compile(r"\d{4}-?\d\d-?\d\d([T ]?\d\d(:?\d\d){0,2}Z?)?")


def open_geotiff(file: Any, label: str) -> xr.Dataset:
    """The bands as one variable, decoded and placed."""
    require_extra("geo", "reading GeoTIFF", "rasterio", "pyproj")
    import rasterio

    with ExitStack() as stack:
        # No other driver is tried, since a file of another format could name further files.
        if isinstance(file, Path):
            image = stack.enter_context(rasterio.open(file, driver="GTiff"))
        else:
            memory = stack.enter_context(rasterio.MemoryFile(file.read()))
            image = stack.enter_context(memory.open(driver="GTiff"))
        dataset = _dataset(image, label)
        dataset.set_close(stack.pop_all().close)
    return dataset


def _dataset(image: Any, label: str) -> xr.Dataset:
    if image.count in (3, 4) and image.dtypes[0] == "uint8" and image.colorinterp[0].name == "red":
        raise picture_refusal(label)
    if np.dtype(image.dtypes[0]).kind not in "iuf":
        raise ValueError(f"its cells are {image.dtypes[0]}")
    check_cells(image.height * image.width)
    shared = _tags(image.tags())
    tags = [shared | _tags(image.tags(band)) for band in image.indexes]
    units = image.units[0] or tags[0].get("units") or tags[0].get("unit")
    # rasterio goes through all bands for each of these fields, so each is asked for once.
    stated = zip(image.scales, image.offsets, image.nodatavals, tags, strict=True)
    packings = [_packing(*band, units, label) for band in stated]
    times = _times(image.descriptions)
    # `dims` can say that a stack's bands are times, so a lone band gets no axis.
    bands = {"band" if times is None else "time": image.count} if image.count > 1 else {}
    coords: dict[str, Any] = {}
    if times is not None:
        coords["time"] = times if bands else times[0]
    elif (observed := _times([shared.get("observationtime")])) is not None:
        coords["time"] = observed[0]
    if "band" in bands and all(image.descriptions):
        coords["band"] = list(image.descriptions)
    width, skew, left, shear, height, top = image.transform[:6]
    if not (image.transform.is_identity or skew or shear):
        system = image.crs.to_string() if image.crs else None
        coords |= projected_coords(system, image.shape, (left, top), (width, height))
    dtype = np.result_type(image.dtypes[0], np.float32)
    sizes = bands | {"y": image.height, "x": image.width}
    read = partial(_read, image, packings, dtype)
    variable = lazy_variable(sizes, dtype, read, {"units": units} if units else {})
    return xr.Dataset({NAMELESS: variable}, coords)


def _tags(stated: dict[str, str]) -> dict[str, str]:
    """Tags by their plain names. Some publishers nest GDAL's own XML inside one tag."""
    tags = {plain_word(name): value for name, value in stated.items()}
    for name, rest, value in _ITEM.findall(tags.pop("gdalmetadata", "")):
        tags[plain_word(name)] = value
        if unit := re.search(r'\bunit="([^"]*)"', rest):
            tags.setdefault("units", unit[1])
    return tags


def _packing(
    gain: float,
    offset: float,
    nodata: float | None,
    tags: dict[str, str],
    units: str | None,
    label: str,
) -> Packing:
    others = {name: value for name, value in tags.items() if name not in _GAINS + _OFFSETS}
    if (gain, offset) == (1, 0):  # GDAL's own fields state nothing, so the tags are asked
        if stated := declared_scaling(others):
            raise unknown_scaling(label, stated)
        try:
            gain = next((float(tags[name]) for name in _GAINS if name in tags), 1.0)
            offset = next((float(tags[name]) for name in _OFFSETS if name in tags), 0.0)
        except ValueError as error:
            raise unknown_scaling(label, str(error)) from None
    codes = [nodata, *(tags.get(name) for name in _MISSING)]
    missing = tuple(float(code) for code in codes if code is not None)
    undetect = float(tags["undetect"]) if "undetect" in tags else None
    if undetect is None or units:
        return Packing(gain, offset, missing, undetect, dry_value(units))
    return Packing(gain, offset, missing)  # in unknown units, "dry" is the bottom of the scale


def _times(texts: Any) -> np.ndarray | None:
    if not all(text and _DATED.fullmatch(text) for text in texts):
        return None
    times = pd.to_datetime(list(texts), format="mixed", utc=True, errors="coerce")
    return None if times.hasnans else np.asarray(times.tz_convert(None))


def _read(
    image: Any, packings: list[Packing], dtype: np.dtype[Any], box: tuple[slice, ...]
) -> np.ndarray:
    *bands, rows, columns = box
    window = (rows.start, rows.stop), (columns.start, columns.stop)
    picked = range(image.count)[bands[0]] if bands else [0]
    out = np.empty((len(picked), rows.stop - rows.start, columns.stop - columns.start), dtype)
    flags = image.mask_flag_enums
    for band, values in zip(picked, out, strict=True):
        packings[band].decoded(image.read(band + 1, window=window), values)
        if any(flag.name == "per_dataset" for flag in flags[band]):
            values[image.read_masks(band + 1, window=window) == 0] = np.nan
    return out if bands else out[0]
