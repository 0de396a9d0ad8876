"""What backtests of series and of grids have in common."""

from dataclasses import dataclass
from numbers import Integral
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from foreframe.errors import InputError

Forecast = TypeVar("Forecast", covariant=True)

_MOST_DEFAULT_WINDOWS = 20


@dataclass(frozen=True)
class Outcome(Generic[Forecast]):
    """One model's errors as sums of `metrics.TERMS`, grouped three ways."""

    by_lead: np.ndarray
    by_window: np.ndarray
    by_part: np.ndarray
    parts: pd.Index  # series and targets, or channels
    forecast: Forecast  # every window of series; the last window of a grid


def count_windows(asked: int | None, possible: int, steps: int, horizon: int) -> int:
    """The windows to score: as asked, or else what fits into the newest fifth of the data."""
    if possible < 1:
        raise InputError(
            f"{steps:,} steps are too few to backtest a horizon of {horizon}; shorten the horizon"
        )
    if asked is None:
        return int(np.clip(steps // 5 // horizon, 1, min(possible, _MOST_DEFAULT_WINDOWS)))
    if not isinstance(asked, Integral) or not 1 <= asked <= possible:
        raise InputError(
            f"the data has room for 1 to {possible:,} windows of {horizon} steps, not {asked}; "
            "change --windows or the horizon"
        )
    return int(asked)
