import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from tests.models.series.hourly import READY, frame, noise, noted


def shop(days, **options):
    table = frame(100 + noise(24 * days, 9), **options)
    return table[table.time.dt.hour.between(9, 17) & (table.time.dt.day_of_week < 5)]


@pytest.mark.parametrize("model", READY)
@pytest.mark.parametrize("days", [19, 40])
def test_nights_and_weekends_that_never_had_a_reading_get_no_forecast(model, days):
    forecast = ff.forecast(shop(days), "7d", model)
    assert forecast.to_pandas().time.tolist() == shop(days + 7).time[-45:].tolist()
    assert forecast.probability(above=100).probability.between(0, 1).sum() == 45
    assert forecast.to_xarray().forecast.count() == 45
    assert noted(forecast, "regularly without a reading")


def test_opening_hours_follow_the_local_clock_and_outlast_one_late_night():
    options = {"start": "2024-02-19", "zone": "Europe/Berlin"}
    table = shop(40, **options)
    late = pd.DataFrame({"time": [table.time.iloc[89] + pd.Timedelta("1h")], "reading": 50.0})
    made = ff.forecast(pd.concat([table, late]), 120, "last").to_pandas()
    assert set(made.time.dt.hour) == set(range(9, 18))


def test_a_closed_weekday_gets_no_forecast():
    table = frame(100 + noise(60), freq="D")
    made = ff.forecast(table[table.time.dt.day_of_week != 2], 14, "mean").to_pandas()
    assert (len(made), set(made.time.dt.day_of_week)) == (12, {0, 1, 3, 4, 5, 6})


def test_a_horizon_that_ends_before_the_shop_opens_gives_an_empty_table(tmp_path):
    forecast = ff.forecast(shop(40), 6, "last")
    assert forecast.to_pandas(above=1).empty
    forecast.plot(tmp_path / "empty.png")


@pytest.mark.parametrize("steps", [80, 340, 520, 2000])
@pytest.mark.parametrize("share", [0.02, 0.1, 0.5, 0.85])
def test_gaps_at_random_and_outages_take_no_step_away(steps, share):
    rng = np.random.default_rng(0)
    values = np.where(rng.random((steps, 40)) < share, np.nan, rng.normal(size=(steps, 40)))
    values[steps // 4 : steps // 2, :10] = np.nan
    forecast = ff.forecast(values, 168, "last", start_time="2024-01-01", freq="h")
    assert not forecast.absent.any()
