"""Running any grid forecaster within the limits that the data or the user sets."""

import numpy as np

from foreframe.bounds import natural_floor
from foreframe.errors import InputError
from foreframe.forecaster import Forecaster
from foreframe.grids.data import Grid
from foreframe.grids.forecast import GridForecast

MOST_VALUES = 1_000_000_000  # leads x cells x channels x (1 + levels)

_RECENT = 12  # frames that say whether a channel is a count or an amount


def forecast_grid(
    forecaster: Forecaster[Grid, np.ndarray],
    name: str,
    data: Grid,
    origin: int,
    leads: tuple[int, ...],
    levels: tuple[float, ...],
    limits: tuple[float, float] | None,
) -> GridForecast:
    """Forecast from one origin."""
    size = len(leads) * int(np.prod(data.shape[1:])) * (1 + len(levels))
    if size > MOST_VALUES:
        raise InputError(
            f"{size:,} forecast values are more than the limit of {MOST_VALUES:,}; "
            "ask for fewer leads or quantiles"
        )
    prediction = forecaster.predict(data, np.array([origin]), leads, levels)
    mean, quantiles = prediction.point[0], prediction.quantiles[0]
    targets: tuple[str, ...] = getattr(forecaster, "outputs", data.targets)
    if limits is None:
        recent = data.window(origin, range(-_RECENT, 0))
        low, high = natural_floor(recent, axis=(0, 1, 2))[channels_of(data, targets)], np.inf
    else:
        low, high = np.full(len(targets), limits[0]), limits[1]
    np.clip(mean, low.astype(mean.dtype), high, out=mean)
    np.clip(quantiles, low.astype(mean.dtype)[:, None], high, out=quantiles)
    return GridForecast(data, origin, targets, leads, levels, mean, quantiles, name, data.notes)


def channels_of(data: Grid, targets: tuple[str, ...]) -> list[int]:
    """Where the forecast channels are among the grid's."""
    return [data.targets.index(target) for target in targets]
