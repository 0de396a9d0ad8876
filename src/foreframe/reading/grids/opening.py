"""One file or object of any supported format as a lazy xarray dataset, times left undecoded."""

import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.core import indexing

from foreframe.errors import InputError, require_extra, unreadable
from foreframe.reading.grids.sources import GRIB_SUFFIXES, is_zarr, suffix_of

NAMELESS = "value"  # the variable of a source that is one bare array
_UNDECODED: dict[str, Any] = {"decode_times": False, "decode_timedelta": False}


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
            return xr.decode_cf(_in_utc(source), **_UNDECODED)
        if isinstance(source, Path) or hasattr(source, "read"):
            return _open_file(source)
        return _of_arrays({NAMELESS: np.asanyarray(source)})


def _in_utc(dataset: xr.Dataset) -> xr.Dataset:
    """A copy that keeps zoned times as files do: in UTC, with the zone as an attribute."""
    plain = {}
    for name, variable in dataset.variables.items():
        if isinstance(variable.dtype, pd.DatetimeTZDtype):
            zoned = variable.to_index()
            plain[name] = (variable.dims, zoned.tz_convert(None), {"timezone": str(zoned.tz)})
    return dataset.assign_coords(plain)


def _open_file(file: Any) -> xr.Dataset:
    suffix = suffix_of(file)
    if suffix in (".npy", ".npz"):
        on_disk = suffix == ".npy" and isinstance(file, Path)
        loaded = np.load(file, mmap_mode="r" if on_disk else None, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return _of_arrays({NAMELESS: loaded})
        with loaded:
            return _of_arrays(dict(loaded))
    if suffix in (*GRIB_SUFFIXES, ".zarr") and not isinstance(file, Path):
        raise InputError(f"{suffix} data is read from a path, not from an open file")
    if suffix in GRIB_SUFFIXES:
        require_extra("grib", "reading GRIB", "cfgrib")
        # With no index path cfgrib leaves nothing beside the file.
        return xr.open_dataset(file, engine="cfgrib", indexpath="", errors="raise", **_UNDECODED)
    if isinstance(file, Path) and is_zarr(file):
        return _open_zarr(file)
    if _first_bytes(file) == b"CDF":
        return xr.open_dataset(file, engine="scipy", cache=False, **_UNDECODED)
    return _open_hdf5(file)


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
        return xr.open_dataset(path, engine="zarr", consolidated=False, cache=False, **_UNDECODED)
    except KeyError:  # its arrays name no dimensions
        return _of_arrays(dict(store.arrays()))


def _open_hdf5(file: Any) -> xr.Dataset:
    import h5py

    handle = h5py.File(file, "r")
    links: dict[str, Any] = {}
    handle.visititems_links(links.__setitem__)
    members = {name: handle[name] for name, link in links.items() if type(link) is h5py.HardLink}
    arrays = {name: item for name, item in members.items() if isinstance(item, h5py.Dataset)}
    if not isinstance(file, Path) and (
        any(isinstance(link, h5py.ExternalLink) for link in links.values())
        or any(array.external or array.is_virtual for array in arrays.values())
    ):
        raise InputError(f"{label_of(file)} refers to other files; send one that holds its data")
    if not any(array.is_scale for array in arrays.values()):
        dataset = _of_arrays({n: a for n, a in arrays.items() if a.shape is not None})
        dataset.set_close(handle.close)
        return dataset
    groups = {name.rpartition("/")[0] for name in arrays} - {""}
    handle.close()
    return _open_netcdf4(file, sorted(groups))


def _open_netcdf4(file: Any, groups: list[str]) -> xr.Dataset:
    """The root group, or where that holds no map, all groups with `group/name` variables."""
    settings = {"engine": "h5netcdf", "phony_dims": "access", "cache": False, **_UNDECODED}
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
        elif not isinstance(array, np.ndarray):
            array = indexing.LazilyIndexedArray(_OnDemand(array))
        dims = [f"{name}#{axis}" for axis in range(len(array.shape))]
        variables[name] = xr.Variable(dims, array, attrs)
    return xr.decode_cf(xr.Dataset(variables), concat_characters=False, **_UNDECODED)


class _OnDemand(xr.backends.BackendArray):
    def __init__(self, array: Any) -> None:
        self.array, self.shape, self.dtype = array, array.shape, array.dtype

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self.array.__getitem__)
