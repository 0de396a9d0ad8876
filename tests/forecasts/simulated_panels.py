"""Series whose errors hang together in a known way."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import foreframe as ff


def panel(values, start="2024-01-01", freq="h", **ids):
    """(series, steps) as a long table, with ids 0, 1, ... and any further id columns."""
    count, steps = np.shape(values)
    columns = {
        name: np.repeat(each, steps) for name, each in ({"shop": range(count)} | ids).items()
    }
    times = pd.date_range(start, periods=steps, freq=freq)
    return pd.DataFrame(
        {**columns, "time": times[np.tile(np.arange(steps), count)], "y": np.ravel(values)}
    )


def forecast_of(values, horizon=12, model="mean", start="2024-01-01", freq="h", **options):
    return ff.forecast(panel(values, start, freq), horizon, model, id="shop", **options)


def noise(count, steps, memory=0.0, seed=0):
    """Normal shocks, of which each step keeps the share `memory`."""
    shocks = np.random.default_rng(seed).normal(size=(count, steps))
    return lfilter([1], [1, -memory], shocks)
