"""What the exporter needs to know of a model."""

from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from foreframe.core.bounds import OFTEN

Arrays = dict[str, np.ndarray]


class Graph(nn.Module, ABC):
    """A network with all that belongs inside the file. It gives `forecast` and `quantiles`."""

    free_axes: ClassVar[dict[str, dict[int, str]]] = {}
    """Besides the batch: the axes of each input whose length may vary, with a name for it."""

    optional: ClassVar[dict[str, tuple[str, float]]] = {}
    """Inputs that may be left out: the input whose shape each then has, and its value."""

    stepped_quantiles: ClassVar[bool] = False
    """Whether a rounding error in the forecast can make its quantiles jump."""

    levels: tuple[float, ...]

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network: Any = deepcopy(network).cpu().requires_grad_(False)
        if any(weights.dtype != torch.float32 for weights in self.network.parameters()):
            self.network.float()

    @abstractmethod
    def simulated(self, batch: int, rng: np.random.Generator) -> Arrays:
        """Inputs to trace and to check the graph with, the raw values first."""

    @abstractmethod
    def inputs_of(self, data: Any) -> Arrays:
        """The inputs that forecast from the end of this data."""

    @abstractmethod
    def spread(self, inputs: Arrays) -> np.ndarray:
        """The scale of these inputs, to broadcast against `forecast`."""

    @abstractmethod
    def described(self) -> dict[str, str]:
        """Every input that such a model may have, and the outputs, in words."""


def floored(values: Tensor, recent: Tensor, axes: tuple[int, ...]) -> Tensor:
    """A floor of zero where `recent` was never negative, and is whole or often zero."""

    def count(marks: Tensor) -> Tensor:
        return marks.long().sum(axes, keepdim=True)

    whole = count(recent > recent.floor()) == 0
    often_zero = count(recent == 0) >= OFTEN * count(recent == recent)
    return torch.where((count(recent < 0) == 0) & (whole | often_zero) & (values < 0), 0, values)
