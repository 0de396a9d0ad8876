"""Which files a source stands for, so that no result is written among them."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from foreframe.core.files import PathLike, path_of
from foreframe.core.overlap import SourcePattern
from foreframe.core.urls import is_url
from foreframe.data.options import ReadOptions
from foreframe.reading.grids.sources import is_grid, is_grid_file
from foreframe.reading.grids.traffic4cast.cities import is_city_source


def patterns_of(source: object, options: ReadOptions) -> tuple[SourcePattern, ...]:
    """The files that `read` takes for this source and these options, today or later."""
    names = _names(source)
    if not is_url(source) and is_city_source(source):
        return tuple(pattern for name in names for pattern in city_patterns(name))
    if not is_grid(source):
        return (*table_patterns(source), *table_patterns(options.ahead))
    covariates = filter(os.path.exists, map(path_of, (*options.static, *options.future)))
    return (*map(_map_files, names), *map(SourcePattern.of, covariates))


def table_patterns(source: object) -> tuple[SourcePattern, ...]:
    """Every file that a name matches is read as a table. Standard input may be a file too."""
    return tuple(SourcePattern.of("/dev/stdin" if name == "-" else name) for name in _names(source))


def city_patterns(name: PathLike) -> Iterator[SourcePattern]:
    """Traffic4cast's files: in a city's folder, a folder of cities, or around a day's file."""
    root = SourcePattern.of(name, _is_city_file)
    for inner in ("*", "*/*", "*/*/*") if path_of(name).suffix != ".h5" else ():
        yield replace(root, pattern=root.pattern / inner)
    yield root
    for home in root.pattern.parents[:2]:
        yield replace(root, pattern=home / "*_static.h5")


def _names(source: object) -> list[PathLike]:
    sources = source if isinstance(source, list | tuple) else [source]
    if is_url(source):
        from foreframe.reading.tables.databases import sqlite_path

        return [*filter(None, [sqlite_path(source)])]
    return [*sources] if all(isinstance(one, str | os.PathLike) for one in sources) else []


def _map_files(name: PathLike) -> SourcePattern:
    files = SourcePattern.of(name, is_grid_file)
    is_folder = path_of(name).is_dir() and not is_grid_file(path_of(name))
    return replace(files, pattern=files.pattern / "*") if is_folder else files


def _is_city_file(path: Path) -> bool:
    return any(map(path.match, ("*_8ch.h5", "*_static.h5", "*_test_*.h5")))
