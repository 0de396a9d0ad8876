"""The bundled decoder's speed beside its peers: `python -m benchmarks.series_speed [PART ...]`."""

import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import foreframe as ff
from benchmarks.board import board_tasks
from benchmarks.series_peers import run_peer

STEPS, HORIZON = 2048, 48
# The slow peers get fewer series, which still fill their batches.
SERIES = {"decoder": 1000, "chronos-bolt-tiny": 1000, "chronos-2": 64}
PEER_CONTEXT = 8192  # the most that Chronos-2 reads


def simulated(count: int, steps: int) -> np.ndarray:
    """(count, steps) hourly values: a daily cycle on a random walk."""
    rng = np.random.default_rng(0)
    values = rng.normal(0, 0.3, (count, steps))
    np.cumsum(values, axis=1, out=values)
    values += 5 * np.sin(np.arange(steps) / 24 * 2 * np.pi)
    return values


def frame_of(count: int, steps: int = STEPS) -> pd.DataFrame:
    times = pd.date_range("2024-01-01", periods=steps, freq="h").to_numpy()
    ids = np.repeat(np.arange(count, dtype=np.int32), steps)
    return pd.DataFrame(
        {"unique_id": ids, "ds": np.tile(times, count), "y": simulated(count, steps).ravel()},
        copy=False,
    )


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    work()
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return statistics.median(seconds)


def many() -> None:
    """Series a second, from a data frame to a data frame."""
    frame = frame_of(SERIES["decoder"])
    own = SERIES["decoder"] / median_seconds(lambda: ff.forecast(frame, HORIZON).to_pandas(), 3)
    print(f"decoder: {own:.0f} series a second")
    for name in list(SERIES)[1:]:
        rate = SERIES[name] / run_peer(name, frame_of(SERIES[name]), HORIZON, "h", 24)[1]
        print(f"{name}: {rate:.3g} series a second; the decoder is {own / rate:.1f}x as fast")


def covariates() -> None:
    """Series a second with covariates, on leaderboard tasks. Each window of prices is a series."""
    for name, windows, for_peer in (("fev/rossmann_1D", 1, 16), ("fev/epf_de", 20, 3)):
        (task,) = board_tasks(name)
        tables = [task.arguments(window)["data"] for window in list(task.windows())[-windows:]]
        tables = [one.assign(id=one.id.astype(str) + f"/{n}") for n, one in enumerate(tables)]
        frame = pd.concat(tables).groupby("id").tail(PEER_CONTEXT + task.horizon)
        frame = frame.rename(columns={"id": "unique_id", "time": "ds"})
        frame = frame.sort_values(["unique_id", "ds"], ignore_index=True)
        ids, roles = frame.unique_id.unique(), {"future": task.future, "past": task.past}
        work = partial(ff.forecast, frame, task.horizon, **roles)
        own = len(ids) / median_seconds(lambda work=work: work().to_pandas(), 1)
        some = frame[frame.unique_id.isin(ids[:for_peer])]
        rate = for_peer / run_peer("chronos-2", some, task.horizon, "", task.season)[1]
        print(f"{name}: {own:.0f} series a second, chronos-2 {rate:.3g}: {own / rate:.0f}x")


def short(count: int = 20_000, steps: int = 60) -> None:
    """Many short series."""
    frame = frame_of(count, steps)
    seconds = median_seconds(lambda: ff.forecast(frame, 12).to_pandas(), 1)
    print(f"{count:,} series of {steps} steps: {seconds:.1f} s")


def one() -> None:
    """One series, warm and through the command."""
    frame = frame_of(1)
    warm = median_seconds(lambda: ff.forecast(frame, HORIZON).to_pandas(), 100)
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder, "one.csv"), index=False)
        command = [sys.executable, "-m", "foreframe", "forecast", path, "--horizon", str(HORIZON)]
        whole = median_seconds(lambda: subprocess.run(command, capture_output=True, check=True), 3)
    heat = np.random.default_rng(1).normal(size=STEPS)
    heated = frame.assign(y=(frame.y + heat).where(frame.index < STEPS - HORIZON), heat=heat)
    more = median_seconds(lambda: ff.forecast(heated, HORIZON, future="heat").to_pandas(), 30)
    print(f"one series with a covariate: {more * 1e3:.1f} ms warm")
    print(f"one series: {warm * 1e3:.1f} ms warm, {whole:.2f} s for the whole command")


def memory(count: int = 100_000) -> None:
    """Peak memory beyond the input frame, in a fresh process."""
    frame = frame_of(count)
    began = time.perf_counter()
    ff.forecast(frame, HORIZON).to_pandas()
    seconds, given = time.perf_counter() - began, frame.memory_usage().sum()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"{count:,} series, {given / 1e9:.2f} GB: {seconds:.0f} s")
    print(f"peak beyond the input: {(peak - given) / 1e9:.2f} GB")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["many", "covariates", "short", "one"]:
        {each.__name__: each for each in (many, covariates, short, one, memory)}[part]()
