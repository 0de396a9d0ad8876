"""The three grid tasks: data, training part, origins, leads and anchor of each."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import h5py
import numpy as np

from foreframe.core.quantiles import DECILES
from foreframe.data.clock import Clock
from foreframe.data.grid import Grid, Run
from foreframe.models.forecaster import Forecaster
from foreframe.models.grids.forecasting import forecast_grid

BIKE_RMSE_FACTOR = 1.257  # the papers average over the 81 active cells of the 128


@dataclass(frozen=True)
class Task:
    """Fit on `training`, then forecast from each origin with all of `data` before it."""

    data: Grid
    trained: int  # frames
    origins: np.ndarray
    leads: tuple[int, ...]
    anchor: float  # the MSE to compare with

    @property
    def training(self) -> Grid:
        return self.data.until(self.trained)

    @cached_property
    def _varies(self) -> np.ndarray:
        frames = self.data.window(len(self.data), range(-len(self.data), 0))
        return np.fmax.reduce(frames) > np.fmin.reduce(frames)

    def score(self, forecaster: Forecaster) -> dict[str, float]:
        """MSE, its ratio to the anchor, the quantile loss, and the 80% interval's coverage in the
        cells that vary.
        """
        varies, sums = self._varies, np.zeros(5)
        for forecast in forecast_grid(
            forecaster, "", self.data, self.origins, self.leads, DECILES, None
        ):
            truth = forecast.frames_at([lead - 1 for lead in self.leads]).astype(float)
            known = ~np.isnan(truth)
            inside = (forecast.quantiles[..., 0] <= truth) & (truth <= forecast.quantiles[..., -1])
            squares = np.nansum((truth - forecast.mean) ** 2)
            lost = np.nansum(quantile_loss(truth, forecast.quantiles))
            sums += squares, known.sum(), (inside & varies).sum(), (known & varies).sum(), lost
        mse, coverage = float(sums[0] / sums[1]), float(sums[2] / sums[3])
        loss = float(sums[4] / sums[1])
        return {"mse": mse, "ratio": mse / self.anchor, "coverage": coverage, "quantile loss": loss}


def quantile_loss(truth: np.ndarray, deciles: np.ndarray) -> np.ndarray:
    """Twice the pinball loss, averaged over the deciles; a point forecast would score its MAE."""
    misses = np.subtract(truth[..., None], deciles, dtype=np.float32)
    return 2 * (misses * (np.float32(DECILES) - (misses < 0))).mean(-1).astype(float)


def data_file(name: str) -> Path:
    """A file of the public data that docs/benchmarks.md describes."""
    if "FOREFRAME_DATA" not in os.environ:
        raise SystemExit("set FOREFRAME_DATA to the data folder; see docs/benchmarks.md")
    return Path(os.environ["FOREFRAME_DATA"]) / "grids" / name


def grid_of(frames: np.ndarray, start: str, freq: str, names: tuple[str, ...]) -> Grid:
    """One run of (time, y, x, channel) frames."""
    clock = Clock(freq)
    times = clock.advance(np.datetime64(start, "us"), np.arange(len(frames)))
    return Grid(np.ascontiguousarray(frames), times, clock, names, (Run(0, len(frames)),))


def bike() -> Task:
    """The anchor is STAR, as published."""
    with h5py.File(data_file("bike_nyc.h5")) as file:
        frames = np.moveaxis(file["data"][:], 1, -1).astype(np.float32)
    data = grid_of(frames, "2014-04-01", "h", ("starts", "ends"))
    return Task(data, 4152, np.arange(4152, 4392), (1,), 20.92)


def traffic() -> Task:
    """The anchor is the mean of the last 12 frames. The file does not state its date."""
    with h5py.File(data_file("traffic4cast_day.h5")) as file:
        data = grid_of(file["array"][:], "2019-01-02", "5min", ("speed",))
    return Task(data, 192, np.arange(204, 277, 12), (1, 2, 3, 6, 9, 12), 160.7)


def radar() -> Task:
    """The anchor is the Lucas-Kanade extrapolation of pysteps 1.21.5."""
    frames = []
    for path in sorted(data_file("radar_brisbane").glob("*.nc")):
        with h5py.File(path) as file:
            frames.append(file["precipitation"][:].clip(0) * np.float32(0.05))  # mm
    data = grid_of(np.stack(frames)[..., None], "2020-10-31", "10min", ("precipitation",))
    return Task(data, 42, np.arange(42, 61, 6), (1, 2, 3, 4, 5, 6), 1.110)


TASKS: dict[str, Callable[[], Task]] = {"bike": bike, "traffic": traffic, "radar": radar}
