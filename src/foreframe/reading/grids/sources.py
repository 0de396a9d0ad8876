"""Telling maps from tables, and finding their files, without loading any reader."""

import glob
import os
import re
from io import BytesIO
from pathlib import Path

from foreframe.core.files import path_of
from foreframe.core.urls import is_url
from foreframe.errors import InputError

NETCDF_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf", ".h5", ".hdf5", ".hdf", ".hd5", ".he5")
GRIB_SUFFIXES = (".grib", ".grib1", ".grib2", ".grb", ".grb2")
TIFF_SUFFIXES = (".tif", ".tiff", ".gtiff", ".geotiff")
GRID_SUFFIXES = (*NETCDF_SUFFIXES, *GRIB_SUFFIXES, *TIFF_SUFFIXES, ".npy", ".npz", ".zarr")
PICTURE_SUFFIXES = (".gif", ".png", ".jpg", ".jpeg", ".bmp", ".webp", ".pgm", ".ppm", ".pbm")
# How each format begins, and its suffixes.
MAP_FORMATS = {
    rb"\x93NUMPY": (".npy",),
    rb"\x89HDF|CDF[\x01\x02]": NETCDF_SUFFIXES,
    rb"II[*+]\x00|MM\x00[*+]": TIFF_SUFFIXES,
    rb"GRIB...[\x01\x02]": GRIB_SUFFIXES,
}


def is_grid(source: object) -> bool:
    """Whether `source` holds maps, going by its type, or by how its files are named or begin."""
    if isinstance(source, list | tuple):
        return bool(source) and (is_grid(source[0]) or getattr(source[0], "ndim", 0) == 2)
    if isinstance(source, str | os.PathLike) and not is_url(source):
        if is_grid_file(Path(source)):
            return True
        files = _expanded(Path(source))
        by_content = any(map(suffix_by_content, files[:2]))
        return any(map(is_grid_file, files)) or by_content or _are_pictures(files)  # to refuse
    if type(source).__module__.partition(".")[0] == "xarray":
        return True
    if hasattr(source, "read"):
        return suffix_of(source) in GRID_SUFFIXES + PICTURE_SUFFIXES
    shape = getattr(source, "shape", None)
    return isinstance(shape, tuple) and len(shape) >= 3


def suffix_of(file: object) -> str:
    """The suffix of a path or of an open file's name, in lower case and without `.gz`."""
    name = str(file if isinstance(file, Path) else getattr(file, "name", "")).lower()
    return Path(name.removesuffix(".gz").removesuffix(".bz2")).suffix


def suffix_by_content(path: Path) -> str | None:
    """A suffix for the format of maps that a file begins like. Some, as `gfs.f006`, have none."""
    from foreframe.reading.tables.databases import is_database

    if is_database(path):  # opening it would drop this process's locks on it
        return None
    try:
        with path.open("rb") if path.is_file() else BytesIO() as file:  # a pipe would be used up
            start = file.read(8)
    except OSError:
        return None
    return next(
        (ends[0] for form, ends in MAP_FORMATS.items() if re.match(form, start, re.S)), None
    )


def picture_refusal(label: str) -> InputError:
    """The error for a file that holds colours or shades."""
    return InputError(
        f"{label} is a picture, which does not say what its colours stand for or where it lies; "
        "get the data as NetCDF, HDF5, GRIB or GeoTIFF, or decode it yourself and pass the array"
    )


def grid_files(source: str | os.PathLike[str]) -> list[Path]:
    """The files that a path, folder or glob names, with `frame_2` before `frame_10`."""
    found = _expanded(Path(source))
    if _are_pictures(found):
        raise picture_refusal(f'"{min(found)}"')
    files = [path for path in found if is_grid_file(path)] or [*filter(suffix_by_content, found)]
    if not files:
        raise InputError(f'found no map file at "{source}"; check the path')
    return sorted(files, key=natural_order)


def is_zarr(path: Path) -> bool:
    """Whether this folder is a Zarr store, whatever its name."""
    return any(os.path.exists(path / name) for name in ("zarr.json", ".zgroup", ".zarray"))  # noqa: PTH110 (never raises)


def is_grid_file(path: Path) -> bool:
    """Whether a folder or a glob of maps would take a file of this name."""
    return suffix_of(path) in GRID_SUFFIXES or is_zarr(path)


def _are_pictures(files: list[Path]) -> bool:
    return bool(files) and all(suffix_of(file) in PICTURE_SUFFIXES for file in files)


def _expanded(path: Path) -> list[Path]:
    path = path_of(path)
    if os.path.isdir(path) and not is_grid_file(path):  # noqa: PTH112 (never raises)
        return [inner for inner in path.iterdir() if not inner.name.startswith(".")]
    if os.path.exists(path):  # noqa: PTH110
        return [path]
    return [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207 (may be absolute)


def natural_order(path: Path | str) -> list[str]:
    """A key that sorts `frame_2` before `frame_10`."""
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]
