import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from tests.models.series.hourly import READY, frame, noise, noted
from tests.samples import fitted, maps, numbers, table


def late_table():
    """The sensors end on 20 March at 23:00, 20:00 and 13:00."""
    data = table()
    ends = data.unique_id.map({"s0": 23, "s1": 20, "s2": 13})
    return data[data.ds <= pd.Timestamp("2024-03-20") + pd.to_timedelta(ends, "h")]


@pytest.mark.parametrize("name", [*READY, "stepwise"])
def test_late_series_get_the_same_day_as_the_end_of_a_longer_forecast(name):
    model, day = fitted("series", name), {"origin": "2024-03-21", "until": "2024-03-22"}
    forecast = model.forecast(late_table(), **day)
    steps = {"s0": 24, "s1": 27, "s2": 34}
    longer = pd.concat(
        model.forecast(rows, steps[sensor]).to_pandas()
        for sensor, rows in late_table().groupby("unique_id")
    )
    expected = longer[longer.time.dt.day == 21].reset_index(drop=True)
    assert len(expected) == 72
    pd.testing.assert_frame_equal(forecast.to_pandas(), expected, rtol=1e-4)
    assert noted(forecast, "up to 10 steps with no reading")


def test_until_alone_ends_every_series_at_one_time():
    made = ff.forecast(late_table(), model="last", until="2024-03-21 03:00").to_pandas()
    assert made.groupby("id").size().tolist() == [3, 6, 13]
    assert set(made.groupby("id").time.max()) == {pd.Timestamp("2024-03-21 02:00")}


@pytest.mark.parametrize(
    ("name", "fit"), [("decoder", {}), ("last", {}), ("decoder", {"steps": 2})]
)
def test_an_earlier_origin_gives_the_forecast_of_the_table_cut_there(name, fit):
    data, origin = table(), pd.Timestamp("2024-03-19 06:30")
    data.loc[data.ds.between("2024-03-19 04:00", origin) & (data.unique_id == "s1"), "y"] = np.nan
    whole, cut = (
        ff.forecast(rows, 5, name, origin=origin, **fit) for rows in (data, data[data.ds < origin])
    )
    assert whole.to_pandas().time[0] == pd.Timestamp("2024-03-19 07:00")
    pd.testing.assert_frame_equal(whole.to_pandas(), cut.to_pandas())
    assert noted(whole, "no reading from then on is used")


@pytest.mark.parametrize("name", READY)
def test_a_series_that_begins_after_the_origin_is_left_out(name):
    forecast = ff.forecast(table(), 2, name, origin="2024-03-15")
    assert set(forecast.to_pandas().id) == {"s0", "s1"}
    assert noted(forecast, "not forecast")


def test_a_period_that_the_origin_cuts_is_not_used():
    data = frame(np.where(np.arange(240) < 126, 1.5, 99))
    forecast = ff.forecast(data, 1, "last", origin="2024-01-06 06:00", freq="D", aggregate="mean")
    assert forecast.to_pandas()[["time", "forecast"]].to_numpy().tolist() == [
        [pd.Timestamp("2024-01-07"), 1.5]
    ]


@pytest.mark.parametrize(("day", "hours"), [("2024-03-31", 23), ("2024-10-27", 25)])
def test_a_day_runs_from_midnight_to_midnight_across_a_clock_change(day, hours):
    start = pd.Timestamp(day, tz="Europe/Berlin")
    data = frame(noise(90), start=pd.Timestamp(day) - pd.Timedelta("4D"), zone="Europe/Berlin")
    after = (pd.Timestamp(day) + pd.Timedelta("1D")).date()
    for given in (
        {"horizon": "1d", "origin": day},
        {"origin": start.tz_convert("UTC"), "until": after},
    ):
        times = ff.forecast(data, model="last", **given).to_pandas().time
        assert (len(times), times[0], times.iloc[-1].hour) == (hours, start, 23)


@pytest.mark.parametrize("zone", [None, "Pacific/Auckland"])
def test_now_and_tomorrow_are_those_of_the_data_s_zone(zone):
    before = pd.Timestamp.now(zone)
    data = frame(noise(50), start=(before - pd.Timedelta("3D")).date(), zone=zone)
    now, tomorrow = (
        ff.forecast(data, 1, "last", origin=word).to_pandas().time[0]
        for word in ("now", "tomorrow")
    )
    assert before <= now < pd.Timestamp.now(zone) + pd.Timedelta("1h")
    assert before < tomorrow == tomorrow.normalize() < before + pd.Timedelta("26h")


def test_a_counter_restarts_between_its_last_reading_and_the_origin():
    data = frame((np.arange(92) % 24 + 1) * 2.0)
    made = ff.forecast(data, 3, "mean", origin="2024-01-05 02:00").to_pandas()
    assert made.forecast.tolist() == pytest.approx([6, 8, 10])


def test_months_and_plain_step_numbers():
    monthly = ff.forecast(
        frame(noise(30), freq="MS"), model="last", origin="2026-08-15", until="2027"
    )
    assert monthly.to_pandas().time.dt.month.tolist() == [9, 10, 11, 12]
    plain = ff.forecast(np.arange(10.0), model="last", origin=5, until=7).to_pandas()
    assert plain[["time", "forecast"]].to_numpy().tolist() == [[5, 4], [6, 4]]


def test_maps_take_an_earlier_and_a_later_origin():
    data = maps(frames=48)
    earlier = ff.forecast(data, 2, "seasonal", origin="2024-03-02 12:00")
    np.testing.assert_array_equal(numbers(earlier), numbers(ff.forecast(data[:36], 2, "seasonal")))
    later = ff.forecast(data, model="seasonal", origin="2024-03-03 02:00", until="2024-03-03 05:00")
    assert later.to_xarray().time.dt.hour.to_numpy().tolist() == [2, 3, 4]
    np.testing.assert_allclose(later.mean, data[26:29], rtol=1e-6)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"origin": "03/04/2024"}, "give a time such as"),
        ({"origin": 7}, "give a time such as"),
        ({"until": "2024-13-01"}, "give a time such as"),
        ({"origin": "2024-03-21T00:00+01:00"}, "--timezone"),
        ({"origin": "2020-01-01"}, "no reading before the origin"),
        ({"origin": "2030-01-01"}, "10,000 steps"),
        ({"until": "2030-01-01"}, "10,000"),
        ({"until": "2024-03-20"}, "starts at 2024-03-21 00:00"),
        ({"until": "2024-03-22", "horizon": 3}, "give one of them"),
    ],
)
def test_a_time_that_cannot_be_meant_is_refused(given, message):
    with pytest.raises(ff.InputError, match=message):
        ff.forecast(table(), model="last", **given)


def test_known_future_values_are_needed_for_the_steps_asked_for_alone():
    data = frame(noise(120)).assign(price=noise(120))
    data.loc[96:, data.columns[1]] = np.nan
    data.loc[96:99, "price"] = np.nan
    model = ff.fit(data, 6, steps=1, future="price")
    assert (
        len(model.forecast(data, origin="2024-01-05 04:00", until="2024-01-06").to_pandas()) == 20
    )
    with pytest.raises(ff.InputError, match="at 2024-01-06 00:00"):
        model.forecast(data, 6, origin="2024-01-05 20:00")
