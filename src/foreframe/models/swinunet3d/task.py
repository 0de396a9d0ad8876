"""Windows of a grid and the loss on them, for the training loop."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from torch import Tensor, nn

from foreframe.data.grid import Grid
from foreframe.models.grids.windows import Split, random_windows, spread_windows
from foreframe.models.swinunet3d.examples import Examples, Mirror, run_network
from foreframe.models.swinunet3d.flips import Flips
from foreframe.training.losses import Loss, summed_loss
from foreframe.training.recipe import Batch


@dataclass(frozen=True)
class MapTask:
    """Training examples come from `split.past` alone."""

    network: nn.Module
    data: Grid
    split: Split
    examples: Examples
    size: tuple[int, int]  # of a crop
    per_pass: int  # windows
    validation_passes: int
    flips: tuple[Flips, Flips] | None  # of the frames and of the static layers
    criterion: Loss

    def batch(self, rng: np.random.Generator) -> Batch:
        past = self.split.past
        windows = random_windows(past, self.split.training, self.size, self.per_pass, rng)
        mirror = None if self.flips is None else Mirror(*self.flips, rng)
        return self.examples.batch(past, windows, truth=True, mirror=mirror)

    def loss(self, batch: Batch, share: float) -> Tensor:
        total, count = self._summed(batch)
        return total / count.clamp(min=1)

    def validation(self) -> Iterator[Batch]:
        most = self.per_pass * self.validation_passes
        windows = spread_windows(self.data, self.split.validation, self.size, most)
        for first in range(0, len(windows), self.per_pass):
            yield self.examples.batch(self.data, windows[first : first + self.per_pass], truth=True)

    def score(self, batch: Batch) -> tuple[float, float]:
        total, count = self._summed(batch)
        return total.item(), count.item()

    def _summed(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return summed_loss(self.criterion, run_network(self.network, batch), batch["truth"])
