import math
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import torch

import foreframe as ff
from foreframe.data.series import Cases
from foreframe.models.series.holdout import Holdout
from foreframe.models.stepwise.task import coin_flips
from foreframe.training.schedules import Schedule, truth_probability
from tests.samples import fitted, table

SMALL = {"context": 24, "width": 16, "blocks": 1, "learning_rate": 0.01}


def test_the_schedule_is_the_articles_over_a_run_of_any_length():
    assert truth_probability("inverse-sigmoid", 0.3) == pytest.approx(
        60 / (60 + math.exp(300 / 60))
    )


@pytest.mark.parametrize("schedule", get_args(Schedule)[:3])
def test_each_decay_falls_from_the_truth_to_its_floor(schedule):
    chances = [truth_probability(schedule, share, 0.1) for share in np.linspace(0, 1, 21)]
    assert chances == sorted(chances, reverse=True)
    assert (chances[0], chances[5], chances[-1]) == pytest.approx((1, 0.55, 0.1), abs=0.05)


def test_the_first_inputs_are_true_and_teacher_forcing_feeds_nothing():
    draws = torch.linspace(0, 0.999, 40)[None]
    assert coin_flips(draws, 0.0, 24)[0].tolist() == [False] * 24 + [True] * 16
    assert not coin_flips(draws, truth_probability("teacher-forcing", 1.0), 24).any()


def test_validation_is_later_than_all_that_training_can_see():
    data = ff.read(table((200, 30, 2)))
    holdout = Holdout.of(data, 12, 50)
    assert holdout.training.lengths.tolist() == [170, 20, 2]
    assert (holdout.validation.origins >= holdout.training.lengths[holdout.validation.series]).all()
    assert np.isnan(holdout.training.values).sum() == 40


@pytest.mark.parametrize("name", ["stepwise", "lstm"])
def test_it_learns_two_targets_and_its_intervals_hold(name):
    data = table((700, 700))
    data["z"] = 2 * data.y + np.random.default_rng(1).normal(size=len(data))
    read = ff.read(data, target=["y", "z"])
    scores = ff.backtest(read, 12, name, windows=12, steps=150, settings=SMALL).scores
    assert scores.mae[name] < 0.4 * scores.mae["last"]
    assert 0.65 < scores.coverage[name] < 0.92


def test_a_known_future_covariate_is_used_at_its_own_step():
    heater = np.random.default_rng(0).integers(0, 2, 600)
    data = pd.DataFrame({"heater": heater, "warmth": 20.5 + 4.0 * heater})
    settings = {**SMALL, "residual": False}
    result = ff.backtest(data, 6, "stepwise", steps=150, settings=settings, future="heater")
    assert result.scores.mae["stepwise"] < 0.4 * result.scores.mae["mean"]


@pytest.mark.parametrize("name", ["stepwise", "lstm"])
def test_a_longer_horizon_continues_the_shorter_one_with_wider_intervals(name):
    short, long = (fitted("series", name).forecast(table((99,)), h).to_pandas() for h in (4, 300))
    np.testing.assert_allclose(long.iloc[:4, 3:], short.iloc[:, 3:], atol=1e-4)
    width = long["q0.9"] - long["q0.1"]
    assert np.isfinite(width).all()
    assert width.iloc[-1] > 2 * width.iloc[3]


def test_the_articles_recipe_is_one_setting():
    model = ff.fit(table(), 50, "stepwise", steps=2, settings={"recipe": "article"})
    assert sum(weights.numel() for weights in model.network.parameters()) == 92_945
    data = ff.read(table())
    window = model.forecaster.tokenizer.window(data, Cases(*np.array([[0], [60]])), 48, 0, True)
    assert (window.scaled.min(), window.scaled.max(), window.features.shape) == (0, 1, (1, 48, 6))


def test_early_stopping_waits_for_the_schedule():
    model = ff.fit(table(), 3, "lstm", steps=200, settings={**SMALL, "learning_rate": 1e-12})
    assert 100 <= model.forecaster.history.best_step < model.history.step.iloc[-1] < 200


def test_the_lstm_has_no_attention_to_show():
    with pytest.raises(ff.InputError, match='"loss", "schedule", "window"'):
        fitted("series", "lstm").plot("attention", table())


@pytest.mark.parametrize("settings", [{"batch": 10**9}, {"width": 10**6}])
def test_what_cannot_fit_in_memory_is_refused_before_it_starts(settings):
    with pytest.raises(ff.InputError, match="lower batch, width"):
        ff.fit(table(), 3, "stepwise", settings=settings)
