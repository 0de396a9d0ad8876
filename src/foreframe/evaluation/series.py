"""Rolling origins on series: where they fall, what is known before them, how a model did."""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from foreframe.core import metrics
from foreframe.core.calendar import season
from foreframe.core.quantiles import DECILES
from foreframe.data.series import Cases, Series
from foreframe.evaluation.scores import ModelScores, count_covered, count_windows
from foreframe.forecasts.series import SeriesForecast
from foreframe.models.forecaster import Forecaster
from foreframe.models.origins import steps_before
from foreframe.models.series.forecasting import forecast_series


@dataclass(frozen=True)
class SeriesOutcome(ModelScores[SeriesForecast]):
    """With the errors of each single forecast."""

    by_case: np.ndarray  # (cases, targets, TERMS)


@dataclass(frozen=True)
class SeriesWindows:
    """The last windows of each series, a stride apart."""

    data: Series
    leads: tuple[int, ...]
    windows: int
    cases: Cases
    window: np.ndarray  # (cases,) 0 for the earliest
    notes: tuple[str, ...]

    @classmethod
    def plan(
        cls, data: Series, leads: tuple[int, ...], windows: int | None, stride: int
    ) -> "SeriesWindows":
        """Each window needs at least a horizon of history before it."""
        horizon = leads[-1]
        possible = (int(data.lengths.max()) - max(horizon, 2) - horizon) // stride + 1
        windows = count_windows(windows, possible, int(np.median(data.lengths)), horizon, stride)
        origins = data.lengths[:, None] - horizon - stride * np.arange(windows)[::-1]
        usable = origins >= max(horizon, 2)
        series, window = np.nonzero(usable)
        short = int((~usable.all(axis=1)).sum())
        note = f"{short:,} series too short for some windows: scored on those that fit"
        return cls(
            data, leads, windows, Cases(series, origins[usable]), window, (note,) * bool(short)
        )

    @property
    def first_time(self) -> np.ndarray:
        """The time of the earliest step that is scored."""
        return np.asarray(self.data.times(self.cases, 0, 1).min())

    @property
    def periods(self) -> np.ndarray:
        """(windows, 2): the times of each window's earliest and latest step, over all series."""
        first, last = (
            pd.Series(self.data.times(self.cases, lead, lead + 1)[:, 0]).groupby(self.window)
            for lead in (0, self.leads[-1] - 1)
        )
        # A window that no series takes part in is never shown, so it may have its neighbour's.
        ends = (
            one.reindex(range(self.windows), method="nearest") for one in (first.min(), last.max())
        )
        return np.stack([one.to_numpy() for one in ends], axis=1)

    def split(self) -> tuple[Series, "SeriesWindows"]:
        """Data to fit on, and the windows that are later than all of it.

        Sensors share their weather, so one's later readings would give away another's window.
        Training therefore ends at one time for all: the earliest first origin that leaves half
        the data to train on. Series that had ended by then are not scored.
        """
        data, own = self.data, self.data.lengths.copy()
        np.minimum.at(own, self.cases.series, self.cases.origins)
        begins = data.times(self.cases, 0, 1)[:, 0]
        ends = np.unique(begins[self.cases.origins == own[self.cases.series]])

        def before(time: np.generic) -> np.ndarray:
            return steps_before(data.clock, data.starts, np.asarray(time)).clip(0, own)

        enough = bisect_left(ends, own.sum() / 2, key=lambda time: before(time).sum())
        end = ends[min(enough, len(ends) - 1)]
        later = begins >= end
        note = (
            f"series end at different times, so training ends at {data.clock.index(end)[0]} for "
            f"all; {(~later).sum():,} of {len(later):,} windows are earlier and are not scored"
        )
        notes = self.notes + (note,) * (not later.all())
        scored = replace(self, cases=self.cases[later], window=self.window[later], notes=notes)
        return data.until(before(end)), scored

    def run(
        self, forecaster: Forecaster[Series, Cases], name: str, limits: tuple[float, float] | None
    ) -> SeriesOutcome:
        """Forecast every case in one call, and score that."""
        data, cases = self.data, self.cases
        forecast = forecast_series(forecaster, name, data, cases, self.leads, DECILES, limits)
        return self.scored(forecast)

    def scored(self, forecast: SeriesForecast) -> SeriesOutcome:
        """Add up the errors of a forecast of every case."""
        data, cases = self.data, self.cases
        deciles, truth = forecast.at(DECILES), forecast.truth()
        median = deciles[..., DECILES.index(0.5)]
        terms = metrics.terms(truth, median, deciles, seasonal_error(data, cases)[:, None])
        by_case = terms.sum(axis=1)
        by_window = np.zeros((self.windows, len(metrics.TERMS)))
        by_series = np.zeros((len(data), *by_case.shape[1:]))
        np.add.at(by_window, self.window, by_case.sum(axis=1))
        np.add.at(by_series, cases.series, by_case)
        parts = pd.MultiIndex.from_product(
            [data.id_table.index, data.targets], names=["id", "target"]
        )
        by_part = by_series.reshape(len(parts), -1)
        by_lead, covered = terms.sum(axis=(0, 2)), count_covered(truth, deciles, terms)
        return SeriesOutcome(by_lead, by_window, by_part, parts, forecast, covered, by_case)


def seasonal_error(data: Series, cases: Cases) -> np.ndarray:
    """(cases, targets): MASE's divisor, the mean absolute seasonal difference of each history."""
    starts, scale = data.offsets[cases.series], np.full((len(cases), len(data.targets)), np.nan)
    for lag in dict.fromkeys((season(data.clock.seconds), 1)):  # 1 serves too short a history
        chosen = np.isnan(scale).any(axis=1) & (cases.origins > lag)
        if chosen.any():
            changes = np.abs(data.values[lag:] - data.values[:-lag])
            changes = np.concatenate([changes, changes[:1]])  # so that the last stop is an index
            edges = np.stack([starts, starts + cases.origins - lag], axis=1)[chosen].ravel()
            sums = np.add.reduceat(np.nan_to_num(changes), edges)[::2]
            counts = np.add.reduceat(~np.isnan(changes), edges, dtype=int)[::2]
            found = np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
            scale[chosen] = np.where(np.isnan(scale[chosen]), found, scale[chosen])
    return scale
