"""A radar forecast beside pysteps', and rasterizing simulated points beside pandas.

    python -m benchmarks.maps_speed [forecast] [rasterize]

FOREFRAME_PYSTEPS names an environment with pysteps and OpenCV.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import foreframe as ff
from benchmarks.grid_tasks import radar

POINTS = 10_000_000


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The shortest of a few runs."""
    found = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        found.append(time.perf_counter() - began)
    return min(found)


def forecast(folder: Path) -> None:
    """From frames in memory to six leads, motion included, on both sides."""
    if "FOREFRAME_PYSTEPS" not in os.environ:
        raise SystemExit(
            "set FOREFRAME_PYSTEPS to pysteps' environment; see docs/benchmarks/maps.md"
        )
    task = radar()
    model = ff.fit(task.training, leads=task.leads, steps=8)  # the weights do not change the time
    np.save(folder / "rain.npy", task.data.window(72, range(-72, 0))[..., 0].astype(float))
    python = Path(os.environ["FOREFRAME_PYSTEPS"], "bin", "python")
    arguments = [folder / "rain.npy", len(task.leads), *task.origins]
    command = [python, "-P", Path(__file__).with_name("maps_peer.py"), *map(str, arguments)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    peer = fmean(json.loads(printed.splitlines()[-1]))
    print(f"pysteps, one forecast and no quantiles: {peer:.3f} s")
    for label, levels in (("the mean and 9 quantiles", None), ("the mean alone", [])):
        calls = [
            partial(model.forecast, task.data.until(o), quantiles=levels) for o in task.origins
        ]
        ours = fmean(seconds(call, 3) for call in calls)
        print(f"swin, {label}: {ours:.3f} s, {ours / peer:.2f} of pysteps' time")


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
    cases = {"forecast": forecast, "rasterize": rasterize}
    for name in sys.argv[1:] or cases:
        with tempfile.TemporaryDirectory() as scratch:
            cases[name](Path(scratch))
