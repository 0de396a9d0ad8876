"""The competition's score of a submission, and its diagnostics."""

import logging
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import gettempdir

import h5py
import numpy as np
import pandas as pd

from foreframe.core.files import scratch_folder
from foreframe.errors import InputError, quoted
from foreframe.reading.grids.traffic4cast.cities import read_static
from foreframe.reading.grids.traffic4cast.hdf5 import open_array, read_item, readable
from foreframe.reading.grids.traffic4cast.layout import MOST_ZIP_BYTES, TEST_AXES, TEST_FILE

log = logging.getLogger("foreframe")


def score_submission(submission: Path, truth: Path) -> pd.DataFrame:
    """A row for each city, and their mean. Each argument is a zip or a folder."""
    ours, theirs = _Files(submission), _Files(truth)
    if not (wanted := theirs.tests()):
        raise InputError(f'found no CITY/CITY_test_temporal.h5 or the like in "{truth}"')
    if lacking := [name for name in wanted if name not in ours.names]:
        raise InputError(
            f'"{submission}" lacks {quoted(lacking)}, with no folder around the cities'
        )
    if extra := [name for name in ours.tests() if name not in wanted]:
        raise InputError(f'"{submission}" has {quoted(extra)}, which "{truth}" lacks; take it out')
    rows = {}
    for name in wanted:
        with scratch_folder(Path(gettempdir())) as room:
            rows[PurePosixPath(name).parts[0]] = _city(ours, theirs, name, room)
    if len(rows) < len(wanted):
        raise InputError(f'"{truth}" has a city in both competitions; score one at a time')
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("city")
    table.loc["mean"] = table.mean(skipna=False)
    return table


class _Files:
    """The files of a zip or a folder, by their CITY/NAME."""

    def __init__(self, source: Path) -> None:
        self.source = source
        if source.is_dir():
            self.names = [path.relative_to(source).as_posix() for path in source.glob("*/*.h5")]
        else:
            with self._archive() as archive:
                self.names = archive.namelist()

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            with readable(self.source), zipfile.ZipFile(self.source) as archive:
                yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise InputError(f'"{self.source}" is no folder and no whole zip: {error}') from error

    def tests(self) -> list[str]:
        paths = map(PurePosixPath, sorted(self.names))
        named = ((path, TEST_FILE.fullmatch(path.name)) for path in paths)
        return [str(path) for path, found in named if found and path.parts[:-1] == (found[1],)]

    def file(self, name: str, scratch: Path) -> Path:
        """HDF5 seeks about, which is slow in a zip, so a member is unpacked to `scratch`."""
        if self.source.is_dir():
            return self.source / name
        with self._archive() as archive:
            if archive.getinfo(name).file_size > MOST_ZIP_BYTES:
                raise InputError(
                    f'"{self.label(name)}" is past the limit of {MOST_ZIP_BYTES:,} bytes'
                )
            with archive.open(name) as member, scratch.open("wb") as copy:
                shutil.copyfileobj(member, copy)
        return scratch

    def label(self, name: str) -> Path:
        return self.source / name

    @contextmanager
    def items(
        self, name: str, scratch: Path
    ) -> Iterator[tuple[h5py.Dataset, Iterator[np.ndarray]]]:
        """An array of tests, and the tests one by one."""
        array = open_array(self.file(name, scratch), TEST_AXES, self.label(name))

        def each() -> Iterator[np.ndarray]:
            with readable(self.label(name)):
                yield from (read_item(array, index) for index in range(len(array)))

        with array.file:
            yield array, each()


def _city(ours: _Files, theirs: _Files, name: str, room: Path) -> dict[str, float]:
    with (
        ours.items(name, room / "ours.h5") as (array, forecasts),
        theirs.items(name, room / "theirs.h5") as (true_array, truths),
    ):
        if array.shape != true_array.shape:
            raise InputError(
                f'"{ours.label(name)}" has shape {array.shape} and "{theirs.label(name)}" has '
                f"{true_array.shape}; the truth must hold the frames to forecast, not the inputs"
            )
        if array.dtype != np.uint8:
            log.info("note: %s is %s; cast to uint8, as the competition does", name, array.dtype)
        tests = zip(forecasts, truths, _masks(theirs, name, array.shape, room), strict=True)
        plain, wiedemann = np.sum([_sums(*test) for test in tests], axis=0)
    scores = {}
    with np.errstate(invalid="ignore"):  # NaN where a mask keeps nothing, or there is none
        for prefix, (squares, counts), moving in zip(
            ("", "masked_"), plain, wiedemann, strict=True
        ):
            scores[f"{prefix}mse"] = squares.sum() / counts.sum()
            if len(squares) % 2 == 0:
                scores[f"{prefix}volumes"] = squares[::2].sum() / counts[::2].sum()
                scores[f"{prefix}speeds"] = squares[1::2].sum() / counts[1::2].sum()
                scores[f"{prefix}wiedemann"] = moving[0].sum() / moving[1].sum()
    return scores


def _masks(files: _Files, name: str, shape: tuple[int, ...], room: Path) -> Iterator[np.ndarray]:
    """For each test, the entries that the masked scores keep."""
    city, scratch = PurePosixPath(name).parts[0], room / "mask.h5"
    static, full = f"{city}/{city}_static.h5", name.removesuffix(".h5") + "_mask.h5"
    if static not in files.names and full in files.names:
        with files.items(full, scratch) as (array, masks):
            if array.shape != shape:
                raise InputError(
                    f'"{files.label(full)}" has shape {array.shape}, and needs {shape}'
                )
            yield from (mask > 0 for mask in masks)
        return
    road = np.zeros(shape[2:], bool)
    if static in files.names:
        road |= (
            read_static(files.file(static, scratch), shape[2:4], files.label(static))[..., :1] > 0
        )
    else:
        log.info('note: the masked scores need "%s"', files.label(static))
    yield from [road] * shape[0]


def _sums(forecast: np.ndarray, truth: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """(plain or Wiedemann, whole or masked, squares or count, channel)."""
    with np.errstate(invalid="ignore"):
        forecast, truth = (array.astype(np.uint8, copy=False) for array in (forecast, truth))
    squares = np.square(np.maximum(forecast, truth) - np.minimum(forecast, truth), dtype=np.uint16)
    everything, moving = np.ones(truth.shape, bool), np.ones(truth.shape, bool)
    moving[..., 1::2] = truth[..., :-1:2] > 0  # a speed counts only where its heading has volume

    def totals(kept: np.ndarray) -> list[np.ndarray]:
        return [values.sum((0, 1), dtype=np.int64).sum(0) for values in (squares * kept, kept)]

    return np.array([[totals(kept), totals(kept & mask)] for kept in (everything, moving)])
