"""Every series' chart and warning for the page, the most urgent first."""

import json
from typing import Any

import numpy as np
import pandas as pd

from foreframe.core.quantiles import DECILES
from foreframe.data.clock import Clock
from foreframe.data.options import ReadOptions
from foreframe.data.series import Series
from foreframe.evaluation.watching.verb import CHANCE, Sensors
from foreframe.forecasts.crossing import lasting_steps
from foreframe.forecasts.paths import PATHS
from foreframe.forecasts.series import SeriesForecast
from foreframe.forecasts.writing import json_rows
from foreframe.serve.handler import RequestHandler
from foreframe.serve.questions import ForecastQuestion

# Unlike in `watch`, a passed level leads: a file with many dead sensors must not bury it.
_URGENCY = ("alarm", "warning", "abnormal", "stuck", "silent", "ok")
_HISTORY_VALUES = 500_000  # of all charts together, unless the horizons themselves have more


def series_facts(
    handler: RequestHandler, data: Series, question: ForecastQuestion
) -> dict[str, Any]:
    """With the notes on the forecast."""
    levels, span = question.given("above", "below"), handler.span(data, question)
    handler.check_size(span, 1 + len(DECILES), PATHS * bool(levels))
    lasting = lasting_steps(data.clock, question.lasting or None, len(span.leads))
    forecast = handler.forecast(data, question)
    assert isinstance(forecast, SeriesForecast)
    charts, axes = _charts(forecast, levels)
    statuses = _statuses(handler, data, question, forecast.horizon)
    return {
        "horizon": forecast.horizon,
        "lasting": lasting,
        "warns_from": CHANCE,
        "ids": len(data),
        "axes": axes,
        # A series whose rows are all blank has a status and no chart.
        "series": [row | charts.get((row["id"], row["target"]), {}) for row in statuses],
        "notes": forecast.notes,
    }


def _statuses(
    handler: RequestHandler, data: Series, question: ForecastQuestion, horizon: int
) -> list[dict[str, Any]]:
    """The rows of `watch`, spelled as in the service's other answers."""
    model, levels = handler.model_for(data.kind), question.given("above", "below")
    sensors = Sensors.read(data, model, ReadOptions(), levels, None, question.origin or None)
    more = question.given("lasting", "holidays", "related")
    table = sensors.check(model, horizon, CHANCE, None, question.numbers("bounds"), **more).table
    table = table.iloc[np.argsort(table["status"].map(_URGENCY.index), kind="stable")]
    rows = json.loads(json_rows(table[["id", "target", "status", "probability", "time", "reason"]]))
    return [row | {"label": f"{row['id']}: {row['target']}"} for row in rows]


def _charts(
    forecast: SeriesForecast, levels: dict[str, float]
) -> tuple[dict[tuple[object, str], dict[str, Any]], list[dict[str, Any]]]:
    """The charts by id and target, and the axes of time, which many charts share."""
    data, cases, horizon = forecast.data, forecast.cases, forecast.horizon
    room = max(_HISTORY_VALUES // forecast.made.size, horizon)
    steps = max(min(max(3 * horizon, 48), room, int(cases.origins.max())), 1)
    history, quantiles = data.history(cases, steps), forecast.at((0.1, 0.5, 0.9))
    chances = {side: forecast.chance(side, level) for side, level in levels.items()}
    times = data.times(cases, -steps, horizon)
    _, firsts, axis_of = np.unique(times[:, steps], return_index=True, return_inverse=True)
    ids = json.loads(json_rows(pd.DataFrame({"id": data.id_table.index[cases.series]})))
    only_rises = forecast.limits.meter & ~forecast.limits.restarts.any(axis=1)
    charts = {}
    for case, target in np.ndindex(forecast.made.shape):
        known, (low, median, high) = history[case, :, target], quantiles[case, :, target].T
        decimals = _decimals(np.concatenate([known, low, high]))
        lines = {"history": known, "low": low, "median": median, "high": high}
        charts[ids[case]["id"], data.targets[target]] = {
            "label": data.label(cases.series[case], target),
            "is_made": bool(forecast.made[case, target]),
            "is_meter": bool(only_rises[case, target]),
            "axis": int(axis_of[case]),
            "decimals": decimals,
            "chances": {side: each[case, :, target].tolist() for side, each in chances.items()},
            **{name: line.round(decimals + 1).tolist() for name, line in lines.items()},
        }
    clock = data.clock
    axes = [{"times": _seconds(t), "wall": wall_seconds(clock, t)} for t in times[firsts]]
    return charts, axes


def wall_seconds(clock: Clock, times: np.ndarray) -> list[float]:
    """What a clock on the wall showed, in seconds since 1970; step numbers stay as they are."""
    return _seconds(times if clock.freq is None else clock.local(times))


def _seconds(times: np.ndarray) -> list[float]:
    is_dated = times.dtype.kind == "M"
    return list((times.astype("M8[us]").astype(np.int64) / 1e6 if is_dated else times).tolist())


def _decimals(values: np.ndarray) -> int:
    """Enough for three digits of the distance from the lowest value to the highest."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    span = high - low if high - low > 1e-7 * abs(high) else abs(high)
    return int(np.clip(2 - np.floor(np.log10(span)), 0, 12)) if span > 0 else 0
