"""Fine-tuning the bundled decoder, keeping only what later data confirms."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from foreframe.forecaster import Job
from foreframe.nn.decoder import Decoder
from foreframe.nn.evidence import REACH
from foreframe.quantiles import KNOTS, MEDIAN
from foreframe.series.data import Cases, Series
from foreframe.series.decoder.inputs import Inputs, as_rows
from foreframe.series.holdout import Holdout, numbered_cases
from foreframe.settings import override, require_positive
from foreframe.training.budget import History
from foreframe.training.devices import best_device, seeded
from foreframe.training.loop import train
from foreframe.training.pinball import examples, optimizers, quantiles_for, window_losses
from foreframe.training.recipe import Batch, Recipe

_LEADS = 24  # scored in each window
_VALIDATION_ROWS = 1536
_ROWS_AT_ONCE = 64
_SHORTEST_HISTORY = 0.3  # of a series' length; windows with less are unlike those forecast later


@dataclass(frozen=True)
class FitSettings:
    """What `settings=` and `--set` can change."""

    learning_rate: float = 5e-4
    batch: int = 64  # windows
    passes: float = 8.0  # over the readings, at most, in a timed run

    def __post_init__(self) -> None:
        require_positive(self, "learning_rate", "batch", "passes")


class FineTuning:
    """Windows from the earlier part of each series, checked against the later part."""

    def __init__(
        self,
        network: Decoder,
        inputs: Inputs,
        data: Series,
        holdout: Holdout,
        horizon: int,
        batch: int,
    ) -> None:
        self.network, self.inputs, self.data, self.holdout = network, inputs, data, holdout
        self.horizon, self.cases = horizon, max(batch // len(data.targets), 1)
        lengths = holdout.training.lengths
        self.first = np.clip((_SHORTEST_HISTORY * lengths).astype(int), 1, 2048)
        self.counts = np.maximum(lengths - self.first, 0)
        self.held_out = self.validation_batches(inputs)

    def batch(self, rng: np.random.Generator) -> Batch:
        numbers = rng.integers(self.counts.sum(), size=self.cases)
        return self._examples(
            self.inputs,
            self.holdout.training,
            numbered_cases(numbers, self.first, self.counts),
            rng,
        )

    def loss(self, batch: Batch, share: float) -> Tensor:
        return window_losses(quantiles_for(self.network, batch), batch).mean()

    def validation(self) -> Iterator[Batch]:
        return iter(self.held_out)

    def score(self, batch: Batch) -> tuple[float, float]:
        losses = window_losses(quantiles_for(self.network, batch), batch)
        return losses.sum().item(), len(losses)

    def validation_batches(self, inputs: Inputs) -> list[Batch]:
        rng, size = np.random.default_rng(0), _ROWS_AT_ONCE // len(self.data.targets)
        return [
            self._examples(inputs, self.data, cases, rng)
            for _, cases in self.holdout.validation.batches(size)
        ]

    def _examples(
        self, inputs: Inputs, data: Series, cases: Cases, rng: np.random.Generator
    ) -> Batch:
        count = min(self.horizon, _LEADS)
        shares = (np.arange(count) + rng.random((len(cases), count))) / count
        leads = 1 + (shares * self.horizon).astype(int)
        arrays, effects = inputs.of(data, cases, leads)
        truth = np.take_along_axis(as_rows(data.truth(cases, self.horizon)), arrays["leads"] - 1, 1)
        return examples({**arrays, "truth": truth - effects})


def fine_tune(start: Decoder, data: Series, job: Job) -> tuple[Decoder, Inputs, History]:
    """A copy of `start` adapted to `data`, and the inputs that it takes."""
    settings, horizon = override(FitSettings(), job.settings), job.leads[-1]
    holdout = Holdout.of(data, horizon, max(_VALIDATION_ROWS // len(data.targets), 16))
    inputs = Inputs.fit(holdout.training, horizon, job.holidays, job.related)
    with seeded(job.budget.seed):
        network = Decoder(replace(start.config, extras=inputs.extras))
    network.load_state_dict(start.state_dict(), strict=False)
    task = FineTuning(network, inputs, data, holdout, horizon, settings.batch)
    readings = task.counts.sum() * len(data.targets)
    recipe = Recipe(
        partial(optimizers, rate=settings.learning_rate, decay=0.0),
        average=0.98,
        most_steps=int(
            max(settings.passes * readings / settings.batch / min(horizon, _LEADS) ** 0.5, 50)
        ),
        keep_initial=True,
        reserve=3,
    )
    history = train(task, recipe, job.budget)
    return network.cpu(), task.inputs, history
