"""The values that each forecast of a series can take."""

from dataclasses import dataclass, fields

import numpy as np

_LEAST_SPREAD = 0.02  # of the far tails, as a share of the readings' range


def least_spread(extent: np.ndarray, last: np.ndarray) -> np.ndarray:
    """For `chance_above`: from the range of the readings or, if they never moved, their size."""
    return _LEAST_SPREAD * np.where(extent > 0, extent, np.fmax(np.abs(last), 1))


@dataclass(frozen=True)
class SeriesLimits:
    """From `bounds`, or from each history. Arrays are (cases, targets) unless marked."""

    low: np.ndarray  # minus infinity for no floor
    high: np.ndarray  # infinity for no ceiling
    start: np.ndarray  # a meter's last reading, which it does not fall below; else minus infinity
    restarts: np.ndarray  # (cases, leads, targets) true where a counter begins again from zero
    circular: np.ndarray  # true for a direction in degrees
    whole: np.ndarray  # true where every reading was a whole number
    least_spread: np.ndarray  # that the far tails of a chance have; see `chance_above`

    def __getitem__(self, cases: slice | np.ndarray) -> "SeriesLimits":
        return SeriesLimits(*(getattr(self, one.name)[cases] for one in fields(self)))

    @property
    def meter(self) -> np.ndarray:
        """True where the values only rise, from one restart to the next."""
        return np.asarray(self.start > -np.inf)

    @property
    def counted(self) -> np.ndarray:
        """True for counts: whole numbers from zero up, between limits that are whole too."""
        whole_limits = (np.floor(self.low) == self.low) & (np.floor(self.high) == self.high)
        return np.asarray(self.whole & (self.low >= 0) & whole_limits)

    def floors(self) -> np.ndarray:
        """The lowest value at each step, to broadcast against (cases, leads, targets)."""
        first = np.maximum(self.low, self.start)[:, None]
        if not self.restarts.any():
            return np.asarray(first)
        return np.where(np.logical_or.accumulate(self.restarts, axis=1), self.low[:, None], first)

    def clip(self, values: np.ndarray) -> None:
        """Move (cases, leads, targets, any) values within the floors and ceilings, in place."""
        np.clip(values, self.floors()[..., None], self.high[:, None, :, None], out=values)

    def keep_rising(self, values: np.ndarray) -> None:
        """Sort each meter's (cases, leads, targets, any) values between restarts, in place.

        Unlike a running maximum, sorting does not push the values up on average.
        """
        restarting = self.restarts.any(axis=1)
        case, target = np.nonzero(self.meter & ~restarting)
        values[case, :, target] = np.sort(values[case, :, target], axis=1)
        for one, column in np.argwhere(self.meter & restarting):
            edges = np.flatnonzero(self.restarts[one, :, column])
            for period in np.split(values[one, :, column], edges):
                period.sort(axis=0)
