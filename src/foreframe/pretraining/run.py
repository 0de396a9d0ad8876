"""The run that makes the bundled weights."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from foreframe.models.decoder.network import Decoder, DecoderConfig
from foreframe.models.decoder.pinball import examples, optimizers, quantiles_for, window_losses
from foreframe.pretraining.generator import problems
from foreframe.training.budget import Budget, History
from foreframe.training.devices import seeded
from foreframe.training.loop import train
from foreframe.training.recipe import Batch, Recipe

STEPS, SEED = 16_000, 0  # of the bundled weights
SERIES = {384: 13, 1024: 10, 2048: 7, 4096: 2}  # in each batch, by length of context
_VALIDATION_BATCHES = 16


class Pretraining:
    """Fresh simulated series at every step, so that nothing can be learned by heart."""

    def __init__(self, network: Decoder) -> None:
        self.network = network

    def batch(self, rng: np.random.Generator) -> Batch:
        groups = [examples(problems(rng, context, count)) for context, count in SERIES.items()]
        return {name: torch.cat([group[name] for group in groups]) for name in groups[0]}

    def loss(self, batch: Batch, share: float) -> Tensor:
        return window_losses(quantiles_for(self.network, batch), batch).mean()

    @cached_property
    def _held_out(self) -> list[Batch]:
        return [
            self.batch(np.random.default_rng(place))
            for place in range(10**6, 10**6 + _VALIDATION_BATCHES)
        ]

    def validation(self) -> Iterator[Batch]:
        return iter(self._held_out)

    def score(self, batch: Batch) -> tuple[float, float]:
        return self.loss(batch, 1.0).item(), 1.0


def pretrain(budget: Budget) -> tuple[Decoder, History]:
    """A decoder trained from random weights, on simulated series alone."""
    with seeded(budget.seed):
        network = Decoder(DecoderConfig())
    recipe = Recipe(partial(optimizers, rate=3e-3, decay=0.03), average=0.999, patience=None)
    return network, train(Pretraining(network), recipe, budget)
