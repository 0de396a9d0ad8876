"""Fine-tuning the bundled decoder, keeping only what later data confirms."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch

from foreframe.forecaster import Job
from foreframe.nn.decoder import Decoder
from foreframe.series.data import Series
from foreframe.series.decoder.checks import Outcome
from foreframe.series.decoder.inputs import Inputs
from foreframe.series.decoder.task import LEADS, FineTuning, held_out_examples
from foreframe.series.holdout import Holdout
from foreframe.settings import override, require_positive
from foreframe.training.budget import History
from foreframe.training.devices import seeded
from foreframe.training.loop import train
from foreframe.training.pinball import optimizers
from foreframe.training.recipe import Batch, Recipe

_MOST_HELD_OUT, _FEWEST_HELD_OUT = 1536, 64  # windows
_HELD_OUT_A_SECOND = 30  # of the time limit
_TARGETS_A_READING = 100  # how often training may ask for each reading, in a timed run
_FEWEST_STEPS = 60


@dataclass(frozen=True)
class FitSettings:
    """What `settings=` and `--set` can change."""

    learning_rate: float = 5e-4
    batch: int = 64  # windows

    def __post_init__(self) -> None:
        require_positive(self, "learning_rate", "batch")


def fine_tune(start: Decoder, data: Series, job: Job) -> tuple[Decoder, Inputs, History]:
    """A copy of `start` adapted to `data`, and the inputs that it takes."""
    settings, horizon, budget = override(FitSettings(), job.settings), job.leads[-1], job.budget
    affordable = np.clip(_HELD_OUT_A_SECOND * budget.seconds, _FEWEST_HELD_OUT, _MOST_HELD_OUT)
    most = _MOST_HELD_OUT if budget.steps else int(affordable)
    holdout = Holdout.of(data, horizon, most)
    inputs = Inputs.fit(holdout.training, job.holidays, job.related)
    with seeded(budget.seed):
        network = Decoder(replace(start.config, extras=inputs.extras))
    network.load_state_dict(start.state_dict(), strict=False)
    if not len(holdout.validation):
        return network, inputs, _kept(History(), job)
    initial = deepcopy(network.state_dict())
    held_out_for = partial(
        held_out_examples, data=data, holdout=holdout, horizon=horizon, most=most
    )
    inputs, held_out = _with_useful_effects(network, inputs, held_out_for)

    before = Outcome.of(network, held_out)
    task = FineTuning(network, inputs, holdout.training, held_out, horizon, settings.batch)
    targets = _TARGETS_A_READING * task.counts.sum() * len(data.targets)
    recipe = Recipe(
        partial(optimizers, rate=settings.learning_rate, decay=0.0),
        average=0.98,
        most_steps=max(int(targets / settings.batch / min(horizon, LEADS)), _FEWEST_STEPS),
        validations=12,
        patience=5,
        keep_initial=True,
        reserve=5,
    )
    history = train(task, recipe, budget)

    after = Outcome.of(network, held_out)
    trust = after.trust_over(before)
    if trust < 1:
        fitted = network.cpu().state_dict()
        network.load_state_dict(
            {name: value.lerp(fitted[name], trust) for name, value in initial.items()}
        )
        after = Outcome.of(network, held_out)
    if not trust:
        history = _kept(history, job)
    network.widths.copy_(torch.from_numpy(after.widths()))
    return network, inputs, history


def _kept(history: History, job: Job) -> History:
    note = "held-out data showed no clear gain from training, so the bundled weights were kept"
    job.budget.on_note(note)
    return replace(history, best_step=0, notes=(*history.notes, note))


def _with_useful_effects(
    network: Decoder, inputs: Inputs, held_out_for: Callable[[Inputs], list[Batch]]
) -> tuple[Inputs, list[Batch]]:
    """Take out the effects of known-future covariates if the held-out windows favour that."""
    plain = held_out_for(inputs)
    if not inputs.covariates.width("future"):
        return inputs, plain
    regressing = replace(inputs, regress=True)
    cleaned = held_out_for(regressing)
    # Taking out an effect changes a window's units, and losses compare only in the same ones.
    comparable = [
        {
            **new,
            "sizes": old["sizes"]
            * torch.where(old["scale"] * new["scale"] > 0, old["scale"] / new["scale"], 1).float(),
        }
        for old, new in zip(plain, cleaned, strict=True)
    ]
    if Outcome.of(network, comparable).trust_over(Outcome.of(network, plain)) > 0:
        return regressing, cleaned
    return inputs, plain
