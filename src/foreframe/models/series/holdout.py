"""Splitting series in time: origins to train on, and later ones to validate on."""

from dataclasses import dataclass

import numpy as np

from foreframe.data.series import Cases, Series
from foreframe.errors import InputError

_SHARE = 0.15


@dataclass(frozen=True)
class Holdout:
    """The newest part of each series is kept from training."""

    training: Series
    validation: Cases  # origins in the whole data, spread evenly over the parts held out

    @classmethod
    def of(cls, data: Series, horizon: int, most_cases: int) -> "Holdout":
        """Hold out 15% of each series or a horizon, whichever is more, up to a third."""
        held = np.minimum(
            np.maximum((_SHARE * data.lengths).astype(int), horizon), data.lengths // 3
        )
        kept = data.lengths - held
        if kept.max() < 2:
            raise InputError("each series has one reading, too few to fit; forecast needs no fit")
        # Origins late in a part would score only the first leads.
        counts = np.where(held > 0, np.maximum(held - horizon // 2, 1), 0)
        chosen = np.linspace(0, counts.sum() - 1, min(most_cases, counts.sum())).astype(int)
        return cls(data.until(kept), numbered_cases(chosen, kept, counts))


def numbered_cases(numbers: np.ndarray, first: np.ndarray, counts: np.ndarray) -> Cases:
    """Pick from all origins, counted series by series: `counts[i]` of them from `first[i]` on."""
    ends = np.cumsum(counts)
    series = np.searchsorted(ends, numbers, side="right")
    return Cases(series, first[series] + numbers - (ends - counts)[series])
