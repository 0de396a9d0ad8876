import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from tests.models.series.hourly import READY, frame, noise, noted

every_model = pytest.mark.parametrize("model", READY)


def meter(steps=200):
    return 5000 + np.random.default_rng(0).gamma(8, 1 / 8, steps).cumsum()


def counter(steps, freq, period, start="2024-01-01", zone=None, offset="0h"):
    """Gains of about 10 a step, added up within each period."""
    table = frame(10 + noise(steps), freq=freq, start=start, zone=zone)
    periods = (table.time.dt.tz_localize(None) - pd.Timedelta(offset)).dt.to_period(period)
    return table.assign(reading=table.reading.groupby(periods).cumsum())


@every_model
def test_a_meter_keeps_rising(model):
    forecast = ff.forecast(frame(meter()), 30, model)
    made = forecast.to_pandas().iloc[:, 3:]
    assert made.min(axis=None) >= meter()[-1]
    assert (made.diff()[1:] >= 0).all(axis=None)
    assert 15 < made.forecast.iloc[-1] - meter()[-1] < 50
    assert noted(forecast, "a meter")


def test_the_baselines_of_a_meter_differ_and_cover_what_they_promise():
    rises = np.random.default_rng(0).gamma(8, 1 / 8, (600, 30))
    rises *= 1 + 0.5 * np.sin(np.arange(600) * np.pi / 12)[:, None]
    table = pd.DataFrame(rises.cumsum(axis=0), pd.date_range("2024", periods=600, freq="h"))
    scores = ff.backtest(table, 13, READY[1:], windows=12).scores
    assert scores.mae["seasonal"] < 0.7 * min(scores.mae["last"], scores.mae["mean"])
    assert scores.coverage.between(0.7, 0.88).all()


@every_model
def test_bounds_let_a_meter_fall(model):
    held, lifted = (ff.forecast(frame(meter()), 3, model, bounds=b) for b in (None, (None, None)))
    assert held.probability(below=meter()[-1]).probability.max() == 0
    assert lifted.probability(below=meter()[-1]).probability.min() > 0


@every_model
@pytest.mark.parametrize("fault", ["reset", "dropout", "many dropouts", "gap"])
def test_a_meter_that_was_reset_or_dropped_out_runs_on_from_where_it_is(model, fault):
    values = meter()
    if fault == "reset":
        values[185:] -= values[184]
    elif fault == "gap":
        values[170:195] = np.nan
    else:
        values[[190] if fault == "dropout" else [20, 50, 51, 99, 140, 190]] = 0
    made = ff.forecast(frame(values), 24, model).to_pandas()
    assert values[-1] <= made["q0.1"].min()
    assert 12 < made.forecast.iloc[-1] - values[-1] < 40


@every_model
@pytest.mark.parametrize("fault", ["slips", "averaged dropouts"])
def test_a_meter_with_flaws_in_its_record_is_forecast_as_the_clean_one(model, fault):
    clean = meter(600)
    values = clean.copy()
    if fault == "slips":
        values[[100, 300, 590]] = clean[[99, 299, 589]] - [0.07, 3, 0.1]
    else:
        for start, shares in {100: [0.6, 0, 0, 0.3], 300: [0.9, 0], 580: [0, 0.99]}.items():
            values[start : start + len(shares)] *= shares
    forecast = ff.forecast(frame(values), 24, model)
    made, expected = forecast.to_pandas(), ff.forecast(frame(clean), 24, model).to_pandas()
    assert noted(forecast, "a meter")
    assert forecast.probability(below=clean[-1]).probability.max() == 0
    np.testing.assert_allclose(made.forecast, expected.forecast, atol=3)


def test_a_counter_with_a_slip_still_restarts():
    table = counter(400, "h", "D")
    table.loc[205, "reading"] = table.reading[204] - 0.1
    assert noted(ff.forecast(table, 3, "mean"), "is reset each day")


@pytest.mark.parametrize(
    "falls", [range(20, 600, 50), [300, 301], [599]], ids=["often", "in a row", "at the end"]
)
def test_small_falls_that_may_be_real_show_that_a_series_is_no_meter(falls):
    changes = np.diff(meter(601))
    changes[list(falls)] = -0.5
    assert not noted(ff.forecast(frame(5000 + changes.cumsum()), 3, "last"), "a meter")


def test_a_fall_long_ago_shows_that_a_series_is_no_meter():
    values = np.concatenate([5020 - np.arange(20), meter(1500)])
    assert ff.forecast(frame(values), 3, "last").probability(below=values[-1]).probability.all()


@every_model
def test_a_meter_whose_last_reading_is_zero_may_come_back(model):
    values = np.append(meter(), 0)
    made = ff.forecast(frame(values), 3, model).to_pandas()
    assert (made["q0.1"] < 100).all()
    assert (made["q0.9"] > 5000).all()


@every_model
@pytest.mark.parametrize(
    ("table", "horizon"),
    [
        (counter(110, "D", "M"), 30),
        (counter(75, "D", "M"), 30),
        (counter(500, "D", "M", offset="14D"), 40),
        (counter(95, "h", "D"), 30),
        (counter(400, "h", "D", offset="6h"), 30),
        (counter(150, "h", "D", "2024-03-26", "Europe/Berlin"), 48),
        (counter(60, "D", "W"), 10),
        (counter(50, "MS", "Y"), 12),
    ],
    ids=["month", "one reset", "billing", "day", "gas day", "clock change", "week", "year"],
)
def test_a_counter_restarts_where_the_calendar_says(model, table, horizon):
    truth = table.reading[-horizon:].to_numpy()
    forecast = ff.forecast(table[:-horizon], horizon, model)
    made = forecast.to_pandas()
    assert (np.abs(made.forecast - truth) < 5 + 0.25 * truth).all()
    assert ((made.forecast.diff()[1:] < 0) == (np.diff(truth) < 0)).all()
    assert (made["q0.9"] - made["q0.1"])[truth < 15].max() < 15
    assert noted(forecast, "is reset each")
    lifted = ff.forecast(table[:-horizon], horizon, model, bounds=(None, None))
    np.testing.assert_allclose(lifted.to_pandas().forecast, made.forecast, rtol=0.1)
    assert lifted.probability(below=0).probability.all()


def test_a_counter_restarts_while_it_is_not_read():
    table = counter(110, "h", "D").assign(other=noise(110))
    silent = table.assign(reading=table.reading[:93])[:100]
    made = ff.forecast(silent, 10, "mean").to_pandas().query("target == 'reading'")
    np.testing.assert_allclose(made.forecast, table.reading[100:], rtol=0.15)


def test_a_tank_that_is_emptied_off_the_calendar_is_a_cycle():
    forecast = ff.forecast(frame(np.arange(400) % 37 + 0.5), 37)
    assert forecast.to_pandas().forecast.min() < 3
    assert not noted(forecast, "taken for")


def test_each_window_of_a_backtest_is_the_forecast_from_its_origin():
    table = counter(130, "h", "D")
    windows = ff.backtest(table, 20, "mean", windows=4).outcomes["mean"].forecast
    alone = [ff.forecast(table[:end], 20, "mean").at((0.2, 0.5))[0] for end in (50, 70, 90, 110)]
    np.testing.assert_allclose(windows.at((0.2, 0.5)), alone)
