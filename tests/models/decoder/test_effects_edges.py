"""Covariates and dates that could fool the search for effects. All data is simulated."""

import numpy as np
import pandas as pd
import pytest

import foreframe as ff

WEEKDAY = np.arange(400) % 7
DAYS = pd.date_range("2021-01-04", "2025-01-02")  # a week that ends with them has 1 January sixth


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def table(y, horizon, times=DAYS, **columns):
    known = np.where(np.arange(len(y)) < len(y) - horizon, y, np.nan)
    return pd.DataFrame({"time": times[: len(y)], "y": known, **columns})


def medians(y, horizon=7, times=DAYS, **columns):
    data = table(y, horizon, times, **columns)
    forecast = ff.forecast(data, horizon, target="y", future=list(columns) or None)
    return forecast.to_pandas().forecast.to_numpy()


@pytest.mark.parametrize("column", [WEEKDAY, WEEKDAY > 4, np.array(list("mtwTfsS"))[WEEKDAY]])
def test_the_weekday_as_a_column_is_harmless_when_a_shop_starts_to_open_on_sundays(column):
    y = (100 + 5 * noise(400)) * ((WEEKDAY < 6) | (np.arange(400) >= 386))
    assert medians(y, day=column) == pytest.approx(medians(y), abs=1)


def test_a_weekday_column_that_differs_only_ahead_gives_no_wild_forecast():
    y = (100 + 5 * noise(400)) * ((WEEKDAY < 6) | (np.arange(400) >= 386))
    assert medians(y, day=np.append(WEEKDAY[:-1], 3)).max() < 130


@pytest.mark.parametrize("related", [False, True])
def test_the_hour_as_a_column_is_harmless_to_a_series_with_gaps(related):
    times = pd.date_range("2023-03-01", periods=1224, freq="h", tz="Europe/Berlin")
    hour = times.hour.to_numpy()
    truth = np.where((hour > 7) & (hour < 18), 100.0, 0)
    columns = {"hour": hour, "wave": np.sin(2 * np.pi * hour / 24)}
    offices = []
    for seed in range(4):
        y = np.where(noise(1224, seed) > 0.85, np.nan, truth * (1 + 0.01 * noise(1224, 9 + seed)))
        y[-25] = truth[-25]
        offices.append(table(y, 24, times, id=seed, **columns))
    found = ff.forecast(
        pd.concat(offices), 24, id="id", target="y", future=list(columns), related=related
    )
    assert np.abs(found.to_pandas().forecast - np.tile(truth[-24:], 4)).mean() < 3


@pytest.mark.parametrize("named", [False, True])
def test_zeros_before_a_launch_do_not_close_that_month(named):
    days = pd.date_range("2021-01-01", periods=372)
    y = (100 + 5 * noise(372)) * (np.arange(372) >= 40)
    assert medians(y, times=days, month=days.month_name() if named else days.month).min() > 60


@pytest.mark.parametrize("other_days", [0, 0.1, 2])
def test_rent_is_due_though_other_days_have_next_to_nothing(other_days):
    y = np.where(DAYS.day == 1, 300, other_days * (1 + 0.05 * noise(len(DAYS))))
    assert medians(y) == pytest.approx(y[-7:], abs=3)


@pytest.mark.parametrize("end", ["2024-03-15", "2024-09-15"])
def test_a_day_of_the_month_that_is_no_longer_special_is_not_forecast(end):
    y = 100 + 3 * noise(len(DAYS)) + 200 * ((DAYS.day == 1) & (end > DAYS))
    assert medians(y) == pytest.approx(100, abs=5)


def test_a_day_of_the_month_stays_special_when_it_failed_once():
    y = 100 + 3 * noise(len(DAYS)) + 200 * ((DAYS.day == 1) & (DAYS != "2024-12-01"))
    assert medians(y)[5] > 250
