"""One question to a forecast of maps, as `save`, the command and the service take it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from foreframe.core.files import PathLike, check_writable, write_bytes
from foreframe.core.overlap import check_apart
from foreframe.errors import InputError
from foreframe.forecasts.asking import MOST_ROWS, Asked
from foreframe.forecasts.crossing import check_level
from foreframe.forecasts.geojson import GEOJSON_SUFFIXES, MOST_BYTES, geojson_blocks
from foreframe.forecasts.grid import MAP_SUFFIXES, GridForecast
from foreframe.forecasts.grid_chances import region_chances
from foreframe.forecasts.grid_files import map_file, map_table
from foreframe.forecasts.grid_reducing import area_means, region_table, require_room_for_members
from foreframe.forecasts.reducing import summary, summary_names
from foreframe.forecasts.writing import TABLE_SUFFIXES, write_table
from foreframe.reading.grids.regions import Regions, read_regions

if TYPE_CHECKING:
    import xarray as xr


def check_question(asked: Asked, by_region: bool, suffix: str | None = None) -> None:
    """Refuse, before any work, what maps cannot answer or a file of this suffix cannot hold."""
    instead = {"by": "give maps a region", "mean": "a map's forecast is its mean", "nixtla": ""}
    instead["explain"] = ""
    for name in instead.keys() & asked.given:
        raise InputError(f"{name} is for series; {instead[name] or 'leave it out'}")
    if by_region and suffix in MAP_SUFFIXES:
        raise InputError("the answer for regions is a table; write it as CSV or GeoJSON, say")
    if not by_region and suffix in GEOJSON_SUFFIXES:
        raise InputError(
            "GeoJSON is for regions; pass a region, or write maps as NetCDF or GeoTIFF"
        )


@dataclass(frozen=True, eq=False)
class GridAnswer:
    """Maps, or with `regions` a table."""

    forecast: GridForecast
    result: Any  # an xarray Dataset, or a DataFrame
    regions: Regions | None

    @classmethod
    def to(cls, asked: Asked, forecast: GridForecast, region: object = None) -> "GridAnswer":
        """`region` is whatever `GridForecast.reduce` takes."""
        check_question(asked, region is not None)
        regions = None if region is None else read_regions(region, forecast.data)
        drawn: dict[str, Any] = {"region": regions, "paths": asked.paths, "seed": asked.seed}
        result: xr.Dataset | pd.DataFrame
        if asked.reduce is not None:
            result = forecast.reduce(asked.reduce, asked.per, **drawn)
        elif asked.kind == "crossing":
            result = forecast.crossing(asked.above, asked.below, lasting=asked.lasting, **drawn)
        elif regions is not None:
            result = _steps_of_regions(asked, forecast, regions)
        elif asked.paths is not None:
            result = forecast.paths(asked.paths, asked.seed).to_dataset()
        else:
            result = forecast.to_xarray(asked.above, asked.below)
        return cls(forecast, result, regions)

    @property
    def notes(self) -> tuple[str, ...]:
        """On the answer, beyond those on the forecast."""
        return tuple(self.result.attrs.get("notes", ()))

    def table(self) -> pd.DataFrame:
        """A row for each region or cell, channel and time."""
        if self.regions is not None:
            return self.result
        if "path" in self.result.dims:
            require_room_for_members(self.result.sizes["path"], self.forecast.mean.size, MOST_ROWS)
        return map_table(self.forecast, self.result)

    def content(self, suffix: str, most_outline_bytes: int = MOST_BYTES) -> bytes:
        """The bytes of a file of maps, or of GeoJSON."""
        check_question(Asked(), self.regions is not None, suffix)
        if self.regions is None:
            return map_file(self.forecast, self.result, suffix)
        places = pd.Index(self.regions.names).get_indexer(self.result["id"])
        outlines = self.regions.outlines()
        return b"".join(geojson_blocks(self.result, outlines, places, most_outline_bytes))

    def save(self, path: PathLike) -> None:
        """Write maps, GeoJSON or a table, by the suffix."""
        check_apart(path, self.forecast.data.sources)
        suffix = check_writable(path, self.forecast.SUFFIXES).suffix.lower()
        if suffix in TABLE_SUFFIXES:
            write_table(self.table(), path)
        else:
            write_bytes(self.content(suffix), path)


def _steps_of_regions(asked: Asked, forecast: GridForecast, regions: Regions) -> pd.DataFrame:
    """Each region's area mean at each lead: its figures and chances, or its paths."""
    if asked.paths is not None:
        rows = len(regions.names) * len(forecast.leads) * len(forecast.targets)
        require_room_for_members(asked.paths, rows, MOST_ROWS)
    means, notes = area_means(forecast, regions, asked.paths, asked.seed)
    if asked.paths is not None:
        columns = {"path": np.broadcast_to(np.arange(asked.paths), means.shape), "value": means}
    else:
        figures = np.moveaxis(summary(means, forecast.levels), -1, 0)
        columns = dict(zip(summary_names(forecast.levels), figures, strict=True))
    for side, level in (("above", asked.above), ("below", asked.below)):
        if level is not None:
            check_level(side, level)
            levels = (level, None) if side == "above" else (None, level)
            columns[f"p_{side}_{level:.12g}"] = region_chances(forecast, means, *levels)
    return region_table(forecast, regions, forecast.times, columns, notes)
