"""How well maps foretell where a threshold is passed: CSI, FSS and the Brier score.

Like the other errors they are kept as sums, so that any grouping of them adds up exactly.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral

import numpy as np

from foreframe.core.settings import is_number
from foreframe.errors import InputError
from foreframe.forecasts.grid import GridForecast
from foreframe.forecasts.grid_chances import chances_past

FSS_WINDOW = 9  # cells along a side
SCORES = {"csi": "CSI", "fss": "FSS", "brier": "Brier"}

_MOST_THRESHOLDS = 20


@dataclass(frozen=True)
class Thresholds:
    """The levels to score, and the side of the square in which FSS compares their shares."""

    levels: tuple[float, ...] = ()
    window: int = FSS_WINDOW

    @classmethod
    def of(cls, levels: Iterable[float] | float | None, window: int | None) -> "Thresholds":
        """A caller's choice, checked."""
        try:
            found = np.unique(np.array([] if levels is None else levels, dtype=float))
        except (TypeError, ValueError):
            found = np.array([np.nan])
        if not np.isfinite(found).all() or len(found) > _MOST_THRESHOLDS:
            raise InputError(
                f"thresholds are {str(levels)[:80]}; give up to {_MOST_THRESHOLDS} numbers, "
                "such as 1, 10"
            )
        if window is None:
            return cls(tuple(found.tolist()))
        if not len(found) or not is_number(window, Integral) or not 1 <= window <= 10_000:
            raise InputError(f"fss_window is {window}; give thresholds, and 1 to 10,000 cells")
        return cls(tuple(found.tolist()), int(window))

    def sums(self, forecast: GridForecast, truth: np.ndarray) -> np.ndarray:
        """(leads, channel, levels, SCORES, 2): the numerator and the denominator of each score.

        CSI and FSS judge the mean, and Brier the chances. Cells with no truth count in none.
        """
        sums = np.zeros((len(truth), truth.shape[-1], len(self.levels), len(SCORES), 2))
        for place, level in enumerate(self.levels):
            chances = chances_past(forecast, level, None)
            for lead, channel in np.ndindex(sums.shape[:2]):
                maps = (each[lead, ..., channel] for each in (forecast.mean, chances, truth))
                sums[lead, channel, place] = self._of_map(level, *maps)
        return sums

    def _of_map(
        self, level: float, mean: np.ndarray, chances: np.ndarray, truth: np.ndarray
    ) -> list[tuple[float, float]]:
        from scipy.ndimage import uniform_filter  # slow to import, and few backtests need it

        known = np.isfinite(mean) & np.isfinite(truth)
        said, seen = (known & (each > level) for each in (mean, truth))
        # FSS is defined with the threshold itself counted in, which at 0 would count every cell.
        reached = (said, seen) if level == 0 else (known & (x >= level) for x in (mean, truth))
        ours, theirs = (uniform_filter(x, self.window, float, "constant") for x in reached)
        return [
            ((said & seen).sum(), (said | seen).sum()),
            (2 * np.vdot(ours, theirs), np.vdot(ours, ours) + np.vdot(theirs, theirs)),
            (np.square(chances[known] - seen[known], dtype=float).sum(), known.sum()),
        ]

    def columns(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        """(..., levels, SCORES, 2) as columns such as `csi_10`; NaN where nothing passed."""
        with np.errstate(invalid="ignore"):
            scores = sums[..., 0] / sums[..., 1]
        return {
            f"{name}_{level:.12g}": scores[..., place, kind]
            for place, level in enumerate(self.levels)
            for kind, name in enumerate(SCORES)
        }
