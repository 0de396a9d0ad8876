"""Scores of totals, peaks and crossings."""

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from tests.forecasts.simulated_panels import noise, panel


def test_scores_are_those_of_separate_questions_from_each_origin():
    rows, options = panel(noise(3, 120, 0.7)), {"below": -0.5, "lasting": 2}
    result, asked = ff.backtest(rows, 6, "mean", windows=3, id="shop", **options), []
    for origin in (102, 108, 114):
        forecast = ff.forecast(rows.groupby("shop").head(origin), 6, "mean", id="shop")
        truth = rows.y.to_numpy().reshape(3, -1)[:, origin : origin + 6]
        columns = {
            "total": forecast.reduce("sum", paths=500).forecast - truth.sum(axis=1),
            "peak": forecast.reduce("max", paths=500).forecast - truth.max(axis=1),
            "chance": forecast.crossing(**options, paths=500).probability,
            "happened": ((truth[:, 1:] < -0.5) & (truth[:, :-1] < -0.5)).any(axis=1),
        }
        asked.append(pd.DataFrame(columns))
    asked = pd.concat(asked)
    assert result.totals.mae.item() == pytest.approx(asked.total.abs().mean(), rel=1e-3)
    assert result.peaks.bias.item() == pytest.approx(asked.peak.mean(), abs=1e-3)
    brier = ((asked.chance - asked.happened) ** 2).mean()
    expected = [brier, asked.chance.mean(), asked.happened.mean(), 9]
    assert 0 < asked.happened.mean() < 1
    assert result.crossings.iloc[0].tolist() == pytest.approx(expected, abs=2e-3)


def test_a_step_with_no_reading_is_left_out_of_the_truth_and_of_the_paths():
    values = 100 + noise(1, 200)
    values[0, -9:-3] = np.nan
    assert ff.backtest(panel(values), 12, "mean", windows=1, id="shop").totals.mae.item() < 10


def test_with_no_level_a_meter_and_a_constant_are_asked_nothing():
    values = [np.arange(100.5, 200), np.full(100, 3.5), noise(1, 100)[0]]
    assert (
        ff.backtest(panel(values), 4, "mean", windows=5, id="shop").crossings["count"].item() == 10
    )


def test_chances_that_are_right_lie_near_the_diagonal():
    result = ff.backtest(
        panel(noise(30, 500)), 8, "mean", windows=20, id="shop", settings={"context": 200}
    )
    table = result.reliability.loc["mean"].query("count > 100")
    assert table.chance.max() - table.chance.min() > 0.3
    np.testing.assert_allclose(table.chance, table.happened, atol=0.08)
    assert result.totals.coverage.item() == pytest.approx(0.8, abs=0.08)
    assert len(result.answers_on(50)["mean"].chances) == 2 * 50
