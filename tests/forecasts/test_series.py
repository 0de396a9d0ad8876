import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.core.quantiles import normal_scores
from tests.samples import table


def hourly(values):
    return pd.Series(values.ravel(), pd.date_range("2024-01-01", periods=values.size, freq="h"))


def meter(steps=200):
    return 5000 + np.random.default_rng(0).exponential(1.0, steps).cumsum()


def test_the_chance_of_crossing_a_quantile_is_its_level():
    forecast = ff.forecast(table((100,)), 1, "seasonal", quantiles=[0.25, 0.975])
    low, high = forecast.to_pandas().iloc[0, -2:]
    assert forecast.probability(above=high).probability.item() == pytest.approx(0.025)
    assert forecast.probability(below=low).probability.item() == pytest.approx(0.25)
    assert forecast.probability(above=low, below=high).probability.item() == pytest.approx(0.725)


def test_nothing_passes_a_bound():
    forecast = ff.forecast(table((100,)), 3, "last", bounds=(48, 49))
    assert forecast.to_pandas(above=49, below=48).iloc[:, -2:].to_numpy().max() == 0
    assert forecast.probability(above=47.9).probability.min() == 1


def test_output_keeps_the_zone_across_a_clock_change():
    times = pd.date_range(end="2024-03-31 00:00", periods=60, freq="h", tz="Europe/Berlin")
    made = ff.forecast(pd.Series(np.sin(np.arange(60)), times), 3, "last").to_pandas()
    assert [f"{time:%H%z}" for time in made.time] == ["01+0100", "03+0200", "04+0200"]


def test_draws_at_a_level_are_its_quantiles():
    forecast, levels = ff.forecast(table(), 5, "last", bounds=(50, 70)), (0.0001, 0.3, 0.55, 0.995)
    drawn = forecast.draw(normal_scores(levels)[None, None, None])
    np.testing.assert_allclose(drawn, forecast.at(levels))


def test_draws_of_a_counter_rise_between_its_restarts():
    forecast = ff.forecast(hourly(meter(240).reshape(10, 24) - meter(240)[::24, None]), 48, "last")
    drawn = forecast.draw(np.random.default_rng(0).normal(size=(1, 48, 1, 50))).reshape(2, 24, 50)
    assert drawn.min() >= 0
    assert np.diff(drawn, axis=1).min() >= 0
    assert np.median(drawn[1, 0]) < np.median(drawn[0, -1]) / 4


def test_a_band_far_from_the_forecast_keeps_a_chance():
    forecast = ff.forecast(table((100,)), 1, "last")
    for above, below in ((-1e6, -1e5), (1e5, 1e6)):
        assert 0 < forecast.probability(above, below).probability.item() < 1e-6


def test_a_table_is_the_same_whatever_its_batches(monkeypatch):
    forecast = ff.forecast(table(), 5, "seasonal")
    whole = forecast.to_pandas(above=60)
    monkeypatch.setattr("foreframe.forecasts.series._BATCH_VALUES", 1)
    pd.testing.assert_frame_equal(forecast.to_pandas(above=60), whole)


def test_a_saved_table_reads_back_the_same(tmp_path):
    forecast = ff.forecast(table(), 5, "seasonal")
    forecast.save(tmp_path / "out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), forecast.to_pandas())


def test_the_picture_shows_history_truth_forecast_and_band_for_each_series(tmp_path):
    data = table().replace({"unique_id": {"s0": r"$\frac$"}})
    figure = ff.backtest(data, 6, "seasonal", windows=2).plot(tmp_path / "plot.png")
    assert len(figure.axes) == 3
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    assert labels == ["history", "truth", "forecast", "80% interval"]
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")
