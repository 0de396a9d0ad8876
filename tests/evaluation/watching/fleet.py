"""Simulated sensors to watch, and a short way to ask for their statuses."""

import numpy as np
import pandas as pd

import foreframe as ff

END, STEPS = pd.Timestamp("2024-03-20 23:00"), 336


def healthy(seed=0):
    """Two weeks of hours from about 54 to 66, the last near 58.5."""
    hours = np.arange(STEPS)
    noise = np.random.default_rng(seed).normal(0, 0.4, STEPS)
    return (60 + 6 * np.sin(hours * np.pi / 12) + noise).round(2)


def ending(*last):
    values = healthy()
    values[-len(last) :] = last
    return values


def fleet(freq="h", **sensors):
    """A long table whose sensors all have their last row at `END`."""
    return pd.concat(
        [
            pd.DataFrame({"sensor": name, "time": times, "value": values})
            for name, values in sensors.items()
            for times in [pd.date_range(end=END, periods=len(values), freq=freq)]
        ],
        ignore_index=True,
    )


def watched(table, *arguments, **options):
    return ff.watch(table, *arguments, id="sensor", **options).to_pandas().set_index("id")


def statuses(table, *arguments, **options):
    return watched(table, *arguments, **options).status.to_dict()


def one_of_each():
    """For a level of 75."""
    return fleet(
        ok=healthy(),
        warning=healthy() + 10,
        alarm=healthy() + 20,
        abnormal=ending(20),
        stuck=ending(*[61.5] * 24),
        silent=ending(*[np.nan] * 12),
    )
