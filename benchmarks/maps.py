"""The default map model beside the baselines.

python -m benchmarks.maps [TASK ...] [--time-limit S | --steps N] [--seeds N ...] [--set KEY=VALUE]
python -m benchmarks.maps [TASK ...] --no-fit
"""

import argparse
import time
from statistics import fmean

import numpy as np

import foreframe as ff
from benchmarks.grid_tasks import BIKE_RMSE_FACTOR, TASKS, Task, data_file
from foreframe.models.catalog import BASELINES
from foreframe.models.fitting import ready_or_trained
from foreframe.models.forecaster import Job


def era5() -> Task:
    """Hourly temperature; the last six days, from origins that walk through the hours."""
    data = ff.read(data_file("era5-2mt-2019-03-uk.grib"))
    return Task(data, 600, np.arange(600, 738, 7), (1, 2, 3, 4, 5, 6), np.nan)


def pickups() -> Task:
    """Hourly pickups in cells of 500 m; the last six days."""
    data = ff.rasterize(data_file("uber-raw-data-apr14.csv.zip"))
    return Task(data, 576, np.arange(576, 714, 7), (1, 2, 3, 4, 5, 6), np.nan)


ALL_TASKS = {**TASKS, "era5": era5, "pickups": pickups}


def report(name: str, task: Task, model: str, seeds: list[int], **limits: object) -> None:
    """One line: each score's mean over the seeds, and each seed's MSE. No limits, no fit."""
    runs = []
    for seed in seeds:
        began = time.perf_counter()
        if limits:
            fitted = ff.fit(task.training, leads=task.leads, model=model, seed=seed, **limits)
        else:
            fitted = ready_or_trained(task.training, Job(model, task.leads))
        seconds = time.perf_counter() - began
        runs.append(task.score(fitted.forecaster) | {"fit seconds": seconds})
    means = {key: fmean(run[key] for run in runs) for key in runs[0]}
    if name == "bike":
        means["papers' RMSE"] = BIKE_RMSE_FACTOR * means["mse"] ** 0.5
    shown = ", ".join(f"{key} {value:.4g}" for key, value in means.items() if np.isfinite(value))
    each = " ".join(f"{run['mse']:.4g}" for run in runs)
    print(
        f"{name:8}{model:9}{shown}" + (f" (mse by seed: {each})" if len(seeds) > 1 else ""),
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(ALL_TASKS))
    parser.add_argument("--models", nargs="+", default=["swin", *BASELINES])
    parser.add_argument("--time-limit", type=float, default=300)
    parser.add_argument("--no-fit", action="store_true", help="use the bundled weights as they are")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    given = parser.parse_args()
    limit = {"steps": given.steps} if given.steps else {"time_limit": given.time_limit}
    settings = dict(pair.split("=", 1) for pair in given.set)
    for name in given.tasks or ALL_TASKS:
        task = ALL_TASKS[name]()
        for model in given.models:
            if model in BASELINES or given.no_fit:
                report(name, task, model, [0])
            else:
                report(name, task, model, given.seeds, settings=settings, **limit)


if __name__ == "__main__":
    main()
