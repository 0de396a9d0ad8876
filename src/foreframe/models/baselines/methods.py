"""The plain forecasts that a model has to beat, with intervals from their own past errors."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foreframe.core.metrics import known_mean
from foreframe.core.quantiles import normal_scores
from foreframe.core.settings import require_positive

_FEWEST_ERRORS = 3
_MEASURED_LAGS = 8


@dataclass(frozen=True)
class Baseline:
    """`last` repeats the newest value, `mean` the mean of `context` steps, `seasonal` a season."""

    season: int
    context: int

    def __post_init__(self) -> None:
        require_positive(self, "season", "context")

    def lags(self, name: str, leads: tuple[int, ...]) -> np.ndarray:
        """How far back from each lead the forecast is copied."""
        cycle = self.season if name == "seasonal" else 1
        return -(-np.array(leads) // cycle) * cycle

    def steps_needed(self, name: str, errors: int) -> int:
        """The history that gives a forecast and this many past errors."""
        return errors + {"last": 1, "mean": self.context, "seasonal": self.season}[name]

    def forecast(
        self, name: str, history: np.ndarray, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """(time, ...) with NaN gaps as points (leads, ...) and quantiles (leads, ..., levels)."""
        point, source = self._copied(name, history, leads)
        spread = _spread(lambda lag: history[lag:] - source[:-lag], self.lags(name, leads))
        return point, _normal(point, np.where(np.isnan(spread), _size(point), spread), levels)

    def forecast_meter(
        self, name: str, history: np.ndarray, leads: tuple[int, ...], levels: tuple[float, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """As `forecast`, for (time, series) running totals: their rises are copied and added up."""
        rises = np.diff(history, axis=0, prepend=np.nan)
        ahead, source = self._copied(name, rises, tuple(range(1, leads[-1] + 1)))
        # A meter has also risen during the steps since its last reading.
        unread = np.logical_and.accumulate(np.isnan(history[::-1]))[::-1]
        now = carry_forward(history)[-1] + np.nansum(source * unread, axis=0)
        point = now + ahead.cumsum(axis=0)[np.array(leads) - 1]

        def errors(lead: int) -> np.ndarray:
            risen = history[lead:] - history[:-lead]
            if name != "seasonal":
                return np.asarray(risen - lead * source[:-lead])
            lag = int(self.lags(name, (lead,))[0])
            return np.asarray(risen[lag:] - risen[:-lag])

        spread = _spread(errors, np.array(leads))
        spread = np.where(np.isnan(spread), _size(point - now), spread)
        return point, _normal(point, spread, levels)

    def _copied(
        self, name: str, history: np.ndarray, leads: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The points, and for each past step the value that a forecast would copy from it."""
        last = carry_forward(history)
        if name == "mean":
            source = _rolling_mean(history - last[-1], self.context) + last[-1]
        else:
            source = carry_forward(history, self.season) if name == "seasonal" else last
        source = np.where(np.isnan(source), last, source)
        places = len(history) - 1 + np.array(leads) - self.lags(name, leads)
        point = source[np.maximum(places, 0)]
        point[places < 0] = np.nan
        return np.nan_to_num(np.where(np.isnan(point), last[-1], point)), source


def _size(values: np.ndarray) -> np.ndarray:
    """Stands in for the spread where there is no past error to measure."""
    return np.where(values == 0, 1, np.abs(values) / 2)


def _normal(point: np.ndarray, spread: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
    scores = normal_scores(levels).astype(point.dtype)
    return np.asarray(point[..., None] + spread.astype(point.dtype)[..., None] * scores)


def carry_forward(values: np.ndarray, period: int = 1) -> np.ndarray:
    """Fill each gap along the first axis with the newest value a whole number of periods back."""
    gaps = np.isnan(values)
    filled = values.copy()
    for time in np.flatnonzero(gaps.reshape(len(gaps), -1).any(axis=1)):
        if time >= period:
            np.copyto(filled[time : time + 1], filled[time - period], where=gaps[time])
    return filled


def _rolling_mean(values: np.ndarray, steps: int) -> np.ndarray:
    sums, counts = np.nancumsum(values, axis=0), np.cumsum(~np.isnan(values), 0, values.dtype)
    for running in (sums, counts):
        running[steps:] -= running[:-steps].copy()
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.where(counts > 0, sums / counts, np.nan)


def _spread(errors_at: Callable[[int], np.ndarray], lags: np.ndarray) -> np.ndarray:
    """(lags, ...) standard deviations: measured at a few lags, with straight lines between.

    `errors_at` gives the (time, ...) past errors at a lag.
    """
    measured = np.unique(lags)
    if len(measured) > _MEASURED_LAGS:
        measured = measured[np.geomspace(1, len(measured), _MEASURED_LAGS).round().astype(int) - 1]
    measured = np.unique([1, *measured])
    rows: list[np.ndarray] = []
    for place, lag in enumerate(measured):
        errors = np.abs(errors_at(lag))
        size = known_mean(errors, 0) * math.sqrt(math.pi / 2)
        if place:  # where the history is too short for this lag, grow like a random walk
            grown = rows[-1] * math.sqrt(lag / measured[place - 1])
            size = np.where((~np.isnan(errors)).sum(0) >= _FEWEST_ERRORS, size, grown)
        rows.append(size)
    table, position = np.stack(rows), np.interp(lags, measured, np.arange(len(measured)))
    low, high = table[np.floor(position).astype(int)], table[np.ceil(position).astype(int)]
    return np.asarray(low + (position % 1).reshape(-1, *[1] * (table.ndim - 1)) * (high - low))
