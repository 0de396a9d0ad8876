"""Forecasting a direction: the circle is cut open where the readings go least, and closed after."""

import numpy as np

from foreframe.core.circle import TURN, unwrapped
from foreframe.core.quantiles import MEDIAN
from foreframe.models.series.histories import RECENT

_CUTS = np.arange(0, TURN, 10)
_MEMORY = 6  # steps after which a reading counts half


def cut_open(history: np.ndarray) -> None:
    """Rewrite degrees, in place, so that they seldom jump by a turn: 350, 10 becomes -10, 10."""
    newest = history[~np.isnan(history)][::-1][:RECENT]
    closeness = np.exp(3 * np.cos(np.radians(_CUTS[:, None] - newest)))
    cut = _CUTS[np.argmin(closeness @ (1 / (_MEMORY + np.arange(len(newest)))))]
    history[:] = unwrapped(history, cut + TURN / 2)


def close(knots: np.ndarray) -> np.ndarray:
    """(..., KNOTS) quantiles with the median from 0 to 360, and the rest in order around it."""
    median = knots[..., MEDIAN, None]
    return np.asarray(median % TURN + np.clip(knots - median, -TURN / 2, TURN / 2))
