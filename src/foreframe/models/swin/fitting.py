"""A fit from start to end: the plain mix, training, calibration, and the newest frames."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import torch

from foreframe.core.bounds import OFTEN
from foreframe.core.settings import override
from foreframe.data.grid import Grid
from foreframe.models.forecaster import Forecaster, Job
from foreframe.models.grids.windows import Split, split_origins
from foreframe.models.swin.batches import TRAINED_LEADS, Batches
from foreframe.models.swin.calibration import calibrate, choose_pattern_share, coarsest_grain
from foreframe.models.swin.footprint import require_room
from foreframe.models.swin.inputs import Plan
from foreframe.models.swin.mixing import FOLDS, best_mix, products
from foreframe.models.swin.network import Swin
from foreframe.models.swin.planning import Design, Settings, design
from foreframe.models.swin.pretrained import bundled
from foreframe.models.swin.task import SwinTask, optimizers
from foreframe.training.budget import Budget, History
from foreframe.training.devices import best_device, seeded
from foreframe.training.final_pass import before_final_pass, final_pass
from foreframe.training.loop import train
from foreframe.training.recipe import Recipe

_MIX_BATCHES, _MIX_SHARE = 64, 0.2  # the most batches, and share of the time, for the plain mix
_HELD_BATCHES, _HELD_SHARE = 24, 0.04
_PATTERN_ORIGINS, _PATTERN_SHARE = 32, 0.04
_LAST_SHARE = 0.2  # of the training, for the stretch that includes the held-out frames
_NEWEST_WEIGHT = 2  # of a held-out origin in the final mix, against an earlier one
_LAST_RATE = 0.3
_SAMPLE_VALUES = 2**22
_FEWEST_STEPS = 300  # that a timed run may end after

_Work = TypeVar("_Work")


def fit(
    data: Grid, job: Job, forecaster_of: Callable[[Plan, Swin], Forecaster]
) -> tuple[Swin, Plan, History]:
    """The trained network, how to prepare its inputs, and the record of the run."""
    settings, budget = override(Settings(), job.settings), job.budget
    split = split_origins(data, settings.context, job.leads[-1])
    chosen = design(split, job, settings)
    require_room(
        chosen.config,
        (*chosen.crop, data.shape[3]),
        chosen.batch,
        best_device(budget.device),
        training=True,
    )
    split = replace(split, training=_settled(split, chosen.plan))
    with seeded(budget.seed):
        network = Swin(chosen.config).eval()
    assert network.pretrained is not None
    network.pretrained.load_state_dict(bundled().state_dict())
    _measure(network, split.past, chosen.plan)
    if not len(split.validation):
        budget.on_note("too few frames to hold any out, so the bundled weights are kept unchanged")
        return network, chosen.plan, History()
    batches = Batches(data, chosen)
    edges = torch.from_numpy(np.quantile(split.training, np.arange(1, FOLDS) / FOLDS))
    early = _within(batches.spread(split.training, _most(_MIX_BATCHES, budget)), budget, _MIX_SHARE)
    sums = products(network, early, edges)
    weights, units = best_mix(sums)
    network.head.mix.copy_(weights[:, None, ..., None])
    held_out = list(
        _within(batches.spread(split.validation, _most(_HELD_BATCHES, budget)), budget, _HELD_SHARE)
    )
    task = SwinTask(network, batches, split.training, held_out, units[:, None, None])
    recipe = _recipe(chosen, split)
    steps = budget.steps and budget.steps - int(_LAST_SHARE * budget.steps)
    history = train(task, recipe, replace(before_final_pass(budget, _LAST_SHARE), steps=steps))
    calibrate(network, held_out, 1 + len(split.validation) / job.leads[-1])
    shuffled = np.random.default_rng(0).permutation(split.validation).tolist()
    tried = _within(shuffled[: _most(_PATTERN_ORIGINS, budget)], budget, _PATTERN_SHARE)
    choose_pattern_share(network, chosen.plan, forecaster_of(chosen.plan, network), data, tried)
    # The held-out frames have done their job; being the newest, they are the best to learn from.
    later = products(network, held_out, edges)
    wanted = _NEWEST_WEIGHT * len(split.validation) / len(split.training)
    later *= wanted * sums[..., -1, -1].sum() / later[..., -1, -1].sum().clamp(min=1)
    network.head.mix.copy_(best_mix(sums + later)[0][:, None, ..., None])
    grain = settings.grain or coarsest_grain(network, held_out)
    network.config = replace(network.config, grain=grain)
    _learn_newest(task, recipe, split, history, budget)
    return network, chosen.plan, history


def _settled(split: Split, plan: Plan) -> np.ndarray:
    """The training origins, less the first ones, whose profiles rest on too few cycles."""
    history = np.array([o - split.past.run_of(o).start for o in split.training.tolist()])
    enough = min(7 * plan.period, history.max() // 3)
    if plan.cycles and history.max() >= 1.5 * (plan.period + plan.frames):
        enough = max(enough, plan.period + plan.frames)
    return np.asarray(split.training[history >= enough])


def _measure(network: Swin, data: Grid, plan: Plan) -> None:
    """Set the few facts of the training frames that the network keeps."""
    count = max(4, min(64, _SAMPLE_VALUES // math.prod(data.shape[1:])))
    origins = np.unique(np.linspace(1, len(data), count).astype(int)).tolist()
    frames = np.concatenate([data.window(origin, [-1]) for origin in origins])
    sample = torch.from_numpy(frames).flatten(0, 2)
    for channel, values in enumerate(sample.T):
        if len(values := values[~values.isnan()].double()):
            network.fallback[:, channel] = torch.stack([values.mean(), values.std(correction=0)])
            network.head.has_floor[channel] = (values == values.min()).double().mean() >= OFTEN
    if plan.static:
        maps = [run.static for run in data.runs[:64] if run.static is not None]
        layers = torch.from_numpy(np.stack(maps)).flatten(0, 2).float()
        centre = layers.nanmean(0).nan_to_num(0)
        spread = (layers - centre).square().nanmean(0).sqrt()
        network.static_scale.copy_(torch.stack([centre, torch.where(spread > 0, spread, 1)]))


def _most(batches: int, budget: Budget) -> int:
    """A run of a few steps should not spend longer on preparation than on them."""
    return batches if budget.steps is None else min(batches, max(4, budget.steps // 4))


def _within(batches: Iterable[_Work], budget: Budget, share: float) -> Iterator[_Work]:
    """In a timed run, only as many batches as this share of the time allows."""
    reserve = budget.seconds_left() - share * budget.seconds
    for batch in batches:
        yield batch
        if budget.steps is None and budget.seconds_left() < reserve:
            return


def _recipe(chosen: Design, split: Split) -> Recipe:
    settings, (_, height, width, _) = chosen.settings, split.past.shape
    crops = height * width / math.prod(chosen.crop)
    an_epoch = (
        len(split.training) * crops * max(len(chosen.plan.leads) / TRAINED_LEADS, 1) / chosen.batch
    )
    return Recipe(
        partial(optimizers, rate=settings.learning_rate, decay=settings.weight_decay),
        average=0.995,
        precision=settings.precision,
        most_steps=max(_FEWEST_STEPS, round(settings.epochs * an_epoch)),
        validations=16,
        patience=5,
        keep_initial=True,
        reserve=2,
    )


def _learn_newest(
    task: SwinTask, recipe: Recipe, split: Split, history: History, budget: Budget
) -> None:
    """Go on briefly, at a low rate, with the held-out frames among the examples."""
    done, settings = history.records[-1].step, task.batches.design.settings
    steps = min(int(_LAST_SHARE * (budget.steps or done)), history.best_step // 2)
    repeats = max(1, len(split.training) // (3 * len(split.validation)))
    origins = np.concatenate([split.training, split.validation.repeat(repeats)])
    newest = replace(task, origins=origins, held_out=[])
    slow = partial(
        optimizers, rate=_LAST_RATE * settings.learning_rate, decay=settings.weight_decay
    )
    recipe = replace(recipe, optimizers=slow, warmup=0.1)
    final_pass(newest, recipe, budget, _LAST_SHARE, history, steps)
