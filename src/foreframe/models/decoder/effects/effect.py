"""An effect as something to take out of a history, and to put back into its forecast."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from torch import Tensor

from foreframe.core.quantiles import MEDIAN

Array = TypeVar("Array", np.ndarray, Tensor)

_LARGEST_LOG = 5.0  # no effect multiplies a series by more than about 150


@dataclass(frozen=True)
class Effect:
    """`series = factors * remainder + shifts`. Arrays are (rows, steps), and end at the last lead.

    A factor of zero leaves nothing of the remainder, so there the remainder is unknown.
    """

    factors: np.ndarray
    shifts: np.ndarray
    parts: dict[str, np.ndarray]  # by cause, in proportion to its share of the whole effect
    spreads: np.ndarray | None = None  # take the place of `factors` for distances from the median

    @classmethod
    def of(cls, parts: dict[str, np.ndarray], lifts: np.ndarray) -> "Effect":
        """From parts of `log(series + lift)`; or of the series itself where its lift is NaN."""
        total, adds = np.sum(list(parts.values()), 0, float), np.isnan(lifts)
        growth = np.expm1(np.where(adds, 0, total.clip(-_LARGEST_LOG, _LARGEST_LOG)))
        return cls(1 + growth, np.where(adds, total, lifts * growth), parts)

    def removed(self, values: np.ndarray) -> np.ndarray:
        """The remainder of values that begin at the effect's first step."""
        factors, shifts = (each[:, : values.shape[1]] for each in (self.factors, self.shifts))
        return np.asarray((values - shifts) / np.where(factors > 0, factors, np.nan))

    def last(self, steps: int) -> "Effect":
        """The effect at its last steps."""
        parts = {name: part[:, -steps:] for name, part in self.parts.items()}
        spreads = self.factors if self.spreads is None else self.spreads
        return Effect(self.factors[:, -steps:], self.shifts[:, -steps:], parts, spreads[:, -steps:])

    def shares(self, remainder: np.ndarray) -> dict[str, np.ndarray]:
        """What each cause adds to this remainder, in the series' units."""
        total = np.sum(list(self.parts.values()), 0, float)
        unit = ((self.factors - 1) * remainder + self.shifts) / np.where(total == 0, 1, total)
        return {name: part * unit for name, part in self.parts.items()}


def combined(effects: list[Effect], shape: tuple[int, ...]) -> np.ndarray:
    """The factors, shifts and spreads at the last steps of effects taken out in this order."""
    factors, shifts, spreads = np.ones(shape), np.zeros(shape), np.ones(shape)
    for effect in (each.last(shape[1]) for each in effects):
        shifts += factors * effect.shifts
        factors, spreads = factors * effect.factors, spreads * np.asarray(effect.spreads)
    return np.stack([factors, shifts, spreads])


def restored(quantiles: Array, factors: Array, shifts: Array, spreads: Array) -> Array:
    """(rows, leads, KNOTS) quantiles of a remainder as those of its series."""
    median = quantiles[..., MEDIAN]
    return (factors * median + shifts)[..., None] + spreads[..., None] * (
        quantiles - median[..., None]
    )
