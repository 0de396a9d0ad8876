"""What backtests of series and of grids have in common."""

from dataclasses import dataclass, field
from numbers import Integral
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from foreframe.core import metrics
from foreframe.core.settings import is_number
from foreframe.core.wording import counted
from foreframe.errors import InputError

Forecast = TypeVar("Forecast", covariant=True)

INTERVALS = (0.8, 0.6, 0.4, 0.2)  # the central ones that the deciles bound

_DEFAULT_WINDOWS, _DEFAULT_OVERLAPPING = 20, 200  # at most


@dataclass(frozen=True)
class ModelScores(Generic[Forecast]):
    """One model's errors as sums of `metrics.TERMS`, grouped three ways."""

    by_lead: np.ndarray
    by_window: np.ndarray
    by_part: np.ndarray
    parts: pd.Index  # series and targets, or channels
    forecast: Forecast  # every window of series; the last window of a grid
    covered: np.ndarray  # (INTERVALS,) how many values lay inside each
    saw_windows: bool = field(default=False, kw_only=True)  # its fit reached into their times

    @property
    def totals(self) -> np.ndarray:
        """The sums over everything."""
        return np.asarray(self.by_lead.sum(axis=0))


def count_covered(truth: np.ndarray, deciles: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """For each of the `INTERVALS`, the values inside it, of those that `coverage` counts."""
    varied = terms[..., metrics.TERMS.index("varied")] > 0
    inside = (
        varied & (deciles[..., place] <= truth) & (truth <= deciles[..., -1 - place])
        for place in range(len(INTERVALS))
    )
    return np.array([np.count_nonzero(each) for each in inside])


def count_windows(asked: int | None, possible: int, steps: int, horizon: int, stride: int) -> int:
    """The windows to score: as asked, or else what fits into the newest fifth of the data.

    Overlapping windows cover the period that windows back to back would.
    """
    if possible < 1:
        raise InputError(
            f"with {counted(steps, 'step')}, there are too few to backtest a horizon of {horizon}; "
            "shorten the horizon"
        )
    if asked is None:
        period = min(steps // 5, _DEFAULT_WINDOWS * max(horizon, stride))
        most = _DEFAULT_OVERLAPPING if stride < horizon else _DEFAULT_WINDOWS
        return int(np.clip((period - horizon) // stride + 1, 1, min(possible, most)))
    if not is_number(asked, Integral) or not 1 <= asked <= possible:
        raise InputError(
            f"the data has room for {'1 to ' * (possible > 1)}{counted(possible, 'window')} of "
            f"{counted(horizon, 'step')}, not {asked}; change --windows or the horizon"
        )
    return int(asked)
