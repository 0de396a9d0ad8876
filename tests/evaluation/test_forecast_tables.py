"""A backtest's forecasts, its windows' dates, and other libraries' forms."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from utilsforecast import losses
from utilsforecast.evaluation import evaluate

import foreframe as ff
from tests.forecasts.simulated_panels import noise, panel
from tests.samples import maps

DECILES = [f"q0.{tenth}" for tenth in range(1, 10)]


def shops(**ids):
    rows = panel(50 + noise(3, 120, 0.7), **ids)
    return rows.assign(time=rows.time.dt.tz_localize("Europe/Oslo"))


def test_every_forecast_stands_beside_its_truth():
    rows = shops()
    rows.loc[115, "y"] = np.nan
    result = ff.backtest(rows, 6, ["last", "mean"], windows=4, stride="2h", id="shop")
    found = result.forecasts
    assert [*found] == ["model", "id", "target", "origin", "time", "truth", "forecast", *DECILES]
    assert len(found) == 2 * 3 * 4 * 6
    assert found.origin.unique().tolist() == rows.time[108:115:2].tolist()
    merged = found.merge(rows, left_on=["id", "time"], right_on=["shop", "time"])
    np.testing.assert_array_equal(merged.truth, merged.y)
    errors = (found.forecast - found.truth).groupby(found.model)
    assert errors.mean().to_dict() == pytest.approx(result.scores.bias.to_dict())
    alone = ff.forecast(rows[rows.time < rows.time[110]], 6, "mean", id="shop").to_pandas()
    one = found[(found.model == "mean") & (found.origin == rows.time[110])]
    pd.testing.assert_frame_equal(one[[*alone]].reset_index(drop=True), alone)
    dates = result.by_window.loc["mean"]
    assert dates.origin.tolist() == rows.time[108:115:2].tolist()
    assert dates.end.tolist() == rows.time[113:120:2].tolist()


def test_id_columns_come_back_in_their_types_whatever_their_names():
    rows = shops(model=["a", "a", "b"], origin=[1.5, 2.5, 2.5])
    result = ff.backtest(rows, 6, "last", windows=1, id=["shop", "model", "origin"])
    found = result.forecasts.iloc[-1]
    assert found[["model", "shop", "id_model", "id_origin"]].tolist() == ["last", 2, "b", 2.5]
    assert result.to_polars().schema["shop"] == pl.Int64
    assert result.by_series.reset_index().iloc[-1][["shop", "id_model"]].tolist() == [2, "b"]
    by_series = ff.backtest(shops(), 6, "last", id="shop").by_series
    assert by_series.reset_index().id.tolist() == [0, 1, 2]


def test_a_grids_forecasts_stand_beside_their_truth():
    data = maps()
    result = ff.backtest(data, leads=[1, 3], models="last", windows=3, stride=1)
    found = result.forecasts
    assert found.origin.unique().tolist() == data.indexes["time"][-5:-2].tolist()
    assert result.by_window.end.tolist() == data.indexes["time"][-3:].tolist()
    assert (found.truth - found.forecast).abs().mean() == pytest.approx(result.scores.mae.item())


@pytest.mark.parametrize("library", ["to_pandas", "to_polars"])
def test_utilsforecast_evaluates_the_nixtla_form_as_it_is(library):
    rows = shops().assign(z=lambda rows: 2 * rows.y)
    result = ff.backtest(rows, 6, ["last", "mean"], windows=3, id="shop", target=["y", "z"])
    table = getattr(result, library)(nixtla=True)
    assert [*table.columns][:6] == ["unique_id", "ds", "cutoff", "y", "last", "last-lo-80"]
    scores = evaluate(table, [losses.mae, losses.coverage], level=[80])
    scores = scores.to_pandas() if library == "to_polars" else scores
    means = scores.groupby("metric")[["last", "mean"]].mean()
    np.testing.assert_allclose(means, result.scores[["coverage", "mae"]].T)


def test_a_forecast_in_the_nixtla_form_merges_with_its_truth_and_is_evaluated():
    rows = shops().rename(columns={"shop": "unique_id", "time": "ds"})
    forecast = ff.forecast(rows.groupby("unique_id").head(114), 6, "last")
    table = forecast.to_pandas(nixtla=True).merge(rows)
    assert table.unique_id.dtype == rows.unique_id.dtype
    found = evaluate(table, [losses.mae], agg_fn="mean")["last"].item()
    assert found == pytest.approx(ff.backtest(rows, 6, "last", windows=1).scores.mae.item())
    assert forecast.to_polars(nixtla=True).to_pandas().equals(forecast.to_pandas(nixtla=True))


def test_overlapping_windows_cover_the_usual_period_and_are_no_more_evidence():
    def guess(history, horizon):
        return np.full(horizon, 50)

    usual, close = (ff.backtest(shops(), 6, guess, stride=s, id="shop") for s in (None, 1))
    assert (usual.windows, close.windows) == (4, 19)
    assert usual.by_window.origin.min() == close.by_window.origin.min()
    assert "a verdict takes 5 windows that do not overlap" in close.verdict
    assert "Too few" not in ff.backtest(shops(), 6, guess, stride=1, windows=30, id="shop").verdict


def test_a_window_with_no_reading_is_counted_nowhere():
    rows = shops().query("shop == 0").drop(index=range(102, 114))
    result = ff.backtest(rows, 6, [lambda _, steps: np.full(steps, 50)], windows=8, target="y")
    assert result.by_window.loc["last"].index.tolist() == [1, 2, 3, 4, 5, 8]
    assert "left out 2 windows with no reading to score" in result.notes
    assert (result.windows, "of 6 windows" in result.verdict) == (6, True)
    page = result.to_html()
    assert "6 windows, each" in page
    assert "from 2024-01-04 00:00 to 2024-01-05 23:00 (Europe/Oslo)" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stride": 0}, "stride is 0"),
        ({"stride": 50, "windows": 4}, "room for 1 to 3 windows"),
        ({"lasting": 2}, "lasting needs a level"),
        ({"above": "high"}, "give a number"),
        ({"above": 1, "lasting": "1d"}, "the horizon only 6"),
    ],
)
def test_a_bad_option_is_refused(options, message):
    with pytest.raises(ff.InputError, match=message):
        ff.backtest(shops(), 6, "last", id="shop", **options)
