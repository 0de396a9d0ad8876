"""Maps over time, in memory or on disk."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from foreframe.core.overlap import SourcePattern
from foreframe.core.wording import counted
from foreframe.data.clock import Clock
from foreframe.data.options import ReadOptions
from foreframe.data.summary import Summary

if TYPE_CHECKING:
    import xarray as xr

WHOLE = slice(None)
MEANING_ATTRIBUTES = ("units", "long_name", "standard_name")  # of a geometry; the rest place it

_SHOWN = 4  # frames in a notebook


class Frames(Protocol):
    """A (time, y, x, channel) array that may stay on disk. A NumPy array is one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype[Any]: ...

    def __getitem__(self, key: tuple[slice, slice, slice], /) -> np.ndarray:
        """These times, rows and columns; NaN marks a missing value."""


@dataclass(frozen=True, eq=False)
class Run:
    """Frames `start` to `stop`, one step apart and of one place. No window reaches across runs."""

    start: int
    stop: int
    static: np.ndarray | None = None  # (y, x, layers)
    roads: np.ndarray | None = None  # (y, x): the cells of a Traffic4cast city that have a road


@dataclass(frozen=True, repr=False, eq=False)
class Grid:
    """Frames on an even step. An origin is the index of the first frame to forecast.

    Most grids are one run, with all-NaN frames in the gaps. Traffic4cast has a run for each day
    and city. Runs are ordered by their first time.
    """

    kind: ClassVar[str] = "grid"

    frames: Frames
    times: np.ndarray  # (time,) as `Clock` keeps times
    clock: Clock
    targets: tuple[str, ...]  # a name for each channel
    runs: tuple[Run, ...]
    static_names: tuple[str, ...] = ()
    # Values for each step, such as weather: (time + ahead,), running past the last frame.
    future: dict[str, np.ndarray] = field(default_factory=dict)
    # Coordinates on y and x, the reference system and units, to carry into a forecast.
    geometry: "xr.Dataset | None" = None
    notes: tuple[str, ...] = ()
    options: ReadOptions = field(default_factory=ReadOptions)
    summary: Summary = field(default_factory=Summary)
    sources: tuple[SourcePattern, ...] = ()  # its files, among which no result may be written

    def __post_init__(self) -> None:
        shape = self.frames.shape
        if len(shape) != 4 or shape[0] < len(self.times) or shape[3] != len(self.targets):
            raise ValueError("frames must be (time, y, x, channel)")

    def __len__(self) -> int:
        return len(self.times)

    def __repr__(self) -> str:
        _, rows, columns, channels = self.shape
        return (
            f"<Grid: {counted(len(self), 'frame')} of {rows} x {columns} cells, "
            f"{counted(channels, 'channel')}; "
            f"steps of {self.clock.freq or 'no stated length'}>"
        )

    def _repr_html_(self) -> str:
        from foreframe.core.figures import spread
        from foreframe.core.notebook import summary_html
        from foreframe.data.grid_plots import overview

        places = spread(len(self), _SHOWN)
        maps = np.stack([self.window(place + 1, [-1])[0, ..., 0] for place in places])
        picture = overview(
            self.targets[0], self.geometry, maps, self.clock.captions(self.times[places])
        )
        return summary_html(repr(self), picture, self.notes)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        """(time, y, x, channel)."""
        _, rows, columns, channels = self.frames.shape
        return len(self), rows, columns, channels

    def ends(self) -> np.ndarray:
        """The one origin just after the last frame."""
        return np.array([len(self)])

    def run_of(self, origin: int) -> Run:
        """The run that holds the frame before `origin`."""
        return next(run for run in self.runs if origin <= run.stop)

    def window(
        self, origin: int, offsets: Sequence[int], rows: slice = WHOLE, columns: slice = WHOLE
    ) -> np.ndarray:
        """(offsets, y, x, channel) frames at `origin + offset`; NaN outside the origin's run.

        Offset -1 is the last known frame and `lead - 1` is a lead's truth. The result is float32,
        or float64 where the stored type needs it.
        """
        run, (_, height, width, channels) = self.run_of(origin), self.shape
        size = (len(offsets), len(range(height)[rows]), len(range(width)[columns]), channels)
        window = np.empty(size, np.result_type(self.frames.dtype, np.float32))
        wanted = origin + np.asarray(offsets, dtype=int)
        inside = (wanted >= run.start) & (wanted < run.stop)
        window[~inside] = np.nan
        places = np.flatnonzero(inside)
        jumps = (np.diff(wanted[places]) != 1) | (np.diff(places) != 1)
        for group in np.split(places, np.flatnonzero(jumps) + 1) if len(places) else ():
            times = slice(wanted[group[0]], wanted[group[-1]] + 1)
            window[group[0] : group[-1] + 1] = self.frames[times, rows, columns]
        return window

    def times_from(self, origin: int, offsets: Sequence[int]) -> np.ndarray:
        """The times of the frames at `origin + offset`, known or not."""
        return self.clock.advance(self.times[origin - 1], np.asarray(offsets) + 1)

    def until(self, stop: int) -> "Grid":
        """The grid as it was known before frame `stop`. Nothing is copied."""
        runs = tuple(replace(r, stop=min(r.stop, stop)) for r in self.runs if r.start < stop)
        return replace(self, times=self.times[:stop], runs=runs)
