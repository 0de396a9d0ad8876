"""The run that makes the bundled weights."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import torch
from torch import Tensor

from foreframe.models.decoder.network import Decoder, DecoderConfig
from foreframe.models.decoder.pinball import examples, optimizers, quantiles_for, window_losses
from foreframe.pretraining.generator import Mix, problems
from foreframe.training.budget import Budget
from foreframe.training.devices import seeded
from foreframe.training.loop import train
from foreframe.training.recipe import Batch, Recipe
from foreframe.training.weights import weights_of, with_weights

_VALIDATION_BATCHES = 16


@dataclass(frozen=True)
class Stage:
    """One part of the run. Each starts from the weights of the one before, in half precision."""

    steps: int
    rate: float
    mix: Mix
    long_record: bool  # whether the layers for the candidates' long record learn
    pool: int | None = None  # batches that are simulated once and drawn again; None for all fresh


STAGES = (
    Stage(16_000, 3e-3, Mix({384: 13, 1024: 10, 2048: 7, 4096: 2}, False, 0.1), False),
    # Contexts of many weeks are slow to simulate, so the second stage uses each batch about thrice.
    Stage(5_000, 1e-3, Mix({384: 12, 1024: 8, 2048: 6, 4096: 4, 16384: 2}, True, 0.3), True, 1800),
)


class Pretraining:
    """Far more simulated series than the network could learn by heart."""

    def __init__(self, network: Decoder, stage: Stage) -> None:
        self.network, self.mix, self.pool = network, stage.mix, stage.pool
        self._pooled = cache(lambda number: self._simulated(np.random.default_rng(number)))

    def batch(self, rng: np.random.Generator) -> Batch:
        return self._pooled(rng.integers(self.pool)) if self.pool else self._simulated(rng)

    def _simulated(self, rng: np.random.Generator) -> Batch:
        groups = [examples(problems(rng, context, self.mix)) for context in self.mix.series]
        return {name: torch.cat([group[name] for group in groups]) for name in groups[0]}

    def loss(self, batch: Batch, share: float) -> Tensor:
        return window_losses(quantiles_for(self.network, batch), batch).mean()

    @cached_property
    def _held_out(self) -> list[Batch]:
        return [
            self._simulated(np.random.default_rng(place))
            for place in range(10**6, 10**6 + _VALIDATION_BATCHES)
        ]

    def validation(self) -> Iterator[Batch]:
        return iter(self._held_out)

    def score(self, batch: Batch) -> tuple[float, float]:
        return self.loss(batch, 1.0).item(), 1.0


def pretrain(stage: Stage, start: dict[str, np.ndarray], budget: Budget) -> dict[str, np.ndarray]:
    """The weights after one stage. Those that `start` lacks begin as in a new network."""
    with seeded(budget.seed):
        new = weights_of(Decoder(DecoderConfig()))
    network = with_weights(lambda: Decoder(DecoderConfig()), new | start)
    network.head.record.requires_grad_(stage.long_record)
    recipe = Recipe(partial(optimizers, rate=stage.rate, decay=0.03), average=0.999, patience=None)
    train(Pretraining(network, stage), recipe, budget)
    return {name: array.astype(np.float16) for name, array in weights_of(network).items()}
