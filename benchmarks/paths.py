"""Each verb through Python, the command and HTTP, on simulated inputs of many shapes and sizes.

    python -m benchmarks.paths [--shapes ...] [--sizes ...] [--through ...]

Each row has seconds and peak megabytes. Linux only, for the memory.
"""

import argparse
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from functools import cache
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks.running_service import running_service

SIZES = ("small", "usual", "ten-times")
HORIZON, STEPS, WINDOWS = 3, 4, 2


def readings(*shape):
    cycle = np.sin(np.arange(shape[0]) * np.pi / 12).reshape(-1, *[1] * (len(shape) - 1))
    return (50 + 9 * cycle + np.random.default_rng(0).normal(size=shape)).round(2)


def times(steps):
    return pd.date_range("2020-01-01", periods=steps, freq="10min", name="ds")


def long_table(steps, series):
    wide = pd.DataFrame(readings(steps, series), times(steps)).rename_axis(columns="unique_id")
    return wide.unstack().rename("y").reset_index()


def wide_table(steps, columns):
    return pd.DataFrame(readings(steps, columns), times(steps)).add_prefix("c").reset_index()


def frames(steps, side):
    values = readings(steps, side, side).astype(np.float32)
    return xr.DataArray(values, {"time": times(steps).rename("time")}, ("time", "y", "x"), "v")


SHAPES = {
    "short-series": (long_table, [(60, 10), (60, 2_000), (60, 20_000)]),
    "long-series": (long_table, [(1_000, 1), (200_000, 1), (2_000_000, 1)]),
    "columns": (wide_table, [(500, 5), (500, 200), (500, 2_000)]),
    "small-frames": (frames, [(100, 16), (2_000, 16), (20_000, 16)]),
    "huge-frames": (frames, [(30, 64), (30, 320), (30, 1012)]),
}


def network_share(work):
    """The part of the time that `work` spends inside the networks, by sampling the stack."""
    spent, last = [0.0, 0.0], time.perf_counter()

    def sample(number, frame):
        nonlocal last
        while frame and "foreframe/nn/" not in frame.f_code.co_filename:
            frame = frame.f_back
        now = time.perf_counter()
        spent[frame is not None] += now - last
        last = now

    signal.signal(signal.SIGALRM, sample)
    signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
    work()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return spent[1] / max(sum(spent), 1e-9)


def in_python(label, path, folder):
    import foreframe as ff

    def measure(verb, work):
        Path("/proc/self/clear_refs").write_text("5")  # restarts the peak
        began = time.perf_counter()
        result = work()
        seconds = time.perf_counter() - began
        peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
        show(label, "python", verb, seconds, int(peak) / 1024)
        return result

    is_table = path.suffix == ".csv"
    warm = long_table(60, 1) if is_table else frames(30, 4)
    ff.fit(warm, HORIZON, steps=1).forecast(warm)  # imports are the command's to count
    data = measure("read", lambda: ff.read(path))
    fitted = measure("fit", lambda: ff.fit(data, HORIZON, steps=STEPS, out=folder))
    model = None if is_table else fitted
    share = measure("forecast", lambda: network_share(lambda: ff.forecast(data, HORIZON, model)))
    print(f"{label:<24}{share:.0%} of that forecast was in the network", flush=True)
    measure("backtest", lambda: ff.backtest(data, HORIZON, [model], windows=WINDOWS))


def by_command(label, path, folder):
    ahead = ["--horizon", HORIZON]
    model = [*ahead, *(["--model", folder] if path.suffix == ".nc" else [])]
    lines = {
        "inspect": [],
        "fit": [*ahead, "--steps", STEPS, "--out", folder],
        "forecast": [*model, "--out", path.with_stem("forecast")],
        "backtest": [*model, "--windows", WINDOWS],
    }
    for verb, flags in lines.items():
        began = time.perf_counter()
        command = [sys.executable, "-m", "foreframe", verb, path, *map(str, flags)]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        show(label, "command", verb, time.perf_counter() - began, usage.ru_maxrss / 1024)


def by_http(label, path, service):
    body, form = path.read_bytes(), "csv" if path.suffix == ".csv" else "nc"
    with closing(HTTPConnection("127.0.0.1", service.port)) as connection:
        began = time.perf_counter()
        kind = {"Content-Type": "text/csv" if form == "csv" else "application/x-netcdf"}
        connection.request("POST", f"/forecast?horizon={HORIZON}&format={form}", body, kind)
        response = connection.getresponse()
        content = response.read()
    assert response.status == 200, content
    show(label, "http", "forecast", time.perf_counter() - began, service.megabytes())


def show(label, through, verb, seconds, megabytes):
    print(f"{label:<24}{through:<9}{verb:<10}{seconds:8.2f} s{megabytes:8.0f} MB", flush=True)


def in_child(work, *arguments):
    child = multiprocessing.get_context("spawn").Process(target=work, args=arguments)
    child.start()
    child.join()
    assert child.exitcode == 0


def write(shape, size, path):
    make, sizes = SHAPES[shape]
    data = make(*sizes[SIZES.index(size)])
    if make is frames:
        data.to_netcdf(path, engine="h5netcdf")
    else:
        data.to_csv(path, index=False)


def main(options, scratch, stack):
    limits = ["body_mb=256", "unpacked_mb=1024", "series=50000", "values=100000000"]
    raised = [part for limit in limits for part in ("--limit", limit)]
    bundled = cache(lambda: stack.enter_context(running_service(*raised)))
    for shape in options.shapes:
        is_grid = SHAPES[shape][0] is frames
        for size in options.sizes:
            label, folder = f"{shape} {size}", scratch / f"{shape}-{size}.model"
            path = scratch / ("input.nc" if is_grid else "input.csv")
            in_child(write, shape, size, path)  # a command's peak memory starts at its parent's
            if "python" in options.through:
                in_child(in_python, label, path, folder)
            if "command" in options.through:
                by_command(label, path, folder)
            if "http" in options.through and not is_grid:
                by_http(label, path, bundled())
            elif "http" in options.through and folder.exists():
                with running_service(folder, "--workers", 1, *raised) as service:
                    by_http(label, path, service)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, choices in (
        ("shapes", SHAPES),
        ("sizes", SIZES),
        ("through", ("python", "command", "http")),
    ):
        parser.add_argument(f"--{flag}", nargs="+", choices=choices, default=list(choices))
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        main(parser.parse_args(), Path(scratch), stack)
