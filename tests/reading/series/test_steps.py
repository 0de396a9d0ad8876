import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe import InputError

HOURS = pd.date_range("2024-01-01", periods=240, freq="h", unit="us")


def frame(times, **columns):
    return pd.DataFrame({"time": times, "load": np.arange(len(times)) % 17 + 0.5, **columns})


def next_times(series, count=3):
    return series.clock.index(series.times(series.ends()[:1], 0, count))


def noted(series, text):
    return any(text in note for note in series.notes)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("absent", [[], [3, 4, 9]])
@pytest.mark.parametrize(
    "freq",
    [
        "100ms",
        "7s",
        "15min",
        "h",
        "36h",
        "D",
        "3D",
        "B",
        "W-SUN",
        "2W-WED",
        "4W-MON",
        "SMS",
        "SME",
        "MS",
        "ME",
        "BME",
        "BMS",
        "2MS",
        "QS",
        "QE-NOV",
        "2QS",
        "YS",
        "YE-JUN",
    ],
)
def test_the_data_continues_on_its_own_calendar(freq, absent, zone):
    times = pd.date_range("2021-02-01", periods=43, freq=freq, tz=zone, unit="us")
    rows = frame(times[:40])
    series = ff.read(rows.drop(index=absent))
    assert next_times(series).equals(times[40:])
    np.testing.assert_array_equal(series.values[:, 0], rows["load"].mask(rows.index.isin(absent)))


def test_the_middle_of_each_month_is_kept():
    times = pd.date_range("2021-01-01", periods=23, freq="MS", unit="us") + pd.Timedelta(days=14)
    assert list(next_times(ff.read(frame(times[:20])))) == list(times[20:])


@pytest.mark.parametrize(("freq", "seconds"), [("h", 40), ("h", 600), ("min", 5), ("D", 7200)])
def test_jitter_is_moved_to_the_step(freq, seconds):
    times = pd.date_range("2024-01-01", periods=203, freq=freq, unit="us")
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-seconds, seconds, 200), "s")
    rows = frame(times[:200] + jitter)
    series = ff.read(rows)
    assert series.values[:, 0].tolist() == rows["load"].tolist()
    assert next_times(series).equals(times[200:])
    assert noted(series, "uneven times")


@pytest.mark.parametrize("share", [0.3, 0.7, 0.85])
def test_the_step_shows_through_many_gaps(share):
    assert ff.read(frame(HOURS).sample(frac=1 - share, random_state=1)).clock.freq == "h"


def test_working_hours_are_hourly():
    assert ff.read(frame(HOURS[(HOURS.hour > 8) & (HOURS.hour < 14)])).clock.freq == "h"


def test_events_at_any_time_get_a_round_step():
    seconds = np.random.default_rng(0).exponential(800, 500).cumsum().round()
    series = ff.read(frame(HOURS[0] + pd.to_timedelta(seconds, "s")))
    assert series.clock.freq == "10min"
    assert next_times(series)[0].minute % 10 == 0


def test_a_burst_of_quick_readings_is_averaged_into_the_usual_step():
    burst = pd.date_range(HOURS[-1], periods=1000, freq="11s", unit="us")[1:]
    series = ff.read(frame(HOURS.append(burst)))
    assert (series.clock.freq, series.lengths.tolist()) == ("h", [243])
    assert noted(series, "faster than the usual step")


def test_a_logger_that_was_slowed_down_is_forecast_at_its_new_pace():
    quick = pd.date_range(end=HOURS[0], periods=3000, freq="10min", unit="us")[:-1]
    assert ff.read(frame(quick.append(HOURS[:48]))).clock.freq == "h"


@pytest.mark.parametrize("minutes", [12, 30])
def test_loggers_on_alternate_rows_share_their_own_step(minutes):
    first = frame(HOURS)
    second = frame(HOURS + pd.Timedelta(minutes=minutes)).rename(columns={"load": "temp"})
    series = ff.read(pd.concat([first, second]).sort_values("time"))
    assert series.clock.freq == "h"
    assert series.values.T.tolist() == [first["load"].tolist()] * 2


def test_each_sensor_keeps_its_own_phase():
    late = HOURS + pd.Timedelta(minutes=37)
    series = ff.read(
        pd.concat([frame(HOURS, site="a"), frame(late, site="b").drop(index=5)]), id="site"
    )
    assert series.starts.tolist() == [HOURS[0], late[0]]


def test_repeats_are_averaged_and_every_repair_is_counted():
    rows = frame(HOURS).drop(index=[10, 11])
    series = ff.read(pd.concat([rows, rows[:3].assign(load=10.5)]))
    assert series.values[:4, 0].tolist() == [5.5, 6, 6.5, 3.5]
    assert series.summary.rows == series.summary.columns["load"].count == 241
    for text in ("sorted 3 rows", "averaged 3 rows with a repeated time", "1 gap of 2 steps"):
        assert noted(series, text)


def test_a_prefix_reads_as_the_start_of_the_whole():
    random = np.random.default_rng(0)
    rows = frame(HOURS + pd.to_timedelta(random.integers(-90, 90, 240), "s"))[
        random.random(240) > 0.2
    ]
    whole = ff.read(rows)
    for count in (30, 77, 150):
        prefix = ff.read(rows[:count])
        assert prefix.starts == whole.starts
        np.testing.assert_array_equal(prefix.values, whole.values[: prefix.lengths[0]])


@pytest.mark.parametrize("stray", ["1970-01-01", "2099-12-31", "2025-01-05"])
def test_a_stray_date_is_left_out_and_its_row_named(stray):
    rows = frame(pd.date_range("2024-01-01", periods=500, freq="s"))
    rows.loc[7, "time"] = pd.Timestamp(stray)
    series = ff.read(rows)
    assert series.lengths.tolist() == [500]
    assert noted(series, f"row 8: {stray}")


def test_an_axis_that_would_be_all_gaps_is_refused():
    seconds = pd.date_range("2024-01-01", periods=100, freq="s")
    with pytest.raises(InputError, match="between row 100 and row 101"):
        ff.read(frame(seconds.append(seconds + pd.Timedelta(days=3000))))


def test_a_sensor_that_stopped_early_is_pointed_out():
    series = ff.read(pd.concat([frame(HOURS, site="a"), frame(HOURS[:50], site="b")]), id="site")
    assert series.notes == ('1 stale sensor stopped early: "b" (2024-01-03 01:00:00)',)


def test_freq_alone_asserts_the_step():
    assert ff.read(frame(HOURS), freq="1H").clock.freq == "h"
    months = frame(pd.date_range("2020-01-01", periods=9, freq="MS"))
    assert ff.read(months, freq="M").clock.freq == "MS"
    for freq in ("D", "30min"):
        with pytest.raises(InputError, match=f"--freq is {freq}, but the times are h apart"):
            ff.read(frame(HOURS), freq=freq)


def test_a_single_row_needs_a_freq():
    with pytest.raises(InputError, match="--freq"):
        ff.read(frame(HOURS[:1]))
    assert next_times(ff.read(frame(HOURS[:1]), freq="h")).equals(HOURS[1:4])


@pytest.mark.parametrize("how", ["mean", "sum", "last"])
@pytest.mark.parametrize(
    ("freq", "zone"),
    [
        ("6h", "Asia/Kolkata"),
        ("D", "Europe/Berlin"),
        ("7D", None),
        ("W", None),
        ("MS", None),
        ("ME", "UTC"),
    ],
)
def test_resampling_agrees_with_pandas(freq, zone, how):
    rows = frame(pd.date_range("2024-01-01", "2024-06-30 23:00", freq="h", tz=zone, unit="us"))
    series = ff.read(rows, freq=freq, aggregate=how)
    expected = rows.set_index("time")["load"].resample(freq).agg(how)
    np.testing.assert_allclose(series.values[:, 0], expected)
    assert series.clock.index(series.starts)[0] == expected.index[0]


def test_rows_with_no_times_take_a_start_and_a_step():
    series = ff.read(
        [1.5, 2.5, 0.5], start_time="2024-03-31 00:00", freq="1h", timezone="Europe/Berlin"
    )
    assert str(next_times(series)[0]) == "2024-03-31 04:00:00+02:00"
    with pytest.raises(InputError, match="both --start-time and --freq"):
        ff.read([1.5, 2.5], freq="1h")


@pytest.mark.parametrize(("times", "after"), [([1, 2, 4, 5], 6), ([0, 0.1, 0.3, 0.4], 5)])
def test_plain_numbers_as_times_keep_their_gaps(times, after):
    series = ff.read(pd.DataFrame({"unique_id": "a", "ds": times, "y": [3.0, 1, 2, 5]}))
    np.testing.assert_array_equal(series.values[:, 0], [3, 1, np.nan, 2, 5])
    assert next_times(series)[0] == after
