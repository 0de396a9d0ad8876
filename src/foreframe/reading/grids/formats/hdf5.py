"""HDF5 attributes as plain values, and compressed images unpacked quickly."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import deflate
import h5py
import numpy as np

from foreframe.reading.grids.formats.packing import Packing

_BAND_VALUES = 2**18
_LEAST_CHUNK_BYTES, _MOST_CHUNK_BYTES = 2**13, 2**29  # HDF5 itself reads the others


def attributes(item: Any) -> dict[str, Any]:
    """Those of a group or an array, if it exists. An array of one value counts as that value."""
    plain = {}
    for name, value in ({} if item is None else item.attrs).items():
        value = value.ravel()[0] if isinstance(value, np.ndarray) and value.size == 1 else value
        plain[name] = value.decode(errors="replace") if isinstance(value, bytes) else value
    return plain


def numbers(stated: Mapping[str, Any], *names: str) -> tuple[float, ...]:
    """The values of those of these attributes that are stated."""
    return tuple(float(stated[name]) for name in names if name in stated)


def is_gzipped(array: h5py.Dataset) -> bool:
    """Whether gzip is the array's only filter."""
    return bool(array.compression == "gzip" and array.id.get_create_plist().get_nfilters() == 1)


def unpacked_chunk(array: h5py.Dataset, corner: tuple[int, ...]) -> np.ndarray:
    """One chunk of a gzipped array. libdeflate is several times as fast as HDF5's own zlib."""
    chunk, shape = array.id.get_chunk_info_by_coord(corner), array.chunks
    if chunk.size and not chunk.filter_mask:  # else never written, or stored unpacked
        size = math.prod(shape) * array.dtype.itemsize
        unpacked = deflate.zlib_decompress(array.id.read_direct_chunk(corner)[1], size)
        if len(unpacked) == size:
            return np.frombuffer(unpacked, array.dtype).reshape(shape)
    return np.asarray(array[tuple(slice(c, c + n) for c, n in zip(corner, shape, strict=True))])


def read_image(array: h5py.Dataset, packing: Packing, box: tuple[slice, ...]) -> np.ndarray:
    """These rows and columns of a (y, x) array, decoded piece by piece."""
    (rows, columns), chunks = box, array.chunks or (1, array.shape[1])
    out = np.empty((rows.stop - rows.start, columns.stop - columns.start), np.float32)
    chunk_bytes = math.prod(chunks) * array.dtype.itemsize
    by_chunk = is_gzipped(array) and _LEAST_CHUNK_BYTES <= chunk_bytes <= _MOST_CHUNK_BYTES
    band = chunks[0] * max(1, _BAND_VALUES // (chunks[0] * array.shape[1]))
    height, width = chunks if by_chunk else (band, array.shape[1])
    for top, left in product(
        range(rows.start // height * height, rows.stop, height),
        range(columns.start // width * width, columns.stop, width),
    ):
        piece = unpacked_chunk(array, (top, left)) if by_chunk else array[top : top + height]
        y, x = max(top, rows.start), max(left, columns.start)
        piece = piece[y - top : rows.stop - top, x - left : columns.stop - left]
        packing.decoded(
            piece, out[y - rows.start :, x - columns.start :][: len(piece), : piece.shape[1]]
        )
    return out
