"""Rows that share a step, and steps that have no row."""

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe import InputError

DAYS = pd.date_range("2024-01-01", periods=120, unit="us")
HOURS = pd.date_range("2024-01-01", periods=24 * 28, freq="h", unit="us")
NAN = np.nan


def sales(times, seed=0, **columns):
    amounts = np.random.default_rng(seed).integers(1, 40, len(times)) + 0.5
    return pd.DataFrame({"time": times, "amount": amounts, **columns})


def summed(rows, freq="D", **options):
    return ff.read(rows, freq=freq, aggregate="sum", **options).values[:, 0]


def by_pandas(rows, freq="D"):
    return rows.set_index("time")["amount"].resample(freq).sum().to_numpy()


RECEIPTS = sales(DAYS.repeat(np.random.default_rng(0).integers(1, 20, 120)))
SOME_DAYS = sales(DAYS[np.random.default_rng(1).random(120) < 0.33])


@pytest.mark.parametrize("rows", [RECEIPTS, RECEIPTS.assign(amount=1)], ids=["amounts", "tally"])
def test_several_values_for_most_times_are_not_averaged_unasked(rows):
    with pytest.raises(InputError, match=r"row 1 and row 2.*--aggregate sum.*--aggregate mean"):
        ff.read(rows)
    np.testing.assert_allclose(ff.read(rows, aggregate="sum").values[:, 0], by_pandas(rows))
    means = rows.groupby("time")["amount"].mean()
    np.testing.assert_allclose(ff.read(rows, aggregate="mean").values[:, 0], means)


def test_a_file_that_was_exported_twice_needs_no_option_and_is_summed_once():
    rows = sales(HOURS)
    assert ff.read(pd.concat([rows, rows])).values[:, 0].tolist() == rows["amount"].tolist()
    np.testing.assert_allclose(summed(pd.concat([rows, rows])), by_pandas(rows))


@pytest.mark.parametrize("freq", ["D", None])
def test_dated_events_are_zero_where_there_is_no_row(freq):
    np.testing.assert_allclose(summed(SOME_DAYS, freq), by_pandas(SOME_DAYS))
    gaps = np.isnan(summed(SOME_DAYS, freq, absent="missing"))
    np.testing.assert_array_equal(gaps, by_pandas(SOME_DAYS) == 0)


def test_events_at_irregular_times_are_zero_where_there_is_no_row():
    hours = np.random.default_rng(0).exponential(30, 100).cumsum()
    rows = sales(DAYS[0] + pd.to_timedelta(hours, "h").round("s"))
    np.testing.assert_allclose(summed(rows), by_pandas(rows))


def test_a_blank_row_among_events_stays_a_gap():
    rows = sales(DAYS[[0, 2, 3, 7]]).assign(amount=[1, NAN, 2, 3])
    np.testing.assert_array_equal(summed(rows), [1, 0, NAN, 2, 0, 0, 0, 3])


def test_an_item_that_no_longer_sells_is_zero_until_the_last_reading():
    planned = sales(DAYS[[9]], item="b", price=2).assign(amount=NAN)
    rows = [sales(DAYS[[0, 2]], item="a", price=1), sales(DAYS[[1, 4, 7]], item="b", price=2)]
    options = {"id": "item", "future": "price", "freq": "D", "aggregate": "sum"}
    series = ff.read(pd.concat([*rows, planned]), **options)
    assert series.lengths.tolist() == [8, 7]
    assert series.values[3:8, 0].tolist() == [0] * 5


def test_a_month_that_the_events_have_only_begun_is_left_out():
    rows = RECEIPTS[RECEIPTS["time"] < "2024-04-10"]
    np.testing.assert_allclose(summed(rows, "MS"), by_pandas(rows, "MS")[:3])
    np.testing.assert_allclose(summed(RECEIPTS, "MS"), by_pandas(RECEIPTS, "MS"))


def test_a_loggers_sum_counts_each_row_once_and_needs_its_whole_period():
    rows = sales(HOURS[:238]).assign(amount=np.tile([1.0, 3.0], 119))
    rows = pd.concat([rows.drop(index=range(50, 96)), rows[30:40]])
    np.testing.assert_array_equal(summed(rows), [48, 48, NAN, NAN, *[48] * 5])
    np.testing.assert_array_equal(summed(rows, absent="zero"), [48, 48, 4, 0, *[48] * 5, 44])


def test_a_daily_gauges_outage_stays_a_gap():
    rows = sales(DAYS[:112]).drop(index=range(28, 39))
    assert np.flatnonzero(np.isnan(summed(rows, "W"))).tolist() == [4, 5]


def test_absent_zero_needs_no_resampling():
    rows = sales(HOURS[:6]).assign(amount=[1, 2, 3, 4, 5, 6]).drop(index=3)
    assert ff.read(rows, absent="zero").values[:, 0].tolist() == [1, 2, 3, 0, 5, 6]
    with pytest.raises(InputError, match='"zero", "missing"'):
        ff.read(rows, absent="0")


def test_a_short_day_that_recurs_is_whole_but_an_outage_is_not():
    closes = np.where(HOURS.day_of_week < 5, 20, 12)
    rows = sales(HOURS[(HOURS.hour >= 8) & (HOURS.hour < closes)])
    expected = by_pandas(rows).copy()
    np.testing.assert_allclose(summed(rows), expected)
    expected[16] = NAN
    outage = rows["time"].between("2024-01-17 12:00", "2024-01-17 23:00")
    np.testing.assert_allclose(summed(rows[~outage]), expected)


def test_a_logger_that_is_sped_up_later_keeps_its_earlier_sums():
    slow = pd.date_range("2024-01-01", periods=24 * 35, freq="h")
    rows = sales(slow.append(pd.date_range("2024-02-05", periods=48 * 70, freq="30min")))
    np.testing.assert_allclose(summed(rows), by_pandas(rows))


@pytest.mark.parametrize("weeks", [17, 200])
def test_series_on_different_steps_are_named_unless_they_are_resampled(weeks):
    daily = sales(DAYS[:119], site="shop")
    weekly = sales(pd.date_range(end=DAYS[118], periods=weeks, freq="W"), 1, site="depot")
    rows = pd.concat([daily, weekly])
    with pytest.raises(InputError, match=r'"shop" has a step of D and "depot" one of W-SUN'):
        ff.read(rows, id="site")
    expected = [*by_pandas(daily, "W"), *weekly["amount"]]
    np.testing.assert_allclose(summed(rows, None, id="site"), expected)


def test_items_that_sell_now_and_then_share_the_step():
    random = np.random.default_rng(0)
    shares = np.linspace(0.05, 1, 60)
    rows = pd.concat(sales(DAYS[random.random(120) < p], item=f"{p:.2f}x") for p in shares)
    assert ff.read(rows, id="item").clock.freq == "D"
