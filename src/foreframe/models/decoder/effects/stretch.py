"""The steps around each origin over which effects are found."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foreframe.core.calendar import DAY, MONDAY, season
from foreframe.data.series import Covariate, Series
from foreframe.models.decoder.cycles import LONGEST_CALENDAR_STEP
from foreframe.models.decoder.rows import Windows

_SAME = 1e-11  # of a column's size: what rounding may leave between equal values of a sine
_TURNS = 3  # of a cycle, after its first


@dataclass(frozen=True)
class Stretch:
    """`back` steps before the origin of each row, and `ahead` steps from it on."""

    data: Series
    rows: Windows
    back: int
    ahead: int

    def __getitem__(self, chosen: np.ndarray) -> "Stretch":
        return Stretch(self.data, self.rows[chosen], self.back, self.ahead)

    @property
    def period(self) -> int:
        """The day in steps, or for days the week; 1 for other steps."""
        step = self.data.clock.seconds
        return season(step) if 60 <= step <= LONGEST_CALENDAR_STEP else 1

    def history(self) -> np.ndarray:
        """(rows, back) values of the targets."""
        return self.rows.history(self.data, self.back)

    def covariate(self, name: str) -> Covariate:
        """The data's covariate of this name."""
        return next(each for each in self.data.covariates if each.name == name)

    def column(self, name: str) -> np.ndarray:
        """(rows, back + ahead) if it is known ahead, (rows, back) if past, else (rows, 1)."""
        data, cases, covariate = self.data, self.rows.cases, self.covariate(name)
        if covariate.role == "static":
            return covariate.values[cases.series, None]
        stop = self.ahead * (covariate.role == "future")
        return data.window(covariate.values, cases, -self.back, stop, data.sizes)

    def news(self, name: str) -> np.ndarray:
        """A known-future `column`, but NaN in rows where it only repeats each day or each week.

        Given a few turns, the hour or the weekday tells nothing that the series does not show.
        """
        column, step = self.column(name), self.data.clock.seconds
        slack = _SAME * np.fmax.reduce(np.abs(column), 1, keepdims=True)
        repeats = np.zeros(len(column), bool)
        for cycle in (self.period, 7 * self.period)[: 1 + (step < DAY)]:
            changes = np.abs(column[:, cycle:] - column[:, :-cycle])
            # Summer time shifts the clock against the steps.
            changes[self.wall[:, cycle:] - self.wall[:, :-cycle] != cycle * step] = np.nan
            turns = np.isfinite(changes[:, : max(self.back - cycle, 0)]).sum(1) / cycle
            repeats |= (turns >= _TURNS) & ~(changes > slack).any(1)
        return np.where(repeats[:, None], np.nan, column)

    @cached_property
    def local(self) -> np.ndarray:
        """(rows, back + ahead) times on the local clock."""
        return self.data.clock.local(self.data.times(self.rows.cases, -self.back, self.ahead))

    @cached_property
    def wall(self) -> np.ndarray:
        """Those as seconds since a Monday's midnight; step numbers if the data has no times."""
        if self.data.clock.freq is None:
            return self.local.astype(float)
        return np.asarray((self.local - MONDAY).astype(np.int64) / 1e6)


def may_multiply(stretch: Stretch, values: np.ndarray, signed: np.ndarray) -> np.ndarray:
    """(rows,) whose values were never negative, and are not among (series, targets) `signed`."""
    return np.asarray(
        ~(values < 0).any(1) & ~signed[stretch.rows.cases.series, stretch.rows.targets]
    )
