"""Totals, peaks and crossings from sample paths: `python -m benchmarks.sample_paths [PART ...]`.

totals      the horizon's total and peak on the leaderboard tasks, beside two simple rules
sales       the summed mean of sparse sales, beside their real total
crossings   the chance that the humidity in timber passes 75% within 48 hours
speed       the time of paths beside that of the forecast
memory      what `reduce` and `crossing` need on 100,000 series
"""

import argparse
import time
import tracemalloc
from collections.abc import Iterator

import numpy as np
import pandas as pd

import foreframe as ff
from benchmarks.board import BoardTask, Window, board_tasks
from benchmarks.series_tasks import data_file, stacked
from foreframe.core.quantiles import DECILES

PATHS, SERIES = 200, 100


def trimmed_windows(task: BoardTask) -> Iterator[Window]:
    """The task's windows, each with its first few series whose last reading is known."""
    for window in task.windows():
        last = window.history.groupby("id", sort=False).tail(1)
        ids = last.dropna(subset=task.targets).id[:SERIES]
        history, ahead = (rows[rows.id.isin(ids)] for rows in (window.history, window.ahead))
        if len(ahead):
            yield Window(history, ahead)


def score_paths(task: BoardTask) -> dict[str, float]:
    """Quantile losses over those of the same values shuffled apart and sorted into lockstep."""
    random, levels, rows = np.random.default_rng(0), np.array(DECILES)[:, None], []
    for window in trimmed_windows(task):
        paths = ff.forecast(**task.arguments(window)).paths(PATHS, seed=0)
        paths = paths.sel(id=list(window.ahead.id.unique()), target=task.targets).to_numpy()
        truth = task.truth(window).swapaxes(1, 2)
        scale = window.history.groupby("id", sort=False)[task.targets].std().to_numpy()
        whole = np.isfinite(truth).all(axis=2) & (scale > 0)
        rules = {
            "paths": paths,
            "apart": random.permuted(paths, axis=3),
            "lockstep": np.sort(paths),
        }
        for what, reduce in (("total", np.mean), ("peak", np.max)):
            row = {"what": what, "count": whole.sum()}
            for rule, values in rules.items():
                deciles = np.quantile(reduce(values[whole], axis=1), DECILES, axis=1)
                errors = (reduce(truth[whole], axis=1) - deciles) / scale[whole]
                row[rule] = (errors * (levels - (errors < 0))).sum()
                row.setdefault("inside", ((errors[0] >= 0) & (errors[-1] <= 0)).sum())
            rows.append(row)
    found = {}
    for what, sums in pd.DataFrame(rows).groupby("what", sort=False).sum().iterrows():
        found |= {f"{what}/{rule}": sums["paths"] / sums[rule] for rule in ("apart", "lockstep")}
        found[f"{what} covers"] = sums["inside"] / sums["count"]
    return found


def totals() -> None:
    tasks = [task for task in board_tasks() if 12 <= task.horizon <= 168]
    table = pd.DataFrame({task.name: score_paths(task) for task in tasks}).T
    covers = table.filter(like="covers")
    table.loc["all"] = {
        **np.exp(np.log(table.drop(columns=covers.columns)).mean()),
        **covers.mean(),
    }
    print(table.round(3).to_string())


def sales() -> None:
    for task in board_tasks("hierarchical_sales") + board_tasks("car_parts"):
        sums = 0
        for window in task.windows():
            rows = ff.forecast(**task.arguments(window)).to_pandas(mean=True)
            rows = rows.merge(window.ahead, on=["id", "time"]).dropna(subset=task.targets)
            sums += rows[["mean", "forecast", *task.targets]].sum()
        mean, median = sums.iloc[:2] / sums.iloc[2] - 1
        print(f"{task.name:34} summed means {mean:+.1%}, summed medians {median:+.1%}")


def crossings(level: float = 75, horizon: int = 48) -> None:
    """All ten sensors, every 12 hours."""
    tables = [pd.read_csv(data_file(f"woodsense_{part}.csv")) for part in ("train", "test")]
    sensors = [rows for table in tables for _, rows in table.groupby("reindexed_id")]
    histories, starts, happened = [], [], []
    for rows in sensors:
        values = rows.humidity.to_numpy()
        for origin in range(96, len(values) - horizon + 1, 12):
            histories.append(values[:origin])
            starts.append(pd.Timestamp(rows.timestamp.iloc[0]).tz_convert(None))
            happened.append(values[origin : origin + horizon].max() > level)
    forecast = ff.forecast(stacked(histories, starts, "h"), horizon)
    hourly = forecast.chance("above", level)[..., 0]
    chances = pd.DataFrame(
        {
            "paths": forecast.crossing(above=level).probability,
            "largest hourly chance": hourly.max(axis=1),
            "independent hours": 1 - (1 - hourly).prod(axis=1),
        }
    )
    below = np.array([history[-1] <= level for history in histories])
    for name, kept in (("all origins", below | True), ("origins below the level", below)):
        real = np.array(happened)[kept]
        brier = (chances[kept].sub(real, axis=0) ** 2).mean()
        print(f"{name}: {len(real)}, of which {real.mean():.3f} crossed")
        print(pd.DataFrame({"Brier": brier, "mean chance": chances[kept].mean()}).round(4))


def simulated(count: int, steps: int) -> ff.Series:
    random = np.random.default_rng(0)
    walks = random.normal(size=(count, steps)).cumsum(axis=1) * 0.3
    return stacked(list(50 + 9 * np.sin(np.arange(steps) * np.pi / 12) + walks), "2024-01-01", "h")


def speed() -> None:
    ff.forecast(simulated(2, 100), 48).paths(2)  # loads the model and xarray
    for steps in (200, 1000):
        data, began = simulated(1000, steps), time.process_time()
        forecast = ff.forecast(data, 48)
        between = time.process_time()
        forecast.paths(1000)
        seconds = between - began, time.process_time() - between
        print(f"{steps} steps of history: forecast {seconds[0]:.2f}, paths {seconds[1]:.2f} CPU s")


def memory(count: int = 100_000) -> None:
    """Paths are drawn in batches of a fixed size, so their number changes only the time."""
    forecast = ff.forecast(simulated(count, 100), 48, "seasonal")
    questions = {
        "reduce": lambda: forecast.reduce("sum", per="1D", paths=100),
        "crossing": lambda: forecast.crossing(above=60, paths=100),
    }
    for name, question in questions.items():
        tracemalloc.start()
        began = time.process_time()
        question()
        megabytes = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(
            f"{name}: {megabytes:.0f} MB beyond the forecast, {time.process_time() - began:.0f} s"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (totals, sales, crossings, speed, memory)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", choices=[*parts, []], metavar="PART")
    for name in parser.parse_args().parts or parts:
        parts[name]()
