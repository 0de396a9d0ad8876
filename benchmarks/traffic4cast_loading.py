"""Windows a second from full-size day files, beside a plain h5py slice for each window.

    python -m benchmarks.traffic4cast_loading

The ten days are simulated: each channel is the one real day, rolled in time.
"""

import shutil
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np

import foreframe as ff
from benchmarks.grid_tasks import traffic
from foreframe.models.grids.windows import Window, random_windows, split_origins
from foreframe.reading.grids.traffic4cast.hdf5 import write_items
from foreframe.reading.grids.traffic4cast.layout import LEADS

_DAYS, _FRAMES, _WINDOWS = 10, 288, 32
_OFFSETS = np.array([*range(-12, 0), *(lead - 1 for lead in LEADS)])


def write_city(folder: Path) -> list[Path]:
    day = traffic().data.frames[..., 0]
    frames = (np.stack(day[(k + np.arange(8)) % _FRAMES], -1) for k in range(_FRAMES))
    paths = [folder / f"2019-01-{2 + number:02}_SIMULATED_8ch.h5" for number in range(_DAYS)]
    write_items(paths[0], (*day.shape, 8), frames)
    for path in paths[1:]:
        shutil.copyfile(paths[0], path)
    return paths


def rate(read: Callable[[Window], np.ndarray], windows: list[Window]) -> float:
    began = time.perf_counter()
    for window in windows:
        read(window)
    return len(windows) / (time.perf_counter() - began)


def main() -> None:
    with TemporaryDirectory() as folder:
        days = [h5py.File(path)["array"] for path in write_city(Path(folder))]
        data = ff.read(folder)
        origins = split_origins(data, 12, LEADS[-1]).training

        def plain(window: Window) -> np.ndarray:
            day, origin = divmod(window.origin, _FRAMES)
            frames = days[day][origin - 12 : origin + 12, window.rows, window.columns]
            return frames[_OFFSETS + 12].astype(np.float32)

        def ours(window: Window) -> np.ndarray:
            return data.window(window.origin, _OFFSETS, window.rows, window.columns)

        print("| Window | h5py, a second | foreframe, a second | Speed-up |")
        for size in (data.shape[1:3], (128, 128)):
            windows = random_windows(data, origins, size, _WINDOWS, np.random.default_rng(0))
            np.testing.assert_array_equal(ours(windows[-1]), plain(windows[-1]))
            slow, fast = rate(plain, windows), rate(ours, windows)
            print(f"| {size[0]} x {size[1]} | {slow:.1f} | {fast:.1f} | {fast / slow:.1f}x |")


if __name__ == "__main__":
    main()
