"""City folders as one `Grid`, with a run for each day of each city."""

import glob
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from foreframe.core.files import path_of
from foreframe.data.channels import places_of
from foreframe.data.clock import Clock, canonical
from foreframe.data.grid import WHOLE, Grid, Run
from foreframe.data.options import ReadOptions
from foreframe.data.summary import Readings, Summary
from foreframe.errors import InputError, quoted
from foreframe.reading.grids.traffic4cast.layout import DATASET, FREQ, STATIC_NAMES, STEP, names_of
from foreframe.reading.grids.traffic4cast.roads import road_mask

_DAY_FILE = re.compile(r"(\d{4}-\d\d-\d\d)_(.+)_8ch\.h5")
_DAY_FRAMES = 288
_SAMPLED_FRAMES = 12


class _Day(NamedTuple):
    date: np.datetime64
    city: str
    path: Path

    @property
    def home(self) -> Path:
        """The city's folder."""
        return self.path.parents[self.path.parent.name == "training"]


def is_city_source(source: object) -> bool:
    """Whether `source` names city folders, a folder of them, or their day files."""
    sources = source if isinstance(source, list | tuple) else [source]
    return bool(sources) and all(
        isinstance(s, str | os.PathLike) and _day_files(s) for s in sources
    )


def _day_files(source: str | os.PathLike[str]) -> list[Path]:
    root = str(path_of(source))
    root = glob.escape(root) if os.path.exists(root) else root  # noqa: PTH110 (never raises)
    found = [Path(name) for name in glob.glob(root)]  # noqa: PTH207 (may be absolute)
    for folder in [path for path in found if path.is_dir()]:
        for inner in ("", "training/", "*/training/"):
            found += folder.glob(f"{inner}*_8ch.h5")
    return [path for path in found if _DAY_FILE.fullmatch(path.name)]


def read_cities(source: Any, options: ReadOptions) -> Grid:
    """Only the files' headers, the static layers and a few frames are read now."""
    from foreframe.reading.grids.traffic4cast.days import DayFrames

    _check_options(options)
    days = _days(source)
    lengths, frame = _shapes(days)
    names = names_of(frame[2])
    channels = _chosen(names, options.target, "channel")
    frames = DayFrames([day.path for day in days], lengths, frame, channels)
    static_names, static, roads = _static(days, frame[:2], options.static)
    starts = np.cumsum([0, *lengths]).tolist()
    pairs = zip(days, lengths, strict=True)
    times = np.concatenate([day.date + STEP * np.arange(length) for day, length in pairs])
    grid = Grid(
        frames,
        times,
        Clock(FREQ),
        targets=tuple(names[channel] for channel in channels),
        runs=tuple(
            Run(starts[k], starts[k + 1], static.get(day.city), roads.get(day.city))
            for k, day in enumerate(days)
        ),
        static_names=static_names,
        options=replace(options, freq=FREQ),
    )
    notes = [f"the days are read as needed; means are estimated from {_SAMPLED_FRAMES} frames"]
    if len(cities := {day.city for day in days}) > 1:
        notes.append(f"{len(cities)} cities; a forecast continues the last day of {days[-1].city}")
    return replace(grid, notes=tuple(notes), summary=_summary(grid))


def _check_options(options: ReadOptions) -> None:
    fixed = {"variable": DATASET, "dims": "tyxc", "freq": FREQ}
    for name, value in options.given().items():
        if name in ("target", "static") or fixed.get(name) == (
            canonical(value) if name == "freq" else value
        ):
            continue
        fact = f'their {name} is "{fixed[name]}"' if name in fixed else "their layout is fixed"
        raise InputError(
            f"--{name.replace('_', '-')} does not fit Traffic4cast days: {fact}; leave it out"
        )


def _days(source: Any) -> list[_Day]:
    days: dict[str, _Day] = {}
    for each in source if isinstance(source, list | tuple) else [source]:
        for path in _day_files(each):
            date, city = _DAY_FILE.findall(path.name)[0]
            try:
                day = _Day(np.datetime64(date, "us"), city, path.absolute())
            except ValueError:
                raise InputError(f'"{path}" is named after no real date; rename it') from None
            if (other := days.setdefault(path.name, day).path).resolve() != path.resolve():
                raise InputError(f'"{other}" and "{path}" are the same day; give only one of them')
    return sorted(days.values())


def _shapes(days: list[_Day]) -> tuple[list[int], tuple[int, ...]]:
    from foreframe.reading.grids.traffic4cast.days import DAY_AXES
    from foreframe.reading.grids.traffic4cast.hdf5 import open_array

    shapes: list[tuple[int, ...]] = []
    for day in days:
        array = open_array(day.path, DAY_AXES)
        shapes.append(array.shape)
        if array.dtype != np.uint8 or len(array) > _DAY_FRAMES:
            raise InputError(
                f'"{day.path}" holds {len(array)} frames of {array.dtype}, where a Traffic4cast '
                f"day has up to {_DAY_FRAMES} of uint8; rename it to read it as an ordinary file"
            )
        if array.shape[1:] != shapes[0][1:]:
            raise InputError(
                f'"{days[0].path}" has frames of {shapes[0][1:]} and "{day.path}" of '
                f"{array.shape[1:]}; give only days of one size"
            )
    return [shape[0] for shape in shapes], shapes[0][1:]


def _chosen(names: tuple[str, ...], wanted: tuple[str, ...], what: str) -> list[int]:
    return places_of(names, wanted, what) if wanted else list(range(len(names)))


def _static(
    days: list[_Day], size: tuple[int, ...], wanted: tuple[str, ...]
) -> tuple[tuple[str, ...], dict[str, np.ndarray], dict[str, np.ndarray]]:
    """The layers' names, and each city's layers and roads. Layers count only if all have them."""
    files = {day.city: static_file(day.home, day.city) for day in days}
    whole = {city: read_static(path, size) for city, path in files.items() if path.is_file()}
    roads = {city: road_mask(layers) for city, layers in whole.items()}
    if lacking := [path for city, path in files.items() if city not in whole]:
        if wanted:
            raise InputError(f"--static needs {quoted(lacking)}; fetch that, or leave it out")
        return (), {}, roads
    layers = _chosen(STATIC_NAMES, wanted, "static layer")
    static = {city: each[..., layers] for city, each in whole.items()}
    return tuple(STATIC_NAMES[layer] for layer in layers), static, roads


def static_file(folder: Path, city: str) -> Path:
    """Where a city's road map and links are."""
    return folder / f"{city}_static.h5"


def read_static(path: Path, size: tuple[int, ...], name: object = None) -> np.ndarray:
    """(y, x, layers) for a map of this size."""
    from foreframe.reading.grids.traffic4cast.hdf5 import read_array

    layers = read_array(path, "layer, y, x", name)
    if layers.shape != (wanted := (len(STATIC_NAMES), *size)):
        raise InputError(f'"{name or path}" has shape {layers.shape}, and its city needs {wanted}')
    return np.ascontiguousarray(np.moveaxis(layers, 0, -1))


def _summary(grid: Grid) -> Summary:
    picks = np.random.default_rng(0).integers(len(grid), size=_SAMPLED_FRAMES).tolist()
    rows = [grid.frames[slice(k, k + 1), WHOLE, WHOLE][0].mean(0) for k in picks]
    count, means = int(np.prod(grid.shape[:3])), np.mean(rows, (0, 1)).tolist()
    columns = {name: Readings(count, mean) for name, mean in zip(grid.targets, means, strict=True)}
    first, last = (t.isoformat() for t in grid.clock.index(np.sort(grid.times)[[0, -1]]))
    return Summary(len(grid), first, last, columns=columns)
