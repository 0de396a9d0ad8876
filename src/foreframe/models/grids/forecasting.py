"""Running any grid forecaster within the limits that the data or the user sets."""

from collections.abc import Iterator

import numpy as np

from foreframe.core.bounds import natural_floor
from foreframe.data.grid import Grid
from foreframe.errors import InputError
from foreframe.forecasts.grid import GridForecast
from foreframe.models.forecaster import Forecaster

MOST_VALUES = 1_000_000_000  # leads x cells x channels x (1 + levels)

_BATCH_VALUES = 2**24
_RECENT = 12  # frames that say whether a channel is a count or an amount


def forecast_grid(
    forecaster: Forecaster[Grid, np.ndarray],
    name: str,
    data: Grid,
    origins: np.ndarray,
    leads: tuple[int, ...],
    levels: tuple[float, ...],
    limits: tuple[float, float] | None,
) -> Iterator[GridForecast]:
    """Forecast from each origin. Those of small maps are taken together."""
    size = len(leads) * int(np.prod(data.shape[1:])) * (1 + len(levels))
    if size > MOST_VALUES:
        raise InputError(
            f"{size:,} forecast values are more than the limit of {MOST_VALUES:,}; "
            "ask for fewer leads or quantiles"
        )
    targets, count = forecaster.outputs or data.targets, max(1, _BATCH_VALUES // size)
    for some in np.split(origins, range(count, len(origins), count)):
        prediction = forecaster.predict(data, some, leads, levels)
        for origin, *maps in zip(
            some.tolist(), prediction.point, prediction.quantiles, strict=True
        ):
            forecast = GridForecast(
                data, origin, targets, leads, levels, maps[0], maps[1], name, data.notes
            )
            _confine(forecast, limits)
            yield forecast


def _confine(forecast: GridForecast, limits: tuple[float, float] | None) -> None:
    mean, quantiles = forecast.mean, forecast.quantiles
    if limits is None:
        recent = forecast.data.window(forecast.origin, range(-_RECENT, 0))
        low, high = natural_floor(recent, axis=(0, 1, 2))[forecast.channels], np.inf
    else:
        low, high = np.full(len(forecast.targets), limits[0]), limits[1]
    np.clip(mean, low.astype(mean.dtype), high, out=mean)
    np.clip(quantiles, low.astype(mean.dtype)[:, None], high, out=quantiles)
