"""Small simulated inputs, and quick fits of every model on them."""

from functools import cache

import numpy as np
import pandas as pd
import xarray as xr

import foreframe as ff
from foreframe.models.catalog import MODELS

HORIZON = 4
EVERY_MODEL = [(kind, name) for kind, models in MODELS.items() for name in models]
_SMALL_SWIN = {"dim": 8, "depths": "1,1", "heads": 2}
_SMALL = {
    "stepwise": {"width": 8, "heads": 2, "hidden": 8, "context": 32, "batch": 4},
    "lstm": {"width": 8, "context": 32, "batch": 4},
    "swinunet3d": _SMALL_SWIN,
    "swinunet3d-2021": _SMALL_SWIN,
}


def table(lengths=(200, 160, 120), seed=0):
    """Hourly sensors with a daily cycle, which all end at the same time."""
    rng = np.random.default_rng(seed)
    parts = []
    for number, length in enumerate(lengths):
        times = pd.date_range(end="2024-03-20 23:00", periods=length, freq="h")
        values = 50.5 + 9 * number + 6 * np.sin(times.hour.to_numpy() / 24 * 2 * np.pi + number)
        values += rng.normal(0, 0.5, length)
        parts.append(pd.DataFrame({"unique_id": f"s{number}", "ds": times, "y": values}))
    return pd.concat(parts, ignore_index=True)


def maps(frames=90, rows=6, columns=5, channels=2, seed=0):
    """Hourly maps with a daily cycle, within 0 to 255."""
    rng = np.random.default_rng(seed)
    times = pd.date_range("2024-03-01", periods=frames, freq="h")
    cycle = np.sin(np.arange(frames) / 24 * 2 * np.pi)[:, None, None, None]
    values = rng.uniform(80, 120, (rows, columns, channels)) + 20 * cycle
    values += rng.normal(0, 1, values.shape)
    return xr.DataArray(values, {"time": times}, ("time", "y", "x", "channel"), "flow")


def sample(kind):
    return table() if kind == "series" else maps()


def quick(name):
    """Arguments for a fit that is over in a moment."""
    return {"steps": 3, "settings": _SMALL.get(name)}


@cache
def fitted(kind, name):
    return ff.fit(sample(kind), HORIZON, name, **quick(name))


def numbers(forecast):
    """(..., 1 + levels): the point forecast, then the quantiles."""
    dataset = forecast.to_xarray()
    quantiles = dataset["quantiles"].transpose(..., "quantile").to_numpy()
    return np.concatenate([dataset["forecast"].to_numpy()[..., None], quantiles], axis=-1)
