"""Training a step network: scheduled sampling in two passes, and free-running validation."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from foreframe.data.series import Cases, Series
from foreframe.models.series.covariates import CovariateEncoder
from foreframe.models.series.holdout import Holdout, numbered_cases
from foreframe.models.stepwise.network import StepNetwork, roll_out
from foreframe.models.stepwise.settings import StepSettings
from foreframe.models.stepwise.tokens import ScaledWindow, Tokenizer
from foreframe.training.devices import moved
from foreframe.training.losses import summed_loss
from foreframe.training.recipe import Batch
from foreframe.training.schedules import truth_probability

_LITTLE_DATA = 10_000  # steps
_LONGEST_ROLLOUT = 192  # in a training window; validation covers any horizon


def sampled_predictions(network: StepNetwork, batch: Batch, fed: Tensor) -> tuple[Tensor, Tensor]:
    """The inputs after the coin flips, and the prediction that follows each.

    Fed values are detached, so a cached rollout with no gradient and then one parallel pass give
    the loss and gradient of a loop that reruns its prefix at each step.
    """
    values, features = batch["values"][:, :-1], batch["features"][:, :-1]
    inputs = roll_out(network, values, features, fed)
    return inputs, network(inputs, features)


def free_run(network: StepNetwork, batch: Batch, context: int) -> Tensor:
    """(cases, steps, targets): the context, and after it predictions that feed on each other."""
    values = batch["values"]
    fed = torch.arange(values.shape[1], device=values.device) >= context
    return roll_out(network, values, batch["features"], fed.expand(values.shape[:2]))


def forecast_window(
    network: StepNetwork, tokenizer: Tokenizer, data: Series, cases: Cases, steps: int
) -> tuple[ScaledWindow, Tensor]:
    """Each case's window, and its scaled values with the forecast after the context."""
    context, device = tokenizer.settings.context, next(network.parameters()).device
    window = tokenizer.window(data, cases, context, steps, truth=False)
    return window, free_run(network, moved(window.tensors(), device), context).cpu()


def coin_flips(draws: Tensor, chance_of_truth: float, true_inputs: int) -> Tensor:
    """Which inputs are fed, from (batch, steps) uniform draws."""
    fed = draws >= chance_of_truth
    fed[:, :true_inputs] = False
    return fed


def window_steps(settings: StepSettings, horizon: int) -> tuple[int, int]:
    """A training window's steps before its origin, which set its scale, and after it."""
    if settings.window is not None:  # scaled on itself, as in the article
        return settings.window, 0
    return settings.context, min(horizon, _LONGEST_ROLLOUT)


@dataclass(frozen=True)
class StepTask:
    """What the training loop needs."""

    network: StepNetwork
    tokenizer: Tokenizer
    data: Series
    holdout: Holdout
    horizon: int

    def batch(self, rng: np.random.Generator) -> Batch:
        settings, data = self.tokenizer.settings, self.holdout.training
        if settings.window is None:
            first = np.clip(data.lengths // 2, 1, settings.context // 2 + 1)
            counts = np.maximum(data.lengths - first, 0)
        else:
            first = np.minimum(data.lengths, settings.window)
            counts = data.lengths - first + 1
        cases = numbered_cases(rng.integers(counts.sum(), size=settings.batch), first, counts)
        window = self.tokenizer.window(data, cases, *window_steps(settings, self.horizon), True)
        draws = rng.random((settings.batch, window.scaled.shape[1] - 1), dtype=np.float32)
        weight = self._weight(window, cases)
        if settings.recipe == "article":
            weight = torch.ones_like(weight)
        window = replace(window, scaled=self._augmented(window.scaled, rng))
        return {**window.tensors(), "weight": weight, "draws": torch.from_numpy(draws)}

    def _augmented(self, scaled: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Hide two things that hold in training windows and not in a forecast.

        A window is centred on steps that the network has yet to predict, which teaches it to
        return to zero; a random level ends that. A short record has a chance drift up or down,
        which mirrored windows cancel. They would also cancel what a covariate has to say.
        """
        settings, (cases, _, targets) = self.tokenizer.settings, scaled.shape
        little = self.holdout.training.lengths.sum() < _LITTLE_DATA
        plain = self.tokenizer.covariates == CovariateEncoder()
        if little and plain if settings.mirror is None else settings.mirror:
            scaled = scaled * rng.choice([-1, 1], (cases, 1, 1))
        return np.asarray(scaled + rng.normal(0, settings.shift, (cases, 1, targets)))

    def loss(self, batch: Batch, share: float) -> Tensor:
        settings = self.tokenizer.settings
        chance = truth_probability(settings.schedule, share, settings.floor)
        fed = coin_flips(batch["draws"], chance, settings.true_inputs)
        _, predicted = sampled_predictions(self.network, batch, fed)
        weight = batch["weight"]
        total, count = summed_loss(
            settings.loss, predicted * weight, batch["truth"][:, 1:] * weight
        )
        return total / count.clamp(min=1)

    def validation(self) -> list[Batch]:
        return self._validation

    def score(self, batch: Batch) -> tuple[float, float]:
        context = self.tokenizer.settings.context
        predicted = free_run(self.network, batch, context)[:, context:]
        truth, weight = batch["truth"][:, context:], batch["weight"]
        total, count = summed_loss("absolute", predicted * weight, truth * weight)
        return total.item(), count.item()

    @cached_property
    def _validation(self) -> list[Batch]:
        batches = []
        for _, cases in self.holdout.validation.batches(128):
            context = self.tokenizer.settings.context
            window = self.tokenizer.window(self.data, cases, context, self.horizon, truth=True)
            batches.append({**window.tensors(), "weight": self._weight(window, cases)})
        return batches

    def _weight(self, window: ScaledWindow, cases: Cases) -> Tensor:
        """Errors count in each series' own spread, so that a calm context does not inflate them."""
        spread = self._spreads[cases.series, None]
        weight = np.divide(window.scale, spread, out=np.ones_like(spread), where=spread > 0)
        return torch.from_numpy(np.minimum(weight, 3).astype(np.float32))

    @cached_property
    def _spreads(self) -> np.ndarray:
        data = self.holdout.training
        steps = int(min(data.lengths.max(), 2000))
        parts = data.ends().batches(1_000_000 // steps)
        return np.concatenate(
            [self.tokenizer.scaling(data.history(c, steps))[1][:, 0] for _, c in parts]
        )
