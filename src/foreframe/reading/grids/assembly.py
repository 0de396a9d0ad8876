"""Putting the sources of a grid together."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from foreframe.core.files import path_of
from foreframe.data.clock import canonical
from foreframe.data.grid import WHOLE, Frames, Grid, Run
from foreframe.data.options import ReadOptions
from foreframe.data.summary import Readings, Summary
from foreframe.errors import InputError, quoted
from foreframe.reading.grids import covariates
from foreframe.reading.grids.frames import PlacedFrames, StoredFrames, sample_of, whole
from foreframe.reading.grids.geometry import difference, geometry_of
from foreframe.reading.grids.missing import MaskedFrames, mask_for
from foreframe.reading.grids.opening import NAMELESS, guarded, label_of, open_source
from foreframe.reading.grids.parts import Part, part_of
from foreframe.reading.grids.sources import grid_files
from foreframe.reading.grids.stamps import decoded, time_variable, times_in_names
from foreframe.reading.grids.timeline import FrameTimes, consecutive, placed

MOST_HELD_VALUES = 64_000_000  # larger grids stay on disk
MOST_OPEN_FILE_VALUES = 250_000_000  # an open file cannot be opened again, so it is read whole
MOST_FRAME_VALUES = 100_000_000
_SAMPLE_VALUES = 8_000_000


@dataclass(frozen=True)
class _Scan:
    """What one pass over one source found."""

    part: Part
    geometry: xr.Dataset
    variables: list[xr.Variable]  # of each channel, for their attributes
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
    frames, columns, notes = _frames(scans, options)
    summary = _summary(scans, timeline, columns)
    if not timeline.is_plain or len(timeline.order) < frames.shape[0]:
        frames = PlacedFrames(frames, timeline.slots, timeline.order, options.aggregate or "mean")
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
        geometry=first.geometry,
        notes=(*timeline.notes, *notes),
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
        dates = time_variable(dataset, part.dims.get("t"), part.shape[0], options.time)
        return _Scan(
            part,
            geometry_of(dataset, part),
            [dataset.variables[channel.variable] for channel in part.channels],
            *((None, None) if dates is None or options.start_time else decoded(dates)),
            part.read(dataset, (WHOLE, WHOLE, WHOLE)) if held else None,
            covariates.layers_in(dataset, part, options),
        )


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
    scans: list[_Scan], options: ReadOptions
) -> tuple[Frames, dict[str, Readings], list[str]]:
    """The frames in the order of their sources, each channel's readings, and notes."""
    held = [scan.values for scan in scans if scan.values is not None]
    frames: Frames
    if len(held) == len(scans):
        frames = sample = held[0] if len(held) == 1 else np.concatenate(held)
    else:
        frames = StoredFrames([scan.part for scan in scans])
        sample = sample_of(frames, _SAMPLE_VALUES)
    mask = mask_for(sample, scans[0].variables, options.missing)
    masked = mask.applied(sample)
    known, factor = ~np.isnan(masked), frames.shape[0] / len(sample)
    columns = {}
    for place, channel in enumerate(scans[0].part.channels):
        count = np.count_nonzero(known[..., place])
        total = masked[..., place].sum(dtype=float, where=known[..., place])
        columns[channel.name] = Readings(
            round(count * factor), float(total / count) if count else None
        )
    notes = []
    if factor > 1:
        notes.append(f"the data is read as needed; counts are estimated from {len(sample)} frames")
    elif not known.any():
        raise InputError("every value is missing; check --variable and --missing")
    if absent := round((known.size - np.count_nonzero(known)) * factor):
        codes = ", ".join(f"{code:g}" for code in mask.codes)
        notes.append(f"{absent:,} values are missing" + (f", counting {codes}" if codes else ""))
    return masked if frames is sample else MaskedFrames(frames, mask), columns, notes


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
