import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.data.conventions import Conventions
from foreframe.data.options import ReadOptions
from foreframe.reading.dispatch import read_with

HOURS = pd.date_range("2024-01-01", periods=200, freq="h")


def between(low, high):
    return np.random.default_rng(0).uniform(low, high, 200).round(2)


def gaps(values, name="value", **options):
    series = ff.read(pd.DataFrame({"time": HOURS, name: values}), **options)
    assert series.lengths.tolist() == [200]
    return np.flatnonzero(np.isnan(series.values)).tolist()


@pytest.mark.parametrize("rows", [[50], [0, 1, 90], list(range(5, 185))])
@pytest.mark.parametrize(
    ("name", "values", "code"),
    [
        ("value", between(0, 30), -200),
        ("value", between(2, 1400), -200),
        ("value", between(-10, 30), -99),
        ("value", between(-5000, 5000), -9999),
        ("value", between(0, 20), -999.9),
        ("value", between(0, 20).astype(np.float32), -999.9),
        ("value", between(990, 1030), 9999),
        ("value", between(15, 25), 6553.5),
        ("value", between(15, 25), 9.96921e36),
        ("temperature", between(270, 310), 999.9),
        ("RH", between(30, 100), 255),
        ("wind_direction", between(0, 360), 990),
        ("wind_direction", between(0, 360), -1),
    ],
)
def test_a_customary_code_that_the_series_could_not_read_is_a_gap(name, values, code, rows):
    values = values.copy()
    values[rows] = code
    assert gaps(values, name) == rows


@pytest.mark.parametrize("rows", [[50], [50, 74, 98, 122], list(range(140, 200))])
@pytest.mark.parametrize(
    ("name", "values", "reading"),
    [
        ("load", between(0.1, 0.6), 7.4),
        ("spend", between(10, 60), 1450),
        ("price", between(20, 50), 9000),
        ("price", between(-60, 300), -200),
        ("sales", between(500, 3000), -100),
        ("sales", between(500, 3000), 9999),
        ("sales", np.zeros(200), 99),
        ("level", between(18, 22), -555),
        ("humidity", between(30, 45), 99.9),
        ("temperature", between(-197, -190), -200),
        ("rssi", between(-85, -50), -99),
        ("temp_workers", between(20, 90), 255),
    ],
)
def test_any_other_far_value_is_a_reading(name, values, reading, rows):
    values = values.copy()
    values[rows] = reading
    assert gaps(values, name) == []


def test_two_codes_are_both_found_and_counted():
    values = between(15, 25)
    values[[3, 4, 8]] = [-9999, -9999, -7999]
    first, second = ff.read(values).notes[:2]
    assert first.startswith("took 2 readings of -9999")
    assert second.startswith("took 1 reading of -7999")


def test_a_code_stays_one_while_the_readings_grow():
    values = np.linspace(1, 300, 200)
    values[[5, 190]] = 999.9
    assert gaps(values) == [5, 190]


def test_later_readings_do_not_change_what_an_earlier_one_is():
    values = between(10, 20)
    values[30], values[100:] = 999, between(900, 1100)[100:]
    values[150] = 999
    assert gaps(values) == [30]


def test_each_series_is_read_by_itself():
    levels = {"small": between(1, 5), "large": between(900, 1100), "fixed": np.full(200, 999.0)}
    rows = pd.concat(pd.DataFrame({"time": HOURS, "id": k, "y": v}) for k, v in levels.items())
    rows.loc[70, "y"] = 999
    series = ff.read(rows, id="id")
    assert series.ids == tuple(levels)
    assert np.flatnonzero(np.isnan(series.values)).tolist() == [70]


def test_of_an_earlier_tables_codes_only_the_customary_ones_hold():
    earlier = Conventions(codes={"value": [7.4, 999.0]})
    later = read_with([300, 7.4, 999, 310], ReadOptions(), conventions=earlier)
    np.testing.assert_array_equal(later.values[:, 0], [300, 7.4, np.nan, 310])
    assert not np.isnan(ff.read([300, 7.4, 999, 310]).values).any()
