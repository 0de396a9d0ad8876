"""Running any series forecaster within the limits that the data or the user sets."""

import numpy as np

from foreframe.core.quantiles import KNOTS
from foreframe.data.series import Cases, Series
from foreframe.errors import InputError, quoted
from foreframe.forecasts.series import SeriesForecast
from foreframe.models.forecaster import Forecaster
from foreframe.models.series.limits import RECENT, traits_of, without_resets

MOST_VALUES = 30_000_000  # cases x targets x leads, at about 200 bytes each


def forecast_series(
    forecaster: Forecaster[Series, Cases],
    name: str,
    data: Series,
    cases: Cases,
    leads: tuple[int, ...],
    levels: tuple[float, ...],
    limits: tuple[float, float] | None,
) -> SeriesForecast:
    """Forecast each case at leads 1, 2, ..."""
    size = len(cases) * len(data.targets) * len(leads)
    if size > MOST_VALUES:
        raise InputError(
            f"{size:,} forecast values are more than the limit of {MOST_VALUES:,}; "
            "shorten the horizon or forecast fewer series at a time"
        )
    traits = traits_of(data, cases)
    knots = forecaster.predict(data, cases, leads, KNOTS).quantiles
    waiting = np.flatnonzero(traits.reset.any(axis=1))
    while len(waiting):
        now = waiting[np.unique(cases.series[waiting], return_index=True)[1]]
        mended = without_resets(data, cases[now], traits.reset[now])
        knots[now] = forecaster.predict(mended, cases[now], leads, KNOTS).quantiles
        waiting = np.setdiff1d(waiting, now)
    case, target = np.nonzero(traits.meter)
    knots[case, :, target] = np.maximum.accumulate(knots[case, :, target], axis=1)

    low, high = traits.floor, np.inf
    if limits is not None:
        low, high = np.maximum(np.where(traits.meter, low, -np.inf), limits[0]), limits[1]
    notes = data.notes
    if not traits.alive.all():
        dead = [
            f"{data.ids[cases.series[i]]}: {data.targets[j]}" for i, j in np.argwhere(~traits.alive)
        ]
        notes += (f"not forecast, with no reading in the last {RECENT:,} steps: {quoted(dead, 5)}",)
    return SeriesForecast(data, cases, knots, levels, low, high, traits.alive, name, notes)
