"""What goes with the frames: static layers on the map, and values for each step."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from foreframe.core.files import path_of
from foreframe.data.coordinates import role_of
from foreframe.data.grid import WHOLE
from foreframe.data.options import ReadOptions
from foreframe.errors import InputError, unknown
from foreframe.reading.grids.axes import numeric_maps
from foreframe.reading.grids.frames import PlacedFrames, whole
from foreframe.reading.grids.geometry import difference, geometry_of
from foreframe.reading.grids.opening import NAMELESS, guarded, open_source
from foreframe.reading.grids.parts import Part, part_of
from foreframe.reading.grids.timeline import FrameTimes

_MOST_AHEAD = 1000  # steps past the last frame that are taken from a table


@dataclass(frozen=True)
class Layers:
    """The named covariates that a source holds itself."""

    static: dict[str, dict[str, np.ndarray]]  # the (y, x) layers of each variable
    future: dict[str, np.ndarray]  # (frames,)


def layers_in(dataset: xr.Dataset, part: Part, options: ReadOptions) -> Layers:
    """Read the variables that `static` and `future` name; other names must be files."""
    layers = Layers({}, {})
    for kind, names in (("static", options.static), ("future", options.future)):
        for name in names:
            if name in dataset.variables and kind == "static":
                layers.static[name] = _maps(dataset, name, part.shape[1:3])
            elif name in dataset.variables:
                layers.future[name] = _steps(dataset.variables[name], name, part.shape[0])
            elif not path_of(name).exists():
                raise unknown(f"{kind} variable or file", name, map(str, dataset.variables))
    return layers


def static_layers(
    own: Layers, part: Part, geometry: xr.Dataset, options: ReadOptions
) -> dict[str, np.ndarray]:
    """Each static layer as (y, x) float32, from the source's own variables and from files."""
    layers: dict[str, np.ndarray] = {}
    for name in options.static:
        layers |= own.static.get(name) or _maps_of_file(path_of(name), part.shape[1:3], geometry)
    return layers


def future_values(
    own: list[Layers], timeline: FrameTimes, options: ReadOptions
) -> dict[str, np.ndarray]:
    """Each per-step covariate on the timeline; one from a table may run past its end."""
    values = {}
    for name in options.future:
        if all(name in layers.future for layers in own):
            steps = np.concatenate([layers.future[name] for layers in own])[:, None, None, None]
            values[name] = whole(
                PlacedFrames(steps, timeline.slots, timeline.order, "mean")
            ).ravel()
        else:
            values |= _columns_of_table(name, timeline, options)
    return values


def _columns_of_table(
    path: str, timeline: FrameTimes, options: ReadOptions
) -> dict[str, np.ndarray]:
    """Each numeric column's mean over the rows in each step, from the first frame on."""
    from foreframe.reading.tables.numbers import NumberReader
    from foreframe.reading.tables.points import read_points

    clock = timeline.clock
    if clock.freq is None:
        raise InputError(f'"{path}" is matched to the frames by time; pass --start-time and --freq')
    points = read_points(
        path, ReadOptions(timezone=clock.timezone, time_format=options.time_format)
    )
    steps = clock.advance(timeline.times[0], np.arange(len(timeline.times) + _MOST_AHEAD + 1))
    slots = np.searchsorted(steps, points.times, side="right") - 1
    inside = (slots >= 0) & (slots < len(steps) - 1)
    names = [
        name
        for name in points.table.columns
        if name not in points.time_columns and NumberReader(points.table).read(name) is not None
    ]
    if not names or not (slots[inside] < len(timeline.times)).any():
        first, last = clock.index(timeline.times[[0, -1]])
        raise InputError(f'"{path}" has no numbers for the times of the frames, {first} to {last}')
    means = (
        pd.DataFrame({n: points.numbers(n)[inside] for n in names}).groupby(slots[inside]).mean()
    )
    # A slower table, such as daily weather beside hourly maps, holds until its next row.
    gap = int(np.median(np.diff(means.index))) if len(means) > 1 else 1
    means = means.reindex(range(max(means.index[-1] + gap, len(timeline.times))))
    means = means.ffill(limit=gap - 1) if gap > 1 else means
    return {name: means[name].to_numpy() for name in names}


def _maps(dataset: xr.Dataset, name: str, shape: tuple[int, ...]) -> dict[str, np.ndarray]:
    """The layers of one variable: (y, x), or with one more axis that lists several."""
    variable = dataset.variables[name]
    dims = None
    if variable.ndim == 3 and not any(
        role_of(dim, dataset.variables.get(dim)) for dim in variable.dims
    ):
        dims = "yxc" if variable.shape[:2] == shape else "cyx"
    alone = dataset.reset_coords([name] if name in dataset.coords else [])
    part = part_of(None, alone, ReadOptions(variable=name, dims=dims), one_of_many=False)
    if part.shape[:3] != (1, *shape):
        raise InputError(
            f'static layer "{name}" has shape {variable.shape}; it must be one map of {shape} cells'
        )
    maps = part.read(alone, (WHOLE, WHOLE, WHOLE))[0].astype(np.float32)
    prefix = f"{name} " if len(part.channels) > 1 else ""
    return {prefix + c.name if prefix else name: maps[..., c.index] for c in part.channels}


def _maps_of_file(
    path: Path, shape: tuple[int, ...], geometry: xr.Dataset
) -> dict[str, np.ndarray]:
    with open_source(path) as dataset, guarded(path):
        names = [n for n, v in numeric_maps(dataset).items() if not role_of(n, v.variable)]
        if not names:
            raise InputError(f'"{path}" holds no map to use as a static layer')
        if dataset[names[0]].ndim == 2:
            part = part_of(path, dataset, ReadOptions(variable=names[0]), one_of_many=False)
            if part.shape[1:3] == shape and (
                found := difference(geometry.drop_attrs(), geometry_of(dataset, part))
            ):
                raise InputError(
                    f'"{path}" and the data differ in their {found}; regrid one of them'
                )
        layers = {k: v for name in names for k, v in _maps(dataset, name, shape).items()}
    return {name.replace(NAMELESS, path.stem): layer for name, layer in layers.items()}


def _steps(variable: xr.Variable, name: str, frames: int) -> np.ndarray:
    if variable.size != frames or variable.dtype.kind not in "biuf":
        raise InputError(
            f'future variable "{name}" has shape {variable.shape}; it must hold one number for '
            f"each of the {frames} frames"
        )
    return np.ravel(variable.values).astype(float)
