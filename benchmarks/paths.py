"""Each job through Python, the command and HTTP, at a usual size and at ten times that size.

    python -m benchmarks.paths [--jobs ...] [--through ...] [--cpu]

It prints the table of docs/benchmarks/paths.md. The inputs are simulated. Linux only.
"""

import argparse
import multiprocessing
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import cache
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import xarray as xr

import foreframe as ff
from benchmarks.running_service import running_service

INTERFACES = {"python": "Python", "command": "Command", "http": "HTTP"}
HORIZON, MAP_HORIZON = 24, 3
LIMITS = ("body_mb=256", "unpacked_mb=1024", "values=100000000")


def readings(*shape):
    cycle = np.sin(np.arange(shape[0]) * np.pi / 12).reshape(-1, *[1] * (len(shape) - 1))
    return (50 + 9 * cycle + np.random.default_rng(0).normal(size=shape)).round(2)


def times(steps, freq="h"):
    return pd.date_range("2020-01-01", periods=steps, freq=freq, name="ds")


def long_table(series, steps=500, freq="h"):
    wide = pd.DataFrame(readings(steps, series), times(steps, freq))
    return wide.rename_axis(columns="unique_id").unstack().rename("y").reset_index()


def short_series(series):
    return long_table(series, 60)


def one_series(steps):
    return long_table(1, steps, "10min")


def priced_table(series):
    """Sales that fall with the price, which is also known over the horizon."""
    table = long_table(series, 500 + HORIZON)
    price = np.random.default_rng(1).uniform(1, 3, len(table)).round(2)
    sales = (table.y - 4 * price).round(2).where(table.ds <= times(500)[-1])
    return table.assign(y=sales, price=price)


def maps(cells):
    side = round(cells**0.5)
    coordinates = {"time": times(30, "10min").rename("time")}
    values = readings(30, side, side).astype(np.float32)
    return xr.DataArray(values, coordinates, ("time", "y", "x"), "v")


@dataclass(frozen=True)
class Job:
    """Options have the same names in Python, as flags and in a query."""

    label: str
    make: Callable  # the input, from its size
    size: int  # the usual one
    unit: str
    verb: str = "forecast"
    options: dict = field(default_factory=dict)
    asked: dict = field(default_factory=dict)  # further options, where Python calls `answer`
    answer: Callable = lambda result: result.to_pandas()
    suffix: str = ".csv"

    @property
    def given(self):
        horizon = MAP_HORIZON if self.suffix == ".nc" else HORIZON
        return self.options if self.verb == "inspect" else {"horizon": horizon} | self.options


def on_series(label, verb="forecast", **rest):
    return Job(label, long_table, 50, "series", verb, **rest)


def on_maps(label, verb="forecast", cells=10_000, **rest):
    return Job(label, maps, cells, "cells", verb, suffix=".nc", **rest)


def as_it_is(result):
    return result


def as_dataset(result):
    return result.to_xarray()


JOBS = {
    "inspect": Job("`read`, `inspect`", long_table, 200, "series", "inspect", answer=as_it_is),
    "forecast": on_series("`forecast`"),
    "short": Job("`forecast`, 60 steps each", short_series, 200, "series"),
    "long": Job("`forecast`, one series", one_series, 100_000, "steps"),
    "sqlite": on_series(
        "`forecast` from SQLite", options={"query": "select * from readings"}, suffix=".db"
    ),
    "covariates": Job(
        "`forecast` with a known-future price and holidays",
        priced_table,
        50,
        "series",
        options={"future": "price", "holidays": "DK"},
    ),
    "paths": on_series("100 `paths`", asked={"paths": 100}, answer=lambda f: f.paths(100)),
    "reduce": on_series("`reduce`", asked={"reduce": "sum"}, answer=lambda f: f.reduce("sum")),
    "crossing": on_series(
        "`crossing`", asked={"crossing": True, "above": 60}, answer=lambda f: f.crossing(60)
    ),
    "watch": on_series("`watch` with a level", "watch", options={"above": 60}),
    "backtest": on_series("`backtest`", "backtest", options={"windows": 2}, answer=as_it_is),
    "fit": Job("`fit`", long_table, 5, "series", "fit", options={"steps": 4}, answer=as_it_is),
    "maps": on_maps("Maps: `forecast`", answer=as_dataset),
    "maps-reduce": on_maps(
        "Maps: `reduce`", asked={"reduce": "sum"}, answer=lambda f: f.reduce("sum")
    ),
    "maps-backtest": on_maps(
        "Maps: `backtest`", "backtest", options={"windows": 2}, answer=as_it_is
    ),
    "maps-fit": on_maps("Maps: `fit`", "fit", 1_000, options={"steps": 4}, answer=as_it_is),
}


def write(name, size, path):
    data = JOBS[name].make(size)
    if path.suffix == ".nc":
        data.to_netcdf(path, engine="h5netcdf")
    elif path.suffix == ".db":
        with closing(sqlite3.connect(path)) as connection:
            data.astype({"ds": str}).to_sql("readings", connection, index=False)
    else:
        data.to_csv(path, index=False)


def timed(work, clock):
    began = clock()
    work()
    return clock() - began


def in_python(name, path, cpu):
    job = JOBS[name]
    verb = ff.read if job.verb == "inspect" else getattr(ff, job.verb)
    clock = time.process_time if cpu else time.perf_counter
    return timed(lambda: job.answer(verb(path, **job.given)), clock)


def by_command(job, path, cpu):
    """Its seconds, and its peak memory in gigabytes."""
    options = job.given | job.asked
    if job.verb == "fit" or (job.verb, job.suffix) == ("forecast", ".nc"):
        options["out"] = path.with_name(f"{path.stem}-out{'' if job.verb == 'fit' else '.nc'}")
    flags = [
        f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items()
    ]
    command = [sys.executable, "-m", "foreframe", job.verb, path, *flags]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        said = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = usage.ru_utime + usage.ru_stime if cpu else time.perf_counter() - began
    warned = job.verb == "watch" and os.waitstatus_to_exitcode(status) == 1
    assert status == 0 or (warned and "Traceback" not in said), said
    return seconds, usage.ru_maxrss / 2**20


def by_http(job, path, cpu, service):
    options = job.given | job.asked
    if job.verb == "forecast":
        options["format"] = job.suffix[1:]
    body = path.read_bytes()

    def request():
        with closing(HTTPConnection("127.0.0.1", service.port)) as connection:
            connection.request("POST", f"/{job.verb}?{urlencode(options)}", body)
            response = connection.getresponse()
            content = response.read()
        assert response.status == 200, content

    return timed(request, service.cpu_seconds if cpu else time.perf_counter)


def show(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def main(options, stack):
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    # A command's peak memory starts at its parent's, so the heavy work is done in a child.
    child = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
    raised = [part for limit in LIMITS for part in ("--limit", limit)]
    service = cache(lambda: stack.enter_context(running_service("--workers", 1, *raised)))
    show("Job", "Usual size", *INTERFACES.values(), "Peak GB")
    print("|---" * 6 + "|")
    for name in options.jobs:
        job, columns = JOBS[name], {key: [] for key in (*INTERFACES, "memory")}
        paths = [scratch / f"{name}-{size}{job.suffix}" for size in ("usual", "large")]
        for path, size in zip(paths, (job.size, 10 * job.size), strict=True):
            child.submit(write, name, size, path).result()
        # Python and the service run the usual size twice; the first run loads what the job needs.
        warmed = [paths[0], *paths]
        if "python" in options.through:
            runs = [child.submit(in_python, name, path, options.cpu).result() for path in warmed]
            columns["python"] = runs[1:]
        if "command" in options.through:
            runs = [by_command(job, path, options.cpu) for path in paths]
            columns["command"], columns["memory"] = zip(*runs, strict=True)
        if "http" in options.through and job.verb not in ("inspect", "fit") and job.suffix != ".db":
            columns["http"] = [by_http(job, path, options.cpu, service()) for path in warmed][1:]
        cells = (" / ".join(f"{one:.2f}" for one in pair) for pair in columns.values())
        show(job.label, f"{job.size:,} {job.unit}", *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for flag, choices in (("jobs", JOBS), ("through", INTERFACES)):
        parser.add_argument(f"--{flag}", nargs="+", choices=choices, default=list(choices))
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    with ExitStack() as stack:
        main(parser.parse_args(), stack)
