"""How well a backtest's sample paths answered for whole windows: totals, peaks and crossings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foreframe.core import metrics
from foreframe.core.circle import TURN
from foreframe.core.quantiles import DECILES
from foreframe.evaluation.series import seasonal_error
from foreframe.forecasts.crossing import (
    Crossing,
    crossing_chance,
    first_crossings,
    is_past,
    step_chances,
)
from foreframe.forecasts.paths import path_batches, require_room_for_paths
from foreframe.forecasts.series import SeriesForecast

_PATHS = 500
_EDGES = (0.05, 0.2, 0.4, 0.6, 0.8, 0.95)  # between the groups of chances in a reliability table
# With no level given, the levels are these quantiles of the peaks of the latest few horizons.
_USUAL_PEAKS, _HORIZONS_BACK = (0.5, 0.9), 20


@dataclass(frozen=True)
class Answers:
    """One model's record."""

    totals: np.ndarray  # sums of `metrics.TERMS`
    peaks: np.ndarray
    chances: np.ndarray  # of each crossing that was asked about
    happened: np.ndarray  # whether it then did

    @classmethod
    def of(
        cls, forecast: SeriesForecast, crossing: Crossing | None, most: int | None = None
    ) -> "Answers":
        """Score each forecast of a series and target, or a fixed sample of the `most`.

        A step with no reading is left out of the truth and of the paths alike.
        """
        truth = np.where(forecast.given, forecast.truth(), np.nan)
        pairs = np.argwhere(~np.isnan(truth).all(axis=1))
        if most is not None and len(pairs) > most:
            pairs = pairs[np.sort(np.random.default_rng(0).permutation(len(pairs))[:most])]
        require_room_for_paths(len(pairs), forecast.horizon, _PATHS)
        cases, case = np.unique(pairs[:, 0], return_inverse=True)
        forecast, target, truth = forecast.part(cases), pairs[:, 1], truth[cases]
        truth, circular = truth[case, :, target], forecast.limits.circular[case, target]
        truth[circular] %= TURN
        known, scale = ~np.isnan(truth), seasonal_error(forecast.data, forecast.cases)[case, target]

        asked = {crossing: np.ones_like(forecast.made)} if crossing else _usual_crossings(forecast)
        ends, crossed = np.empty((2, len(case), len(DECILES))), np.empty((len(asked), len(case)))
        for place, paths in path_batches(forecast, case, target, _PATHS, 0):
            paths[~known[place]] = np.nan
            ends[:, place] = np.moveaxis(np.quantile(_ends(paths), DECILES, axis=-1), 0, -1)
            for counts, one in zip(crossed, asked, strict=True):
                counts[place] = _count_crossed(paths, one, case[place], target[place])

        # Directions have no total or peak.
        real = np.where(circular, np.nan, _ends(truth))
        median, scales = ends[..., DECILES.index(0.5)], np.stack([scale * known.sum(1), scale])
        totals, peaks = metrics.terms(real, median, ends, scales).sum(axis=1)
        chances, happened = [], []
        for counts, (one, wanted) in zip(crossed, asked.items(), strict=True):
            kept = wanted[case, target]
            each = np.where(known, step_chances(forecast, one.above, one.below)[case, :, target], 0)
            chances.append(crossing_chance(counts, _PATHS, each, one.steps)[kept])
            happened.append(_count_crossed(truth[..., None], one, case, target)[kept] > 0)
        return cls(totals, peaks, np.concatenate(chances), np.concatenate(happened))

    @property
    def crossings(self) -> dict[str, float]:
        """The Brier score, the mean chance, the share that happened, and their number."""
        columns = {"brier": (self.chances - self.happened) ** 2, "chance": self.chances}
        means = pd.DataFrame(columns | {"happened": self.happened}).mean()
        return {**means, "count": len(self.chances)}

    @property
    def reliability(self) -> pd.DataFrame:
        """For each group of similar chances: their mean, the share that happened, their number."""
        table = pd.DataFrame({"chance": self.chances, "happened": self.happened})
        groups = table.groupby(np.array([0, *_EDGES])[np.digitize(self.chances, _EDGES)])
        return groups.mean().assign(count=groups.size()).rename_axis("from")


def _ends(values: np.ndarray) -> np.ndarray:
    """(rows, leads, ...) values with gaps, as their (2, rows, ...) totals and peaks."""
    return np.stack([np.nansum(values, axis=1), np.fmax.reduce(values, axis=1)])


def _count_crossed(
    paths: np.ndarray, crossing: Crossing, case: np.ndarray, target: np.ndarray
) -> np.ndarray:
    """How many of the (rows, leads, paths) cross."""
    levels = (
        one[case, target, None, None] if isinstance(one, np.ndarray) else one
        for one in (crossing.above, crossing.below)
    )
    return first_crossings(is_past(paths, *levels), crossing.steps)[0]


def _usual_crossings(forecast: SeriesForecast) -> dict[Crossing, np.ndarray]:
    """Levels from the peaks of recent horizons, each with the (cases, targets) that it tests.

    It is no test of a direction, of a series that only rises, or of one that rests at that level.
    """
    levels = np.empty((len(_USUAL_PEAKS), *forecast.made.shape))
    tested = np.empty(levels.shape, bool)
    for place, part in forecast.batches(_HORIZONS_BACK):
        history = part.data.history(part.cases, _HORIZONS_BACK * part.horizon)
        peaks = np.fmax.reduce(history.reshape(len(history), -1, *part.absent.shape[1:]), axis=2)
        falls = (history < np.fmax.accumulate(history, axis=1)).any(axis=1) & ~part.limits.circular
        # Sorting puts the horizons with no reading last.
        peaks, last = np.sort(peaks, axis=1), np.isfinite(peaks).sum(axis=1, keepdims=True) - 1
        for level, share in zip(levels, _USUAL_PEAKS, strict=True):
            level[place] = np.take_along_axis(peaks, np.rint(share * last).astype(int), 1)[:, 0]
        tested[:, place] = falls & (levels[:, place] > np.fmin.reduce(history, axis=1))
    crossings = (Crossing(level, None, 1) for level in np.nan_to_num(levels))
    return dict(zip(crossings, tested, strict=True))
