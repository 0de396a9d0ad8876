"""The bundled decoder, as a user meets it."""

import subprocess
import sys
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from benchmarks.series_accuracy import measure
from benchmarks.series_tasks import TASKS
from foreframe.models.forecaster import Job

PAST, AHEAD = 900, 60
T = np.arange(PAST + AHEAD)


def wave(period):
    return np.sin(2 * np.pi * T / period)


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(0, size, len(T))


def forecast(values, freq="h", horizon=AHEAD, **options):
    times = pd.date_range("1990-01-01", periods=len(values), freq=freq)
    frame = pd.DataFrame({"ds": times, "y": values})
    return ff.forecast(frame, horizon, missing="none", **options).to_pandas()


@pytest.mark.parametrize(
    "values",
    [
        wave(24),
        wave(17),
        wave(7.3),
        wave(150),
        T % 30 < 10,
        T % 40,
        wave(24) + T / 100,
        wave(24) * (T % 168 < 120),
    ],
    ids=["day", "17", "7.3", "150", "square", "saw", "rising", "weekdays"],
)
def test_a_clean_cycle_is_continued(values):
    values = values + 0.5
    assert (
        np.abs(forecast(values[:PAST]).forecast - values[PAST:]).mean() < 0.05 * values[-300:].std()
    )


@pytest.mark.parametrize(
    ("freq", "period", "length"),
    [
        ("s", 45, 400),
        ("5min", 288, 900),
        ("D", 7, 60),
        ("B", 5, 60),
        ("W", 52.18, 300),
        ("MS", 12, 60),
        ("QE", 4, 24),
        ("YS", 11, 80),
    ],
)
def test_it_serves_steps_from_seconds_to_years(freq, period, length):
    values = wave(period) + noise(0.05)
    assert np.abs(forecast(values[:length], freq, 12).forecast - values[length:][:12]).mean() < 0.15


def test_a_straight_line_goes_on():
    assert forecast(T[:100] + 0.5, horizon=20).forecast.iloc[-1] == pytest.approx(119.5, abs=3)


@pytest.mark.parametrize("places", [[PAST - 1], [PAST - 10], [3], slice(PAST - 90, PAST - 70)])
@pytest.mark.parametrize("wild", [-9999, 1e30])
def test_wild_readings_do_not_spoil_a_forecast(places, wild):
    values = (20 + wave(24) + noise(0.1))[:PAST]
    clean = forecast(values)
    values[places] = wild
    # A last reading may be a new level, so it widens the interval, but it leaves the median.
    kept = ["forecast"] if places == [PAST - 1] else clean.columns[3:]
    assert np.abs(forecast(values)[kept] - clean[kept]).to_numpy().max() < 0.15


@pytest.mark.parametrize(
    "origin", ["03-30 12:00", "03-31 12:00", "04-02 12:00", "10-26 12:00", "10-27 12:00"]
)
def test_a_daily_cycle_follows_the_local_clock_across_its_changes(origin):
    times = pd.date_range(end=f"2024-{origin}", periods=700, freq="h", tz="Europe/Berlin")
    frame = pd.DataFrame({"ds": times, "y": np.where(times.hour == 8, 9.5, 1.5)})
    found = ff.forecast(frame, 60).to_pandas()
    assert np.abs(found.forecast - np.where(found.time.dt.hour == 8, 9.5, 1.5)).max() < 1.5


def test_a_sensor_that_fell_silent_long_ago_keeps_its_cycle_and_its_intervals():
    values = wave(24) + noise(0.1)
    frame = pd.DataFrame({"y": np.where(T < 400, values, np.nan), "other": values})[:PAST]
    found = ff.forecast(frame, AHEAD, start_time="2024-01-01", freq="h").to_pandas()[:AHEAD]
    assert np.abs(found.forecast - values[PAST:]).mean() < 0.15
    assert (found["q0.9"] - found["q0.1"]).min() > 0.15


def test_the_night_of_a_solar_panel_stays_at_zero():
    values = np.maximum(wave(24), 0).round(9) * (1 + noise(0.2))
    night = forecast(values[:PAST], bounds=(None, None))[values[PAST:] == 0]
    assert np.abs(night.forecast).max() < 0.02


def test_an_80_percent_interval_covers_about_80_percent():
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(200, 60)).cumsum(axis=0) * rng.uniform(0, 0.5, 60)
    values = walks + rng.normal(size=walks.shape) + 3 * wave(24)[:200, None]
    found = ff.forecast(values[:176], 24, start_time="2024-01-01", freq="h").to_pandas()
    truth = values[176:].T.ravel()
    assert 0.74 < ((found["q0.1"] < truth) & (truth < found["q0.9"])).mean() < 0.86


def test_a_horizon_past_the_learned_leads_keeps_the_cycle_and_widens():
    found = forecast((wave(24) + noise(0.1))[:PAST], horizon=5000)
    assert (
        np.abs(found.forecast - np.sin(2 * np.pi * (PAST + found.index) / 24))[-200:].mean() < 0.25
    )
    widths = (found["q0.9"] - found["q0.1"]).to_numpy()
    assert widths[-240:].mean() > 1.3 * widths[1800:2040].mean()


def test_settings_without_a_fit_are_refused():
    with pytest.raises(ff.InputError, match="fit"):
        forecast(wave(24), settings={"batch": 8})


def test_the_bundled_weights_are_small():
    assert len((files("foreframe.models.decoder") / "weights.safetensors").read_bytes()) < 8e6


def test_forecasting_loads_no_training_code():
    code = (
        "import sys, numpy, foreframe; foreframe.forecast(numpy.arange(9.0), 2); "
        "assert not {'foreframe.training.loop', 'torch._dynamo'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("name", "published"),
    [("woodsense", 6.11), ("m4", 0.675), ("etth1", 0.378), ("los", 4.12), ("metro", 194)],
)
def test_it_is_as_accurate_on_real_data_as_the_benchmarks_say(real_data, name, published):
    task = TASKS[name]()
    scores = measure("bundled", task, Job("decoder", task.leads))
    assert scores["error"] < 1.015 * published
    assert 0.75 < scores["coverage"] < 0.85


@pytest.mark.parametrize("side", [1, -1])
def test_readings_on_a_floor_or_ceiling_lie_inside_the_interval(side):
    times = pd.date_range("2024-01-01", periods=24 * 30, freq="h")
    busy = (times.hour >= 8) & (times.hour < 16)
    load = 0.37 + side * busy * np.random.default_rng(0).uniform(2, 5, len(times))
    found = ff.forecast(pd.Series(load, times), 24).to_pandas()[~busy[:24]]
    assert ((found["q0.1"] <= 0.37) & (found["q0.9"] >= 0.37)).mean() > 0.8
