"""The other series of a table, as they were known at each origin."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from foreframe.data.series import Cases, Covariate, Series
from foreframe.models.decoder.effects.leading import COMPARED
from foreframe.models.decoder.effects.partners import INDICATORS, MOST_COMPARED, Partners
from foreframe.models.decoder.effects.pooling import Pooled
from foreframe.models.decoder.effects.stretch import Stretch, may_multiply
from foreframe.models.decoder.rows import Windows
from foreframe.models.origins import steps_before

_MOST_POOLED, _LONGEST_POOLED = 60_000, 1024  # values in all, and steps of each series
_MOST_TIMES = 32  # at which the panel is studied; an origin between two takes the earlier


def study_times(data: Series, cases: Cases) -> tuple[np.ndarray, np.ndarray]:
    """The times at which to study the panel, and for each case the place of the last before it."""
    origins = data.times(cases, 0, 1)[:, 0]
    times = np.unique(origins)
    if len(times) > _MOST_TIMES:
        times = np.unique(np.sort(origins)[np.arange(_MOST_TIMES) * len(origins) // _MOST_TIMES])
    return times, np.searchsorted(times, origins, "right") - 1


@dataclass(frozen=True)
class Panel:
    """What the readings before one time say. Each part is worked out when it is first needed."""

    data: Series
    time: np.ndarray
    signed: np.ndarray  # (series, targets) those for which zero is no floor
    covariates: list[Covariate]  # known-future and static
    _pooled: dict[int, Pooled] = field(default_factory=dict)
    _partners: dict[int, Partners] = field(default_factory=dict)

    @cached_property
    def _origins(self) -> np.ndarray:
        """(series,) the position of the time in each."""
        return steps_before(self.data.clock, self.data.starts, self.time)

    def pooled(self, target: int) -> Pooled:
        """What the series learn together about one target, from a sample of their newest steps."""
        if target not in self._pooled:
            ends = np.minimum(self._origins, self.data.lengths)
            series = np.flatnonzero(ends > 1)
            self._pooled[target] = self._pool(Cases(series, ends[series]), target)
        return self._pooled[target]

    def _pool(self, cases: Cases, target: int) -> Pooled:
        if len(cases) < 2:
            return Pooled()
        back = int(min(np.quantile(cases.origins, 0.95, method="higher"), _LONGEST_POOLED))
        cases = cases[
            np.sort(np.random.default_rng(0).permutation(len(cases))[: _MOST_POOLED // back])
        ]
        sample = Stretch(self.data, Windows(cases, np.full(len(cases), target)), back, 0)
        return Pooled.of(
            sample, may_multiply(sample, sample.history(), self.signed), self.covariates
        )

    def indicators(self, rows: Windows, back: int) -> np.ndarray:
        """(rows, INDICATORS, back): what each row's partners did before its origin."""
        data, found = self.data, np.empty((len(rows), INDICATORS, back))
        count = len(data) * len(data.targets)
        size = -(-count // -(-count // MOST_COMPARED))  # blocks of about equal size
        blocks, members = np.divmod(rows.cases.series * len(data.targets) + rows.targets, size)
        later = rows.cases.origins - self._origins[rows.cases.series]
        for row, block in enumerate(blocks.tolist()):
            if block not in self._partners:
                numbers = np.arange(block * size, min((block + 1) * size, count))
                compared = Windows.numbered(
                    data, Cases(np.arange(len(data)), self._origins), numbers
                )
                steps = int(np.clip(compared.cases.origins.max(), 4, COMPARED))
                self._partners[block] = Partners.of(Stretch(data, compared, steps, 0))
            found[row] = self._partners[block].indicators(data, members[row], later[row], back)
        return found
