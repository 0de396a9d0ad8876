"""Series tasks beyond the six: other steps and kinds of data, and the six with further inputs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import foreframe as ff
from benchmarks.series_tasks import Task, competition, data_file, los, metro, metro_frame, rolling
from foreframe.core.calendar import season
from foreframe.data.series import Covariate


def from_file(name: str, columns: list[int], horizon: int, origins: int) -> Task:
    """Some columns of a logger's file, tested at origins spread over its last two fifths."""
    data = ff.read(data_file(name))
    data = replace(
        data, values=data.values[:, columns], targets=tuple(data.targets[i] for i in columns)
    )
    length = int(data.lengths[0])
    first = int(0.6 * length)
    task = rolling(data, first, np.linspace(first, length - horizon, origins).astype(int), horizon)
    return replace(task, season=season(data.clock.seconds))


def metro_with_weather() -> Task:
    """The metro task, with the weather that was measured standing in for a weather forecast."""
    task, frame = metro(), metro_frame()
    rows = pd.read_csv(data_file("metro_traffic.csv"), parse_dates=["date_time"])
    sky = rows.groupby("date_time").weather_main.first().reindex(frame.index, method="ffill")
    codes, names = pd.factorize(sky)
    numbers = ("temp", "rain_1h", "snow_1h", "clouds_all")
    covariates = (
        *(Covariate(name, "future", frame[name].to_numpy()) for name in numbers),
        Covariate("weather_main", "future", codes.astype(float), tuple(names)),
    )
    data = replace(task.data, covariates=covariates)
    return replace(task, data=data, training=data.until(task.training.lengths))


def los_hourly() -> Task:
    """The los task from an origin each hour: its four origins are too few to show a small gain."""
    task = los()
    trained, length = int(task.training.lengths[0]), int(task.data.lengths[0])
    return rolling(task.data, trained, range(trained, length - 11, 12), 12)


def _export(name: str, columns: list[int], horizon: int, origins: int) -> Callable[[], Task]:
    return partial(from_file, f"../exports/{name}", columns, horizon, origins)


FURTHER_TASKS: dict[str, Callable[[], Task]] = {
    "machine": _export("machine_temperature_system_failure.csv", [0], 36, 40),
    "power": _export("e-redes-sample.xlsx", [0], 96, 30),
    "stream": _export("ECO66G12_AW_20160128_20160418.csv", [1, 2, 3, 4], 48, 12),
    "air": _export("AirQualityUCI.csv", [1, 3, 6, 10, 11], 48, 12),
    "home": _export("dsmrreader-data-export-hour.csv", [0, 1, 4], 24, 16),
    "weather": _export("open-meteo-52.55N13.41E38m.csv", [3, 9, 13, 16], 30, 12),
    "illness": partial(from_file, "illness.csv", [0, 2, 3, 6], 13, 16),
    "m3-quarterly": partial(competition, "M3", "quarterly"),
    "m3-yearly": partial(competition, "M3", "yearly"),
    "tourism-monthly": partial(competition, "Tourism", "monthly"),
    "tourism-quarterly": partial(competition, "Tourism", "quarterly"),
}
