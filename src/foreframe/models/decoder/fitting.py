"""Fine-tuning the bundled decoder, keeping only what later data confirms."""

from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from foreframe.core.settings import override, require_positive
from foreframe.data.series import Series
from foreframe.models.decoder.inputs import InputBuilder
from foreframe.models.decoder.network import Decoder
from foreframe.models.decoder.pinball import optimizers
from foreframe.models.decoder.task import LEADS, FineTuning, held_out_examples
from foreframe.models.decoder.validation import ValidationScores
from foreframe.models.forecaster import Job
from foreframe.models.series.holdout import Holdout
from foreframe.training.budget import Budget, History
from foreframe.training.devices import seeded
from foreframe.training.final_pass import before_final_pass, final_pass
from foreframe.training.loop import train
from foreframe.training.recipe import Batch, Recipe

_MOST_HELD_OUT, _FEWEST_HELD_OUT = 1536, 64  # windows
_HELD_OUT_A_SECOND = 30  # of the time limit
_TARGETS_A_READING = 100  # how often training may ask for each reading, in a timed run
_FEWEST_STEPS = 60
_AVERAGE = 0.995  # long enough to even out the noise of a high rate
_SHARES = (0.65, 1.0)
_COVARIATE_SPEEDUP = 6.0  # the layer for covariates starts at zero, and has further to go
_CATCH_UP = 0.4  # steps on the newest data, for each step before
_LAST_SHARE = _CATCH_UP / (1 + _CATCH_UP)  # of the time
_SHORTEST_HISTORY = 0.3  # of a series' length; windows with less are unlike those forecast later
_LONG_ENOUGH = 2048  # steps of history


@dataclass(frozen=True)
class FitSettings:
    """What `settings=` and `--set` can change."""

    learning_rate: float = 5e-4
    batch: int = 64  # windows
    regress: bool = True  # False leaves known-future covariates, holidays and dates to the network

    def __post_init__(self) -> None:
        require_positive(self, "learning_rate", "batch")


def fine_tune(start: Decoder, data: Series, job: Job) -> tuple[Decoder, InputBuilder, History]:
    """A copy of `start` adapted to `data`, and the inputs that it takes."""
    settings, horizon, budget = override(FitSettings(), job.settings), job.leads[-1], job.budget
    affordable = np.clip(_HELD_OUT_A_SECOND * budget.seconds, _FEWEST_HELD_OUT, _MOST_HELD_OUT)
    most = _MOST_HELD_OUT if budget.steps else int(affordable)
    holdout = Holdout.of(data, horizon, most)
    inputs = InputBuilder.of(holdout.training, job.holidays, job.related)
    inputs = replace(inputs, regress=settings.regress)
    finder = inputs.finder(data)
    inputs = replace(inputs, pooled=finder.pooled_at(data.lengths))
    with seeded(budget.seed):
        network = Decoder(replace(start.config, extras=inputs.extras))
    network.load_state_dict(start.state_dict(), strict=False)
    if not len(holdout.validation):
        return network, inputs, _kept(History(), job)
    # The network learns what it will be shown: the series less their effects.
    finder = replace(finder, pooled=finder.pooled_at(holdout.training.lengths))
    data = finder.removed_from_all(holdout.training.lengths)
    holdout = replace(holdout, training=data.until(holdout.training.lengths))
    held_out = held_out_examples(inputs, data, holdout, horizon, most)
    first = np.clip((_SHORTEST_HISTORY * holdout.training.lengths).astype(int), 1, _LONG_ENOUGH)
    task = FineTuning(network, inputs, holdout.training, first, held_out, horizon, settings.batch)

    initial, before = deepcopy(network.state_dict()), ValidationScores.of(network, held_out)
    history = _train(task, settings.learning_rate, budget)
    share, after = _confirmed(network, initial, before, held_out)
    network.widths.copy_(torch.from_numpy(after.widths()))
    if not share:
        return network, inputs, _kept(history, job)
    steps = int(share * _CATCH_UP * history.best_step)
    # Nothing is left to validate on, so the layer for covariates, which overfits soonest, is fixed.
    slow = Recipe(partial(optimizers, rate=settings.learning_rate / 2, decay=0.0), average=_AVERAGE)
    first = np.maximum(data.lengths - 2 * (data.lengths - holdout.training.lengths), 1)
    newest = replace(task, training=data, first=first, held_out=[])
    final_pass(newest, slow, budget, _LAST_SHARE, history, steps)
    return network, inputs, history


def _confirmed(
    network: Decoder,
    initial: dict[str, torch.Tensor],
    before: ValidationScores,
    held_out: list[Batch],
) -> tuple[float, ValidationScores]:
    """Keep a share of the way from `initial` to the trained weights; return it, and its outcome.

    Part of the way is often better than either end, since it keeps less of the training's noise.
    """
    fitted = {name: value.to("cpu", copy=True) for name, value in network.state_dict().items()}

    def outcome(share: float) -> ValidationScores:
        network.load_state_dict({k: old.lerp(fitted[k], share) for k, old in initial.items()})
        return ValidationScores.of(network, held_out)

    tried = {share: outcome(share) for share in _SHARES}
    best = min(tried, key=lambda share: tried[share].losses.mean())
    share = best * tried[best].trust_over(before)
    return share, outcome(share)


def _train(task: FineTuning, rate: float, budget: Budget) -> History:
    """Learn from the earlier part of the data, leaving time to catch up with the rest."""
    targets = _TARGETS_A_READING * task.counts.sum() * len(task.training.targets)
    useful = int(targets / task.size / min(task.horizon, LEADS))
    recipe = Recipe(
        partial(optimizers, rate=rate, decay=0.0, covariate_speedup=_COVARIATE_SPEEDUP),
        average=_AVERAGE,
        most_steps=max(useful, _FEWEST_STEPS),
        validations=10,
        patience=4,
        earliest_stop=0.3,  # the first, large steps often make things worse for a while
        keep_initial=True,
        forget_early=True,
        reserve=5,
    )
    return train(task, recipe, before_final_pass(budget, _LAST_SHARE))


def _kept(history: History, job: Job) -> History:
    note = "held-out data showed no clear gain from training, so the bundled weights were kept"
    job.budget.on_note(note)
    return replace(history, best_step=0, notes=(*history.notes, note))
