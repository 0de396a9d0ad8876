"""One file or object of any supported format as a lazy xarray dataset, times left undecoded."""

import bz2
import gzip
import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from foreframe.errors import InputError, require_extra, unreadable
from foreframe.reading.grids.formats.cf import GROUP_ATTRIBUTES, NAMELESS, decoded, plain_word
from foreframe.reading.grids.formats.geotiff import open_geotiff
from foreframe.reading.grids.formats.grib import open_grib
from foreframe.reading.grids.formats.lazy import bare_dims, lazy_variable
from foreframe.reading.grids.sources import (
    GRIB_SUFFIXES,
    PICTURE_SUFFIXES,
    TIFF_SUFFIXES,
    is_zarr,
    picture_refusal,
    suffix_by_content,
    suffix_of,
)

_AS_STORED: dict[str, Any] = dict.fromkeys(
    ("decode_times", "decode_timedelta", "mask_and_scale", "cache"), False
)
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open}
_MOST_UNPACKED_BYTES = 2**31


def label_of(source: object) -> str:
    """What to call a source in a message."""
    if isinstance(source, Path):
        return f'"{source}"'
    return f'"{getattr(source, "name", "the upload")}"' if hasattr(source, "read") else "the data"


def guarded(source: object) -> AbstractContextManager[None]:
    """Whatever goes wrong inside the block is put down to the source."""
    return unreadable(
        f"cannot read {label_of(source)}: {{cause}}; check that it is whole and of its format"
    )


def open_source(source: Any) -> xr.Dataset:
    """A dataset whose values are read on demand. The caller closes it."""
    if isinstance(source, xr.DataArray):
        source = source.to_dataset(name=str(source.name or NAMELESS))
    with guarded(source), warnings.catch_warnings(action="ignore"):
        if isinstance(source, xr.Dataset):
            return decoded(_in_utc(source))
        if isinstance(source, Path) or hasattr(source, "read"):
            return _open_file(_unpacked(source), label_of(source))
        return _of_arrays({NAMELESS: np.asanyarray(source)})


def _in_utc(dataset: xr.Dataset) -> xr.Dataset:
    """A copy that keeps zoned times as files do: in UTC, with the zone as an attribute."""
    plain = {}
    for name, variable in dataset.variables.items():
        if isinstance(variable.dtype, pd.DatetimeTZDtype):
            zoned = variable.to_index()
            plain[name] = (variable.dims, zoned.tz_convert(None), {"timezone": str(zoned.tz)})
    return dataset.assign_coords(plain)


def _unpacked(file: Any) -> Any:
    """The content of a file such as `rain.grib2.gz`, in memory; any other file as it is."""
    name = Path(str(file if isinstance(file, Path) else getattr(file, "name", "")))
    if name.suffix.lower() not in _UNPACKERS:
        return file
    with _UNPACKERS[name.suffix.lower()](file) as packed:
        content = BytesIO()
        while block := packed.read(2**24):
            if content.write(block) and content.tell() > _MOST_UNPACKED_BYTES:
                raise InputError(f"{label_of(file)} unpacks to over 2 GB; unpack it first")
    content.name = name.stem
    content.seek(0)
    return content


def _open_file(file: Any, label: str) -> xr.Dataset:
    suffix = suffix_of(file)
    if isinstance(file, Path):
        suffix = suffix_by_content(file) or suffix
    if suffix in PICTURE_SUFFIXES:
        raise picture_refusal(label)
    if suffix in (".npy", ".npz"):
        on_disk = suffix == ".npy" and isinstance(file, Path)
        loaded = np.load(file, mmap_mode="r" if on_disk else None, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return _of_arrays({NAMELESS: loaded})
        with loaded:
            return _of_arrays(dict(loaded))
    if suffix in GRIB_SUFFIXES:
        return open_grib(file)
    if suffix in TIFF_SUFFIXES:
        return open_geotiff(file, label)
    if isinstance(file, Path) and is_zarr(file):
        return _open_zarr(file)
    if suffix == ".zarr":
        raise InputError(f"{label} is no Zarr store; give the path of the store's folder")
    if _first_bytes(file) == b"CDF":
        return decoded(xr.open_dataset(file, engine="scipy", **_AS_STORED))
    return _open_hdf5(file, label)


def _first_bytes(file: Any) -> bytes:
    if isinstance(file, Path):
        with file.open("rb") as opened:
            return opened.read(3)
    first = bytes(file.read(3))
    file.seek(0)
    return first


def _open_zarr(path: Path) -> xr.Dataset:
    require_extra("zarr", "reading Zarr", "zarr")
    import zarr

    store = zarr.open(path, mode="r")
    if isinstance(store, zarr.Array):
        return _of_arrays({NAMELESS: store})
    try:
        return decoded(xr.open_dataset(path, engine="zarr", consolidated=False, **_AS_STORED))
    except KeyError:  # its arrays name no dimensions
        return _of_arrays(dict(store.arrays()))


def _open_hdf5(file: Any, label: str) -> xr.Dataset:
    import h5py

    from foreframe.reading.grids.formats.knmi import is_knmi, open_knmi
    from foreframe.reading.grids.formats.odim import is_odim, open_odim

    handle = h5py.File(file, "r")
    links: dict[str, Any] = {}
    handle.visititems_links(links.__setitem__)
    members = {name: handle[name] for name, link in links.items() if type(link) is h5py.HardLink}
    arrays = {name: item for name, item in members.items() if isinstance(item, h5py.Dataset)}
    if not isinstance(file, Path) and (
        any(isinstance(link, h5py.ExternalLink) for link in links.values())
        or any(array.external or array.is_virtual for array in arrays.values())
    ):
        raise InputError(f"{label} refers to other files; send one that holds its data")
    if is_odim(handle):
        dataset = open_odim(handle, arrays, label)
    elif is_knmi(handle):
        dataset = open_knmi(handle, arrays, label)
    elif any(array.is_scale for array in arrays.values()):
        groups = {name.rpartition("/")[0] for name in arrays} - {""}
        handle.close()
        return decoded(_open_netcdf4(file, sorted(groups)))
    else:
        dataset = _of_arrays({n: a for n, a in arrays.items() if a.shape is not None})
        for name, variable in dataset.variables.items():
            variable.encoding[GROUP_ATTRIBUTES] = _group_attributes(arrays[str(name)])
    dataset.set_close(handle.close)
    return dataset


def _group_attributes(array: Any) -> dict[str, Any]:
    """What the groups about an array state, where that could be how the array is scaled."""
    groups = [array.file, array.parent, *map(array.parent.get, ("what", "calibration"))]
    stated = {name: value for g in groups if g is not None for name, value in g.attrs.items()}
    # On a group, these two as often describe the map or its times.
    return {k: v for k, v in stated.items() if plain_word(k) not in ("scale", "offset")}


def _open_netcdf4(file: Any, groups: list[str]) -> xr.Dataset:
    """The root group, or where that holds no map, all groups with `group/name` variables."""
    settings = {"engine": "h5netcdf", "phony_dims": "access", **_AS_STORED}
    root = xr.open_dataset(file, **settings)
    if not groups or any(variable.ndim >= 3 for variable in root.data_vars.values()):
        return root
    opened = {group: xr.open_dataset(file, group=group, **settings) for group in groups}
    renamed = [d.rename({n: f"{group}/{n}" for n in d.data_vars}) for group, d in opened.items()]
    merged = xr.merge([root, *renamed], join="exact", compat="override")
    stack = ExitStack()
    for dataset in (root, *opened.values()):
        stack.callback(dataset.close)
    merged.set_close(stack.close)
    return merged


def _of_arrays(arrays: Mapping[str, Any]) -> xr.Dataset:
    """Arrays that name no axes. Each gets dimensions of its own, so that none must agree."""
    variables = {}
    for name, array in arrays.items():
        attrs = {
            key: value.decode(errors="replace") if isinstance(value, bytes) else value
            for key, value in getattr(array, "attrs", {}).items()
        }
        if isinstance(array, np.ma.MaskedArray):
            array = np.ma.filled(array.astype(np.result_type(array.dtype, np.float32)), np.nan)
        dims = bare_dims(name, array.shape)
        if isinstance(array, np.ndarray):
            variables[name] = xr.Variable(list(dims), array, attrs)
        else:
            variables[name] = lazy_variable(dims, array.dtype, array.__getitem__, attrs)
    return decoded(xr.Dataset(variables))
