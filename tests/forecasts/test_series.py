import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from tests.samples import table


def hourly(values, **columns):
    times = pd.date_range("2024-01-01", periods=len(values), freq="h")
    return pd.DataFrame({"time": times, "reading": values, **columns})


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


def test_a_target_that_fell_silent_is_left_out_with_a_note():
    values = np.sin(np.arange(1200))
    forecast = ff.forecast(
        hourly(values, old=np.where(np.arange(1200) < 100, values, np.nan)), 2, "last"
    )
    assert set(forecast.to_pandas().target) == {"reading"}
    assert any("not forecast" in note and "old" in note for note in forecast.notes)


@pytest.mark.parametrize("name", ["last", "mean", "seasonal"])
def test_a_meter_is_never_forecast_to_fall(name):
    made = ff.forecast(hourly(meter()), 30, name).to_pandas().iloc[:, 3:].to_numpy()
    assert made.min() >= meter()[-1]
    assert (np.diff(made, axis=0) >= 0).all()


@pytest.mark.parametrize("fault", ["reset", "dropout"])
def test_a_meter_that_was_reset_or_dropped_out_runs_on_from_where_it_is(fault):
    values = meter()
    if fault == "reset":
        values[190:] -= values[189]
    else:
        values[190] = 0
    made = ff.forecast(hourly(values), 24, "seasonal").to_pandas()
    assert values[-1] <= made["q0.1"].min() <= made["q0.9"].max() < values[-1] + 100


def test_a_counter_that_restarts_each_day_is_a_cycle():
    made = ff.forecast(hourly(np.arange(240) % 24 * 1.5), 24, "seasonal").to_pandas()
    assert made.forecast.tolist() == (np.arange(24) * 1.5).tolist()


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
