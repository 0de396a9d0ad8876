"""`reduce` gives what the paths give when they are added up plainly."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from tests.forecasts.simulated_panels import forecast_of, noise, panel


def plain(forecast, how, keys):
    """Mean, median and 0.9 quantile of each group of the long table of paths."""
    rows = forecast.paths(1000).to_dataframe("y").dropna().reset_index()
    samples = rows.groupby([*keys(rows), "path"]).y.agg(how).unstack("path")
    return np.transpose([samples.mean(axis=1), *np.quantile(samples, [0.5, 0.9], axis=1)])


@pytest.mark.parametrize("how", ["sum", "mean", "max", "min"])
def test_each_day_and_region_is_reduced_as_the_paths_are(how):
    rows = panel(noise(4, 100, 0.5), region=["n", "s", "n", "n"])
    forecast = ff.forecast(rows, 30, "last", id=["region", "shop"])
    cases = {
        (None, None): lambda rows: ["id"],
        ("1D", None): lambda rows: ["id", rows.time.dt.floor("D")],
        ("1D", "region"): lambda rows: ["region", rows.time.dt.floor("D")],
        (7, ()): lambda rows: [(rows.lead - 1) // 7],
    }
    for (per, by), keys in cases.items():
        found = forecast.reduce(how, per, by).sort_values(["id", "time"])
        np.testing.assert_allclose(found[["mean", "forecast", "q0.9"]], plain(forecast, how, keys))


def test_the_columns_name_the_groups_in_their_own_types():
    rows = panel(noise(3, 50), region=["n", "s", "n"], floor=[7, 7, 8])
    forecast = ff.forecast(rows, 3, "last", id=["region", "floor"], target="y", quantiles=[0.25])
    figures = ["id", "target", "time", "mean", "forecast", "q0.25"]
    assert [*forecast.reduce("sum")] == [*figures, "region", "floor"]
    floors = forecast.reduce("sum", by="floor")
    assert [*floors] == [*figures, "floor"]
    assert floors.floor.tolist() == floors.id.tolist() == [7, 8]
    assert forecast.reduce("sum", by=[])[["id", "time"]].to_numpy().tolist() == [
        ["all", pd.Timestamp("2024-01-03 02:00")]
    ]


@pytest.mark.parametrize(
    ("per", "starts"),
    [
        ("W", ["2024-02-05", "2024-02-12"]),
        ("W-SAT", ["2024-02-04", "2024-02-11"]),
        ("2W", ["2024-02-05", "2024-02-19"]),
        ("MS", ["2024-02-01", "2024-03-01"]),
        ("month", ["2024-02-01", "2024-03-01"]),
        ("ME", ["2024-02-01", "2024-03-01"]),
        ("QE", ["2024-01-01", "2024-04-01"]),
        ("QS-MAR", ["2023-12-01", "2024-03-01"]),
        ("year", ["2024-01-01"]),
        (pd.Timedelta(days=3), ["2024-02-10", "2024-02-13"]),
    ],
)
def test_spans_follow_the_calendar(per, starts):
    totals = forecast_of(np.full((1, 40), 1.5), 60, "last", freq="D").reduce("sum", per)
    assert totals.time[:2].tolist() == [*map(pd.Timestamp, starts)]
    assert totals["forecast"].sum() == pytest.approx(90)


def test_days_are_local_and_as_long_as_the_clock_makes_them():
    rows = panel(np.full((1, 48), 1.5), pd.Timestamp("2024-10-24", tz="Europe/Berlin"))
    forecast = ff.forecast(rows, 73, "last", id="shop")
    days = forecast.reduce("sum", "1D")
    assert (days["forecast"] / 1.5).tolist() == pytest.approx([24, 25, 24])
    assert days.time[2] == pd.Timestamp("2024-10-28", tz="Europe/Berlin")
    assert days.attrs["notes"] == ()
    assert len(forecast.reduce("sum", "1h")) == 73


def test_part_of_a_day_and_series_that_end_apart_are_noted():
    forecast = ff.forecast(panel(noise(2, 60)).iloc[:-3], 12, "last", id="shop")
    assert (
        "only part of the first and the last 1D" in forecast.reduce("sum", "1D").attrs["notes"][0]
    )
    (total,) = forecast.reduce("sum", by=[]).attrs["notes"]
    assert "end at different times" in total


def test_the_sum_of_a_running_total_is_pointed_out():
    forecast = forecast_of(np.abs(noise(1, 200)).cumsum(axis=1))
    assert "running total already" in forecast.reduce("sum").attrs["notes"][0]
    assert not forecast.reduce("max").attrs["notes"]


def test_hours_that_never_have_a_reading_add_nothing():
    rows = panel(np.full((1, 24 * 21), 2.5))
    forecast = ff.forecast(rows[rows.time.dt.hour.between(9, 16)], 24, "last", id="shop")
    assert forecast.reduce("sum")["forecast"].tolist() == pytest.approx([8 * 2.5])
    assert forecast.reduce("mean")["forecast"].tolist() == pytest.approx([2.5])


def test_the_total_of_many_related_series_is_covered_as_promised():
    inside = []
    for seed in range(60):
        values = noise(20, 212, 0.5, seed) + 0.7 * noise(1, 212, 0.5, seed + 100)
        total = forecast_of(values[:, :200], 12).reduce("sum", by=[], paths=200).iloc[0]
        inside.append(total["q0.1"] <= values[:, 200:].sum() <= total["q0.9"])
    assert 0.68 <= np.mean(inside) <= 0.92


def test_memory_does_not_grow_with_the_paths_of_all_series():
    forecast = forecast_of(noise(1000, 30), 24)  # whose paths would take 192 MB
    tracemalloc.start()
    forecast.reduce("max", "6h", by=[])
    forecast.crossing(above=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"how": "total"}, 'unknown reduction "total"'),
        ({"per": "5min"}, "shorter than a step of h"),
        ({"per": "B"}, "give hours, days, weeks"),
        ({"per": 0}, "per is 0"),
        ({"by": "region"}, 'unknown id column "region"; the choices are "shop"'),
        ({"paths": 0}, "paths is 0"),
    ],
)
def test_a_bad_question_is_refused(options, message):
    with pytest.raises(ff.InputError, match=message):
        forecast_of(noise(2, 30)).reduce(**{"how": "sum"} | options)
