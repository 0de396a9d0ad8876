"""What the graphs of map models share. Windows are laid out for one size of map."""

import numpy as np
from torch import Tensor, nn

from foreframe.core.quantiles import DECILES
from foreframe.models.onnx.graph import Arrays, Graph, floored

_MAPS = (1, 2, 3)  # time, y and x


class MapGraph(Graph):
    """Takes `frames`, and gives each cell's mean and deciles."""

    levels = DECILES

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
            "forecast": "(batch, leads, y, x, channel) the mean, in the data's units.",
            "quantiles": "(batch, leads, y, x, channel, levels).",
        }

    def maps_like(
        self, shape: tuple[int, ...], level: np.ndarray, unit: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """(*shape, y, x, channel) simulated values about a level, with a few gaps."""
        values = level + unit * rng.normal(size=(*shape, *self.size, len(level)))
        values.reshape(-1, len(level))[3::37] = np.nan
        return np.asarray(values)


def within_floor(mean: Tensor, quantiles: Tensor, frames: Tensor) -> tuple[Tensor, Tensor]:
    """The outputs, with counts and amounts kept from going below zero."""
    return floored(mean, frames, _MAPS), floored(quantiles, frames[..., None], _MAPS)
