"""Pictures of a step model at work."""

from typing import get_args

import numpy as np
import torch
from matplotlib.colors import PowerNorm

from foreframe.core.figures import FORECAST, INK, TRUTH, Picture, literal
from foreframe.data.series import Cases, Series
from foreframe.models.stepwise.network import StepNetwork, TransformerDecoder
from foreframe.models.stepwise.settings import StepSettings
from foreframe.models.stepwise.task import (
    coin_flips,
    forecast_window,
    sampled_predictions,
    window_steps,
)
from foreframe.models.stepwise.tokens import Tokenizer
from foreframe.training.devices import moved
from foreframe.training.schedules import Schedule, truth_probability

_MOST_LEADS = 500


def plot_schedule(settings: StepSettings) -> Picture:
    """The chance of feeding the true value over a run, for each schedule."""
    figure, shares = Picture(7, 3.5), np.linspace(0, 1, 201)
    axes, used = figure.subplots(), settings.schedule
    for schedule in get_args(Schedule):
        chances = [truth_probability(schedule, share, settings.floor) for share in shares]
        style = {"linewidth": 2.5} if schedule == used else {"linewidth": 1, "linestyle": "--"}
        axes.plot(
            100 * shares, chances, label=schedule + " (this model)" * (schedule == used), **style
        )
    axes.set(xlabel="% of the run", ylabel="chance of the true value", title="Sampling schedule")
    axes.legend(frameon=False, loc="center right")
    return figure


def plot_window(network: StepNetwork, tokenizer: Tokenizer, horizon: int, data: Series) -> Picture:
    """The longest series' newest training window, with even odds of feeding the truth."""
    settings, case = tokenizer.settings, _longest(data)
    back = 0 if settings.window else min(horizon, int(case.origins[0]) // 2)
    window = tokenizer.window(
        data, Cases(case.series, case.origins - back), *window_steps(settings, back), truth=True
    )
    device = next(network.parameters()).device
    batch = moved(window.tensors(), device)
    draws = torch.from_numpy(np.random.default_rng(0).random((1, window.scaled.shape[1] - 1)))
    chance = 1.0 if settings.schedule == "teacher-forcing" else 0.5
    fed = coin_flips(draws, chance, settings.true_inputs)
    with torch.no_grad():
        passes = sampled_predictions(network, batch, fed.to(device))
    inputs, predicted = (window.in_units(part.cpu().numpy())[0, :, 0] for part in passes)
    steps, chosen = np.arange(len(inputs) + 1), fed[0].numpy()

    figure = Picture(9, 3.6)
    axes = figure.subplots()
    axes.plot(steps, window.in_units(window.scaled)[0, :, 0], color=INK, label="true")
    axes.plot(steps[1:], predicted, color=FORECAST, label="predicted")
    axes.plot(
        steps[:-1][chosen], inputs[chosen], ".", color=TRUTH, label="fed in place of the truth"
    )
    axes.axvspan(
        0, min(settings.true_inputs, steps[-1]), color="grey", alpha=0.12, label="always true"
    )
    axes.set(xlabel="step of the window", title=f"A training window of {_title(data, case)}")
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure


def plot_attention(
    network: StepNetwork, tokenizer: Tokenizer, horizon: int, data: Series
) -> Picture:
    """What each step of the longest series' forecast paid to the steps before it."""
    assert isinstance(network, TransformerDecoder)
    context, case = tokenizer.settings.context, _longest(data)
    horizon, device = min(horizon, _MOST_LEADS), next(network.parameters()).device
    window, scaled = forecast_window(network, tokenizer, data, case, horizon)
    with torch.no_grad():
        paid = network.attention(scaled.to(device), torch.from_numpy(window.features).to(device))
    # The token before a lead is the one that predicts it.
    by_lead = paid.mean(dim=(0, 1, 2))[context - 1 : -1].cpu().numpy()
    steps, path = np.arange(1 - context, horizon + 1), window.in_units(scaled.numpy())[0, :, 0]

    figure = Picture(9, 5.5)
    top, bottom = figure.subplots(2, 1, sharex=True, height_ratios=(1, 2))
    top.plot(steps, window.in_units(window.scaled)[0, :, 0], color=INK, label="history")
    top.plot(steps[context:], path[context:], color=FORECAST, label="forecast")
    top.set_title(f"Attention while forecasting {_title(data, case)}")
    top.legend(frameon=False, ncols=2)
    leads = np.arange(1, horizon + 1)
    mesh = bottom.pcolormesh(
        steps, leads, by_lead, norm=PowerNorm(0.4), cmap="Blues", shading="nearest"
    )
    bottom.set(xlabel="step attended to (0 is the last reading)", ylabel="lead")
    figure.colorbar(mesh, ax=bottom, label="share, mean of blocks and heads")
    return figure


def _longest(data: Series) -> Cases:
    return data.ends()[data.lengths.argmax(0, keepdims=True)]


def _title(data: Series, case: Cases) -> str:
    return literal(f"{data.targets[0]}, series {data.ids[case.series[0]]}")
