"""What the graphs of map models share. Windows are laid out for one size of map."""

import numpy as np
import torch
from torch import Tensor, nn

from foreframe.core.bounds import OFTEN
from foreframe.core.quantiles import DECILES
from foreframe.models.grids.limits import PILE
from foreframe.models.onnx.graph import Arrays, Graph

_MAPS = (1, 2, 3)  # time, y and x


class MapGraph(Graph):
    """Takes `frames`, and gives each cell's mean and deciles."""

    levels = DECILES
    unbounded: tuple[bool, ...] = (False,)  # for each channel that is forecast: it has no floor

    def __init__(self, network: nn.Module, size: tuple[int, int]) -> None:
        super().__init__(network)
        self.size = size

    def spread(self, inputs: Arrays) -> np.ndarray:
        frames = inputs["frames"]
        return np.asarray(np.nanstd(frames, axis=(0, *_MAPS)) + 1e-12 * np.nanmax(np.abs(frames)))

    def described(self) -> dict[str, str]:
        return {
            "frames": "(batch, time, y, x, channel) the latest maps, oldest first, in the data's "
            "units, NaN where missing.",
            "static": "(batch, y, x, layers) the static layers, raw, in the order of covariates.",
            "forecast": "(batch, leads, y, x, channel) the mean, in the data's units; NaN "
            "where no input has a reading.",
            "quantiles": "(batch, leads, y, x, channel, levels).",
        }

    def maps_like(
        self, shape: tuple[int, ...], level: np.ndarray, unit: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """(*shape, y, x, channel) simulated values about a level, with a few gaps."""
        values = level + unit * rng.normal(size=(*shape, *self.size, len(level)))
        values.reshape(-1, len(level))[3::37] = np.nan
        return np.asarray(values)

    def confined(self, mean: Tensor, quantiles: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
        """`models.grids.limits` in exportable operators, going by the maps that were `seen`."""

        def count(marks: Tensor) -> Tensor:
            return marks.long().sum(_MAPS, keepdim=True)

        known = seen == seen
        least = torch.where(known, seen, torch.inf).amin(_MAPS, keepdim=True)
        following = torch.where(seen > least, seen, torch.inf).amin(_MAPS, keepdim=True)
        ties, above = count(seen == least), count(seen > least)
        piled = (above > 0) & (ties > OFTEN * above) & (ties > PILE * count(seen == following))
        floor = torch.where(piled, least, torch.where(least >= 0, 0.0, -torch.inf))
        floor = torch.where(torch.tensor(self.unbounded), -torch.inf, floor)
        blank = known.long().sum(1, keepdim=True) == 0
        return (
            torch.where(blank, torch.nan, torch.maximum(mean, floor)),
            torch.where(blank[..., None], torch.nan, torch.maximum(quantiles, floor[..., None])),
        )
