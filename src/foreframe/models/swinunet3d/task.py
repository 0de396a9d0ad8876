"""Masked squared error on windows of a grid, for the training loop."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from foreframe.data.grid import Grid
from foreframe.errors import InputError
from foreframe.models.grids.windows import Split, random_windows, spread_windows
from foreframe.models.swinunet3d.examples import Examples, Mirror, run_network
from foreframe.models.swinunet3d.flips import Flips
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

    def batch(self, rng: np.random.Generator) -> Batch:
        past = self.split.past
        windows = random_windows(past, self.split.training, self.size, self.per_pass, rng)
        mirror = None if self.flips is None else Mirror(*self.flips, rng)
        return self.examples.batch(past, windows, truth=True, mirror=mirror)

    def loss(self, batch: Batch, share: float) -> Tensor:
        squares, count = self._squared_error(batch)
        return squares / count.clamp(min=1)

    def validation(self) -> Iterator[Batch]:
        most = self.per_pass * self.validation_passes
        windows = spread_windows(self.data, self.split.validation, self.size, most)
        for first in range(0, len(windows), self.per_pass):
            yield self.examples.batch(self.data, windows[first : first + self.per_pass], truth=True)

    def score(self, batch: Batch) -> tuple[float, float]:
        squares, count = self._squared_error(batch)
        return squares.item(), count.item()

    def _squared_error(self, batch: Batch) -> tuple[Tensor, Tensor]:
        forecast, truth = run_network(self.network, batch), batch["truth"]
        if forecast.shape != truth.shape:
            raise InputError(
                f"the network turns {tuple(batch['frames'].shape)} into {tuple(forecast.shape)}, "
                f"and must give {tuple(truth.shape)}: (batch, leads, y, x, channel)"
            )
        known = ~truth.isnan()
        return torch.where(known, forecast - truth, 0).square().sum(), known.sum()
