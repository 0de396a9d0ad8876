"""A forecast of maps, and the forms that it can take."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import pandas as pd

from foreframe.core.files import PICTURE_SUFFIXES, PathLike, check_writable
from foreframe.core.overlap import check_apart
from foreframe.core.quantiles import column_names
from foreframe.core.settings import is_number
from foreframe.data.channels import places_of
from foreframe.data.grid import Grid
from foreframe.errors import InputError
from foreframe.forecasts.grid_members import MOST_VALUES, CellDistributions, draw_members
from foreframe.forecasts.writing import TABLE_SUFFIXES, write_table

if TYPE_CHECKING:
    import xarray as xr

    from foreframe.core.figures import Picture
    from foreframe.data.grid_plots import Scene

_MAP_SUFFIXES = (".nc", ".h5", ".hdf5", ".tif", ".tiff", ".npy", ".npz")
_SHOWN_INPUTS = 6
_DIMS = ("time", "y", "x", "channel")


@dataclass(frozen=True, repr=False, eq=False)
class GridForecast:
    """The mean and the quantiles of each cell at each lead after one origin."""

    SUFFIXES: ClassVar[tuple[str, ...]] = (*_MAP_SUFFIXES, *TABLE_SUFFIXES)
    PLOT_SUFFIXES: ClassVar[tuple[str, ...]] = (*PICTURE_SUFFIXES, ".gif")

    data: Grid
    origin: int  # the index in `data` of the frame at lead 1
    targets: tuple[str, ...]
    leads: tuple[int, ...]
    levels: tuple[float, ...]
    mean: np.ndarray  # (leads, y, x, channel); NaN where no frame had a reading
    quantiles: np.ndarray  # (leads, y, x, channel, levels)
    model: str
    notes: tuple[str, ...]
    cells: CellDistributions

    def __repr__(self) -> str:
        leads, rows, columns, channels = self.mean.shape
        return (
            f"<GridForecast by {self.model}: {leads} lead(s) of {rows} x {columns} cells, "
            f"{channels} channel(s)>"
        )

    def _repr_html_(self) -> str:
        from foreframe.core.notebook import summary_html

        return summary_html(repr(self), self.plot(), self.notes)

    @property
    def times(self) -> np.ndarray:
        """The time of each lead, as `Clock` keeps times."""
        return self.data.times_from(self.origin, [lead - 1 for lead in self.leads])

    def to_xarray(self) -> "xr.Dataset":
        """`forecast` (the mean) and `quantiles`, with the input's coordinates and units.

        Where the data has a time zone, times are UTC and `time.attrs["timezone"]` names it.
        """
        import xarray as xr

        geometry = xr.Dataset() if self.data.geometry is None else self.data.geometry
        if "channel" in geometry.dims:
            geometry = geometry.isel(channel=self.channels)
        zone = {"timezone": self.data.clock.timezone} if self.data.clock.timezone else {}
        return xr.Dataset(
            {
                "forecast": (_DIMS, self.mean, geometry.attrs),
                "quantiles": ((*_DIMS, "quantile"), self.quantiles, geometry.attrs),
            },
            coords={
                **geometry.coords.variables,
                "time": ("time", self.times, zone),
                "lead": ("time", list(self.leads)),
                "channel": list(self.targets),
                "quantile": np.array(self.levels, float),
            },
            attrs={"Conventions": "CF-1.8", "source": f"foreframe, model {self.model}"},
        )

    def paths(self, count: int = 20, seed: int | None = 0) -> "xr.DataArray":
        """(path, time, y, x, channel) possible futures, or members, each as likely as the others.

        Many of them give back the quantiles, and all keep to the limits.
        """
        import xarray as xr

        members = self.members(count, seed)
        if count * self.mean.size > MOST_VALUES:
            raise InputError(
                f"{count:,} paths hold {count * self.mean.size:,} values, more than the limit of "
                f"{MOST_VALUES:,}; ask for fewer paths or leads, or a part of the map"
            )
        values = np.empty((count, *self.mean.shape), self.mean.dtype)
        for place, member in enumerate(members):
            values[place] = member
        like = self.to_xarray()["forecast"]
        coords = {**like.coords, "path": np.arange(count)}
        return xr.DataArray(values, coords, ("path", *_DIMS), "paths", like.attrs)

    def members(self, count: int, seed: int | None = 0) -> Iterator[np.ndarray]:
        """`paths` one at a time, each (leads, y, x, channel), for work that need not hold all."""
        if not is_number(count, Integral) or count < 1:
            raise InputError(f"the number of paths is {count}; give a whole number, 1 or more")
        if seed is not None and (not is_number(seed, Integral) or seed < 0):
            raise InputError(f"the seed is {seed}; give a whole number, 0 or more")
        return draw_members(
            self.cells, self.data, self.origin, self.channels, self.leads, count, seed
        )

    def to_pandas(self) -> pd.DataFrame:
        """A row for each time, cell and channel."""
        dataset = self.to_xarray()
        sizes = dict(zip(_DIMS, self.mean.shape, strict=True))
        placed = [name for name, c in dataset.coords.items() if {"y", "x"} & set(c.dims)]
        rows = np.arange(self.mean.size)
        lead, channel = rows // self.mean[0].size, rows % len(self.targets)
        columns = {name: dataset[name].variable.set_dims(sizes) for name in ("y", "x", *placed)}
        levels = self.quantiles.reshape(self.mean.size, len(self.levels)).T
        return pd.DataFrame(
            {
                **{str(name): variable.values.ravel() for name, variable in columns.items()},
                "target": pd.array(self.targets, "str")[channel],
                "time": self.data.clock.index(self.times)[lead],
                "forecast": self.mean.ravel(),
                **dict(zip(column_names(self.levels), levels, strict=True)),
            }
        )

    def save(self, path: PathLike) -> None:
        """Write NetCDF, GeoTIFF, NumPy or a table, by the suffix. `.npy` holds the mean alone."""
        from foreframe.forecasts.grid_files import write_maps

        check_apart(path, self.data.sources)
        suffix = check_writable(path, self.SUFFIXES).suffix.lower()
        if suffix in TABLE_SUFFIXES:
            write_table(self.to_pandas(), path)
        else:
            write_maps(self, self.to_xarray(), path, suffix)

    def plot(self, path: PathLike | None = None, target: str | int = 0) -> "Picture":
        """Maps of one channel: the last input, the forecast and, where known, truth and error.

        A path that ends in `.gif` gets the animation.
        """
        from foreframe.data import grid_plots as plots

        check_apart(path, self.data.sources)
        scene = self.scene(target)
        if path is not None and check_writable(path, self.PLOT_SUFFIXES).suffix.lower() == ".gif":
            plots.write_animation(scene, path)
            path = None
        return plots.still(scene).saved(path)

    def scene(self, target: str | int = 0) -> "Scene":
        """What pictures show of the channel with this name or position."""
        from foreframe.data.grid_plots import Scene

        (channel,), data = places_of(self.targets, [target]), self.data
        before = list(range(-min(_SHOWN_INPUTS, self.origin), 0))
        after = [lead - 1 for lead in self.leads]
        maps = self.frames_at(before), self.mean, self.frames_at(after)
        inputs, mean, truth = (each[..., channel] for each in maps)
        captions = data.clock.captions(data.times_from(self.origin, before + after))
        title = f"{self.targets[channel]}: forecast by {self.model}"
        return Scene.of(title, data.geometry, inputs, mean, truth, captions)

    def frames_at(self, offsets: list[int]) -> np.ndarray:
        """The data's own frames of the forecast channels at `origin + offset`; NaN if unknown."""
        return self.data.window(self.origin, offsets)[..., self.channels]

    @property
    def channels(self) -> list[int]:
        """Where the forecast channels are among the data's."""
        return places_of(self.data.targets, self.targets)
