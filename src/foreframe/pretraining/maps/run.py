"""The run that makes the bundled weights of `swin`."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from foreframe.core.quantiles import KNOTS, interpolate
from foreframe.models.swin.evidence import CellEvidence
from foreframe.models.swin.mixture import pinball
from foreframe.models.swin.pretrained import PretrainedSwin
from foreframe.pretraining.maps.lessons import demand_lesson, rain_lesson, weather_lesson
from foreframe.training.budget import Budget, History
from foreframe.training.devices import seeded
from foreframe.training.loop import train
from foreframe.training.muon import muon_and_adamw
from foreframe.training.recipe import Batch, Recipe

STEPS, SEED = 5_000, 0  # of the bundled weights

_KINDS = ((rain_lesson, 0.42), (demand_lesson, 0.4), (weather_lesson, 0.18))  # with their weights
_USES = 8  # of each lesson, on average: making one costs several times as much as a step on it
_VALIDATION_LESSONS = 24
_FACT_NOISE = 0.1  # no real map is quite like a simulated one, so no single fact is to be trusted
# Members reach beyond the last knot, along the line through the last two, so that is trained too.
_LEVELS = (*KNOTS, 0.998)
_FROM_KNOTS = interpolate(np.eye(len(KNOTS))[-2:], KNOTS, _LEVELS[-1:])[:, 0].tolist()
_KNOT_WEIGHTS = tuple(2.0 if not 0.01 < level < 0.99 else 1.0 for level in _LEVELS)


class MapPretraining:
    """Each step takes one lesson of each kind from a stock, whose lessons are made when needed."""

    def __init__(self, network: PretrainedSwin, stock: int, seed: int) -> None:
        self.network, self.stock, self.seed = network, stock, seed
        self._lesson = cache(self._made)

    def _made(self, kind: int, number: int) -> Batch:
        lesson = _KINDS[kind][0](np.random.default_rng([self.seed, kind, number]))
        return {f"{kind}.{name}": tensor for name, tensor in lesson.items()}

    def _joined(self, numbers: list[int]) -> Batch:
        return {k: v for pair in enumerate(numbers) for k, v in self._lesson(*pair).items()}

    def batch(self, rng: np.random.Generator) -> Batch:
        return self._joined(rng.integers(self.stock, size=len(_KINDS)).tolist())

    def loss(self, batch: Batch, share: float) -> Tensor:
        losses = [weight * self._loss(batch, kind) for kind, (_, weight) in enumerate(_KINDS)]
        return torch.stack(losses).sum()

    def _loss(self, batch: Batch, kind: int) -> Tensor:
        """Squared error for the mean, and quantile loss for the knots."""
        lesson = {name[2:]: value for name, value in batch.items() if name[0] == str(kind)}
        facts, truth = lesson["facts"], lesson["truth"]
        facts = facts + self.network.training * _FACT_NOISE * torch.randn_like(facts)
        surveyed = self.network.survey(lesson["described"], facts, lesson["timing"])
        cells = CellEvidence(*(lesson[name] for name in CellEvidence._fields))
        values = self.network.weigh(cells, *surveyed)
        levels, emphasis = (
            truth.new_tensor(v)[:, None, None, None, None] for v in (_LEVELS, _KNOT_WEIGHTS)
        )
        tail = _FROM_KNOTS[0] * values[-2:-1] + _FROM_KNOTS[1] * values[-1:]
        misses = truth - torch.maximum(torch.cat([values[1:], tail]), lesson["lowest"])
        lost = pinball(emphasis * misses, levels)
        squared = (lesson["squared_weights"] * (truth - values[0]).square()).mean((1, 2, 3))
        absolute = (lesson["absolute_weights"] * 3 * lost).mean((1, 2, 3))
        # Logarithms keep a map that has gone badly wrong from deciding the whole step.
        return 3 * (torch.stack([squared, absolute]) / 3).log1p().sum(0).mean()

    def validation(self) -> Iterator[Batch]:
        for number in range(_VALIDATION_LESSONS):
            yield self._joined([10**9 + number] * len(_KINDS))

    def score(self, batch: Batch) -> tuple[float, float]:
        return self.loss(batch, 1.0).item(), 1.0


def pretrain(budget: Budget) -> tuple[PretrainedSwin, History]:
    """A network trained from random weights, on simulated maps alone."""
    with seeded(budget.seed):
        network = PretrainedSwin()
    optimizers = partial(
        muon_and_adamw, rate=4e-3, decay=0.05, rest=3e-3, apart={"last": 2e-3, "bias": 3e-3}
    )
    task = MapPretraining(network, -(-(budget.steps or STEPS) // _USES), budget.seed)
    recipe = Recipe(optimizers, average=0.998, precision="float32", validations=10, patience=None)
    return network, train(task, recipe, budget)
