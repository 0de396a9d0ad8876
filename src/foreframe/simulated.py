"""Simulated sensors and a simulated city, for the demo, the examples and the tests."""

import numpy as np
import pandas as pd
import xarray as xr

_START = "2025-03-03"


def sensors(count: int = 4, days: int = 40, seed: int = 0) -> pd.DataFrame:
    """Hourly humidity in timber: a daily cycle, damp spells that dry out, noise and a few gaps."""
    rng = np.random.default_rng(seed)
    times = pd.date_range(_START, periods=days * 24, freq="h")
    hours, parts = np.arange(len(times)), []
    for number in range(count):
        day = 2 * np.pi * (hours + rng.uniform(-2, 2)) / 24
        cycle = rng.uniform(6, 10) * (np.cos(day - 1) + 0.35 * np.cos(2 * day))
        wetting = rng.exponential(3, len(hours)) * (rng.random(len(hours)) < 0.01)
        damp = np.convolve(wetting, np.exp(-np.arange(300) / 60))[: len(hours)]
        humidity = rng.uniform(50, 68) + cycle + damp + rng.normal(0, 1.2, len(hours))
        frame = pd.DataFrame({"sensor": f"beam-{number + 1}", "time": times, "humidity": humidity})
        parts.append(frame[(rng.random(len(hours)) > 0.005) | (hours == hours[-1])])
    return pd.concat(parts, ignore_index=True).round({"humidity": 2})


def leak(hours: int = 18) -> pd.DataFrame:
    """`sensors`, but for the last `hours` a leak wets beam-2 towards saturation."""
    table = sensors()
    since = (table.time - table.time.max()) / pd.Timedelta("1h") + hours
    soaked = (1 - np.exp(-since.clip(lower=0) / 10)) * (table.sensor == "beam-2")
    return table.assign(humidity=(table.humidity + soaked * (98 - table.humidity)).round(2))


def city(size: int = 24, days: int = 21, seed: int = 0) -> xr.DataArray:
    """Hourly trips in each cell: homes in the morning, the centre at night, calmer weekends."""
    rng = np.random.default_rng(seed)
    times = pd.date_range(_START, periods=days * 24, freq="h")
    axis = np.linspace(-1, 1, size)

    def district(y: float, x: float, radius: float) -> np.ndarray:
        return np.exp(-((axis[:, None] - y) ** 2 + (axis - x) ** 2) / radius**2)

    def rush(hour: float, length: float) -> np.ndarray:
        return np.exp(-(((times.hour.to_numpy() - hour) / length) ** 2))[:, None, None]

    homes = np.sum([district(y, x, 0.3) for y, x in rng.uniform(-0.8, 0.8, (5, 2))], axis=0)
    workday = np.where(times.day_of_week < 5, 1.0, 0.3)[:, None, None]
    mood = np.exp(np.convolve(rng.normal(0, 0.04, len(times)), 0.95 ** np.arange(60))[: len(times)])
    commute = 25 * homes * rush(8, 2) + 50 * district(0, 0, 0.35) * rush(17.5, 2.5)
    rate = (workday * commute + 10 * district(0, 0, 0.8) * rush(14, 6) + 0.3) * mood[:, None, None]
    metres = 250.0 * np.arange(size)
    coords = {"time": times, "y": metres[::-1], "x": metres}
    return xr.DataArray(rng.poisson(rate).astype(np.float32), coords, ("time", "y", "x"), "trips")
