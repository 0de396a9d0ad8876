"""Single forecasts of series, as pictures with captions."""

from dataclasses import dataclass, replace

import numpy as np

from foreframe.core import metrics
from foreframe.evaluation.report.charts import panel
from foreframe.evaluation.series import SeriesOutcome, seasonal_error
from foreframe.forecasts.series import SeriesForecast
from foreframe.forecasts.series_plots import draw_case

_LEAST_MOVE = 0.25  # of a window worth showing, as a share of the usual change over a season


@dataclass(frozen=True)
class Example:
    """One target of one series, forecast from one origin."""

    label: str
    start: str  # the time of its first step
    picture: str  # a `data:` address


def example(forecast: SeriesForecast, case: int, target: int) -> Example:
    """History, median, 80% interval and any truth."""
    one, data = forecast.part(np.array([case])), forecast.data
    picture, axes = panel()
    draw_case(axes, replace(one, levels=(0.1, 0.9)), target)
    axes.tick_params(labelsize=9)
    start = data.clock.captions(data.times(one.cases, 0, 1))[0]
    return Example(data.label(one.cases.series[0], target), start, picture.embedded())


def telling(errors: np.ndarray) -> dict[str, int]:
    """The places of the best, the typical and the worst of some errors, without NaN or repeats."""
    order = np.argsort(errors, kind="stable")[: np.count_nonzero(~np.isnan(errors))].tolist()
    if len(order) < 3:
        return dict(zip(("Best", "Worst") if len(order) == 2 else ("Only",), order, strict=False))
    return {"Best": order[0], "Typical": order[len(order) // 2], "Worst": order[-1]}


def telling_examples(outcome: SeriesOutcome, metric: str) -> dict[str, tuple[Example, float]]:
    """With each one's error.

    A window that is all but flat, or which is mostly gaps, would tell nothing.
    """
    errors, forecast = metrics.scores(outcome.by_case)[metric], outcome.forecast
    data, readings = forecast.data, outcome.by_case[..., metrics.TERMS.index("count")]
    first = -1 if forecast.horizon == 1 else 0  # a single step has only the last to differ from
    values = data.window(data.values, forecast.cases, first, forecast.horizon, data.lengths)
    ranges = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)
    moves = ranges > _LEAST_MOVE * np.nan_to_num(seasonal_error(data, forecast.cases))
    moves = moves if moves.any() else ranges > 0
    told = moves & (2 * readings >= readings.max(where=moves, initial=0))
    chosen = telling(np.where(told, errors, np.nan).ravel())
    return {
        name: (example(outcome.forecast, *divmod(place, errors.shape[1])), errors.flat[place])
        for name, place in chosen.items()
    }
