"""The decoder forecasts each target by itself, so its unit of work is one target of one case."""

from dataclasses import dataclass

import numpy as np

from foreframe.data.series import Cases, Series

_LENGTHS = np.sort(np.outer([32, 48], 2 ** np.arange(26)), axis=None)
_ONE_BY_ONE = 512  # steps from which copying each row is quicker than indexing them all


def padded(lengths: np.ndarray, most: int) -> np.ndarray:
    """Lengths rounded up to one of a few, so that rows can share a batch, and cut to `most`."""
    return np.minimum(_LENGTHS.take(np.searchsorted(_LENGTHS, lengths), mode="clip"), most)


@dataclass(frozen=True)
class Windows:
    """Cases, each with one of the targets."""

    cases: Cases
    targets: np.ndarray  # (cases,) int

    @classmethod
    def numbered(cls, data: Series, cases: Cases, numbers: np.ndarray | None = None) -> "Windows":
        """Some or all of the rows, counted through each case's targets in turn."""
        count = len(data.targets)
        places, targets = np.divmod(
            np.arange(len(cases) * count) if numbers is None else numbers, count
        )
        return cls(cases[places], targets)

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, chosen: slice | np.ndarray) -> "Windows":
        return Windows(self.cases[chosen], self.targets[chosen])

    def earlier(self, steps: np.ndarray | int) -> "Windows":
        """The same rows with origins that lie so many steps further back."""
        return Windows(Cases(self.cases.series, self.cases.origins - steps), self.targets)

    def history(self, data: Series, back: int) -> np.ndarray:
        """(rows, back): the values before each origin; NaN outside the history."""
        if back < _ONE_BY_ONE:
            return self.read(data, np.arange(-back, 0))
        values, series = np.full((len(self), back), np.nan), self.cases.series
        firsts = self.cases.origins - back
        edges = np.clip([firsts, self.cases.origins], 0, data.lengths[series]).T
        for row, (start, stop) in enumerate(edges.tolist()):
            if start < stop:
                own = data.values[data.offsets[series[row]] :, self.targets[row]]
                values[row, start - firsts[row] : stop - firsts[row]] = own[start:stop]
        return values

    def read(self, data: Series, steps: np.ndarray) -> np.ndarray:
        """(rows, steps): the values these many steps from each origin; NaN outside the history."""
        series = self.cases.series[:, None]
        positions, lengths = self.cases.origins[:, None] + steps, data.lengths[series]
        inside = np.clip(positions, 0, np.maximum(lengths - 1, 0))
        values = data.values[data.offsets[series] + inside, self.targets[:, None]]
        return np.where((positions == inside) & (lengths > 0), values, np.nan)
