import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe import InputError
from tests.samples import numbers, quick

HOURS = pd.date_range("2024-03-25", periods=200, freq="h", unit="us")
PAST = HOURS[-7]


def site(name, seed, times=HOURS):
    price = np.random.default_rng(seed).integers(1, 9, len(times)) + 0.5
    shift = np.where(times > PAST, "extra", np.where(times.hour < 12, "early", "late"))
    load = np.where(times > PAST, np.nan, 30 - 2 * price)
    return pd.DataFrame({"site": name, "time": times, "load": load, "price": price, "shift": shift})


WHOLE = pd.concat([site("a", 0), site("b", 1, HOURS[50:])], ignore_index=True)
HISTORY, PLAN = WHOLE[WHOLE.time <= PAST], WHOLE[WHOLE.time > PAST].drop(columns="load")
OPTIONS = {"id": "site", "target": "load", "future": ["price", "shift"]}


def ahead_of(series, steps=6):
    return series.window(series.covariates[0].values, series.ends(), 0, steps, series.sizes)


@pytest.mark.parametrize(
    ("history", "plan"),
    [
        (HISTORY, PLAN),
        (HISTORY, PLAN[::-1].rename(columns={"time": "valid_from", "price": "Price (EUR)"})),
        (HISTORY.drop(columns=["price", "shift"]), WHOLE.drop(columns="load")),
        (WHOLE.assign(price=WHOLE.price.mask(WHOLE.time > PAST, 0)), PLAN),
        (HISTORY, WHOLE.assign(price=WHOLE.price.mask(WHOLE.time <= PAST, 0))),
    ],
    ids=["plain", "other names", "only there", "replaces the future", "leaves the past"],
)
def test_two_tables_read_as_the_one_that_has_it_all(history, plan, tmp_path):
    plan.to_csv(tmp_path / "plan.csv", index=False, date_format="%d.%m.%Y %H:%M")
    joined, whole = (
        ff.read(history, ahead=tmp_path / "plan.csv", **OPTIONS),
        ff.read(WHOLE, **OPTIONS),
    )
    np.testing.assert_array_equal(joined.values, whole.values)
    assert (joined.offsets == whole.offsets).all()
    assert (joined.lengths == whole.lengths).all()
    for ours, theirs in zip(joined.covariates, whole.covariates, strict=True):
        assert (ours.name, ours.role, ours.categories) == (theirs.name, "future", theirs.categories)
        np.testing.assert_array_equal(ours.values, theirs.values)


def test_a_table_serves_all_the_series_that_it_does_not_tell_apart():
    prices = PLAN.price.to_numpy().reshape(2, 6)
    shared = PLAN[:6].drop(columns="site")
    assert (ahead_of(ff.read(HISTORY, ahead=shared, **OPTIONS)) == prices[[0, 0]]).all()
    items = pd.concat([HISTORY.assign(item="x/1"), HISTORY.assign(item="y")])
    series = ff.read(items, ahead=PLAN, **OPTIONS | {"id": ["item", "site"]})
    assert (ahead_of(series) == prices[[0, 1, 0, 1]]).all()


@pytest.mark.parametrize(("freq", "first"), [("D", "2024-04-01"), ("W", "2024-04-01")])
def test_quicker_rows_are_averaged_over_the_step_that_holds_them(freq, first):
    days = pd.date_range(end="2024-03-31", periods=28)
    data = pd.DataFrame({"time": days, "load": 1.5, "price": 2.0})
    plan = pd.DataFrame({"time": pd.date_range(first, periods=336, freq="h"), "price": range(336)})
    series = ff.read(data, future="price", ahead=plan, freq=freq, aggregate="sum")
    expected = plan.set_index("time").price.resample(freq).mean()
    assert ahead_of(series, 2)[0].tolist() == expected.tolist()[:2]


def test_times_meet_as_instants_and_local_ones_are_in_the_datas_zone():
    def zoned(rows):
        return rows.assign(time=rows.time.dt.tz_localize("Asia/Tokyo"))

    universal = zoned(PLAN).assign(time=lambda rows: rows.time.dt.tz_convert("UTC"))
    for plan in (PLAN, universal):
        found = ahead_of(ff.read(zoned(HISTORY), ahead=plan, **OPTIONS))
        assert found.ravel().tolist() == PLAN.price.tolist()
    with pytest.raises(InputError, match=r"have a zone.*--timezone"):
        ff.read(HISTORY, ahead=universal, **OPTIONS)


@pytest.mark.parametrize("steps", [{}, {"ds": [30, 40]}])
def test_data_with_no_dates_goes_by_step(steps):
    data = {"y": [1.5, 2, 3], "price": [4, 4, 5]} | ({"ds": [0, 10, 20]} if steps else {})
    series = ff.read(data, future="price", ahead={"price": [7, 8], **steps})
    assert ahead_of(series, 2).tolist() == [[7, 8]]


@pytest.mark.parametrize(
    ("plan", "options", "message"),
    [
        (PLAN, {"future": None}, "name them with --future"),
        (PLAN[["site", "time"]], {}, 'and not "price", "shift"'),
        (PLAN, {"future": "cost"}, 'neither it nor the data has "cost"'),
        (PLAN.drop(columns="site"), {}, 'row 1 and row 7 give "price" two values'),
        (PLAN.drop(columns="time"), {}, "has no dates"),
        (PLAN.assign(price="high"), {}, '"price" holds numbers in only one'),
    ],
)
def test_a_table_that_does_not_fit_is_refused(plan, options, message):
    with pytest.raises(InputError, match=message):
        ff.read(HISTORY, ahead=plan, **OPTIONS | options)


def test_a_fitted_model_takes_it_with_each_call_and_never_remembers_it(tmp_path):
    PLAN.to_csv(path := tmp_path / "plan.csv", index=False)
    ff.fit(HISTORY, 6, ahead=path, out=tmp_path / "m", **OPTIONS, **quick("decoder"))
    assert "plan.csv" not in (tmp_path / "m/model.json").read_text()
    model = ff.load(tmp_path / "m")
    for data in (HISTORY, ff.read(HISTORY, **OPTIONS)):
        assert (numbers(model.forecast(data, ahead=path)) == numbers(model.forecast(WHOLE))).all()
    with pytest.raises(InputError, match=f'series "a" at {HOURS[-6]}.*--ahead'):
        model.forecast(HISTORY)
    with pytest.raises(InputError, match=f'series "b" at {HOURS[-3]}'):
        model.forecast(HISTORY, ahead=PLAN.drop(index=PLAN.index[-3]))
