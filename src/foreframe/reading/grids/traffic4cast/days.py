"""Day files, end to end, as `Frames` that stay on disk."""

import os
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from foreframe.reading.grids.traffic4cast.hdf5 import (
    is_gzipped_by_item,
    open_array,
    read_item,
    readable,
)

DAY_AXES = "time, y, x, channel"

_MOST_OPEN_FILES = 16
_KEPT_FRAMES = 32  # the last window's, for further crops of it


class DayFrames:
    """Threads may share it; each process opens the files for itself."""

    def __init__(
        self,
        paths: Sequence[Path],
        lengths: Sequence[int],
        frame: tuple[int, ...],
        channels: list[int],
    ) -> None:
        """`frame` is the stored (y, x, channel), of which `channels` are read."""
        self._arguments = (paths, lengths, frame, channels)
        self._paths, self._starts = paths, np.cumsum([0, *lengths])
        self._channels = slice(None) if channels == list(range(frame[2])) else channels
        self.shape = (int(self._starts[-1]), *frame[:2], len(channels))
        self.dtype: np.dtype[Any] = np.dtype(np.uint8)
        # The caches refer to no object that holds them, so the files close when this one goes.
        self._day = lru_cache(_MOST_OPEN_FILES)(_open_day)
        self._frame = lru_cache(_KEPT_FRAMES)(partial(_read_frame, self._day))

    def __reduce__(self) -> tuple[Any, ...]:
        return DayFrames, self._arguments

    def __getitem__(self, key: tuple[slice, slice, slice], /) -> np.ndarray:
        times, rows, columns = (
            range(size)[part] for size, part in zip(self.shape, key, strict=False)
        )
        frames = np.empty((len(times), len(rows), len(columns), self.shape[3]), self.dtype)
        for day in range(np.searchsorted(self._starts, times.start, "right") - 1, len(self._paths)):
            begins, ends = self._starts[day : day + 2].tolist()
            first, stop = max(times.start, begins), min(times.stop, ends)
            if first >= stop:
                break
            into = frames[first - times.start : stop - times.start]
            self._read(self._paths[day], first - begins, key[1:], into)
        return frames

    def _read(self, path: Path, first: int, plane: tuple[slice, slice], into: np.ndarray) -> None:
        process = os.getpid()
        with readable(path):
            array = self._day(process, path)
            if is_gzipped_by_item(array):
                for place in range(len(into)):
                    into[place] = self._frame(process, path, first + place)[plane][
                        ..., self._channels
                    ]
            else:
                into[:] = array[first : first + len(into), *plane][..., self._channels]


def _open_day(process: int, path: Path) -> h5py.Dataset:
    return open_array(path, DAY_AXES)


def _read_frame(opened: Any, process: int, path: Path, index: int) -> np.ndarray:
    return read_item(opened(process, path), index)
