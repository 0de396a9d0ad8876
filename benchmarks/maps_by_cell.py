"""Unfitted `swin` beside the bundled series decoder, which is given each cell as a series.

python -m benchmarks.maps_by_cell [TASK ...]
"""

import sys
import time

import numpy as np
import pandas as pd

import foreframe as ff
from benchmarks.grid_tasks import Task
from benchmarks.maps import ALL_TASKS

CELLS, ORIGINS = 128, 24  # that are scored, since the decoder is slow on whole maps


def as_series(task: Task, origin: int, cells: np.ndarray) -> pd.DataFrame:
    """A long table of these cells of the flattened map, up to the origin."""
    values = task.data.window(origin, range(-origin, 0)).reshape(origin, -1)[:, cells]
    times = np.tile(task.data.times[:origin], len(cells))
    return pd.DataFrame({"id": cells.repeat(origin), "time": times, "value": values.T.ravel()})


def by_decoder(table: pd.DataFrame, horizon: int) -> np.ndarray:
    """(leads, cells) the mean of each cell's deciles."""
    made = ff.forecast(table, horizon, id="id", time="time").to_pandas()
    made["mean"] = made.filter(regex=r"^q0\.").mean(axis=1)
    return made.astype({"id": int}).pivot(index="time", columns="id", values="mean").to_numpy()


def compare(name: str, task: Task) -> None:
    """MSE in the cells that vary most; and CPU time for all that vary, at the last origin."""
    horizon, errors = task.leads[-1], np.zeros(2)
    spread = task.training.window(task.trained, range(-task.trained, 0)).std(0).ravel()
    cells = np.sort(np.argsort(-spread)[:CELLS])
    # Every eleventh origin of an hourly task walks through the hours of the day.
    for origin in task.origins[:: 1 + len(task.origins) // ORIGINS].tolist():
        truth = task.data.window(origin, range(horizon)).reshape(horizon, -1)[:, cells]
        mean = ff.forecast(task.data.until(origin), horizon).mean.reshape(horizon, -1)[:, cells]
        both = np.stack([mean, by_decoder(as_series(task, origin, cells), horizon)])
        errors += np.square(both - truth).mean((1, 2))
    table, began = as_series(task, origin, np.flatnonzero(spread)), time.process_time()
    ff.forecast(task.data.until(origin), horizon)
    ours, began = time.process_time() - began, time.process_time()
    by_decoder(table, horizon)
    theirs = time.process_time() - began
    print(
        f"{name:8}MSE over the decoder's {errors[0] / errors[1]:.3f}; "
        f"{ours:.3f} s against {theirs:.2f} s, {theirs / ours:.0f} times as fast",
        flush=True,
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ("bike", "era5", "pickups"):
        compare(name, ALL_TASKS[name]())
