"""Accuracy on the series tasks: `python -m benchmarks.series_accuracy [--models ...]`."""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.series_further_tasks import FURTHER_TASKS, los_hourly, metro_with_weather
from benchmarks.series_peers import CONTEXT, PEERS, run_peer
from benchmarks.series_tasks import TASKS, Task
from foreframe.core.calendar import season
from foreframe.core.quantiles import DECILES
from foreframe.data.series import Cases, Series
from foreframe.models.catalog import BASELINES, forecaster_class
from foreframe.models.forecaster import Job, Prediction
from foreframe.training.budget import Budget

MODELS = ("bundled", "fitted", *BASELINES, *PEERS)
# Tasks with further inputs, and what the fit is told.
VARIANTS = {
    "metro+holidays": (TASKS["metro"], {"holidays": "US"}),
    "metro+holidays+weather": (metro_with_weather, {"holidays": "US"}),
    "los+related": (TASKS["los"], {"related": True}),
    "los-hourly": (los_hourly, {}),
    "los-hourly+related": (los_hourly, {"related": True}),
}
EVERY_TASK = {**{name: (make, {}) for name, make in (TASKS | FURTHER_TASKS).items()}, **VARIANTS}
GROUPS = {"six": list(TASKS), "further": list(FURTHER_TASKS), "inputs": list(VARIANTS)}


def long_frame(data: Series, cases: Cases, steps: int) -> pd.DataFrame:
    """One series for each target of each case, as the peers take them."""
    values = data.history(cases, min(steps, int(cases.origins.max())))
    times = (
        np.repeat(data.times(cases, -values.shape[1], 0), len(data.targets), axis=0)
        if data.clock.seconds < 1e6
        else None
    )
    values = values.swapaxes(1, 2).reshape(-1, values.shape[1])
    if times is None:  # long steps would reach back past the dates that pandas can hold
        times = np.broadcast_to(
            pd.date_range(end="2200", periods=values.shape[1], freq=data.clock.freq), values.shape
        )
    row, step = np.nonzero(np.isfinite(values).cumsum(axis=1))
    return pd.DataFrame({"unique_id": row, "ds": times[row, step], "y": values[row, step]})


def peer_prediction(name: str, task: Task) -> Prediction:
    data, training = task.data, task.training
    deciles, _ = run_peer(
        name,
        long_frame(data, task.cases, CONTEXT),
        task.horizon,
        data.clock.freq,
        season(data.clock.seconds),
        long_frame(training, training.ends(), int(training.lengths.max()))
        if name == "nhits"
        else None,
    )
    deciles = deciles.reshape(len(task.cases), -1, *deciles.shape[1:]).swapaxes(1, 2)
    return Prediction(deciles[..., DECILES.index(0.5)], deciles)


def measure(model: str, task: Task, job: Job) -> dict[str, float]:
    """One model's scores on one task, and the seconds that its fit took."""
    if model in PEERS:
        return task.score(peer_prediction(model, task))
    name = model if model in BASELINES else "decoder"
    method, began = forecaster_class("series", name), time.monotonic()
    job = replace(job, name=name, budget=replace(job.budget, began=began))
    forecaster = (method.fit if model == "fitted" else method.ready)(task.training, job)
    seconds = {"fit seconds": time.monotonic() - began} if model == "fitted" else {}
    return task.score(forecaster.predict(task.data, task.cases, task.leads, DECILES)) | seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", default=["six"], choices=[*GROUPS, *EVERY_TASK])
    parser.add_argument("--models", nargs="+", default=["bundled"], choices=["all", *MODELS])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2], help="of each fit")
    parser.add_argument("--every", type=int, default=1, help="score only every Nth case")
    given = parser.parse_args()
    rows = []
    for name in (name for chosen in given.tasks for name in GROUPS.get(chosen, [chosen])):
        make, told = EVERY_TASK[name]
        task = make()
        task = replace(task, cases=task.cases[:: given.every])
        for model in MODELS if "all" in given.models else given.models:
            for seed in given.seeds if model == "fitted" else [0]:
                scores = measure(model, task, Job("", task.leads, budget=Budget(seed=seed), **told))
                print(
                    name,
                    model,
                    *(f"{key} {value:.4g}," for key, value in scores.items()),
                    flush=True,
                )
                rows.append({"task": name, "model": model, **scores})
    means = pd.DataFrame(rows).groupby(["model", "task"], sort=False).mean()
    for score in ("error", "quantile loss", "coverage"):
        table = means[score].unstack(sort=False)
        if score != "coverage" and "chronos-2" in table.index:
            table["over chronos-2"] = np.exp(np.log(table / table.loc["chronos-2"]).mean(axis=1))
        print(f"\n{score}\n{table.to_string(float_format='{:.4g}'.format)}")


if __name__ == "__main__":
    main()
