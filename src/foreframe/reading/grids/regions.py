"""The regions that a forecast of maps is averaged over, from GeoJSON or from masks."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from foreframe.core.files import path_of
from foreframe.data.grid import WHOLE, Grid
from foreframe.data.options import ReadOptions
from foreframe.data.placement import is_geographic
from foreframe.errors import InputError, require_extra, unreadable
from foreframe.reading.grids.geometry import difference, geometry_of
from foreframe.reading.grids.opening import guarded, label_of, open_source
from foreframe.reading.grids.parts import part_of
from foreframe.reading.grids.sources import is_grid

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_GEO = ("shapely", "rasterio", "pyproj")
_MOST_MASK_VALUES = 250_000_000
_LONE = "region"  # the name of the one region of a plain mask

_Weighted = tuple[str, np.ndarray, np.ndarray]  # a name, cells of the flattened map, their shares


@dataclass(frozen=True, eq=False)
class Regions:
    """Named parts of one map. They may overlap."""

    names: list[str]
    weights: "csr_array"  # (regions, cells): the area that each has in each cell
    on_map: np.ndarray  # (regions,) the share of each that lies on the map
    outlines: Callable[[], list[str]]  # as GeoJSON geometries
    notes: tuple[str, ...] = ()


def read_regions(source: Any, grid: Grid) -> Regions:
    """From GeoJSON, as a file, a mapping or a GeoDataFrame; or from masks on the grid's map."""
    if isinstance(source, Regions):
        return source
    if isinstance(source, str | os.PathLike):
        source = path_of(source)
        if not source.exists():
            raise InputError(f'found no file of regions at "{source}"; check the path')
    is_file = isinstance(source, os.PathLike) or hasattr(source, "read")
    if is_file and not is_grid(source):
        with unreadable(f"cannot read {label_of(source)} as GeoJSON or as a mask: {{cause}}"):
            source = json.loads(source.read() if hasattr(source, "read") else source.read_bytes())
        regions = _from_geojson(source, None, grid)
    elif hasattr(source, "__geo_interface__"):
        regions = _from_geojson(source.__geo_interface__, getattr(source, "crs", None), grid)
    elif isinstance(source, Mapping) and isinstance(source.get("type"), str):
        regions = _from_geojson(source, None, grid)
    else:
        regions = _from_masks(source, grid)
    if not regions.weights.nnz:
        raise InputError(
            "no region covers a cell of the map; GeoJSON gives the longitude first, "
            "and a mask marks a region's cells by a value other than 0"
        )
    return regions


def _from_geojson(document: Any, system: Any, grid: Grid) -> Regions:
    require_extra("geo", "a region in GeoJSON", *_GEO)
    from foreframe.reading.grids.covers import covers
    from foreframe.reading.grids.outlines import as_geojson, read_outlines

    names, shapes, stated = read_outlines(document, system)
    with unreadable("cannot place the regions on the map: {cause}"):
        found, outlines, notes = covers(shapes, stated, grid.geometry)
    parts = [(name, one.cells, one.shares) for name, one in zip(names, found, strict=True)]
    on_map = np.array([one.on_map for one in found])
    return Regions(names, _weights(parts, grid), on_map, lambda: as_geojson(outlines), (*notes,))


def _from_masks(source: Any, grid: Grid) -> Regions:
    if isinstance(source, Mapping) and not isinstance(source, xr.Dataset):
        layers = {str(name): _layers(mask, grid) for name, mask in source.items()}
        if not layers or any(len(each) != 1 for each in layers.values()):
            raise InputError("give each named region one mask, with the map's rows and columns")
        masks = {name: next(iter(each.values())) for name, each in layers.items()}
        parts = [_whole(name, mask) for name, mask in masks.items()]
    elif len(masks := _layers(source, grid)) > 1:
        parts = [_whole(name, mask) for name, mask in masks.items()]
    else:
        parts = list(_labelled(*masks.values()))

    def outlines() -> list[str]:
        require_extra("geo", "writing a mask as GeoJSON", *_GEO)
        from foreframe.reading.grids.covers import outline_of
        from foreframe.reading.grids.outlines import as_geojson

        return as_geojson([outline_of(c, grid.shape[1:3], grid.geometry) for _, c, _ in parts])

    names = [name for name, _, _ in parts]
    return Regions(names, _weights(parts, grid), np.ones(len(parts)), outlines)


def _layers(source: Any, grid: Grid) -> dict[str, np.ndarray]:
    """Each mask of a source by name, flattened in the map's own order, with 0 for NaN."""
    with open_source(source) as dataset, guarded(source):
        is_bare_stack = isinstance(source, np.ndarray) and source.ndim == 3
        options = ReadOptions(dims="cyx" if is_bare_stack else None)
        part = part_of(source, dataset, options, one_of_many=False)
        if part.shape[1:3] != grid.shape[1:3] or np.prod(part.shape) > _MOST_MASK_VALUES:
            raise InputError(
                f"the mask has shape {part.shape[1:3]} and {part.shape[0] * part.shape[3]:,} "
                f"layers; it needs the map's {grid.shape[1:3]}, and at most "
                f"{_MOST_MASK_VALUES:,} values"
            )
        values, own = part.read(dataset, (WHOLE, WHOLE, WHOLE)), geometry_of(dataset, part)
        ours = xr.Dataset() if grid.geometry is None else grid.geometry.drop_attrs(deep=False)
        for place, axis in ((1, "y"), (2, "x")):  # a GeoTIFF is north up, and a map may not be
            if (
                axis in ours.coords
                and axis in own.coords
                and _rises(ours, axis) != _rises(own, axis)
            ):
                values, own = np.flip(values, place), own.isel({axis: slice(None, None, -1)})
        if found := difference(ours, own):
            raise InputError(f"the mask and the map differ in their {found}; regrid the mask")
        names = [channel.name for channel in part.channels]
        if len(values) > 1:  # a stack's first axis passes for time
            names = dataset[part.dims["t"]].values.astype(str).tolist()
    masks = np.nan_to_num(np.moveaxis(values, 3, 1), posinf=0).reshape(-1, values[0, ..., 0].size)
    if len(set(names)) != len(masks):
        names = [str(number) for number in range(len(masks))]
    return dict(zip(names, masks, strict=True))


def _rises(geometry: xr.Dataset, axis: str) -> bool:
    return bool(geometry[axis].values[0] < geometry[axis].values[-1])


def _whole(name: str, mask: np.ndarray) -> _Weighted:
    """A mask that is one region, with its values as weights."""
    cells = np.flatnonzero(mask > 0)
    return name, cells, mask[cells].astype(float)


def _labelled(mask: np.ndarray) -> Iterator[_Weighted]:
    """Each whole number above 0 is a region. Fractions are the weights of a single one."""
    _, cells, values = _whole(_LONE, mask)
    if (values % 1).any() or (values == 1).all():
        yield _LONE, cells, values
        return
    order = np.argsort(values, kind="stable")
    labels, starts = np.unique(values[order], return_index=True)
    for label, own in zip(labels, np.split(cells[order], starts[1:]), strict=True):
        yield f"{label:.0f}", own, np.ones(len(own))


def _weights(parts: list[_Weighted], grid: Grid) -> "csr_array":
    from scipy.sparse import csr_array  # slow to import, and only regions need it

    _, height, width, _ = grid.shape
    cells, shares = (np.concatenate([part[field] for part in parts]) for field in (1, 2))
    rows = np.repeat(np.arange(len(parts)), [len(part[1]) for part in parts])
    areas = _sides(grid, "y", height)[cells // width] * _sides(grid, "x", width)[cells % width]
    return csr_array((shares * areas, (rows, cells)), (len(parts), height * width))


def _sides(grid: Grid, axis: str, size: int) -> np.ndarray:
    """What each row or column adds to a cell's area. Meridians draw together toward the poles."""
    geometry = grid.geometry
    if geometry is None or axis not in geometry.coords or geometry[axis].dtype.kind not in "iuf":
        return np.ones(size)
    centres = geometry[axis].values.astype(float)
    steps = np.diff(centres)
    is_ordered = size > 1 and ((steps > 0).all() or (steps < 0).all())
    sides = np.abs(np.gradient(centres)) if is_ordered else np.ones(size)
    is_angle = is_geographic(geometry) or "degree" in str(geometry[axis].attrs.get("units"))
    return sides * np.abs(np.cos(np.radians(centres))) if axis == "y" and is_angle else sides
