"""Running any grid forecaster within the limits that the data or the user sets."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from foreframe.core.quantiles import KNOTS
from foreframe.data.grid import Grid
from foreframe.errors import InputError, quoted
from foreframe.forecasts.grid import GridForecast
from foreframe.forecasts.grid_members import MOST_VALUES, CellDistributions
from foreframe.models.forecaster import Forecaster
from foreframe.models.grids.limits import implied_limits

_MOST_NAMED = 5
_BATCH_VALUES = 2**24
_KEPT_KNOTS = 2**25  # a single forecast works out this many at once, in case paths are asked for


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
    values = len(leads) * int(np.prod(data.shape[1:]))
    _require_few(values * (1 + len(levels)))
    targets = forecaster.outputs or data.targets
    channels = [data.targets.index(target) for target in targets]
    with_knots = len(origins) == 1 and values * len(KNOTS) <= _KEPT_KNOTS
    asked = tuple(sorted({*levels, *KNOTS})) if with_knots else levels
    count, implied = (
        max(1, _BATCH_VALUES // values // (1 + len(asked))),
        implied_limits(data, origins),
    )
    for some in np.split(origins, range(count, len(origins), count)):
        prediction = forecaster.predict(data, some, leads, asked)
        for origin, mean, quantiles in zip(
            some.tolist(), prediction.point, prediction.quantiles, strict=True
        ):
            low, high, unseen = (each[..., channels] for each in next(implied))
            if unseen.all():
                notes = ["no frame before the forecast has a reading"]
            elif limits is None:
                notes = _notes(targets, low, high)
            else:
                notes = []
            if limits is not None:
                low[:], high[:] = limits
            mean[:, unseen] = quantiles[:, unseen] = np.nan
            knots = partial(_knots, forecaster, data, origin, leads, unseen)
            if with_knots:
                knots = partial(np.asarray, _at_levels(quantiles, asked, KNOTS))
                quantiles = _at_levels(quantiles, asked, levels)
            low, high = low.astype(mean.dtype), high.astype(mean.dtype)
            np.clip(mean, low, high, out=mean)
            np.clip(quantiles, low[:, None], high[:, None], out=quantiles)
            cells = CellDistributions(knots, low, high, partial(_shifts, data, origin, leads))
            maps, said = (mean, quantiles), (*data.notes, *notes)
            yield GridForecast(data, origin, targets, leads, levels, *maps, name, said, cells)


def _require_few(values: int) -> None:
    if values > MOST_VALUES:
        raise InputError(
            f"{values:,} forecast values are more than the limit of {MOST_VALUES:,}; "
            "ask for fewer leads or quantiles"
        )


def _notes(targets: tuple[str, ...], low: np.ndarray, high: np.ndarray) -> list[str]:
    """Name each implied limit. Even one that no quantile reaches makes a chance exactly 0."""
    notes = []
    for floor in np.unique(low[low > -np.inf]):
        names = quoted(np.array(targets)[low == floor], _MOST_NAMED)
        notes.append(f"{names}: kept from going below {floor:g}, as no reading has")
    if (high < np.inf).any():
        names = quoted(np.array(targets)[high < np.inf], _MOST_NAMED)
        notes.append(f"{names}: kept from going above 100, as a relative humidity")
    return [f"{note}; pass bounds to set other limits" for note in notes]


def _at_levels(
    quantiles: np.ndarray, held: tuple[float, ...], wanted: tuple[float, ...]
) -> np.ndarray:
    return quantiles[..., [held.index(level) for level in wanted]]


def _knots(
    forecaster: Forecaster[Grid, np.ndarray],
    data: Grid,
    origin: int,
    leads: tuple[int, ...],
    unseen: np.ndarray,
) -> np.ndarray:
    _require_few(len(leads) * unseen.size * (1 + len(KNOTS)))
    knots: np.ndarray = forecaster.predict(data, np.array([origin]), leads, KNOTS).quantiles[0]
    knots[:, unseen] = np.nan
    return knots


def _shifts(data: Grid, origin: int, leads: tuple[int, ...]) -> np.ndarray | None:
    from foreframe.models.swin.motion import FLOW_FRAMES, cell_shifts  # these load torch
    from foreframe.models.swin.planning import follows_flow

    if not follows_flow(data, origin):
        return None
    return cell_shifts(data.window(origin, range(-FLOW_FRAMES, 0)), leads)
