"""Every forecast of a backtest beside its truth."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from foreframe.core.quantiles import DECILES
from foreframe.data.series import Series
from foreframe.errors import InputError
from foreframe.evaluation.grids import GridOutcome
from foreframe.evaluation.scores import ModelScores
from foreframe.forecasts.asking import MOST_ROWS
from foreframe.forecasts.series import SeriesForecast
from foreframe.forecasts.tables import nixtla_ids, nixtla_names


def long_table(outcomes: Mapping[str, ModelScores[Any]]) -> pd.DataFrame:
    """A row for each model, origin and step."""
    rows = sum(
        len(one.by_window) * one.forecast.mean.size
        if isinstance(one, GridOutcome)
        else one.forecast.absent.size
        for one in outcomes.values()
    )
    if rows > MOST_ROWS:
        raise InputError(
            f"the forecasts have {rows:,} rows, more than the limit of {MOST_ROWS:,}; "
            "backtest fewer windows or models at a time"
        )
    tables = []
    for label, one in outcomes.items():
        table = _of_grid(one) if isinstance(one, GridOutcome) else _of_series(one.forecast)
        table = table.rename(columns={"model": "id_model"})
        table.insert(0, "model", label)
        tables.append(table)
    return pd.concat(tables, ignore_index=True)


def nixtla_table(outcomes: Mapping[str, ModelScores[Any]]) -> pd.DataFrame:
    """Nixtla's form: `unique_id, ds, cutoff, y`, and then each model's columns side by side.

    Its losses take no gaps, so it has the steps with a reading that every model forecast.
    """
    tables: list[pd.DataFrame] = []
    for label, outcome in outcomes.items():
        forecast = outcome.forecast
        if not isinstance(data := forecast.data, Series):
            raise InputError("Nixtla's column names are for series; leave out nixtla")
        rows, names = _of_series(forecast), nixtla_names(label, DECILES)
        table, ids = rows[[*names]].rename(columns=names), nixtla_ids(data, rows)
        cutoffs = forecast.rows(data.times(forecast.cases, -1, 0)[..., None])
        if not tables:
            known = {"unique_id": ids, "ds": rows["time"], "cutoff": data.clock.index(cutoffs)}
            table = pd.DataFrame(known | {"y": rows["truth"]}).join(table)
        leads = forecast.rows(np.arange(forecast.horizon)[:, None])
        tables.append(table.set_index([ids.to_numpy(), cutoffs, leads]))
    return pd.concat(tables, axis=1, join="inner").dropna(subset="y").reset_index(drop=True)


def _of_series(forecast: SeriesForecast) -> pd.DataFrame:
    origins = forecast.rows(forecast.data.times(forecast.cases, 0, 1)[..., None])
    table = forecast.to_pandas().rename(columns={"origin": "id_origin", "truth": "id_truth"})
    table.insert(2, "origin", forecast.data.clock.index(origins))
    table.insert(4, "truth", forecast.rows(forecast.truth()))
    return table


def _of_grid(outcome: GridOutcome) -> pd.DataFrame:
    tables = []
    for window in range(len(outcome.by_window)):
        forecast = outcome.replay(window)
        table, data = forecast.to_pandas(), forecast.data
        truth = forecast.frames_at([lead - 1 for lead in forecast.leads])
        origin = data.clock.index(data.times[[forecast.origin]])[0]
        table.insert(table.columns.get_loc("time"), "origin", origin)
        table.insert(table.columns.get_loc("forecast"), "truth", np.ravel(truth))
        tables.append(table)
    return pd.concat(tables)
