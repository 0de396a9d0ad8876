"""A forecast of maps, and the forms that it can take."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from foreframe.core.files import PICTURE_SUFFIXES, PathLike, check_writable
from foreframe.core.overlap import SourcePattern, check_apart
from foreframe.core.settings import is_number
from foreframe.core.wording import counted
from foreframe.data.channels import places_of
from foreframe.data.grid import MEANING_ATTRIBUTES, Grid
from foreframe.errors import InputError
from foreframe.forecasts.crossing import Lasting, check_probability
from foreframe.forecasts.geojson import GEOJSON_SUFFIXES
from foreframe.forecasts.grid_chances import (
    Level,
    cell_crossings,
    chances_past,
    described,
    region_crossings,
)
from foreframe.forecasts.grid_members import MOST_VALUES, CellDistributions, draw_members
from foreframe.forecasts.grid_reducing import reduce_cells, reduce_regions, require_room_for_members
from foreframe.forecasts.paths import check_paths
from foreframe.forecasts.spans import Per
from foreframe.forecasts.writing import TABLE_SUFFIXES

if TYPE_CHECKING:
    import xarray as xr

    from foreframe.core.figures import Picture
    from foreframe.data.grid_plots import Scene
    from foreframe.reading.grids.regions import Regions

MAP_SUFFIXES = (".nc", ".h5", ".hdf5", ".tif", ".tiff", ".npy", ".npz")
_SHOWN_INPUTS = 6
_DIMS = ("time", "y", "x", "channel")


@dataclass(frozen=True, repr=False, eq=False)
class GridForecast:
    """The mean and the quantiles of each cell at each lead after one origin."""

    SUFFIXES: ClassVar[tuple[str, ...]] = (*MAP_SUFFIXES, *TABLE_SUFFIXES, *GEOJSON_SUFFIXES)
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
            f"<GridForecast by {self.model}: {counted(leads, 'lead')} of {rows} x {columns} cells, "
            f"{counted(channels, 'channel')}>"
        )

    def _repr_html_(self) -> str:
        from foreframe.core.notebook import summary_html

        return summary_html(repr(self), self.plot(), self.notes)

    @property
    def times(self) -> np.ndarray:
        """The time of each lead, as `Clock` keeps times."""
        return self.data.times_from(self.origin, [lead - 1 for lead in self.leads])

    def to_xarray(self, above: Level = None, below: Level = None) -> "xr.Dataset":
        """`forecast` (the mean) and `quantiles`, with the input's coordinates and units.

        `above` and `below` each add the chance of being past that level, such as `p_above_1`.
        Where the data has a time zone, times are UTC and `time.attrs["timezone"]` names it.
        """
        maps = self.dataset({"forecast": self.mean, "quantiles": self.quantiles}, self.times)
        for side, level in (("above", above), ("below", below)):
            if level is not None:
                chances = self.probability(**{side: level})
                maps[f"p_{side}_{level:.12g}"] = chances.variable
        return maps

    def to_pandas(self, above: Level = None, below: Level = None) -> pd.DataFrame:
        """`to_xarray` with a row for each time, cell and channel."""
        from foreframe.forecasts.grid_files import map_table

        return map_table(self, self.to_xarray(above, below))

    def probability(self, above: Level = None, below: Level = None) -> "xr.DataArray":
        """(time, y, x, channel): each cell's chance of passing a level at each lead.

        With both, it is the chance of lying above the one and below the other.
        """
        check_probability(above, below)
        maps = {"probability": chances_past(self, above, below)}
        meanings = {"probability": f"chance of being {described(above, below)}"}
        return self.dataset(maps, self.times, meanings)["probability"]

    def reduce(
        self,
        how: str,
        per: Per = None,
        region: object = None,
        *,
        paths: int | None = None,
        seed: int | None = 0,
    ) -> Any:
        """The "sum", "mean", "max" or "min" over the horizon, or `per` span such as "1h".

        For each cell it is a Dataset of `mean`, `forecast` (the median) and `quantiles`. With a
        `region`, which is GeoJSON or a mask, it is taken of each region's area mean, as a table of
        `id, target, time, mean, forecast, q0.1 ...`. `time` is the span's start.
        """
        if region is None:
            return reduce_cells(self, how, per, paths, seed)
        return reduce_regions(self, how, per, self._regions(region), paths, seed)

    def crossing(
        self,
        above: Level = None,
        below: Level = None,
        *,
        lasting: Lasting = None,
        region: object = None,
        paths: int | None = None,
        seed: int | None = 0,
    ) -> Any:
        """The chance of passing a level at any lead, and with `lasting` of staying past it.

        For each cell it is a Dataset of `probability`, and the `time` and `lead` of the median
        first crossing. With a `region`, it is a table of `id, target, probability, time` for each
        region's area mean. `above=80, below=20` asks for either; `above=20, below=80` for both.
        """
        if region is None:
            return cell_crossings(self, above, below, lasting, paths, seed)
        return region_crossings(self, above, below, lasting, self._regions(region), paths, seed)

    def paths(self, count: int = 20, seed: int | None = 0) -> "xr.DataArray":
        """(path, time, y, x, channel) possible futures, or members, each as likely as the others.

        Many of them give back the quantiles, and all keep to the limits.
        """
        members = self.members(count, seed)
        require_room_for_members(count, self.mean.size, MOST_VALUES)
        values = np.empty((count, *self.mean.shape), self.mean.dtype)
        for place, member in enumerate(members):
            values[place] = member
        return self.dataset({"paths": values}, self.times)["paths"]

    def members(self, count: int, seed: int | None = 0) -> Iterator[np.ndarray]:
        """`paths` one at a time, each (leads, y, x, channel), for work that need not hold all."""
        if not is_number(count, Integral) or count < 1:
            raise InputError(f"the number of paths is {count}; give a whole number, 1 or more")
        if seed is not None and (not is_number(seed, Integral) or seed < 0):
            raise InputError(f"the seed is {seed}; give a whole number, 0 or more")
        return draw_members(
            self.cells, self.data, self.origin, self.channels, self.leads, count, seed
        )

    def save(
        self,
        path: PathLike,
        above: Level = None,
        below: Level = None,
        *,
        reduce: str | None = None,
        per: str | None = None,
        crossing: bool = False,
        lasting: str | None = None,
        region: object = None,
        paths: int | None = None,
        seed: int = 0,
    ) -> None:
        """Write NetCDF, GeoTIFF, NumPy, a table or, for regions, GeoJSON, by the suffix.

        It holds the forecast, or else the answer of `reduce`, of `crossing` or of `paths`.
        """
        from foreframe.forecasts.asking import Asked
        from foreframe.forecasts.grid_asking import GridAnswer, check_question

        drawn: dict[str, Any] = {"lasting": lasting, "paths": paths, "seed": seed}
        asked = Asked(above, below, reduce=reduce, per=per, crossing=crossing, **drawn)
        named = [SourcePattern.of(region)] if isinstance(region, str | os.PathLike) else []
        check_apart(path, [*self.data.sources, *named])
        suffix = check_writable(path, self.SUFFIXES).suffix.lower()
        check_question(asked, region is not None, suffix)
        GridAnswer.to(asked, self, region).save(path)

    def plot(
        self,
        path: PathLike | None = None,
        target: str | int = 0,
        *,
        above: Level = None,
        below: Level = None,
        paths: int = 0,
    ) -> "Picture":
        """Maps of one channel: the last input, the forecast and, where known, truth and error.

        `above` and `below` add the chance of passing that level, and `paths` up to four members.
        A path that ends in `.gif` gets the animation.
        """
        from foreframe.data import grid_plots as plots

        check_apart(path, self.data.sources)
        scene = self.scene(target, above, below, paths)
        if path is not None and check_writable(path, self.PLOT_SUFFIXES).suffix.lower() == ".gif":
            plots.write_animation(scene, path)
            path = None
        return plots.still(scene).saved(path)

    def scene(
        self, target: str | int = 0, above: Level = None, below: Level = None, paths: int = 0
    ) -> "Scene":
        """What pictures show of the channel with this name or position."""
        from foreframe.data.grid_plots import MOST_MEMBERS, Scene

        (channel,), data = places_of(self.targets, [target]), self.data
        if paths != 0:
            check_paths(paths, 0, MOST_MEMBERS)
        before = list(range(-min(_SHOWN_INPUTS, self.origin), 0))
        after = [lead - 1 for lead in self.leads]
        maps = self.frames_at(before), self.mean, self.frames_at(after)
        inputs, mean, truth = (each[..., channel] for each in maps)
        captions = data.clock.captions(data.times_from(self.origin, before + after))
        title = f"{self.targets[channel]}: forecast by {self.model}"
        members = tuple(one[..., channel] for one in self.members(paths)) if paths else ()
        chances = {
            chance.attrs["long_name"].replace("of being ", ""): chance.values[..., channel]
            for levels in ((above, None), (None, below))
            if levels != (None, None)
            for chance in [self.probability(*levels)]
        }
        return Scene.of(title, data.geometry, inputs, mean, truth, captions, members, chances)

    def dataset(
        self,
        maps: dict[str, np.ndarray],
        times: np.ndarray | None = None,
        meanings: dict[str, str] | None = None,
    ) -> "xr.Dataset":
        """([time,] y, x, channel) maps with the input's coordinates.

        `quantiles` have their levels last, and `paths` their members first. Values are in the
        input's units, unless `meanings` says what else each map holds.
        """
        import xarray as xr

        geometry = xr.Dataset() if self.data.geometry is None else self.data.geometry
        if "channel" in geometry.dims:
            geometry = geometry.isel(channel=self.channels)
        coords: dict[Any, Any] = {**geometry.coords.variables, "channel": list(self.targets)}
        zone = {"timezone": self.data.clock.timezone} if self.data.clock.timezone else {}
        if times is not None:
            coords["time"] = ("time", times, zone)
            if np.array_equal(times, self.times):
                coords["lead"] = ("time", list(self.leads))
        placing = {k: v for k, v in geometry.attrs.items() if k not in MEANING_ATTRIBUTES}
        variables = {}
        for name, values in maps.items():
            dims, attrs = _DIMS[times is None :], geometry.attrs
            if name == "quantiles":
                dims, coords["quantile"] = (*dims, "quantile"), np.array(self.levels, float)
            if name == "paths":
                dims, coords["path"] = ("path", *dims), np.arange(len(values))
            if meanings:
                units = zone if name == "time" else {"units": "1"}
                attrs = placing | units | {"long_name": meanings[name]}
            variables[name] = (dims, values, dict(attrs))
        if meanings:
            coords.pop("units", None)
        source = f"foreframe, model {self.model}"
        return xr.Dataset(variables, coords, {"Conventions": "CF-1.8", "source": source})

    def shown_times(self, times: np.ndarray) -> Any:
        """Times that may be blank, flattened for a table."""
        if self.data.clock.freq is None:
            return pd.array(np.ravel(times), "Int64")
        return self.data.clock.index(times)

    def _regions(self, region: object) -> "Regions":
        from foreframe.reading.grids.regions import read_regions

        return read_regions(region, self.data)

    def frames_at(self, offsets: list[int]) -> np.ndarray:
        """The data's own frames of the forecast channels at `origin + offset`; NaN if unknown."""
        return self.data.window(self.origin, offsets)[..., self.channels]

    @property
    def channels(self) -> list[int]:
        """Where the forecast channels are among the data's."""
        return places_of(self.data.targets, self.targets)
