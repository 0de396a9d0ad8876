"""The decoder forecasts each target by itself, so its unit of work is one target of one case."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foreframe.data.series import Cases, Series

CONTEXTS = (384, 512, 768, 1024, 1536, 2048, 3072, 4096)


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

    def contexts(self) -> np.ndarray:
        """The shortest context that holds each history; padding changes no forecast."""
        return np.take(CONTEXTS, np.searchsorted(CONTEXTS, self.cases.origins), mode="clip")

    def batches(self, steps: int, overhead: int) -> Iterator[np.ndarray]:
        """Places of rows with equal contexts, which with `overhead` each come to about `steps`."""
        contexts = self.contexts()
        for context in np.unique(contexts):
            places, size = (
                np.flatnonzero(contexts == context),
                max(steps // (context + overhead), 1),
            )
            yield from np.split(places, range(size, len(places), size))

    def read(self, data: Series, steps: np.ndarray) -> np.ndarray:
        """(rows, steps): the values these many steps from each origin; NaN outside the history."""
        series = self.cases.series[:, None]
        positions, lengths = self.cases.origins[:, None] + steps, data.lengths[series]
        inside = np.clip(positions, 0, np.maximum(lengths - 1, 0))
        values = data.values[data.offsets[series] + inside, self.targets[:, None]]
        return np.where((positions == inside) & (lengths > 0), values, np.nan)
