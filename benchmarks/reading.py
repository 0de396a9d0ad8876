"""Time the reading of tables beside pandas, on simulated sensors.

python -m benchmarks.reading [--rows 10000000] [--series 1000]
"""

import argparse
import io
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import foreframe as ff
from foreframe.forecasts.writing import csv_text, write_table


def sensors(series: int, steps: int) -> pd.DataFrame:
    """A long table of readings with three decimals, one a minute."""
    names = pa.array([f"sensor-{number}" for number in range(series)], pa.large_string())
    times = pd.date_range("2020-01-01", periods=steps, freq="min", unit="us").to_numpy()
    values = np.random.default_rng(0).normal(20, 5, series * steps)
    return pd.DataFrame(
        {
            "unique_id": names.take(
                np.repeat(np.arange(series, dtype=np.int32), steps)
            ).to_pandas(),
            "ds": np.tile(times, series),
            "y": values.round(3, out=values),
        },
        copy=False,
    )


def seconds(job: Callable[[], object], repeats: int = 1) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def peak_megabytes(job: Callable[[], object]) -> float:
    """The most that NumPy and Arrow held during the job; an upper bound, being two peaks added."""
    usual = pa.default_memory_pool()
    pool = pa.proxy_memory_pool(usual)
    pa.set_memory_pool(pool)
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1] + pool.max_memory()
    tracemalloc.stop()
    pa.set_memory_pool(usual)
    return peak / 1e6


def in_turns(jobs: Sequence[Callable[[], object]], rounds: int) -> list[tuple]:
    """Each job's median wall time, and its processor time.

    The jobs take turns, so that a busy moment or a cold cache costs all alike.
    """
    taken = np.empty((rounds, len(jobs), 2))
    for turn, job in np.ndindex(rounds, len(jobs)):
        start = np.array([time.perf_counter(), time.process_time()])
        jobs[job]()
        taken[turn, job] = [time.perf_counter(), time.process_time()] - start
    return list(zip(("wall", "CPU"), *np.median(taken, axis=0), strict=True))


def beside_pandas(label: str, frame: pd.DataFrame, path: Path, form: str | None = None) -> None:
    write_table(frame, path)
    jobs = (lambda: ff.read(path), lambda: pd.read_csv(path, parse_dates=["ds"], date_format=form))
    for clock, ours, theirs in in_turns(jobs, 1 if form else 5):
        print(f"{label}, {clock}: {ours:.2f} s; pandas {theirs:.2f} s ({theirs / ours:.1f}x)")


def large_files(rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sensors.csv"
        frame = sensors(100, rows // 100)
        beside_pandas(f"{rows:,} rows, sensor by sensor", frame, path)
        by_time = np.arange(len(frame)).reshape(100, -1).T.ravel()
        beside_pandas(f"{rows:,} rows, time by time", frame.iloc[by_time], path)
        gappy = frame[np.random.default_rng(1).random(len(frame)) > 0.01]
        beside_pandas(f"{rows:,} rows, 1% absent", gappy, path)
        codes, times = pd.factorize(frame["ds"])
        form = "%m/%d/%Y %H:%M"
        american = frame.assign(ds=pd.Categorical.from_codes(codes, times.strftime(form)))
        beside_pandas(f"{rows:,} rows, month/day/year", american, path, form)
        wide = pd.DataFrame(frame["y"].to_numpy().reshape(-1, 5000)).add_prefix("s")
        wide.insert(0, "ds", times[: len(wide)])
        beside_pandas(f"{len(wide):,} rows of 5,000 columns", wide, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="of the CSV files; 0 skips")
    parser.add_argument("--series", type=int, default=1000, help="of 2,048 rows, in the frame")
    arguments = parser.parse_args()
    small = sensors(1, 500)
    content = csv_text(small).encode()
    print(f"500 rows, frame: {seconds(lambda: ff.read(small), 99) * 1e3:.1f} ms")
    print(f"500 rows, CSV: {seconds(lambda: ff.read(io.BytesIO(content)), 99) * 1e3:.1f} ms")
    frame = sensors(arguments.series, 2048)
    taken = seconds(lambda: ff.read(frame), 3)
    print(
        f"{arguments.series:,} series of 2,048 rows, frame: {taken:.3f} s, "
        f"{peak_megabytes(lambda: ff.read(frame)):,.0f} MB beyond the frame"
    )
    if arguments.rows:
        large_files(arguments.rows)


if __name__ == "__main__":
    main()
