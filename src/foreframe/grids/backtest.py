"""Rolling origins on grids: where they fall, what is known before them, how a model did."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from foreframe import metrics
from foreframe.calendar import season
from foreframe.forecaster import Forecaster
from foreframe.grids.data import Grid
from foreframe.grids.forecast import GridForecast
from foreframe.grids.forecasting import channels_of, forecast_grid
from foreframe.quantiles import DECILES
from foreframe.trial import Outcome, count_windows

_CONTEXT = 12  # frames wanted before an origin, where the run is long enough
_SCALE_VALUES = 20_000_000  # bounds the frames read for MASE's divisor


@dataclass(frozen=True)
class GridTrial:
    """The last windows of a grid, back to back."""

    data: Grid
    leads: tuple[int, ...]
    origins: np.ndarray
    notes: tuple[str, ...] = ()

    @classmethod
    def plan(cls, data: Grid, leads: tuple[int, ...], windows: int | None) -> "GridTrial":
        """No window reaches across runs."""
        horizon, possible = leads[-1], []
        for run in data.runs:
            earliest = run.start + max(min(_CONTEXT, (run.stop - run.start) // 2), 1)
            possible += reversed(range(run.stop - horizon, earliest - 1, -horizon))
        windows = count_windows(windows, len(possible), len(data), horizon)
        return cls(data, leads, np.array(possible[-windows:]))

    @property
    def windows(self) -> int:
        """The number of origins."""
        return len(self.origins)

    @property
    def first_time(self) -> np.ndarray:
        """The time of the earliest frame that is scored."""
        return np.asarray(self.data.times[self.origins].min())

    def training(self, related: bool) -> Grid:
        """The frames before the first window."""
        return self.data.until(int(self.origins[0]))

    @cached_property
    def _scale(self) -> np.ndarray:
        """(y, x, channel): each cell's mean absolute seasonal difference before the windows."""
        data, origin = self.data, int(self.origins[0])
        known, lag = origin - data.run_of(origin).start, season(data.clock.seconds)
        lag = lag if known > lag else 1
        count = min(known - lag, max(_CONTEXT, _SCALE_VALUES // int(np.prod(data.shape[1:]))))
        newer, older = (data.window(origin, range(-count - back, -back)) for back in (0, lag))
        return metrics.known_mean(np.abs(newer - older), axis=0)

    def run(
        self,
        forecaster: Forecaster[Grid, np.ndarray],
        name: str,
        limits: tuple[float, float] | None,
    ) -> Outcome[GridForecast]:
        """Forecast origin by origin, keeping the last forecast and the sums of all."""
        data, sums = self.data, []
        for origin in self.origins.tolist():
            forecast = forecast_grid(forecaster, name, data, origin, self.leads, DECILES, limits)
            channels = channels_of(data, forecast.targets)
            truth = data.window(origin, [lead - 1 for lead in self.leads])[..., channels]
            scale = self._scale[..., channels]
            leads = zip(truth, forecast.mean, forecast.quantiles, strict=True)
            sums.append([metrics.terms(*lead, scale).sum(axis=(0, 1)) for lead in leads])
        totals = np.array(sums)  # (windows, leads, channel, TERMS)
        by_lead, by_window, by_channel = (totals.sum(axis) for axis in ((0, 2), (1, 2), (0, 1)))
        parts = pd.Index(forecast.targets, name="target")
        return Outcome(by_lead, by_window, by_channel, parts, forecast)
