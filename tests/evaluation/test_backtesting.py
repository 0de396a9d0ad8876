import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.core.quantiles import DECILES
from tests.samples import HORIZON, fitted, maps, quick, table


def test_scores_equal_those_of_separate_forecasts_from_each_origin():
    data = table()
    data.loc[[195, 350], "y"] = np.nan
    rows = []
    for _, one in data.groupby("unique_id"):
        for origin in (len(one) - 12, len(one) - 6):
            past, truth = one.iloc[:origin], one.y.iloc[origin : origin + 6].to_numpy()
            made = ff.forecast(past, 6, "seasonal").to_pandas()
            rows.append(made.assign(truth=truth, scale=past.y.diff(24).abs().mean()))
    made = pd.concat(rows).dropna()
    error = made.truth - made.forecast
    misses = made.truth.to_numpy()[:, None] - made.filter(regex="^q").to_numpy()
    expected = {
        "mae": error.abs().mean(),
        "rmse": (error**2).mean() ** 0.5,
        "mase": (error.abs() / made.scale).mean(),
        "smape": (200 * error.abs() / (made.truth + made.forecast)).mean(),
        "quantile_loss": 2 * (misses * (np.array(DECILES) - (misses < 0))).mean(),
        "coverage": made.truth.between(made["q0.1"], made["q0.9"]).mean(),
        "bias": -error.mean(),
    }
    result = ff.backtest(data, 6, ["seasonal"], windows=2)
    assert len(made) == 34
    assert result.scores.loc["seasonal"].to_dict() == pytest.approx(expected)


def test_errors_are_grouped_by_lead_window_and_series():
    ramps = pd.DataFrame({"slow": -np.arange(40.0) / 2, "fast": -np.arange(40.0) * 1.5})
    result = ff.backtest(ramps, 3, "last", windows=4)
    assert result.by_lead.loc["last"].mae.to_dict() == {1: 1, 2: 2, 3: 3}
    assert result.by_window.loc["last"].mae.tolist() == [2] * 4
    assert result.by_series.mae.tolist() == [1, 3]


def test_a_grid_is_scored_at_its_leads_without_its_missing_cells():
    frames = np.arange(30.0)[:, None, None, None] * np.ones((3, 4, 1)) + 0.5
    frames[-1, 0, 0] = np.nan
    result = ff.backtest(frames, leads=[1, 3], models="last", windows=2, dims="tyxc")
    assert result.by_lead.loc["last"].mae.to_dict() == {1: 1, 3: 3}
    assert result.scores.mae.item() == pytest.approx((24 * 1 + 23 * 3) / 47)


@pytest.mark.parametrize("data", [table(), maps()], ids=["series", "grid"])
def test_a_model_is_always_scored_beside_baselines(data):
    model = fitted(ff.read(data).kind, "mean")
    result = ff.backtest(data, models=[model])
    assert list(result.scores.index) == ["mean (1)", "last", "mean", "seasonal"]
    assert result.scores.mae.idxmin() == "seasonal"


def test_a_model_that_saw_the_windows_is_pointed_out():
    result = ff.backtest(table(), models=[fitted("series", "lstm")], windows=1)
    assert any("too good" in note for note in result.notes)


def test_a_short_series_is_scored_on_the_windows_that_fit():
    result = ff.backtest(table((100, 9)), HORIZON, "last", windows=3)
    assert len(result.outcomes["last"].forecast.cases) == 4
    assert any("1 series too short" in note for note in result.notes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"horizon": 150}, "too few"),
        ({"horizon": 10, "windows": 50}, "room for 1 to 19"),
        ({"horizon": 10, "windows": 0}, "room for"),
        ({}, "how far ahead"),
    ],
)
def test_windows_that_do_not_fit_are_refused(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        ff.backtest(table(), models="last", **arguments)


def staggered(days_earlier):
    data = table((300, 300, 300))
    data.loc[data.unique_id == "s0", "ds"] -= pd.Timedelta(days=days_earlier)
    return data


def test_one_series_later_readings_do_not_leak_into_anothers_window():
    def first_series_forecast(data):
        result = ff.backtest(data, HORIZON, "lstm", windows=1, **quick("lstm"))
        return result.outcomes["lstm"].forecast.to_pandas().query("id == 's0'")

    data, altered = staggered(3), staggered(3)
    made = first_series_forecast(data)
    altered.loc[altered.ds >= made.time.min(), "y"] *= 1.5
    assert len(made) == HORIZON
    pd.testing.assert_frame_equal(first_series_forecast(altered), made)


def test_a_series_that_ended_long_ago_is_trained_on_but_not_scored():
    result = ff.backtest(staggered(100), HORIZON, "lstm", windows=2, **quick("lstm"))
    assert set(result.outcomes["last"].forecast.to_pandas().id) == {"s1", "s2"}
    assert any("2 of 6 windows" in note for note in result.notes)
    assert ff.backtest(staggered(100), HORIZON, "last", windows=2).by_series.mae.notna().all()
