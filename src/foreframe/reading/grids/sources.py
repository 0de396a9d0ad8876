"""Telling maps from tables, and finding their files, without loading any reader."""

import glob
import os
import re
from pathlib import Path

from foreframe.core.files import path_of
from foreframe.errors import InputError

NETCDF_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf", ".h5", ".hdf5", ".hdf", ".he5")
GRIB_SUFFIXES = (".grib", ".grib1", ".grib2", ".grb", ".grb2")
GRID_SUFFIXES = (*NETCDF_SUFFIXES, *GRIB_SUFFIXES, ".npy", ".npz", ".zarr")


def is_grid(source: object) -> bool:
    """Whether `source` holds maps, going by its type or by the names of its files."""
    if isinstance(source, list | tuple):
        return bool(source) and (is_grid(source[0]) or getattr(source[0], "ndim", 0) == 2)
    if isinstance(source, str | os.PathLike):
        return is_grid_file(Path(source)) or any(map(is_grid_file, _expanded(Path(source))))
    if type(source).__module__.partition(".")[0] == "xarray":
        return True
    if hasattr(source, "read"):
        return suffix_of(source) in GRID_SUFFIXES
    shape = getattr(source, "shape", None)
    return isinstance(shape, tuple) and len(shape) >= 3


def suffix_of(file: object) -> str:
    """The suffix of a path or of an open file's name, in lower case."""
    name = file if isinstance(file, Path) else getattr(file, "name", "")
    return Path(str(name)).suffix.lower()


def grid_files(source: str | os.PathLike[str]) -> list[Path]:
    """The files that a path, folder or glob names, with `frame_2` before `frame_10`."""
    files = [path for path in _expanded(Path(source)) if is_grid_file(path)]
    if not files:
        raise InputError(f'found no map file at "{source}"; check the path')
    return sorted(files, key=_natural_order)


def is_zarr(path: Path) -> bool:
    """Whether this folder is a Zarr store, whatever its name."""
    return any(os.path.exists(path / name) for name in ("zarr.json", ".zgroup", ".zarray"))  # noqa: PTH110 (never raises)


def is_grid_file(path: Path) -> bool:
    """Whether a folder or a glob of maps would take a file of this name."""
    return path.suffix.lower() in GRID_SUFFIXES or is_zarr(path)


def _expanded(path: Path) -> list[Path]:
    path = path_of(path)
    if os.path.isdir(path) and not is_grid_file(path):  # noqa: PTH112 (never raises)
        return [inner for inner in path.iterdir() if not inner.name.startswith(".")]
    if os.path.exists(path):  # noqa: PTH110
        return [path]
    return [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207 (may be absolute)


def _natural_order(path: Path) -> list[str]:
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]
