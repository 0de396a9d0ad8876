import calendar

import pandas as pd


def test_a_series_on_each_row(read):
    header = ",".join(f"V{n}" for n in range(1, 12))
    series = read(f"{header}\nH1,5,3,4,6,2,3,4,7,1,2\nH2,9,8,7,9,8,7,9,,,\n")
    assert (series.ids, series.lengths.tolist()) == (("H1", "H2"), [10, 7])
    assert series.values[:3, 0].tolist() == [5, 3, 4]


def test_dates_across_the_top(read, times_of):
    series = read("site,total,2024-01-01,2024-01-02,2024-01-03\nnorth,9,4,2,3\nsouth,8,1,5,2\n")
    assert series.ids == ("north", "south")
    assert series.values[:, 0].tolist() == [4, 2, 3, 1, 5, 2]
    assert times_of(series).equals(pd.date_range("2024-01-01", periods=3, unit="us"))


def test_a_day_on_each_row(read, times_of):
    series = read(
        "Date,06:00,12:00,18:00,24:00,Total\n2024-01-01,4,2,3,1,10\n2024-01-02,1,5,2,1,9\n"
    )
    assert series.values[:, 0].tolist() == [4, 2, 3, 1, 1, 5, 2, 1]
    assert times_of(series).equals(
        pd.date_range("2024-01-01 06:00", periods=8, freq="6h", unit="us")
    )


def test_a_year_on_each_row(read):
    months = ",".join(f"{n * 5 % 7}.5" for n in range(12))
    series = read(f"Year{','.join(calendar.month_abbr)}\n2022,{months}\n2023,{months}\n")
    assert (series.clock.freq, series.summary.last) == ("MS", "2023-12-01T00:00:00")
    assert series.values[12:14, 0].tolist() == [0.5, 5.5]


def test_numbered_sensors_beside_a_time_stay_columns(read):
    header, row = ",".join(f"V{n}" for n in range(1, 11)), ",".join(["1.5"] * 10)
    assert len(read(f"time,{header}\n2024-01-01,{row}\n2024-01-02,{row}\n").targets) == 10


def test_hours_across_the_top(read):
    header, row = ",".join(f"H{n}" for n in range(1, 25)), ",".join(["1.5", "2.5"] * 12)
    series = read(f"date,{header}\n2024-01-01,{row}\n2024-01-02,{row}\n")
    assert (series.clock.freq, series.lengths.tolist()) == ("h", [48])


def test_a_total_is_no_reading_even_with_no_times(read):
    assert read("batch,load\na,4\nb,2\nc,3\nTotal,9\n").values[:, 0].tolist() == [4, 2, 3]
