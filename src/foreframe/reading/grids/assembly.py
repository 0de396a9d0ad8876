"""Putting the sources of a grid together."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from foreframe.core.files import path_of
from foreframe.core.quantities import Quantity, quantity_of
from foreframe.core.wording import counted
from foreframe.data.clock import canonical
from foreframe.data.grid import WHOLE, Frames, Grid, Run
from foreframe.data.options import ReadOptions
from foreframe.data.summary import Readings, Summary
from foreframe.errors import InputError, quoted
from foreframe.reading.grids import covariates
from foreframe.reading.grids.formats.cf import NAMELESS, NOTE
from foreframe.reading.grids.formats.lazy import MOST_FRAME_VALUES
from foreframe.reading.grids.frames import PlacedFrames, StoredFrames, sample_of, whole
from foreframe.reading.grids.geometry import difference, geometry_of
from foreframe.reading.grids.missing import MaskedFrames
from foreframe.reading.grids.opening import guarded, label_of, open_source
from foreframe.reading.grids.parts import Part, part_of
from foreframe.reading.grids.rain_rate import RainRates, as_rain_rate, relation_for
from foreframe.reading.grids.sources import grid_files
from foreframe.reading.grids.stamps import stamps_of, times_in_names
from foreframe.reading.grids.timeline import FrameTimes, consecutive, placed

MOST_HELD_VALUES = 64_000_000  # larger grids stay on disk
MOST_OPEN_FILE_VALUES = 250_000_000  # an open file cannot be opened again, so it is read whole
_SAMPLE_VALUES = 8_000_000


@dataclass(frozen=True)
class _Scan:
    """What one pass over one source found."""

    part: Part
    geometry: xr.Dataset
    quantities: list[Quantity | None]  # of each channel
    note: str | None
    stamps: np.ndarray | None
    zone: str | None
    values: np.ndarray | None  # where they are held in memory
    layers: covariates.Layers


def read_grid(source: Any, options: ReadOptions) -> Grid:
    """Read maps from a path, folder, glob, list, open file, array or xarray object."""
    for name in ("id", "past"):
        if getattr(options, name):
            raise InputError(f"--{name} is for tables; maps take --variable, --static and --future")
    sources = _sources(source)
    scans = [_scan(each, options, len(sources)) for each in sources]
    _require_alike(scans)
    first = scans[0]
    timeline = _timeline(scans, options)
    relation = relation_for(first.geometry, options)
    frames, columns, notes = _frames(scans, timeline.order, relation, options)
    summary = _summary(scans, timeline, columns)
    if not np.array_equal(timeline.slots, np.arange(len(timeline.times))):
        members = np.arange(len(timeline.order))
        frames = PlacedFrames(frames, timeline.slots, members, options.aggregate or "mean")
        frames = whole(frames) if np.prod(frames.shape) <= MOST_HELD_VALUES else frames
    static = covariates.static_layers(first.layers, first.part, first.geometry, options)
    grid = Grid(
        frames,
        timeline.times,
        timeline.clock,
        targets=tuple(channel.name for channel in first.part.channels),
        runs=(
            Run(0, len(timeline.times), np.stack(list(static.values()), -1) if static else None),
        ),
        static_names=tuple(static),
        future=covariates.future_values([scan.layers for scan in scans], timeline, options),
        geometry=as_rain_rate(first.geometry) if relation else first.geometry,
        notes=(*timeline.notes, *notes, *filter(None, [first.note])),
        options=_resolved(options, first, timeline),
        summary=summary,
    )
    return _without_blank_end(grid) if grid.future else grid


def _sources(source: Any) -> list[Any]:
    if isinstance(source, str | os.PathLike):
        return [path.absolute() for path in grid_files(source)]
    if isinstance(source, list | tuple):
        return [each for item in source for each in _sources(item)]
    return [source]


def _scan(source: Any, options: ReadOptions, sources: int) -> _Scan:
    with open_source(source) as dataset, guarded(source):
        part = part_of(source, dataset, options, one_of_many=sources > 1)
        size = int(np.prod(part.shape, dtype=object))
        is_open = hasattr(source, "read")
        if size // part.shape[0] > MOST_FRAME_VALUES or (is_open and size > MOST_OPEN_FILE_VALUES):
            raise InputError(
                f"{label_of(source)} has shape {part.shape}; the limits are {MOST_FRAME_VALUES:,} "
                f"values in a frame, and {MOST_OPEN_FILE_VALUES:,} in a file not given by its path"
            )
        held = is_open or size * sources <= MOST_HELD_VALUES
        return _Scan(
            part,
            geometry_of(dataset, part),
            [_quantity(channel.name, dataset[channel.variable].attrs) for channel in part.channels],
            dataset.attrs.get(NOTE),
            *stamps_of(dataset, part, options),
            part.read(dataset, (WHOLE, WHOLE, WHOLE)) if held else None,
            covariates.layers_in(dataset, part, options),
        )


def _quantity(name: str, attrs: dict[Any, Any]) -> Quantity | None:
    found = quantity_of(f"{name} {attrs.get('standard_name', '')} {attrs.get('units', '')}")
    return None if found == "direction" else found  # maps are not forecast on the circle


def _require_alike(scans: list[_Scan]) -> None:
    def facts(scan: _Scan) -> dict[str, object]:
        return {
            "rows and columns": scan.part.shape[1:3],
            "channels": quoted(channel.name for channel in scan.part.channels),
            "times": "none" if scan.stamps is None else scan.stamps.dtype.name,
        }

    ours = facts(scans[0])
    for scan in scans[1:]:
        differences = (f"{k} ({ours[k]} and {v})" for k, v in facts(scan).items() if v != ours[k])
        if found := next(differences, None) or difference(scans[0].geometry, scan.geometry):
            raise InputError(
                f"{label_of(scans[0].part.source)} and {label_of(scan.part.source)} differ in "
                f"their {found}; give only files of one map, with a narrower glob if need be"
            )


def _timeline(scans: list[_Scan], options: ReadOptions) -> FrameTimes:
    parts = [scan.part for scan in scans]
    stamps = None
    if options.start_time is None:
        inside = [scan.stamps for scan in scans if scan.stamps is not None]
        stamps = np.concatenate(inside) if inside else None
        if stamps is None or stamps.dtype.kind != "M":
            named = times_in_names(parts, options.freq and canonical(options.freq))
            # Numbers that start again in each file only count that file's frames.
            numbered = stamps is not None and len(set(stamps)) == len(stamps) and not options.freq
            stamps = stamps if named is None and numbered else named
    if stamps is None:
        return consecutive(sum(part.shape[0] for part in parts), options)
    return placed(stamps, options.timezone or scans[0].zone, options)


def _frames(
    scans: list[_Scan],
    order: np.ndarray,
    relation: tuple[float, float] | None,
    options: ReadOptions,
) -> tuple[Frames, dict[str, Readings], list[str]]:
    """The frames in this order and in their final units, each channel's readings, and notes."""
    held = [scan.values for scan in scans if scan.values is not None]
    is_held = len(held) == len(scans)
    frames: Frames
    if is_held:
        frames = held[0] if len(held) == 1 else np.concatenate(held)
    else:
        frames = StoredFrames([scan.part for scan in scans])
    if not np.array_equal(order, np.arange(frames.shape[0])):
        places = np.arange(len(order))
        frames = whole(frames)[order] if is_held else PlacedFrames(frames, places, order, "last")
    frames = masked = MaskedFrames(frames, options.missing, scans[0].quantities)
    frames = RainRates(frames, *relation) if relation else frames
    sample = whole(frames) if is_held else sample_of(frames, _SAMPLE_VALUES)
    masked.dtype = np.result_type(masked.dtype, sample.dtype)  # gaps need floating point
    factor, columns, absent = frames.shape[0] / len(sample), {}, 0
    for place, channel in enumerate(scans[0].part.channels):
        count, total = _count_and_total(sample[..., place])
        columns[channel.name] = Readings(round(count * factor), total / count if count else None)
        absent += sample[..., place].size - count
    notes = []
    if factor > 1:
        basis = counted(len(sample), "frame")
        notes.append(f"the data is read as needed; counts are estimated from {basis}")
    elif absent == sample.size:
        raise InputError("every value is missing; check --variable and --missing")
    if absent:
        codes = ", ".join(f"{code:g}" for code in sorted(masked.codes))
        counting = f", counting {codes}" if codes else ""
        lacking = round(absent * factor)
        notes.append(
            f"{counted(lacking, 'value')} {'is' if lacking == 1 else 'are'} missing{counting}"
        )
    if relation:
        notes.append("turned dBZ into mm/h by Z = {:g} R^{:g}".format(*relation))
    return sample if is_held else frames, columns, notes


def _count_and_total(values: np.ndarray) -> tuple[int, float]:
    """Of the values that are not NaN, taken in pieces that stay in cache."""
    count, total = 0, 0.0
    for piece in np.nditer(values, ["external_loop", "buffered"], buffersize=2**16):
        known = np.asarray(piece)[~np.isnan(piece)]
        count, total = count + len(known), total + float(known.sum(dtype=float))
    return count, total


def _summary(scans: list[_Scan], timeline: FrameTimes, columns: dict[str, Readings]) -> Summary:
    if timeline.clock.freq is None:
        return Summary(len(timeline.order), columns=columns)
    stamps = [scan.stamps for scan in scans if scan.stamps is not None]
    dated = bool(stamps) and stamps[0].dtype.kind == "M"
    ends = np.concatenate(stamps)[timeline.order[[0, -1]]] if dated else timeline.times[[0, -1]]
    first, last = (time.isoformat() for time in timeline.clock.index(ends))
    return Summary(len(timeline.order), first, last, columns=columns)


def _resolved(options: ReadOptions, first: _Scan, timeline: FrameTimes) -> ReadOptions:
    """The options as a model remembers them: with what was found, and files by their full paths."""
    names = ",".join(name for name in first.part.roles if name != NAMELESS)
    own = {*first.layers.static, *first.layers.future}
    static, future = (
        tuple(name if name in own else str(path_of(name).absolute()) for name in given)
        for given in (options.static, options.future)
    )
    variable, freq = options.variable or names or None, timeline.clock.freq
    return replace(options, variable=variable, freq=freq, static=static, future=future)


def _without_blank_end(grid: Grid) -> Grid:
    """Blank frames at the end are there to carry the covariates of the steps to forecast."""
    stop = len(grid)
    while stop > 1 and np.isnan(grid.window(stop, [-1])).all():
        stop -= 1
    return grid.until(stop)
