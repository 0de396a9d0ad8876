import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe import InputError
from foreframe.reading.series import read_series

HOURS = pd.date_range("2024-01-01", periods=96, freq="h", unit="us")


def sensor(seed, times=HOURS, **columns):
    load = 10 * seed + np.random.default_rng(seed).normal(size=len(times))
    return pd.DataFrame({"time": times, "load": load, **columns})


def test_every_reading_is_forecast_but_no_bookkeeping():
    rows = sensor(
        0,
        RECORD=np.arange(96) + 5000,
        meter=np.arange(96) + 5000,
        count=np.arange(96) % 5,
        stuck=3.0,
        sensor_id=33,
        serial="0042",
        latitude=52.5,
        hour=HOURS.hour,
        unix_time=HOURS.as_unit("s").asi8,
        status="ok",
    )
    series = ff.read(rows)
    assert series.targets == ("load", "meter", "count", "stuck")
    assert series.ids == ("series",)
    assert '"RECORD" (row numbers)' in series.notes[0]


def test_a_day_tariff_is_a_reading_and_a_second_date_is_not():
    used = np.random.default_rng(0).integers(5, 30, 96)
    rows = sensor(0, Day=used, week=HOURS.isocalendar().week.to_numpy(), billing_date=45_292)
    assert ff.read(rows).targets == ("load", "Day")
    assert ff.read(rows.assign(Day=used.cumsum())).targets == ("load", "Day")
    assert ff.read(rows.assign(Day=HOURS.day)).targets == ("load",)


def test_a_covariate_of_digits_and_letters_is_a_category():
    rows = sensor(0, holiday=["0"] * 94 + ["a", "b"])
    assert ff.read(rows, future="holiday").covariates[0].categories == ("0", "a", "b")


def test_a_frame_may_hold_bins():
    rows = sensor(0, band=pd.cut(np.arange(96), 2))
    assert len(ff.read(rows, past="band").covariates[0].categories) == 2


def test_a_straight_line_on_its_own_is_no_counter():
    assert ff.read(pd.DataFrame({"time": HOURS, "kWh": np.arange(96)})).targets == ("kWh",)
    assert ff.read(np.arange(96)).targets == ("value",)


def test_unique_id_ds_and_y_need_no_options():
    rows = pd.concat([sensor(1, unique_id="b", price=2.5), sensor(2, unique_id="a", price=1.5)])
    series = ff.read(rows.rename(columns={"time": "ds", "load": "y"}))
    assert (series.ids, series.targets) == (("b", "a"), ("y",))


def test_several_id_columns_name_a_series_together():
    parts = [
        sensor(n, site=site, depth=depth)
        for n, (site, depth) in enumerate([("n", 1), ("n", 2), ("s", 1)])
    ]
    assert ff.read(pd.concat(parts), id=["site", "depth"]).ids == ("n/1", "n/2", "s/1")
    with pytest.raises(InputError, match='--id "site" --id "depth"'):
        ff.read(pd.concat(parts), id="site")


def test_its_options_read_a_later_file_under_the_same_names():
    first = ff.read(sensor(0, temp=1.5))
    later = read_series(sensor(1, Temp=2.5, new=7.5).rename(columns=str.upper), first.options)
    assert later.targets == first.targets == ("load", "temp")


IRREGULAR = [
    HOURS[0]
    + pd.to_timedelta(np.random.default_rng(seed).exponential(900, 96).cumsum().round(), "s")
    for seed in (0, 1)
]


@pytest.mark.parametrize(
    ("name", "labels"), [("where", ["hall", "shed"]), ("sensor_id", [3, 4]), ("entity_id", "ab")]
)
@pytest.mark.parametrize(
    "times",
    [
        (HOURS, HOURS),
        (HOURS, HOURS + pd.Timedelta(hours=90)),
        (HOURS, HOURS + pd.Timedelta(minutes=7)),
        (HOURS, HOURS + pd.Timedelta(minutes=30)),
        IRREGULAR,
    ],
    ids=["same times", "a short overlap", "another phase", "half a step", "on change"],
)
def test_different_sensors_are_never_merged(times, name, labels):
    rows = pd.concat(sensor(n, times[n], **{name: labels[n]}) for n in range(2))
    with pytest.raises(InputError, match=f'--id "{name}"'):
        ff.read(rows)


def test_a_name_in_merged_cells_still_splits_the_rows():
    rows = pd.concat(sensor(n, sensor=[name] + [None] * 95) for n, name in enumerate("ab"))
    with pytest.raises(InputError, match='--id "sensor"'):
        ff.read(rows)


def test_readings_with_names_like_times_stay_out_of_the_time():
    days = pd.date_range("2024-01-01", periods=96).date
    rows = pd.concat(sensor(n, days, site=f"s{n}", hr=60 + HOURS.hour % 7) for n in range(2))
    series = ff.read(rows.assign(sunrise=[f"07:{n % 60:02}" for n in range(192)]), id="site")
    assert (series.summary.time, series.targets) == (("time",), ("load", "hr"))
    parts = pd.DataFrame({"year": 2024, "month": 1, "day": HOURS.day, "hour": HOURS.hour})
    assert ff.read(parts.assign(mm=0.2, min=3, max=9)).targets == ("mm", "min", "max")


def test_a_number_with_any_name_may_split_the_rows():
    with pytest.raises(InputError, match='--id "depth"'):
        ff.read(pd.concat([sensor(1, depth=0.5), sensor(2, depth=1.5)]))


def test_sensors_with_no_times_are_not_joined_end_to_end():
    with pytest.raises(InputError, match='--id "sensor"'):
        ff.read(pd.concat([sensor(1, sensor="a"), sensor(2, sensor="b")]).drop(columns="time"))


def test_text_that_describes_the_rows_splits_nothing():
    sky = np.random.default_rng(0).choice(["rain", "mist", "clear"], 96)
    rows = sensor(0, sky=sky, weekday=HOURS.day_name(), light=np.where(HOURS.hour < 12, "am", "pm"))
    again = rows[::3].assign(sky="snow")
    again.loc[9, "load"] += 1
    assert (
        ff.read(rows).lengths.tolist() == ff.read(pd.concat([rows, again])).lengths.tolist() == [96]
    )


def test_a_replaced_meter_is_one_series_with_a_note():
    series = ff.read(
        pd.concat([sensor(1, HOURS[:40], meter="a"), sensor(2, HOURS[40:], meter="b")])
    )
    assert any('--id "meter"' in note for note in series.notes)


def test_covariates_run_on_past_the_last_reading():
    rows = sensor(
        0, site="a", price=np.arange(96) / 2, shift=["late", "early"] * 48, wind=1.5, area=40
    )
    rows.loc[90:, "load"] = np.nan
    rows.loc[94:, ["price", "shift"]] = None
    series = ff.read(
        rows, id="site", future=["price", "shift"], past="wind", static=["area", "site"]
    )
    wind, price, shift, area, site = series.covariates
    assert (series.targets, series.lengths.tolist(), len(series.values)) == (("load",), [90], 94)
    assert (price.role, price.values[-1], wind.role) == ("future", 46.5, "past")
    assert (shift.categories, shift.values[:2].tolist()) == (("early", "late"), [1, 0])
    assert (area.values.tolist(), site.categories) == ([40], ("a",))
    assert len(ff.read(rows, target="load").values) == 90


def test_a_series_with_no_readings_is_left_out():
    rows = pd.concat([sensor(1, site="a", area=4).assign(load=np.nan), sensor(2, site="b", area=5)])
    series = ff.read(rows, id="site", static="area")
    assert (series.ids, series.covariates[0].values.tolist()) == (("b",), [5])
    assert '"a"' in series.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "lod"}, 'did you mean "load"'),
        ({"target": "status"}, "holds no numbers.*'ok'"),
        ({"target": "empty"}, "holds no readings"),
        ({"target": "load", "past": "LOAD"}, "both --target and --past"),
        ({"target": "load", "static": "hour"}, "not static"),
        ({"id": "empty"}, "row 1 has no id"),
    ],
)
def test_a_column_that_cannot_play_its_role_is_named(options, message):
    with pytest.raises(InputError, match=message):
        ff.read(sensor(0, status="ok", empty=np.nan, hour=HOURS.hour), **options)
