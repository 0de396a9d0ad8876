"""From point records to maps over time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from foreframe.core.files import PathLike, check_writable, write_bytes
from foreframe.core.overlap import check_apart
from foreframe.core.settings import is_number
from foreframe.data.cf_files import cf_file
from foreframe.data.clock import Clock, canonical
from foreframe.data.grid import Grid
from foreframe.data.options import Names, ReadOptions
from foreframe.data.placement import WGS84, axis_attributes, mapping_of
from foreframe.errors import InputError, unknown
from foreframe.reading.grids.assembly import read_grid
from foreframe.reading.patterns import table_patterns
from foreframe.reading.points.extent import Cells, joined_to_bulk, projection_of
from foreframe.reading.points.records import Records, read_records
from foreframe.reading.tables.slots import binned

if TYPE_CHECKING:
    from pyproj import CRS

MOST_VALUES = 200_000_000  # steps x cells x categories
_EXPECTED = 10  # points that must be lacking at an edge before it counts as cut off


def rasterize(
    points: object,
    cell: float = 500,
    freq: str = "1h",
    *,
    lat: str | None = None,
    lon: str | None = None,
    time: Names = None,
    value: str | None = None,
    aggregate: str | None = None,
    category: str | None = None,
    extent: Sequence[float] | None = None,
    crs: str | int | None = None,
    timezone: str | None = None,
    time_format: str | None = None,
    encoding: str | None = None,
    query: str | None = None,
    out: PathLike | None = None,
) -> Grid:
    """Count a table's points in cells of `cell` metres and steps of `freq`.

    With `value`, each cell holds that column's mean, or with `aggregate="sum"` its sum. Each
    `category` becomes a channel. `extent` is west, south, east and north; by default it holds all
    points but the far outliers. `out` names a NetCDF file to write.

    With a projected `crs`, such as "EPSG:25832", `lon` and `lat` name the columns of x and y, and
    the extent and the map are in that system too.
    """
    if not is_number(cell) or not 0.01 <= cell <= 1e7:
        raise InputError(f"the cell size is {cell}; give metres, such as 500")
    if aggregate not in (None, "mean", "sum"):
        raise unknown("aggregate", aggregate, ("mean", "sum"))
    if aggregate and value is None:
        raise InputError("--aggregate needs --value; without both, the points are counted")
    if out is not None:
        check_writable(out, (".nc",))
        check_apart(out, table_patterns(points))
    step, system = canonical(freq), projection_of(crs)
    cells = None if extent is None else Cells.of(extent, cell, system)
    options = ReadOptions.of(
        {"time": time, "timezone": timezone, "time_format": time_format}
        | {"encoding": encoding, "query": query}
    )
    names = {"lat": lat, "lon": lon, "value": value, "category": category}
    records = read_records(points, names, options, is_projected=system is not None)
    cells = _into_cells(records, cells, cell, system)
    means = value is not None and aggregate != "sum"
    times = _into_steps(records, Clock(step, records.timezone), whole_only=not means)
    dataset = _dataset(_totals(records, len(times), cells, means), times, cells, records, value)
    if out is not None:
        write_bytes(cf_file(dataset, compressed=True), out)
    grid = read_grid(dataset, ReadOptions(freq=step))
    return replace(grid, notes=tuple(records.notes))


def _into_cells(
    records: Records, cells: Cells | None, metres: float, system: "CRS | None"
) -> Cells:
    position = records.columns.pop("lat"), records.columns.pop("lon")
    cells = cells or Cells.around(*position, metres, system)
    records.columns["cell"] = cells.index(*position)
    records.keep(records.columns["cell"] >= 0, f"outside the extent {cells}")
    return cells


def _into_steps(records: Records, clock: Clock, whole_only: bool) -> np.ndarray:
    """Give each record its `step`, and return the time of each step."""
    microseconds = records.columns["time"].view(np.int64)
    records.keep(joined_to_bulk(microseconds, 100e6 * clock.seconds), "far in time from the rest")
    found = binned(records.columns["time"], np.zeros(len(records.columns["time"]), np.int32), clock)
    records.columns["step"] = found.slots
    if whole_only:
        for edge in ("last", "first"):
            _drop_if_partial(records, edge, partial(clock.advance, found.starts[0]))
    steps = records.columns["step"]
    first, count = steps.min(), np.ptp(steps) + 1
    if count > MOST_VALUES // 10:
        raise InputError(f"{count:,} steps of {clock.freq} are too many; give a longer --freq")
    records.columns["step"] = steps - first
    return clock.advance(found.starts[0], first + np.arange(count))


def _drop_if_partial(
    records: Records, edge: str, time_of: Callable[[np.ndarray], np.ndarray]
) -> None:
    """Records that end early in their last step, or start late in the first, make it look quiet."""
    steps, times, sign = (
        records.columns["step"],
        records.columns["time"],
        1 if edge == "last" else -1,
    )
    at_edge = steps == (steps.max() if edge == "last" else steps.min())
    reach = (sign * (times[at_edge] - time_of(steps[at_edge][:1]))).max()
    some = slice(None, None, 1 + len(steps) // 100_000)
    # The share of all points that lie further along their own step than any at the edge does.
    beyond = (sign * (times[some] - time_of(steps[some])) > reach).mean()
    beside = np.count_nonzero(steps == steps[at_edge][0] - sign)
    if beyond > 0.1 and beyond * beside > _EXPECTED:
        records.keep(~at_edge, f"in the {edge} step, which the data covers only in part")


def _totals(records: Records, steps: int, cells: Cells, means: bool) -> np.ndarray:
    """(time, y, x, channel) counts, sums or means; a mean of no points is NaN."""
    columns, shape = records.columns, (steps, *cells.shape, max(len(records.categories), 1))
    if math.prod(shape) > MOST_VALUES:
        raise InputError(
            f"{' x '.join(f'{size:,}' for size in shape)} values (steps, rows, columns, channels) "
            f"pass the limit of {MOST_VALUES:,}; give a larger --cell or --freq, or an --extent "
            f"smaller than {cells}"
        )
    places = (columns["step"] * shape[1] * shape[2] + columns["cell"]) * shape[3]
    places += columns.get("category", 0)
    counts = np.zeros(math.prod(shape), np.int32)
    np.add.at(counts, places, np.int32(1))
    if "value" not in columns:
        return counts.reshape(shape).astype(np.int16 if counts.max() < 2**15 else np.int32)
    sums = np.bincount(places, columns["value"], len(counts))
    with np.errstate(invalid="ignore"):
        return np.divide(sums, counts if means else 1, out=sums).reshape(shape)


def _dataset(
    totals: np.ndarray, times: np.ndarray, cells: Cells, records: Records, value: str | None
) -> xr.Dataset:
    dims = ["time", *(("latitude", "longitude") if cells.system is None else "yx")]
    (rows, columns), attrs = cells.centres(), axis_attributes(cells.system)
    coords = {
        "time": ("time", times, {"timezone": records.timezone} if records.timezone else {}),
        dims[1]: (dims[1], rows, attrs["y"]),
        dims[2]: (dims[2], columns, attrs["x"]),
        "crs": ((), np.int32(0), WGS84 if cells.system is None else mapping_of(cells.system)),
    }
    if records.categories:
        coords["channel"] = ("channel", np.array(records.categories), {})
        dims.append("channel")
    name = "count" if value is None else value.replace("/", "_").replace(",", " ")
    variable = (dims, totals if records.categories else totals[..., 0], {"grid_mapping": "crs"})
    facts = {"Conventions": "CF-1.8", "extent": str(cells), "cell_metres": cells.metres}
    return xr.Dataset({"value" if name in coords else name: variable}, coords, facts)
