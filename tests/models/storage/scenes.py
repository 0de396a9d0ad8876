"""Simulated data in which each stored part of a model is needed for a good forecast.

The stored folders were fitted on these, so a scene never changes once a release has used it.
`RandomState` draws the same numbers in every version of NumPy.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import holidays
import numpy as np
import pandas as pd
import xarray as xr
from numpy.random import RandomState

from tests.samples import numbers

HORIZON = 3
LEVELS = (0.1, 0.9)


@dataclass(frozen=True)
class Scene:
    """A model learns from the steps before the first origin, and forecasts from each of them."""

    model: str
    simulate: Callable[[], pd.DataFrame | xr.Dataset]  # with `time` and the target `y`
    origins: range
    options: dict  # of `fit`

    @cached_property
    def data(self):
        return self.simulate()

    def before(self, origin):
        """The data as it is known at this step: targets are blank from there on."""
        data = self.data
        times = np.unique(data.time)
        ahead = HORIZON * ("future" in self.options)
        if isinstance(data, xr.Dataset):
            data = data.isel(time=slice(origin + ahead))
        else:
            data = data[data.time < times[origin + ahead]]
        return data.assign(y=data.y.where(data.time < times[origin]))

    def forecasts(self, model):
        """(values, 1 + levels), in the order of `truth`."""
        found = [numbers(model.forecast(self.before(o), quantiles=LEVELS)) for o in self.origins]
        return np.reshape(found, (-1, 1 + len(LEVELS)))

    def truth(self):
        data = self.data
        if isinstance(data, xr.Dataset):
            return np.ravel([data.y.values[o : o + HORIZON] for o in self.origins])
        values = data.y.to_numpy().reshape(data.unique_id.nunique(), -1)
        return np.ravel([values[:, o : o + HORIZON] for o in self.origins])


def _table(y, freq="h", **columns):
    """From (series, steps) values, and columns that broadcast against them."""
    times = pd.date_range("2023-01-01", periods=y.shape[1], freq=freq).to_numpy()
    ids = np.array([f"s{number:03}" for number in range(len(y))])[:, None]
    columns = {"unique_id": ids, "time": times, "y": y, **columns}
    return pd.DataFrame({k: np.broadcast_to(v, y.shape).ravel() for k, v in columns.items()})


def _maps(y, **variables):
    times = pd.date_range("2023-01-01", periods=len(y), freq="h")
    return xr.Dataset({"y": (("time", "row", "column"), y), **variables}, {"time": times})


def shops():
    """Daily sales that follow a price, an offer, the weekend and the public holidays."""
    rng, days = RandomState(0), pd.date_range("2023-01-01", periods=740)
    price, offer = rng.normal(size=(3, 740)), rng.choice(["none", "coupon"], (3, 740))
    holiday = days.isin(pd.to_datetime(list(holidays.US(years=range(2023, 2026)))))
    sales = 50.5 - 3 * price + 6 * (offer == "coupon") - 8 * (days.day_of_week >= 5) - 15 * holiday
    return _table(sales + rng.normal(0, 0.3, price.shape), "D", price=price, offer=offer)


def river():
    """Levels that repeat those of a gauge upstream, five hours later."""
    upstream = RandomState(1).normal(size=(4, 405)).cumsum(1)
    return _table(upstream[:, :-5], upstream=upstream[:, 5:])


def tanks():
    """Short series. Only the kind of tank tells whether its next levels rise or fall."""
    fills = np.arange(120)[:, None] % 2
    steps = 0.3 * (2 * fills - 1) + RandomState(2).normal(0, 0.4, (120, 16))
    return _table(steps.cumsum(1), kind=np.where(fills, "filling", "draining"))


def roads():
    """Noisy sensors that all see one wave of traffic, half of them three hours late."""
    rng = RandomState(3)
    wave = rng.normal(size=403).cumsum()
    return _table(np.array([wave[3:], wave[:-3]] * 6) + rng.normal(0, 0.7, (12, 400)))


def meters():
    """Meters that share a wandering level. Each is too noisy to show it; together they do."""
    rng, level = RandomState(9), np.zeros(600)
    for step in range(1, 600):
        level[step] = 0.9 * level[step - 1] + rng.normal()
    return _table(level + rng.normal(0, 3, (40, 600)))


def drifts():
    """Series whose slope wanders, which plain forecasts are too sure about."""
    return _table(RandomState(4).normal(size=(40, 60)).cumsum(1).cumsum(1))


def showers():
    """Rain that moves east in the upper half of the map and west in the lower."""
    field = RandomState(5).normal(size=(2, 12, 160))
    for axis in (1, 2) * 3:
        field = field + np.roll(field, 1, axis) + np.roll(field, -1, axis)
    halves = [(field[0, :, 100 - 2 * t :], field[1, :, 2 * t :]) for t in range(40)]
    return _maps(np.maximum([np.vstack([half[:, :32] for half in pair]) for pair in halves], 0))


def tides():
    """A daily cycle in another phase in each cell, under noise that is mostly upward."""
    rng = RandomState(6)
    angles = 2 * np.pi * (np.arange(300)[:, None, None] / 24 + rng.rand(4, 4))
    return _maps(10 + 3 * np.sin(angles) ** 7 + rng.exponential(0.5, angles.shape))


def lake():
    """Gusts, known ahead, raise or lower the water, the more so the further east."""
    rng = RandomState(7)
    wind, east = rng.choice([-1.0, 0, 0, 0, 1], 300), rng.rand(4, 4)
    water = 5 + 4 * wind[:, None, None] * east + rng.normal(0, 0.3, (300, 4, 4))
    return _maps(water, wind=("time", wind), east=(("row", "column"), east))


def hills():
    """Each cell's mean is set by its height, and hidden by noise from a look at a few frames."""
    rng = RandomState(8)
    height = rng.normal(size=(8, 8))
    return _maps(height + rng.normal(size=(200, 8, 8)), height=(("row", "column"), height))


_DECODER = {"target": "y", "steps": 300, "settings": {"learning_rate": 3e-3}}
_STEPWISE = {"width": 16, "heads": 2, "hidden": 32, "blocks": 1, "context": 8, "batch": 32}
_SWIN = {"dim": 8, "depths": "1", "hidden": 16}
_SHOPS = {"future": ["price", "offer"], "holidays": "US"}
_HOLIDAYS = range(722, 733, 2)  # these origins look ahead at Christmas and New Year

SCENES = {
    "decoder-shops": Scene("decoder", shops, _HOLIDAYS, {**_DECODER, **_SHOPS}),
    "decoder-river": Scene("decoder", river, range(370, 397, 6), {**_DECODER, "past": "upstream"}),
    "decoder-tanks": Scene("decoder", tanks, range(12, 13), {**_DECODER, "static": "kind"}),
    "decoder-roads": Scene("decoder", roads, range(360, 397, 4), {**_DECODER, "related": True}),
    "decoder-meters": Scene(
        "decoder", meters, range(540, 597, 7), {**_DECODER, "steps": 150, "related": True}
    ),
    "decoder-drifts": Scene("decoder", drifts, range(50, 57, 3), {"steps": 1}),
    "stepwise-shops": Scene(
        "stepwise", shops, _HOLIDAYS, {"target": "y", "steps": 600, "settings": _STEPWISE, **_SHOPS}
    ),
    "stepwise-tanks": Scene(
        "stepwise",
        tanks,
        range(12, 13),
        {"static": "kind", "steps": 200, "settings": {**_STEPWISE, "mirror": False}},
    ),
    "swin-showers": Scene(
        "swin", showers, range(30, 37, 6), {"steps": 4, "settings": {**_SWIN, "motion": True}}
    ),
    "swin-tides": Scene("swin", tides, range(270, 297, 6), {"steps": 4, "settings": _SWIN}),
    "swin-lake": Scene(
        "swin",
        lake,
        range(270, 297, 3),
        {
            "future": "wind",
            "static": "east",
            "steps": 300,
            "settings": {**_SWIN, "batch": 16, "learning_rate": 0.01},
        },
    ),
    "swinunet3d-hills": Scene(
        "swinunet3d",
        hills,
        range(180, 197, 4),
        {
            "static": "height",
            "steps": 200,
            "settings": {"dim": 16, "depths": "1", "heads": 2, "context": 2, "batch": 8},
        },
    ),
}
