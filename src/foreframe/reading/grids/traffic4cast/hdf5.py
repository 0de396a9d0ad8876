"""The competition's HDF5 files: one gzipped uint8 array, usually in one chunk per frame."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import deflate
import h5py
import numpy as np

from foreframe.errors import InputError
from foreframe.reading.grids.formats.hdf5 import is_gzipped, unpacked_chunk
from foreframe.reading.grids.traffic4cast.layout import DATASET

_MOST_ITEM_VALUES = 100_000_000  # along all axes but the first; a full-size test has 21 million
_CHUNK_CACHE_BYTES = 2**25
_LEVEL = 6


@contextmanager
def readable(name: object) -> Iterator[None]:
    """Turn the faults of a missing or damaged file into an error that names it."""
    try:
        yield
    except (OSError, RuntimeError, deflate.DeflateError) as error:
        cause = "it does not exist" if isinstance(error, FileNotFoundError) else error
        raise InputError(f'cannot read "{name}": {cause}; fetch the file again') from error


def open_array(path: Path, axes: str, name: object = None) -> h5py.Dataset:
    """The file's array, which must have these comma-separated axes. It closes once dropped."""
    name = name or path
    with readable(name):
        array = h5py.File(path, "r", rdcc_nbytes=_CHUNK_CACHE_BYTES).get(DATASET)
        if not isinstance(array, h5py.Dataset) or array.dtype.kind not in "buif":
            raise InputError(f'"{name}" has no numbers under "{DATASET}", as Traffic4cast files do')
        shape: tuple[int, ...] = array.shape or ()
        fits = 0 < np.prod(shape[1:], dtype=object) <= _MOST_ITEM_VALUES
        if len(shape) != axes.count(",") + 1 or not shape[0] or not fits:
            raise InputError(f'"{name}" has shape {shape}, where Traffic4cast has ({axes})')
        return array


def read_array(path: Path, axes: str, name: object = None) -> np.ndarray:
    """All of a small file's array."""
    array = open_array(path, axes, name)
    if array.size > _MOST_ITEM_VALUES:
        raise InputError(f'"{name or path}" has shape {array.shape}, too large for ({axes})')
    with readable(name or path):
        return np.asarray(array[()])


def is_gzipped_by_item(array: h5py.Dataset) -> bool:
    """Whether each index of the first axis is one chunk, with gzip as its only filter."""
    return array.chunks == (1, *array.shape[1:]) and is_gzipped(array)


def read_item(array: h5py.Dataset, index: int) -> np.ndarray:
    """`array[index]`, faster than h5py gives it."""
    if is_gzipped_by_item(array):
        return np.asarray(unpacked_chunk(array, (index, *[0] * (array.ndim - 1)))[0])
    return np.asarray(array[index])


def write_items(path: Path, shape: tuple[int, ...], items: Iterable[np.ndarray]) -> None:
    """Write uint8 items along the first axis, laid out as by the competition's own writer."""
    content = BytesIO()  # HDF5 crashes the process when a write to disk fails
    with h5py.File(content, "w") as file:
        array = file.create_dataset(
            DATASET, shape, np.uint8, chunks=(1, *shape[1:]), compression=_LEVEL
        )
        for index, item in enumerate(items):
            packed = deflate.zlib_compress(item.tobytes(), _LEVEL)
            array.id.write_direct_chunk((index, *[0] * (len(shape) - 1)), bytes(packed))
    path.write_bytes(content.getbuffer())
