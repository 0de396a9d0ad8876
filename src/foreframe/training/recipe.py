"""What a model hands to the training loop: its task and its recipe."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from torch import Tensor, nn
from torch.optim import Optimizer

from foreframe.training.devices import Precision

Batch = dict[str, Tensor]


class Task(Protocol):
    """A network with its examples and its loss. The loop moves batches to the device."""

    @property
    def network(self) -> nn.Module: ...

    def batch(self, rng: np.random.Generator) -> Batch:
        """Training examples, drawn with `rng` alone, so that a run can repeat and resume."""

    def loss(self, batch: Batch, share: float) -> Tensor:
        """The mean training loss, when this share of the run is done."""

    def validation(self) -> Iterable[Batch]:
        """Examples later in time than all training ones; the same on every call, or none."""

    def score(self, batch: Batch) -> tuple[float, float]:
        """The summed validation error and the count that it is summed over."""


@dataclass(frozen=True)
class Recipe:
    """How to optimise a task."""

    optimizers: Callable[[nn.Module], Sequence[Optimizer]]
    rate: Literal["cosine", "constant", "plateau"] = "cosine"
    warmup: float = 0.03  # share of the run
    plateau: int = 5  # validations without gain before the `plateau` rate halves
    clip_norm: float | None = 1.0
    clip_value: float | None = None
    accumulate: int = 1  # batches in each step
    average: float | None = None  # decay of the moving average of weights to validate and keep
    precision: Precision = "auto"
    most_steps: int | None = None  # ends a timed run sooner, where more would only overfit
    validations: int = 20  # spread evenly over the run
    steps_between: int = 1  # validations, at least, in a run of `steps`
    patience: int | None = 6  # validations without gain before the run stops
    earliest_stop: float = 0.0  # share of the run before which it never stops
    forget_early: bool = False  # weights from before `earliest_stop` cannot be the ones kept
    keep_initial: bool = False  # let the starting weights win if nothing beats them
    reserve: float = 1.0  # time left to the caller after the loop, in validation passes

    def rate_factor(self, share: float, halvings: int) -> float:
        """The learning rate, as a part of its peak."""
        rising = min(1.0, 0.05 + share / self.warmup) if self.warmup else 1.0
        falling = 0.51 + 0.49 * math.cos(math.pi * share) if self.rate == "cosine" else 1.0
        return rising * falling * 0.5**halvings
