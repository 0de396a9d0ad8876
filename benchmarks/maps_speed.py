"""How fast maps are forecast with no fit, and how fast points become maps.

    python -m benchmarks.maps_speed [members] [composite] [first] [rasterize]

FOREFRAME_PYSTEPS names an environment with pysteps and OpenCV.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import foreframe as ff
from benchmarks.grid_tasks import bike
from benchmarks.nowcasts import MEMBERS, SEEN, events

POINTS = 10_000_000
COMPOSITE = (2200, 1900)


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def members(folder: Path) -> None:
    """From three frames in memory to an hour's members, at the middle origin of each event."""
    if "FOREFRAME_PYSTEPS" not in os.environ:
        raise SystemExit(
            "set FOREFRAME_PYSTEPS to pysteps' environment; see docs/benchmarks/maps.md"
        )
    python = Path(os.environ["FOREFRAME_PYSTEPS"], "bin", "python")
    ff.forecast(np.ones((3, 16, 16)), 1).paths(2)  # neither side is timed on its imports
    for event in events():
        origin = event.origins[1]
        np.save(folder / "rain.npy", event.frames[origin - SEEN : origin])
        arguments = map(str, [folder / "rain.npy", event.minutes, event.leads, MEMBERS])
        command = [python, "-P", Path(__file__).with_name("maps_peer.py"), *arguments]
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        peer, began = float(printed.splitlines()[-1]), time.process_time()
        event.forecast(origin).paths(MEMBERS)
        ours = time.process_time() - began
        print(f"{event.name:16}{ours:.2f} s against STEPS' {peer:.1f} s: {ours / peer:.2f}")


def composite(folder: Path) -> None:
    """The last event, repeated until it fills a continent's map; an hour's mean and deciles."""
    event = events()[-1]
    frames = event.frames[event.origins[1] - SEEN : event.origins[1]]
    more = [(0, wanted - side) for wanted, side in zip(COMPOSITE, frames.shape[1:], strict=True)]
    _in_new_process("composite", np.pad(frames, [(0, 0), *more], "wrap"), "5min", folder)


def first(folder: Path) -> None:
    """Half a year of hourly trips, in a process that has yet to import anything."""
    _in_new_process("first forecast", np.asarray(bike().data.frames), "1h", folder)


def _in_new_process(label: str, frames: np.ndarray, step: str, folder: Path) -> None:
    np.save(path := folder / "frames.npy", frames)
    call = f"ff.forecast({str(path)!r}, '1h', start_time='2024-06-01', freq={step!r})"
    began = time.perf_counter()
    child = subprocess.Popen([sys.executable, "-c", f"import foreframe as ff; {call}"])
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"the {label} failed")
    print(
        f"{label}: {time.perf_counter() - began:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s "
        f"of processor time, at most {usage.ru_maxrss * 1024 / 1e9:.2f} GB"
    )


def rasterize(folder: Path) -> None:
    """From an unsorted CSV file to a NetCDF file of hourly counts."""
    rng, path = np.random.default_rng(0), folder / "points.csv"
    columns = {
        "time": np.datetime64("2025-03-01", "s") + rng.integers(0, 60 * 86_400, POINTS),
        "lat": rng.normal(52.52, 0.04, POINTS).round(5),
        "lon": rng.normal(13.4, 0.07, POINTS).round(5),
    }
    csv.write_csv(pa.table(columns), path)

    def by_hand() -> None:
        table = pd.read_csv(path, parse_dates=["time"])
        hours = (table.time - table.time.min()) // pd.Timedelta("1h")
        np.histogramdd((hours, table.lat, table.lon), (1440, 84, 88))

    ours = seconds(partial(ff.rasterize, path, out=folder / "maps.nc"))
    print(f"rasterize, {POINTS:,} points: {ours:.1f} s")
    print(f"pandas.read_csv and numpy.histogramdd, writing nothing: {seconds(by_hand):.1f} s")


if __name__ == "__main__":
    cases = {work.__name__: work for work in (members, composite, first, rasterize)}
    for name in sys.argv[1:] or cases:
        with tempfile.TemporaryDirectory() as scratch:
            cases[name](Path(scratch))
