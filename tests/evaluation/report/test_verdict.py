import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.evaluation.report.comparison import compare
from foreframe.evaluation.report.standings import Standings
from foreframe.evaluation.report.tables import coverages
from tests.samples import HORIZON, fitted, maps, table


def window_errors(rng, windows, likeness):
    """Two equally good models, which share their hard windows."""
    noise = rng.normal(size=(windows, 3))
    for place in range(1, windows):
        noise[place] = likeness * noise[place - 1] + (1 - likeness**2) ** 0.5 * noise[place]
    return np.exp(0.7 * noise[:, :1] + 0.15 * noise[:, 1:]).T


@pytest.mark.parametrize(
    ("windows", "likeness", "most"), [(5, 0, 0.06), (20, 0, 0.07), (20, 0.5, 0.12), (60, 0.8, 0.12)]
)
def test_an_equal_model_seldom_wins_by_chance(windows, likeness, most):
    rng = np.random.default_rng(0)
    highs = [compare(*window_errors(rng, windows, likeness)).interval[1] for _ in range(400)]
    assert np.mean(np.array(highs) < 1) < most


def test_a_better_model_is_usually_found_out():
    rng = np.random.default_rng(0)
    pairs = (window_errors(rng, 20, 0) for _ in range(100))
    assert np.mean([compare(0.8 * ours, theirs).interval[1] < 1 for ours, theirs in pairs]) > 0.85


def test_five_windows_give_the_range_of_their_ratios():
    found = compare(np.array([1.0, 4, 16, 1, 9]), np.array([4.0, 9, 25, 4, 16]), root=2)
    assert found.ratio == pytest.approx((31 / 58) ** 0.5)
    assert found.interval == pytest.approx((0.5, 0.8))


def test_the_best_of_several_models_needs_more_windows():
    ours, theirs = np.ones(5), np.full(5, 2.0)
    assert compare(ours, theirs).interval == (0.5, 0.5)
    assert compare(ours, theirs, rivals=2).interval is None


def test_windows_in_which_nothing_happens_are_no_evidence():
    assert compare(np.eye(20)[3], 9 * np.eye(20)[3]).interval is None
    assert compare(np.zeros(20), np.zeros(20)).ratio == 1


def test_many_series_do_not_make_up_for_few_windows():
    result = ff.backtest(table((100,) * 40), HORIZON, windows=2)
    assert result.verdict.startswith("Too few windows to say whether decoder beats")


def test_the_verdict_names_the_best_baseline_and_the_side():
    data = table((400, 400))
    assert ff.backtest(data, 12, ["decoder", "last", "mean"], windows=8).verdict.startswith(
        "decoder beats the best baseline, last."
    )
    assert ff.backtest(data, 12, [fitted("series", "last")], windows=8).verdict.startswith(
        "last (1) is worse than the best baseline, seasonal."
    )
    same = ff.backtest(data, 12, [fitted("series", "seasonal")], windows=8)
    assert same.verdict.startswith("No clear difference")
    assert ff.backtest(data, 12, "last").verdict.startswith("Only baselines")


def test_a_model_that_saw_the_windows_gets_no_verdict_and_does_not_lead():
    seen = ff.fit(table(), HORIZON, steps=1)
    assert ff.backtest(table(), models=[seen], windows=8).verdict.startswith("This is no fair test")
    both = ff.backtest(table(), models=[seen, fitted("series", "last")], windows=8)
    assert Standings(both.outcomes).leader.startswith("last (")


def test_scores_of_different_columns_are_not_compared():
    data = pd.DataFrame({"a": np.sin(np.arange(60)), "b": np.cos(np.arange(60))})
    data["a"] = np.arange(60.0) // 30  # easy, so that the model of this column alone leads
    models = [ff.fit(data, 2, "mean"), ff.fit(data, 2, "last", target="a")]
    assert "cannot be compared" in ff.backtest(data, models=models, windows=6).verdict


@pytest.mark.parametrize("data", [table(), maps()], ids=["series", "grid"])
def test_coverage_is_counted_at_each_level(data):
    result = ff.backtest(data, 24, "seasonal", windows=1)
    forecast = result.outcomes["seasonal"].forecast
    if result.data.kind == "grid":
        truth = data.to_numpy()[-24:]
    else:
        truth = data.groupby("unique_id").y.tail(24).to_numpy().reshape(3, 24, 1)
    deciles = forecast.to_xarray()["quantiles"].to_numpy()
    expected = [
        np.mean((deciles[..., k] <= truth) & (truth <= deciles[..., 8 - k])) for k in range(4)
    ]
    assert coverages(Standings(result.outcomes))["seasonal"] == pytest.approx(expected)
    assert expected[0] == pytest.approx(result.scores.coverage.item())
