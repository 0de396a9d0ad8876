"""A caller's own function, scored in a backtest beside the models."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foreframe.core.quantiles import DECILES, KNOTS, interpolate
from foreframe.errors import InputError
from foreframe.forecasts.series import SeriesForecast

# From one target's history and the horizon, to (horizon,) forecasts or (horizon, 9) deciles.
Rival = Callable[[pd.Series, int], ArrayLike]


def name_of(rival: Rival) -> str:
    """What the scores call it."""
    return str(getattr(rival, "__name__", type(rival).__name__)).strip("<>")


def rival_forecast(
    rival: Rival, name: str, like: SeriesForecast, bounds: tuple[float, float] | None
) -> SeriesForecast:
    """The function's forecasts of the steps that `like` has, changed by nothing but `bounds`."""
    data, deciles = like.data, np.zeros((*like.absent.shape, len(DECILES)))
    for case, (series, origin) in enumerate(
        zip(like.cases.series, like.cases.origins, strict=True)
    ):
        times = data.clock.index(data.clock.advance(data.starts[series], np.arange(origin)))
        for target in np.flatnonzero(like.made[case]).tolist():
            # A copy, through which the function can neither see later readings nor change any.
            values = data.values[data.offsets[series] :][:origin, target].copy()
            history = pd.Series(values, times.rename("time"), name=data.targets[target])
            history.attrs["id"] = data.id_table.index[series]
            where = f"{name} forecast {data.label(series, target)} after {times[-1]}"
            try:
                answer = rival(history, like.horizon)
            except Exception as error:
                error.add_note(f"raised while {where}")
                raise
            deciles[case, :, target] = _deciles(answer, like.given[case, :, target], where)
    low, high = (np.full(like.made.shape, side) for side in bounds or (-np.inf, np.inf))
    limits = replace(like.limits, low=low, high=high, start=np.full_like(low, -np.inf))
    knots, calm = interpolate(deciles, DECILES, KNOTS), np.zeros_like(like.made)
    plain = f"{name} gives no quantiles, so its intervals have no width"
    notes = (plain,) * bool((deciles[..., 0] == deciles[..., -1]).all())
    return replace(like, knots=knots, limits=limits, surprised=calm, model=name, notes=notes)


def _deciles(answer: ArrayLike, given: np.ndarray, where: str) -> np.ndarray:
    """(leads, 1 or 9) numbers in order. A gap at a `given` lead would dodge its score."""
    horizon = len(given)
    wanted = f"return {horizon} numbers, or {horizon} rows of the {len(DECILES)} deciles"
    try:
        values = np.asarray(answer, float)
    except (TypeError, ValueError):
        raise InputError(f"when {where}, it gave something other than numbers; {wanted}") from None
    if values.shape not in ((horizon,), (horizon, 1), (horizon, len(DECILES))):
        raise InputError(f"when {where}, it gave the shape {values.shape}; {wanted}")
    values = values.reshape(horizon, -1)
    if not np.isfinite(values[given]).all():
        raise InputError(
            f"when {where}, it gave NaN or infinity; fill or skip the gaps in its history"
        )
    return np.sort(np.where(given[:, None], values, 0), axis=1)
