"""From outlines to the cells of a map that they cover, and from cells back to an outline."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import shapely
import xarray as xr
from pyproj import CRS, Transformer
from rasterio import Affine, features

from foreframe.data.coordinates import role_of
from foreframe.data.placement import system_of
from foreframe.errors import InputError

MOST_COVERED = 100_000_000  # cells, counted once for each region that covers them

_DEGREES = CRS.from_epsg(4326)
_SAMPLES, _MOST_A_SIDE = 2**18, 32  # points that measure a region's share of each cell
_SEGMENTS = 256  # that an outline is cut into, since a projection bends straight lines


class Cover(NamedTuple):
    """The part of a map that one region covers."""

    cells: np.ndarray  # in the flattened map
    shares: np.ndarray  # of each of those
    on_map: float  # the share of the region that lies on the map


def covers(
    shapes: np.ndarray, stated: CRS | None, geometry: xr.Dataset | None
) -> tuple[list[Cover], np.ndarray, list[str]]:
    """What each shape covers; the shapes in longitude and latitude, where known; and notes."""
    geometry = xr.Dataset() if geometry is None else geometry
    system, notes = system_of(geometry), list[str]()
    own = stated or (_DEGREES if _fit_degrees(shapes) else None)
    if system is None and own is not None and (centres := _centres(geometry)) is not None:
        shapes = _moved(shapes, own, _DEGREES)
        return _limited(_about_centres(shapes, *centres)), shapes, notes
    edges = cell_edges(geometry)
    if system is None or own is None:
        lacking = "the map states no reference system" if own else "they are not in degrees"
        notes.append(f"took the regions to be in the map's own coordinates, since {lacking}")
        placed, seen, own = shapes, shapes, own or system
    else:
        seen = _near(shapes, edges, system, own)
        placed = _moved(seen, own, system)
    turns = (0, -360, 360) if system is not None and system.is_geographic else (0,)
    kept = _share(seen, shapes)
    found = _limited(_cover(s, edges, turns, part) for s, part in zip(placed, kept, strict=True))
    return found, shapes if own is None else _moved(shapes, own, _DEGREES), notes


def _limited(found: Iterable[Cover]) -> list[Cover]:
    kept, cells = [], 0
    for cover in found:
        kept.append(cover)
        if (cells := cells + len(cover.cells)) > MOST_COVERED:
            raise InputError(
                f"the regions together cover more than the limit of {MOST_COVERED:,} cells; "
                "give fewer at a time"
            )
    return kept


def outline_of(cells: np.ndarray, shape: tuple[int, int], geometry: xr.Dataset | None) -> Any:
    """The edge of these cells of the flattened map, in longitude and latitude."""
    if geometry is None or (system := system_of(geometry)) is None:
        raise InputError("the map has no reference system to place a mask by; write a table")
    if not len(cells):
        return shapely.Polygon()
    rows, columns = np.divmod(cells, shape[1])
    window = np.zeros((np.ptp(rows) + 1, np.ptp(columns) + 1), np.uint8)
    window[rows - rows.min(), columns - columns.min()] = 1
    pieces = features.shapes(
        window, window, transform=Affine.translation(columns.min(), rows.min())
    )
    outline = shapely.MultiPolygon([shapely.geometry.shape(piece) for piece, _ in pieces])
    edges = cell_edges(geometry)
    placed = shapely.transform(outline, lambda at: _mapped(at, map(_counted, edges), edges))
    return _moved(np.array([placed]), system, _DEGREES)[0]


def cell_edges(geometry: xr.Dataset) -> list[np.ndarray]:
    """Where the columns, and then the rows, begin and end."""
    edges = []
    for axis in "xy":
        centres = geometry[axis].values if axis in geometry.coords else np.array([])
        steps = np.diff(centres.astype(float)) if centres.dtype.kind in "iuf" else np.array([])
        if not steps.size or not ((steps > 0).all() or (steps < 0).all()):
            raise InputError(
                f"the map has no {axis} coordinates to place GeoJSON by; give the regions as a "
                "mask with the map's rows and columns"
            )
        edges.append(
            np.append(centres[0] - steps[0] / 2, centres + np.append(steps, steps[-1]) / 2)
        )
    return edges


def _fit_degrees(shapes: np.ndarray) -> bool:
    return bool((np.abs(shapely.get_coordinates(shapes)) <= (360, 90)).all())


def _near(shapes: np.ndarray, edges: list[np.ndarray], system: CRS, own: CRS) -> np.ndarray:
    """The shapes without their parts far from the map, which its projection may not reach."""
    if system.is_geographic and not system.is_derived:
        return shapes
    box = [end(each) for end in (np.min, np.max) for each in edges]
    west, south, east, north = Transformer.from_crs(system, own, always_xy=True).transform_bounds(
        *box
    )
    if not np.isfinite([west, south, east, north]).all():  # a satellite's disc has no corners
        return shapes
    pad = (north - south) / 50
    west, east = (-360, 360) if west > east else (west - pad, east + pad)  # over the date line
    return np.asarray(
        shapely.intersection(shapes, shapely.box(west, south - pad, east, north + pad))
    )


def _moved(shapes: np.ndarray, source: CRS, target: CRS) -> np.ndarray:
    if source == target:
        return shapes
    move = Transformer.from_crs(source, target, always_xy=True).transform
    fine = shapely.segmentize(shapes, np.fmax(shapely.length(shapes) / _SEGMENTS, 1e-9))
    moved = shapely.transform(fine, move, interleaved=False)
    if not np.isfinite(shapely.get_coordinates(moved)).all():
        raise InputError("a region reaches beyond what the map's projection shows; cut it smaller")
    return np.asarray(shapely.make_valid(moved))


def _share(parts: Any, wholes: Any) -> np.ndarray:
    """Of each whole's area; 1 for points and lines."""
    areas = np.asarray(shapely.area(wholes))
    return np.divide(shapely.area(parts), areas, out=np.ones_like(areas), where=areas > 0)


def _cover(shape: Any, edges: list[np.ndarray], turns: tuple[int, ...], kept: float) -> Cover:
    """Longitudes may count from -180 or from 0, so the shape is tried a turn to each side."""
    frame = shapely.box(*(end(each) for end in (np.min, np.max) for each in edges))
    parts = [frame.intersection(shapely.affinity.translate(shape, turn)) for turn in turns]
    # An area that only touches the map leaves a line, which covers nothing.
    parts = [part for part in parts if not part.is_empty and (part.area or not shape.area)]
    to_cells = partial(_mapped, sources=edges, targets=[_counted(each) for each in edges])
    size = len(edges[1]) - 1, len(edges[0]) - 1
    found = [_burned(shapely.transform(part, to_cells), size) for part in parts]
    cells, shares = map(np.concatenate, zip(*found, (np.zeros(0, int), np.zeros(0)), strict=True))
    return Cover(cells, shares, kept * float(_share(parts, [shape] * len(parts)).sum()))


def _counted(edges: np.ndarray) -> np.ndarray:
    return np.arange(len(edges), dtype=float)


def _mapped(points: np.ndarray, sources: Any, targets: Any) -> np.ndarray:
    """(points, 2) from one numbering of the cells' edges to another."""
    pairs = [
        (s, t) if s[0] < s[-1] else (s[::-1], t[::-1])
        for s, t in zip(sources, targets, strict=True)
    ]
    return np.stack([np.interp(at, *pair) for at, pair in zip(points.T, pairs, strict=True)], 1)


def _burned(shape: Any, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """The cells under a shape that is given in columns and rows, and its share of each."""
    left, top, right, bottom = np.minimum(shape.bounds, np.tile(size[::-1], 2) - 1).astype(int)
    rows, columns = bottom - top + 1, right - left + 1
    fine = int(np.clip(np.sqrt(_SAMPLES / rows / columns), 1, _MOST_A_SIDE))
    place = Affine(1 / fine, 0, left, 0, 1 / fine, top)
    for touching in (False, True):  # a sliver may pass between all the points
        hits = features.rasterize(
            [shape],
            (rows * fine, columns * fine),
            transform=place,
            all_touched=touching,
            dtype="u1",
        )
        if hits.any():
            break
    shares = hits.reshape(rows, fine, columns, fine).mean((1, 3))
    row, column = np.nonzero(shares)
    return (row + top) * size[1] + column + left, shares[row, column]


def _centres(geometry: xr.Dataset) -> tuple[np.ndarray, np.ndarray] | None:
    """The (y, x) longitudes and latitudes of a map that states them for each cell."""

    def named(axis: str) -> Iterator[np.ndarray]:
        for name, coord in geometry.coords.items():
            if set(coord.dims) == {"y", "x"} and role_of(name, coord.variable) == axis:
                yield coord.transpose("y", "x").values.astype(float)

    return next(zip(named("x"), named("y"), strict=False), None)


def _about_centres(
    shapes: np.ndarray, longitudes: np.ndarray, latitudes: np.ndarray
) -> Iterator[Cover]:
    """Each shape takes the cells whose centres it holds, or else the one that it lies in."""
    tree = shapely.STRtree(
        shapely.points((longitudes.ravel() + 180) % 360 - 180, latitudes.ravel())
    )
    steps = (np.hypot(np.diff(longitudes, axis=a), np.diff(latitudes, axis=a)) for a in (0, 1))
    reach = max(np.nanmedian(step) for step in steps if step.size)
    frame = shapely.multipoints(tree.geometries).convex_hull.buffer(reach / 2)
    for shape, on_map in zip(
        shapes, _share(shapely.intersection(shapes, frame), shapes), strict=True
    ):
        cells = tree.query(shape, "intersects")
        cells = cells if len(cells) else tree.query_nearest(shape, reach, all_matches=False)
        yield Cover(cells, np.ones(len(cells)), on_map)
