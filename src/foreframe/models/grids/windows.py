"""Which origins, and which parts of the map, a model trains and validates on."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from foreframe.data.grid import Grid, Run
from foreframe.errors import InputError

_CROPS_PER_READ = 4  # frames on disk are mostly decoded whole, so one read feeds several crops
_GOLDEN = (math.sqrt(5) - 1) / 2


class Window(NamedTuple):
    """One example: `data.window(origin, offsets, rows, columns)`."""

    origin: int
    rows: slice
    columns: slice


@dataclass(frozen=True)
class Split:
    """Origins to train on, and later ones to validate on. They share no target frame."""

    training: np.ndarray
    validation: np.ndarray  # empty if the data is too short to spare any
    past: Grid  # the training frames, under the same indices: all that statistics may read


def split_origins(data: Grid, context: int, horizon: int, share: float = 0.1) -> Split:
    """Hold out about the last `share` of the time, in whole runs where they start at several times.

    An origin has `context` frames before it, or as many as a short run allows.
    """
    present = _present(data)
    for cut in _cuts(data, present, horizon, share):
        stops = [
            r.start + int(np.searchsorted(data.times[r.start : r.stop], cut)) for r in data.runs
        ]
        pairs = list(zip(data.runs, stops, strict=True))
        before = tuple(replace(run, stop=stop) for run, stop in pairs if stop > run.start)
        training = _origins(before, present, context, horizon)
        later = _origins(data.runs, present, context, horizon)
        later = later[data.times[later] >= cut]
        if len(training) and len(later):
            return Split(training, later, replace(data.until(before[-1].stop), runs=before))
    training = _origins(data.runs, present, context, horizon)
    if not len(training):
        most = max(int(present[run.start : run.stop].sum()) for run in data.runs)
        raise InputError(
            f"learning to forecast {horizon} step(s) ahead needs {horizon + 1} or more frames in "
            f"a row, and the data has {most} with readings; give more frames or a shorter horizon"
        )
    return Split(training, training[:0], data)


def _present(data: Grid) -> np.ndarray:
    """(time,) whether a frame has any reading. Frames on disk are not read to find out."""
    if not isinstance(data.frames, np.ndarray) or data.frames.dtype.kind != "f":
        return np.ones(len(data), bool)
    return ~np.isnan(np.fmax.reduce(data.frames[: len(data)], axis=(1, 2, 3)))


def _cuts(data: Grid, present: np.ndarray, horizon: int, share: float) -> list[np.generic]:
    """Times at which validation could begin, the best first."""
    times = np.unique(data.times[present])
    held = max(round(share * len(times)), horizon)
    # Several origins make a steadier validation, where they leave enough to train on.
    counts = [max(held, min(2 * horizon + 2, len(times) // 4)), horizon]
    cuts = [times[-count] for count in counts if count < len(times)]
    starts = np.unique(data.times[[run.start for run in data.runs]])[1:]
    if cuts and len(starts):
        cuts.insert(0, starts[max(np.searchsorted(starts, cuts[0], side="right") - 1, 0)])
    return cuts


def _origins(runs: tuple[Run, ...], present: np.ndarray, context: int, horizon: int) -> np.ndarray:
    seen = np.concatenate([[0], present.cumsum()])
    found = [np.zeros(0, int)]
    for run in runs:
        history = max(1, min(context, (run.stop - run.start - horizon + 1) // 2))
        origins = np.arange(run.start + history, run.stop - horizon + 1)
        has_input = seen[origins] > seen[origins - history]
        found.append(origins[has_input & (seen[origins + horizon] > seen[origins])])
    return np.concatenate(found)


def crop_size(data: Grid, side: int | None) -> tuple[int, int]:
    """Rows and columns of about `side` x `side` cells; a thin map gives a longer crop."""
    _, height, width, _ = data.shape
    if side is None:
        return height, width
    rows = min(height, max(side, side * side // width))
    return rows, min(width, max(side, side * side // rows))


def random_windows(
    data: Grid, origins: np.ndarray, size: tuple[int, int], count: int, rng: np.random.Generator
) -> list[Window]:
    """`count` examples for a training batch. Crops lean to the edges, which few would reach."""
    together = (
        1 if isinstance(data.frames, np.ndarray) else min(_tiles(data, size), _CROPS_PER_READ)
    )
    chosen = rng.choice(origins, math.ceil(count / together)).repeat(together)[:count]
    tops, lefts = [
        rng.integers(-(part // 2), whole - (part + 1) // 2 + 1, count).clip(0, whole - part)
        for whole, part in zip(data.shape[1:3], size, strict=True)
    ]
    return _windows(chosen, tops, lefts, size)


def spread_windows(
    data: Grid, origins: np.ndarray, size: tuple[int, int], most: int
) -> list[Window]:
    """Up to `most` examples, evenly over the origins and the map; the same on every call."""
    tops, lefts = (
        np.linspace(0, whole - part, math.ceil(whole / part)).astype(int)
        for whole, part in zip(data.shape[1:3], size, strict=True)
    )
    tiles = len(tops) * len(lefts)
    count = min(most, len(origins) * tiles)
    # A stride near the golden section, coprime to their number, visits all tiles well scattered.
    stride = next(k for k in range(round(tiles * _GOLDEN), tiles + 1) if math.gcd(k, tiles) == 1)
    top, left = np.divmod(np.arange(count) * stride % tiles, len(lefts))
    chosen = origins[np.arange(count) * len(origins) // max(count, 1)]
    return _windows(chosen, tops[top], lefts[left], size)


def _tiles(data: Grid, size: tuple[int, int]) -> int:
    return data.shape[1] * data.shape[2] // (size[0] * size[1])


def _windows(
    origins: np.ndarray, tops: np.ndarray, lefts: np.ndarray, size: tuple[int, int]
) -> list[Window]:
    return [
        Window(origin, slice(top, top + size[0]), slice(left, left + size[1]))
        for origin, top, left in zip(origins.tolist(), tops.tolist(), lefts.tolist(), strict=True)
    ]
