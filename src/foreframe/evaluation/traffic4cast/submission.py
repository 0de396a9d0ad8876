"""A zip of forecasts for a competition's test files."""

import logging
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from foreframe.core.files import PathLike, path_of, replacing
from foreframe.core.overlap import check_apart
from foreframe.data.clock import Clock
from foreframe.data.grid import Grid, Run
from foreframe.errors import InputError, quoted, unknown
from foreframe.reading.grids.traffic4cast.cities import read_static, static_file
from foreframe.reading.grids.traffic4cast.hdf5 import (
    open_array,
    read_array,
    read_item,
    readable,
    write_items,
)
from foreframe.reading.grids.traffic4cast.layout import (
    COMPETITIONS,
    FREQ,
    LEADS,
    MOST_ZIP_BYTES,
    STATIC_NAMES,
    STEP,
    TEST_AXES,
    TEST_FILE,
    names_of,
)
from foreframe.reading.grids.traffic4cast.roads import road_mask
from foreframe.reading.patterns import city_patterns

log = logging.getLogger("foreframe")

# Tests state a weekday and a time but no date, so they are placed in a week of the test period.
_MONDAY = np.datetime64("2020-04-20", "us")


def write_submission(
    forecast: Callable[[Grid], np.ndarray], folder: Path, out: PathLike, competition: str | None
) -> None:
    """`forecast` gives the mean at the competition's leads, (leads, y, x, channel)."""
    check_apart(out, city_patterns(folder))
    tests = _test_files(folder, competition)
    inputs = {path: _Tests(path) for path in tests}  # every file is checked before the long part
    with replacing(out, (".zip",)) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for path, city in inputs.items():
            count, _, *frame = city.array.shape
            log.info("forecasting the %d tests of %s", count, city.name)
            # Rounded: the competition's own packager truncates, which biases every value low.
            items = (np.rint(forecast(grid)).clip(0, 255).astype(np.uint8) for grid in city)
            write_items(scratch.with_name("city.h5"), (count, len(LEADS), *frame), items)
            archive.write(scratch.with_name("city.h5"), f"{city.name}/{path.name}")
    if path_of(out).stat().st_size > MOST_ZIP_BYTES:
        log.info("note: the zip is past the competition's limit of %d bytes", MOST_ZIP_BYTES)


def _test_files(folder: Path, competition: str | None) -> list[Path]:
    if competition not in (None, *COMPETITIONS):
        raise unknown("competition", competition, COMPETITIONS)
    found: dict[str, dict[str, Path]] = {}
    for path in sorted([*folder.glob("*.h5"), *folder.glob("*/*.h5")]):
        if (name := TEST_FILE.fullmatch(path.name)) and competition in (None, name[2]):
            found.setdefault(name[2], {})[name[1]] = path
    if not found:
        wanted = f"CITY/CITY_test_{competition or 'temporal'}.h5"
        raise InputError(f'found no {wanted} in "{folder}"; give the folder that holds the cities')
    if len(found) > 1:
        raise InputError(f'"{folder}" has tests of {quoted(found)}; choose one with --competition')
    competition, cities = found.popitem()
    if lacking := [city for city in COMPETITIONS[competition] if city not in cities]:
        log.info("note: a full %s submission also has %s", competition, quoted(lacking))
    return list(cities.values())


class _Tests:
    """One city's tests, each as a grid of its input frames."""

    def __init__(self, path: Path) -> None:
        self.path, self.array = path, open_array(path, TEST_AXES)
        self.name, competition = TEST_FILE.findall(path.name)[0]
        static = static_file(path.parent, self.name)
        self.static = read_static(static, self.array.shape[2:4]) if static.is_file() else None
        additional = path.with_name(f"{self.name}_test_additional_{competition}.h5")
        self.starts = read_array(additional, "test, weekday and frame").astype(int)
        if self.starts.shape != (len(self.array), 2):
            raise InputError(
                f'"{additional}" has shape {self.starts.shape}, and must give a weekday and a '
                f"first frame for each of {len(self.array)} tests"
            )

    def __iter__(self) -> Iterator[Grid]:
        clock, (_, context, *_, channels) = Clock(FREQ), self.array.shape
        layers, roads = (
            ((), None) if self.static is None else (STATIC_NAMES, road_mask(self.static))
        )
        runs = (Run(0, context, self.static, roads),)
        for index, (weekday, first) in enumerate(self.starts.tolist()):
            with readable(self.path):
                frames = read_item(self.array, index)
            times = _MONDAY + np.timedelta64(weekday, "D") + STEP * (first + np.arange(context))
            yield Grid(frames, times, clock, names_of(channels), runs, layers)
