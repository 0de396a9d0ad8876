"""`Frames` that read on demand: from files, and from other frames put on an even step."""

import os
from collections.abc import Sequence
from threading import Lock
from typing import Any

import numpy as np
import xarray as xr

from foreframe.data.grid import WHOLE, Frames
from foreframe.reading.grids.opening import guarded, open_source
from foreframe.reading.grids.parts import Part

Key = tuple[slice, slice, slice]

_MOST_OPEN_FILES = 64


class LazyFrames:
    """Frames that are read on demand, and otherwise index as a NumPy array does."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    ndim = 4

    def box(self, key: Key) -> np.ndarray:
        """These times, rows and columns. Each slice has both its ends, and is not empty."""
        raise NotImplementedError

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any, /) -> np.ndarray:
        picks = key if isinstance(key, tuple) else (key,)
        box, within = [slice(0, size) for size in self.shape[:3]], list(picks)
        # Only what the leading whole numbers and slices ask for is read.
        for axis, pick in enumerate(picks[:3]):
            if not isinstance(pick, slice | int | np.integer):
                break
            places = range(self.shape[axis])[pick]
            if isinstance(places, int):
                box[axis], within[axis] = slice(places, places + 1), 0
            elif places:
                box[axis] = slice(min(places[0], places[-1]), max(places[0], places[-1]) + 1)
                within[axis] = slice(None, None, places.step)
            else:
                box[axis], within[axis] = slice(0, 1), slice(0)
        return np.asarray(self.box((box[0], box[1], box[2]))[tuple(within)])


class StoredFrames(LazyFrames):
    """The frames of several sources, end to end. Each process opens the files for itself."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts
        self._starts = np.cumsum([0, *(part.shape[0] for part in parts)])
        self.shape = (int(self._starts[-1]), *parts[0].shape[1:])
        self.dtype = np.result_type(*{part.dtype for part in parts})
        self._opened: dict[int, tuple[Lock, dict[int, xr.Dataset]]] = {}  # by process

    def __reduce__(self) -> tuple[Any, ...]:
        return StoredFrames, (self._parts,)

    def box(self, key: Key) -> np.ndarray:
        start, stop = key[0].start, key[0].stop
        first = int(np.searchsorted(self._starts, start, side="right")) - 1
        blocks = []
        for index in range(first, int(np.searchsorted(self._starts, stop))):
            begins = int(self._starts[index])
            blocks.append(
                self._read(index, (slice(max(start - begins, 0), stop - begins), *key[1:]))
            )
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, dtype=self.dtype)

    def _read(self, index: int, key: Key) -> np.ndarray:
        part = self._parts[index]
        lock, datasets = self._opened.setdefault(os.getpid(), (Lock(), {}))
        with lock, guarded(part.source):
            if index not in datasets:
                if len(datasets) >= _MOST_OPEN_FILES:
                    datasets.pop(next(iter(datasets))).close()
                datasets[index] = open_source(part.source)
            return part.read(datasets[index], key)


class PlacedFrames(LazyFrames):
    """Frames in their slots on an even step: NaN where none falls, combined where several do."""

    def __init__(self, frames: Frames, slots: np.ndarray, order: np.ndarray, how: str) -> None:
        """`order` lists the frames by time, and `slots` gives the slot of each in that order."""
        self._frames, self._slots, self._order, self._how = frames, slots, order, how
        self.shape = (int(slots[-1]) + 1, *frames.shape[1:])
        self.dtype = np.result_type(frames.dtype, np.float32)

    def box(self, key: Key) -> np.ndarray:
        start, stop = key[0].start, key[0].stop
        plane = [part.stop - part.start for part in key[1:]]
        placed = np.full((stop - start, *plane, self.shape[3]), np.nan, self.dtype)
        edges = np.searchsorted(self._slots, np.arange(start, stop + 1))
        for slot in np.flatnonzero(np.diff(edges)):
            members = self._order[edges[slot] : edges[slot + 1]]
            placed[slot] = self._combined(members, key)
        return placed

    def _combined(self, members: np.ndarray, key: Key) -> np.ndarray:
        frames = (self._frames[slice(member, member + 1), key[1], key[2]][0] for member in members)
        if len(members) == 1:
            return next(frames)
        total: Any = 0.0
        count: Any = 0
        for frame in frames:
            known = ~np.isnan(frame)
            so_far = frame if self._how == "last" else total + frame.astype(float)
            total, count = np.where(known, so_far, total), count + known
        scale = np.maximum(count, 1) if self._how == "mean" else 1
        return np.where(count > 0, total / scale, np.nan)


def whole(frames: Frames) -> np.ndarray:
    """All frames, in memory."""
    return frames[WHOLE, WHOLE, WHOLE]


def sample_of(frames: Frames, most_values: int) -> np.ndarray:
    """All frames, or as many as hold `most_values`, evenly spread; at least one."""
    count = max(1, most_values // int(np.prod(frames.shape[1:])))
    if count >= frames.shape[0]:
        return whole(frames)
    picks = np.linspace(0, frames.shape[0] - 1, min(count, 64)).astype(int)
    return np.concatenate([frames[slice(pick, pick + 1), WHOLE, WHOLE] for pick in picks])
