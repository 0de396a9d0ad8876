"""Simulated single series, and short ways to look at their forecasts."""

import numpy as np
import pandas as pd

import foreframe as ff

READY = ["decoder", "last", "mean", "seasonal"]  # the models that need no fit


def frame(values, name="reading", freq="h", start="2024-01-01", zone=None):
    times = pd.date_range(start, periods=len(values), freq=freq, tz=zone)
    return pd.DataFrame({"time": times, name: np.asarray(values, float)})


def noise(steps, size=1.0, seed=0):
    return np.random.default_rng(seed).normal(0, size, steps)


def outer(data, horizon, model, **options):
    """The forecast, and its (steps, 2) 1% and 99% quantiles."""
    forecast = ff.forecast(data, horizon, model, quantiles=[0.01, 0.99], **options)
    return forecast, forecast.to_pandas()[["q0.01", "q0.99"]].to_numpy()


def noted(forecast, words):
    return any(words in note for note in forecast.notes)
