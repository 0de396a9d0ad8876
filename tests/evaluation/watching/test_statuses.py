import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.models.catalog import MODELS
from tests.evaluation.watching.fleet import (
    END,
    STEPS,
    ending,
    fleet,
    healthy,
    one_of_each,
    statuses,
    watched,
)
from tests.samples import fitted, maps, table

HOURS, RNG = np.arange(STEPS), np.random.default_rng(0)


def test_each_sensor_gets_its_status_and_the_worst_come_first():
    result = ff.watch(one_of_each(), "2d", above=75, id="sensor")
    rows = result.to_pandas()
    order = ["silent", "stuck", "abnormal", "alarm", "warning", "ok"]
    assert rows.id.tolist() == rows.status.tolist() == order
    assert " ".join(rows) == "id target status probability time last_time last_value reason"
    assert rows.reason[0] == "no reading for 12 hours, since 2024-03-20 11:00"
    assert rows.reason[1].startswith("has read 61.5 for 1 day")
    assert rows.reason[2].startswith("reads 20, far below the ")
    assert "chance of going above 75 within 2 days, around 2024-03-21 0" in rows.reason[4]
    assert (rows.last_time[0], rows.last_time[5]) == (END - pd.Timedelta("12h"), END)
    assert (rows.last_value[2], result.ok) == (20, False)


def test_the_chance_and_time_are_those_of_the_forecast_s_crossing():
    data = fleet(near=healthy() + 8.7)
    (crossing,) = ff.forecast(data, 24, id="sensor").crossing(above=75).itertuples()
    assert 0.01 < crossing.probability < 0.98
    for chance, status in ((crossing.probability, "warning"), (crossing.probability + 0.01, "ok")):
        (row,) = watched(data, above=75, chance=chance).itertuples()
        assert (row.status, row.probability, row.time) == (
            status,
            crossing.probability,
            crossing.time,
        )


def test_a_reading_past_the_level_is_an_alarm_unless_the_sensor_is_silent():
    data = fleet(a=ending(97), b=ending(*[80] * 24), c=ending(97, *[np.nan] * 6), d=ending(10))
    rows = watched(data, above=75, below=40)
    assert rows.status.to_dict() == {"a": "alarm", "b": "alarm", "c": "silent", "d": "alarm"}
    for sensor, other in {"a": "abnormal", "b": "stuck", "c": "alarm"}.items():
        assert f"; also {other}: " in rows.reason[sensor]
    assert rows.reason["d"].startswith("the last reading, 10, is below 40")


def test_with_no_level_only_faults_are_looked_for():
    rows = watched(one_of_each())
    assert rows.status[["alarm", "warning", "stuck"]].tolist() == ["ok", "ok", "stuck"]
    assert rows.probability.isna().all()


def test_constant_and_resting_sensors_are_not_stuck():
    wet = RNG.random(STEPS) < 0.1
    data = fleet(
        constant=np.full(STEPS, 21.5),
        setpoint=np.where(HOURS < 100, 19.0, 21.0),
        rain=np.where(wet & (HOURS < 200), RNG.exponential(1, STEPS), 0),
        pump=np.where(HOURS < 280, RNG.uniform(0.1, 9, STEPS), 0),
        fog=np.where((HOURS % 112 >= 92), 100, healthy() + 30),
        weekends=np.where(HOURS % 168 >= 120, 0.3, healthy()),
        coarse=np.round(20 + 1.2 * np.sin(HOURS / 20)),
    )
    assert "stuck" not in statuses(data).values()


def test_a_sensor_is_stuck_at_a_zero_that_it_never_neared_and_across_gaps():
    data = fleet(dead=ending(*[0] * 24), gappy=ending(*[np.nan, 61.5] * 12))
    assert statuses(data) == {"dead": "stuck", "gappy": "stuck"}


@pytest.mark.parametrize("age", [1, 2, 3, 6])
def test_a_jump_since_the_last_hourly_run_is_abnormal(age):
    values = 60 + np.random.default_rng(0).normal(0, 0.3, 600) + 30 * (np.arange(600) >= 600 - age)
    assert statuses(fleet("10min", a=values)) == {"a": "abnormal"}


def test_a_direction_that_passes_north_and_a_counter_s_reset_are_normal():
    times = pd.date_range(end="2024-03-21", periods=STEPS, freq="h")
    north = np.append(RNG.normal(355, 2, STEPS - 1).clip(max=359), 0.5)
    counter = times.hour * 2.0 + RNG.random(STEPS)
    assert ff.watch(pd.DataFrame({"time": times, "wind_direction": north, "kwh": counter})).ok


def test_silence_is_measured_to_the_last_row_or_the_origin():
    data = fleet(a=healthy(), late=ending(np.nan, np.nan)).dropna()
    assert statuses(data) == {"a": "ok", "late": "ok"}
    assert statuses(data, silence="2h") == {"a": "ok", "late": "silent"}
    assert statuses(data, origin="2024-03-21 01:00") == {"a": "ok", "late": "silent"}
    assert statuses(data, origin="now", above=75) == {"a": "silent", "late": "silent"}
    assert statuses(fleet(a=ending(*[np.nan] * 12))) == {"a": "silent"}


def test_an_earlier_origin_sees_nothing_after_it():
    assert set(statuses(one_of_each(), origin="2024-03-19").values()) == {"ok"}


def test_now_keeps_a_reading_that_is_stamped_a_little_later():
    data = fleet(a=ending(97))
    data["time"] += pd.Timestamp.now().ceil("h") + pd.Timedelta("1h") - END
    assert statuses(data, above=75, origin="now") == {"a": "alarm"}


def test_a_shop_is_silent_only_in_its_opening_hours():
    shop = fleet(shop=healthy())
    shop = shop[shop.time.dt.hour.between(9, 16)]
    assert statuses(shop, origin="2024-03-21 09:30") == {"shop": "ok"}
    assert statuses(shop, origin="2024-03-21 13:00") == {"shop": "silent"}


def test_a_sensor_that_often_skips_is_given_longer_and_one_old_outage_gives_no_longer():
    skipping = np.where(RNG.random(STEPS) < 0.5, np.nan, healthy())
    skipping[-6:] = 58, *[np.nan] * 5
    once = np.where((HOURS >= 100) & (HOURS < 200), np.nan, ending(*[np.nan] * 5))
    found = statuses(fleet(skipping=skipping, once=once))
    assert (found["skipping"] != "silent", found["once"]) == (True, "silent")


def test_one_bad_sensor_never_stops_the_others(tmp_path):
    good = fleet(ok=healthy(), alarm=healthy() + 20)
    bad = fleet(
        blank=np.full(9, np.nan),
        single=[50.0],
        huge=ending(1.5e25, -1.5e25, 1.5e25),
        endless=ending(np.inf),
        words=[*healthy()[:-12], *["ERR"] * 12],
    )
    old = fleet(old=healthy()).assign(time=lambda t: t.time - pd.Timedelta("900D"))
    ahead = fleet(ahead=healthy()).assign(time=lambda t: t.time + pd.Timedelta("36500D"))
    slow = fleet("6h", slow=healthy()[:60])
    pd.concat([good, bad, old, ahead, slow]).to_csv(tmp_path / "a.csv", index=False)
    rows = watched(tmp_path / "a.csv", above=75)
    pd.testing.assert_frame_equal(rows.loc[["alarm", "ok"]], watched(good, above=75), atol=1e-3)
    assert rows.status[["blank", "words", "old"]].tolist() == ["silent"] * 3
    assert rows.status[["huge", "slow", "ahead"]].tolist() == ["alarm", "ok", "ok"]
    assert len(rows) == 10


def test_each_column_of_a_wide_table_is_a_sensor():
    wide = one_of_each().pivot(index="time", columns="sensor", values="value").reset_index()
    rows = ff.watch(wide, "2d", above=75).to_pandas()
    assert rows.target.tolist() == rows.status.tolist()


def silent_targets(data, **options):
    return set(ff.watch(data, 3, **options).to_pandas().query("status == 'silent'").target)


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", " "])
def test_a_blank_column_of_a_wide_table_is_silent_unless_it_is_for_remarks(cell, tmp_path):
    wide = fleet(a=healthy()).drop(columns="sensor")
    wide.assign(cellar=cell, Notes=cell, value_flag=cell, site="north", **{"": ""}).to_csv(
        path := tmp_path / "wide.csv", index=False
    )
    result = ff.watch(path, 3, above=75)
    rows = result.to_pandas().set_index("target")
    assert rows.status.to_dict() == {"cellar": "silent", "value": "ok"}
    assert (rows.reason["cellar"], result.ok) == ("has no reading", False)
    alone = ff.watch(wide, 3, above=75).to_pandas()
    assert rows.probability["value"] == pytest.approx(alone.probability[0], rel=1e-3)
    assert silent_targets(path, target="value") == set()


def test_a_blank_column_of_a_long_table_is_silent_once_it_is_named():
    data = fleet(a=healthy(), b=healthy(1)).assign(co2=np.nan, spare=None)
    levels = pd.DataFrame({"target": ["co2"], "above": [900]})
    assert silent_targets(data, id="sensor", above={"a": 75}) == set()
    for given in ({"target": ["value", "co2"]}, {"above": {"co2": 900}}, {"levels": levels}):
        assert silent_targets(data, id="sensor", **given) == {"co2"}


def test_a_target_that_a_series_never_had_is_no_sensor():
    data = fleet(a=healthy(), b=healthy(1))
    rows = watched(data.assign(co2=data.value.where(data.sensor == "a")))
    assert (len(rows), set(rows.status)) == (3, {"ok"})


def test_readings_with_no_times_are_watched_too():
    result = ff.watch(ending(97), 3, above=75)
    assert result.to_pandas().loc[0, ["status", "last_time"]].tolist() == ["alarm", STEPS - 1]
    assert "timestamp" not in result.to_prometheus()


@pytest.mark.parametrize("name", MODELS["series"])
def test_every_model_watches(name):
    data = table()
    data.loc[data.index[-1], "y"] = -500
    rows = ff.watch(data, model=fitted("series", name), above=1000).to_pandas()
    assert rows.set_index("id").status.to_dict() == {"s2": "abnormal", "s0": "ok", "s1": "ok"}


def test_rows_of_known_future_values_are_no_silence_and_their_lack_stops_nothing():
    data = fleet(a=ending(*[np.nan] * 12), b=ending(*[np.nan] * 12)).assign(heating=1.0)
    data.loc[data.index[-12:], "heating"] = np.nan
    model = ff.fit(data, 6, id="sensor", future="heating", steps=1)
    result = ff.watch(data, model=model, above=75)
    assert result.ok
    assert any('"heating" has no value for series "b"' in note for note in result.notes)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"chance": 20}, "such as 0.2"),
        ({"chance": "high"}, "such as 0.2"),
        ({"silence": "soon"}, "soon"),
        ({"horizon": 20_000}, "10,000"),
    ],
)
def test_a_mistake_is_refused(given, message):
    with pytest.raises(ff.InputError, match=message):
        watched(fleet(a=healthy()), **given)


def test_maps_are_refused():
    with pytest.raises(ff.InputError, match="tables of sensors"):
        ff.watch(maps())
