import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe import InputError


def year(zone, freq="h"):
    return pd.date_range("2024-02-20", "2024-11-20", freq=freq, tz=zone, unit="us")


def frame(times):
    return pd.DataFrame({"time": times, "load": np.arange(len(times)) + 0.5})


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Denver", "Australia/Lord_Howe"])
def test_changing_offsets_become_the_zone_that_has_them(read, times_of, zone):
    times = year(zone, "30min")
    series = read(frame(times).to_csv(index=False))
    assert times_of(series).equals(times)
    assert series.summary.first == times[0].tz_convert("UTC").isoformat()


@pytest.mark.parametrize(
    ("header", "form", "zone"),
    [
        ("time", "%Y-%m-%dT%H:%M:%S+05:30", "+05:30"),
        ("time", "%d.%m.%Y %H:%M -0400", "-04:00"),
        ("time", "%Y-%m-%d %H:%M:%S UTC", "UTC"),
        ("time", "%a %b %d %Y %H:%M:%S GMT+0100 (Central European Time)", "+01:00"),
        ("Date Time GMT-04:00", "%Y-%m-%d %H:%M", "-04:00"),
        ("time (UTC)", "%Y-%m-%d %H:%M", "UTC"),
    ],
)
def test_one_offset_is_kept(read, times_of, header, form, zone):
    times = pd.date_range("2024-01-20", periods=30, freq="h", tz=zone, unit="us")
    series = read(frame(times.strftime(form)).rename(columns={"time": header}).to_csv(index=False))
    assert series.clock.timezone == zone
    assert (times_of(series) == times).all()


@pytest.mark.parametrize("arrange", ["as logged", "newest first", "by the wall clock"])
@pytest.mark.parametrize("named", [True, False])
@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York"])
def test_local_times_lose_no_hour_and_double_none(times_of, zone, named, arrange):
    times = year(zone, "15min")
    local = frame(times.tz_localize(None))
    rows = {
        "as logged": local,
        "newest first": local[::-1],
        "by the wall clock": local.sort_values("time", kind="stable"),
    }[arrange]
    series = ff.read(rows, timezone=zone.lower() if named else None)
    assert times_of(series).equals(times if named else times.tz_localize(None))
    assert series.values[:, 0].tolist() == local["load"].tolist()
    assert series.summary.first == "2024-02-20T00:00:00"


def test_stamps_at_the_end_of_each_interval_follow_the_change_one_row_later(times_of):
    times = year("Europe/Berlin", "15min")
    quarter = pd.Timedelta(minutes=15)
    series = ff.read(frame((times - quarter).tz_localize(None) + quarter))
    assert times_of(series).equals(times.tz_localize(None))


def test_a_guessed_zone_claims_no_offset():
    rows = frame(year("America/Chicago").tz_localize(None))
    made = ff.forecast(rows, 1, "last")
    assert made.to_pandas().time[0] == pd.Timestamp("2024-11-20T01")
    assert made.to_xarray().time[0, 0] == np.datetime64("2024-11-20T01")


def test_the_last_day_of_the_calendar_is_a_stray_in_any_zone(read):
    content = frame(year(None)[:50]).to_csv(index=False) + "9999-12-31 23:00:00,1\n"
    assert read(content, timezone="America/Chicago").lengths.tolist() == [50]


def test_each_series_has_its_own_repeated_hour():
    local = frame(year("Europe/Berlin").tz_localize(None))
    both = pd.concat([local.assign(site="a"), local.assign(site="b")]).sort_index(kind="stable")
    series = ff.read(both, id="site", timezone="Europe/Berlin")
    assert series.values[:, 0].tolist() == local["load"].tolist() * 2


def test_a_logger_on_standard_time_is_given_no_zone_and_cannot_be_given_one():
    rows = frame(year(None))
    assert ff.read(rows.drop(index=[100, 962, 3000])).clock.timezone is None
    with pytest.raises(InputError, match=r"skipped a time.*2024-03-31 02:00.*fixed offset"):
        ff.read(rows, timezone="Europe/Berlin")


def test_a_named_zone_shows_instants_on_its_own_clock(times_of):
    times = year("UTC")[:30]
    assert times_of(ff.read(frame(times), timezone="Asia/Tokyo")).equals(
        times.tz_convert("Asia/Tokyo")
    )
    with pytest.raises(InputError, match='did you mean "Asia/Tokyo"'):
        ff.read(frame(times), timezone="Asia/Tokio")
