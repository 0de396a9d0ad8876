"""Variables whose values are computed only when a part of them is asked for."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr
from xarray.core import indexing

Reader = Callable[[tuple[slice, ...]], np.ndarray]  # gets a slice with both ends for each axis

MOST_FRAME_VALUES = 100_000_000


def check_cells(cells: int) -> None:
    """Refuse a stated size before any coordinates are made for it."""
    if cells > MOST_FRAME_VALUES:
        raise ValueError(f"it states {cells:,} cells, and the limit is {MOST_FRAME_VALUES:,}")


def lazy_variable(
    sizes: Mapping[Any, int], dtype: Any, read: Reader, attrs: Mapping[Any, Any]
) -> xr.Variable:
    """A variable with these dimensions, of which `read` gives any box."""
    array = _Computed(tuple(sizes.values()), np.dtype(dtype), read)
    return xr.Variable(list(sizes), indexing.LazilyIndexedArray(array), dict(attrs))


def bare_dims(name: str, shape: Sequence[int]) -> dict[Hashable, int]:
    """Dimensions for an array that names none. They are its own, so no other array must agree."""
    return {f"{name}#{axis}": size for axis, size in enumerate(shape)}


class _Computed(xr.backends.BackendArray):
    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], read: Reader) -> None:
        self.shape, self.dtype, self._read = shape, dtype, read

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._picked)

    def _picked(self, key: tuple[Any, ...]) -> np.ndarray:
        box: list[slice] = []
        within: list[slice | int] = []
        for pick, size in zip(key, self.shape, strict=True):
            is_slice = isinstance(pick, slice)
            start, stop, step = pick.indices(size) if is_slice else (pick, pick + 1, 1)
            box.append(slice(start, max(start, stop)))
            within.append(slice(None, None, step) if is_slice else 0)
        return np.asarray(self._read(tuple(box)))[tuple(within)]
