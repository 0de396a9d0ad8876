"""Rolling origins on grids: where they fall, what is known before them, how a model did."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from foreframe.core import metrics
from foreframe.core.calendar import season
from foreframe.core.quantiles import DECILES
from foreframe.data.grid import Grid
from foreframe.evaluation.scores import INTERVALS, ModelScores, count_covered, count_windows
from foreframe.evaluation.thresholds import Thresholds
from foreframe.forecasts.grid import GridForecast
from foreframe.models.forecaster import Forecaster
from foreframe.models.grids.forecasting import forecast_grid

_CONTEXT = 12  # frames wanted before an origin, where the run is long enough
_SCALE_VALUES = 20_000_000  # bounds the frames read for MASE's divisor
_BAND_VALUES = 2**15  # scored at once, which then stay in cache
_CELL_TERMS = [metrics.TERMS.index(name) for name in ("squared", "count")]


@dataclass(frozen=True)
class GridOutcome(ModelScores[GridForecast]):
    """With the errors of each cell. Maps are too large to keep, so a window is forecast anew."""

    by_cell: np.ndarray  # (y, x, channel) mean squared errors; NaN where nothing was scored
    replay: Callable[[int], GridForecast]  # from the place of a window
    thresholds: Thresholds
    passes: np.ndarray  # (windows, leads, channel, ...) as `Thresholds.sums` gives them

    def threshold_scores(self, by: str | None = None) -> dict[str, np.ndarray]:
        """CSI, FSS and Brier at each threshold: in all, or by "window", "lead" or "part"."""
        others = [axis for axis, name in enumerate(("window", "lead", "part")) if name != by]
        return self.thresholds.columns(self.passes.sum(axis=tuple(others)))


@dataclass(frozen=True)
class GridWindows:
    """The last windows of a grid, a stride apart."""

    data: Grid
    leads: tuple[int, ...]
    origins: np.ndarray
    notes: tuple[str, ...] = ()
    thresholds: Thresholds = field(default_factory=Thresholds)

    @classmethod
    def plan(
        cls, data: Grid, leads: tuple[int, ...], windows: int | None, stride: int
    ) -> "GridWindows":
        """No window reaches across runs."""
        horizon = leads[-1]
        possible: list[int] = []
        for run in data.runs:
            earliest = run.start + max(min(_CONTEXT, (run.stop - run.start) // 2), 1)
            possible += reversed(range(run.stop - horizon, earliest - 1, -stride))
        windows = count_windows(windows, len(possible), len(data), horizon, stride)
        return cls(data, leads, np.array(possible[-windows:]))

    @property
    def windows(self) -> int:
        """The number of origins."""
        return len(self.origins)

    @property
    def first_time(self) -> np.ndarray:
        """The time of the earliest frame that is scored."""
        return np.asarray(self.data.times[self.origins].min())

    @property
    def periods(self) -> np.ndarray:
        """(windows, 2): the times of each window's origin and of its last frame."""
        return np.asarray(self.data.times[self.origins[:, None] + [0, self.leads[-1] - 1]])

    def split(self) -> tuple[Grid, "GridWindows"]:
        """The frames before the first window, to fit on, and the windows that follow them."""
        return self.data.until(int(self.origins[0])), self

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
    ) -> GridOutcome:
        """Forecast every origin, keeping the last forecast and the sums of all."""

        def forecasts(origins: np.ndarray) -> Iterator[GridForecast]:
            return forecast_grid(forecaster, name, self.data, origins, self.leads, DECILES, limits)

        def replay(window: int) -> GridForecast:
            return next(forecasts(self.origins[[window]]))

        shape = (*self.data.shape[1:3], len(forecaster.outputs or self.data.targets))
        totals = np.zeros((self.windows, len(self.leads), shape[2], len(metrics.TERMS)))
        cells, covered = np.zeros((*shape, len(_CELL_TERMS))), np.zeros(len(INTERVALS), int)
        passes = []
        for window, forecast in enumerate(forecasts(self.origins)):
            truth = forecast.frames_at([lead - 1 for lead in self.leads])
            passes.append(self.thresholds.sums(forecast, truth))
            scale, band = (
                self._scale[..., forecast.channels],
                max(1, _BAND_VALUES // truth[:, 0].size),
            )
            for rows in (slice(top, top + band) for top in range(0, shape[0], band)):
                deciles = forecast.quantiles[:, rows]
                terms = metrics.terms(truth[:, rows], forecast.mean[:, rows], deciles, scale[rows])
                totals[window] += terms.sum(axis=(1, 2))
                cells[rows] += terms[..., _CELL_TERMS].sum(axis=0)
                covered += count_covered(truth[:, rows], deciles, terms)
        by_lead, by_window, by_channel = (totals.sum(axis) for axis in ((0, 2), (1, 2), (0, 1)))
        by_cell = cells[..., 0] / np.where(cells[..., 1] > 0, cells[..., 1], np.nan)
        parts = pd.Index(forecast.targets, name="target")
        of_maps = by_cell, replay, self.thresholds, np.stack(passes)
        return GridOutcome(by_lead, by_window, by_channel, parts, forecast, covered, *of_maps)
