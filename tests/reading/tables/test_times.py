import pandas as pd
import pytest

from foreframe import InputError

TIMES = pd.date_range("2024-03-30 09:00", periods=60, freq="h", unit="us")


def table(header, cells, delimiter=";"):
    rows = [f"{cell}{delimiter}{n % 7}.5" for n, cell in enumerate(cells)]
    return "\n".join([f"{header}{delimiter}load", *rows])


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("when", "%Y-%m-%dT%H:%M:%S"),
        ("when", "%Y-%m-%d %H:%M:%S.000"),
        ("when", "%Y-%m-%d %H:%M:%S,000"),
        ("when", "%Y-%m-%d %H:%M:%S.0000000"),
        ("when", "%Y-%m-%d %H"),
        ("when", "%Y/%m/%d %H:%M"),
        ("when", "%Y-%m-%d_%H-%M-%S"),
        ("when", "%d.%m.%Y %H:%M"),
        ("when", "%d.%m.%Y, %H:%M Uhr"),
        ("when", "%d/%m/%Y %H.%M.%S"),
        ("when", "%d.%m.%Y %H.%M"),
        ("when", "%d/%m/%Y %Hh%M"),
        ("when", "%m/%d/%y %I:%M:%S %p"),
        ("when", "%m/%d/%Y %I%p"),
        ("when", "%m/%d/%Y, %I:%M\u202f%p"),
        ("when", "%y.%m.%d %H:%M"),
        ("when", "%d-%b-%y %H:%M"),
        ("when", "%d%b%Y:%H:%M:%S"),
        ("when", "%B %d, %Y at %I:%M%p"),
        ("when", "%a, %d %b %Y %H:%M:%S"),
        ("when", "%a %b %d %H:%M:%S %Y"),
        ("when", "%H:%M %d/%m/%Y"),
        ("when", "%Y年%m月%d日 %H:%M"),
        ("when", "%Y-%m-%d %H:%M CET"),
        ("when", "%d.%m.%Y %H:%M - %d.%m.%Y %H:59"),
        ("when", "%Y%m%dT%H%M%S"),
        ("time", "%Y%m%d:%H%M"),
        ("MESS_DATUM", "%Y%m%d%H"),
        ("TIMESTAMP_START", "%Y%m%d%H%M"),
        ("Date;Time", "%d/%m/%Y;%H.%M.%S"),
        ("Time;Date", "%I:%M %p;%m/%d/%Y"),
        ("Date;Time;Half", "%m/%d/%Y;%I:%M;%p"),
        ("Datum;von;bis", "%d.%m.%Y;%H:%M;%H:59"),
        ("Date;Interval", "%Y-%m-%d;%H:%M-%H:59"),
        ("obs;HH", "%Y%m%d;%H"),
        ("Date;Time", "%m/%d/%y;%I:%M %P"),
        ("date;hour", "%Y-%m-%d;%H"),
        ("date;time", "%Y%m%d;%H%M"),
        ("year;month;day;hour", "%Y;%m;%d;%H"),
        ("Year;Month;Day;Time", "%Y;%b;%d;%H:%M"),
        ("#YY;MM;DD;hh;mm", "%Y;%m;%d;%H;%M"),
        ("year;doy;hhmm", "%Y;%j;%H%M"),
        ("exported;when", "2024-06-01 08:00;%Y-%m-%d %H:%M"),
        ("date;timestamp;hour", "%Y-%m-%d;%Y-%m-%d %H:%M;%H"),
        ("End time;Start time", "%Y-%m-%d %H:59;%Y-%m-%d %H:%M"),
    ],
)
def test_every_spelling_gives_the_same_axis(read, times_of, header, form):
    series = read(table(header, [time.strftime(form) for time in TIMES.to_pydatetime()]))
    assert series.targets == ("load",)
    assert times_of(series).equals(TIMES)


def test_a_long_column_is_read_like_a_short_one(read, times_of):
    times = pd.date_range("2024-01-01", periods=12_000, freq="5min", unit="us")
    assert times_of(read(table("when", times.strftime("%-m/%-d/%Y %-I:%M %p")))).equals(times)


@pytest.mark.parametrize(
    ("header", "unit"), [("time", "s"), ("ts", "ms"), ("unix", "ns"), ("", "s")]
)
def test_epochs_are_utc(read, times_of, header, unit):
    series = read(table(header, TIMES.as_unit(unit).asi8))
    assert times_of(series).equals(TIMES.tz_localize("UTC"))


def test_serial_days_of_a_spreadsheet(read, times_of):
    days = (TIMES - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    assert times_of(read(table("Time", [f"{day:.5f}" for day in days]))).equals(TIMES)


@pytest.mark.parametrize(("header", "form"), [("when", "{} {:02}:00"), ("Date;Hour", "{};{}")])
def test_hour_24_is_the_next_midnight(read, times_of, header, form):
    before = TIMES - pd.Timedelta(hours=1)
    series = read(table(header, [form.format(time.date(), time.hour + 1) for time in before]))
    assert times_of(series).equals(TIMES)


def test_a_date_on_each_days_first_row_covers_the_rest(read, times_of):
    dates = [t.date() if n == 0 or t.hour == 0 else "" for n, t in enumerate(TIMES)]
    cells = [f"{date};{time:%H:%M}" for date, time in zip(dates, TIMES, strict=True)]
    assert times_of(read(table("Date;Time", cells))).equals(TIMES)


@pytest.mark.parametrize(
    ("start", "freq", "count", "form"),
    [
        ("2024-04-03", "h", 40, "%d/%m/%y %H:%M"),
        ("2024-04-03", "h", 40, "%m/%d/%Y %H:%M"),
        ("2024-04-03", "D", 400, "%y.%m.%d"),
        ("2024-04-03", "D", 400, "%d.%m.%y"),
        ("2024-04-13", "D", 15, "%d/%m/%y"),
        ("2020-01-01", "MS", 30, "%d/%m/%Y"),
        ("2020-01-01", "MS", 30, "%m/%d/%y"),
        ("2020-01-01", "MS", 30, "%Y-%m"),
        ("2020-01-01", "MS", 30, "%Y%m"),
        ("2020-01-01", "MS", 30, "%b-%y"),
        ("2020-01-01", "MS", 30, "%B %Y"),
        ("2020-01-06", "W-MON", 60, "%G-W%V"),
        ("1990-01-01", "YS", 30, "%Y"),
    ],
)
def test_the_order_of_a_date_is_settled_by_the_whole_column(
    read, times_of, start, freq, count, form
):
    times = pd.date_range(start, periods=count, freq=freq, unit="us")
    assert times_of(read(table("date", times.strftime(form)))).equals(times)


def test_dates_that_read_both_ways_need_a_format(read, times_of):
    content = table("Date;Time", [f"0{day}/04/2024;06:00" for day in range(3, 9)])
    with pytest.raises(
        InputError, match=r'day/month and month/day \(row 2: 03/04/2024.*"%d/%m/%Y"'
    ):
        read(content)
    assert read(content, time_format="%d/%m/%Y").summary.first == "2024-04-03T06:00:00"
    assert read(content, time_format="%m/%d/%Y %H:%M").summary.first == "2024-03-04T06:00:00"


def test_a_daily_time_of_sunrise_is_not_the_rows_time(read):
    series = read(
        table("date;sunrise", [f"2024-03-{n:02};06:{59 - 2 * n:02}" for n in range(1, 20)])
    )
    assert series.summary.time == ("date",)


def test_times_of_day_need_a_first_date(read, times_of):
    content = table("Time", TIMES.strftime("%H:%M:%S"))
    with pytest.raises(InputError, match="--start-time"):
        read(content)
    assert times_of(read(content, start_time="2024-03-30")).equals(TIMES)


def test_one_damaged_time_costs_one_row(read):
    series = read(table("when", TIMES.astype(str)).replace("2024-03-30 12", "2024-13-30 12"))
    assert series.summary.rows == 59
    assert "row 5" in series.notes[0]


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("date", ["13/01/2024", "14/01/2024", "01/15/2024", "01/16/2024"], "cannot read.*row 4"),
        ("date", ["Jan 1", "Jan 2", "Jan 3"], "cannot read the times.*row 2"),
        ("when", ["2024-01-01 00:00Z", "2024-01-01 01:00"], "with and without a UTC offset"),
        ("when", TIMES.strftime("%Y-%m-%d %I:%M"), "no AM or PM"),
        ("Date;Period", [f"{t.date()};{t.hour + 1}" for t in TIMES], "part of the time"),
        ("time", [n % 24 for n in range(72)], "start over"),
        ("Time;a;Time", [f"{t};1.5;{t + pd.Timedelta(days=9)}" for t in TIMES], "side by side"),
    ],
)
def test_times_that_would_be_misread_are_refused(read, header, cells, message):
    with pytest.raises(InputError, match=message):
        read(table(header, cells))


@pytest.mark.parametrize("name", ["T", "t", "travel time", "Response time (ms)", "Data"])
def test_a_reading_with_a_name_like_a_time_is_still_a_reading(read, name):
    series = read(table(name, [20 + n * 7 % 11 / 10 for n in range(40)]))
    assert series.targets == (name, "load")


@pytest.mark.parametrize(
    ("header", "cells", "freq", "first"),
    [
        (
            "year;week",
            [f"{y};{w}" for y in (2021, 2022) for w in range(1, 53)],
            "W-MON",
            "2021-01-04",
        ),
        (
            "Year;Quarter",
            [f"{y};Q{q}" for y in (2021, 2022) for q in range(1, 5)],
            "QS-JAN",
            "2021-01-01",
        ),
    ],
)
def test_weeks_and_quarters_beside_their_year(read, header, cells, freq, first):
    series = read(table(header, cells))
    assert (series.clock.freq, series.summary.first[:10]) == (freq, first)
    assert series.lengths.tolist() == [len(cells)]


def test_a_boards_milliseconds_lose_no_row_to_jitter(read):
    series = read(table("millis", [1000 * n + n * 7 % 4 for n in range(300)]))
    assert series.lengths.tolist() == [300]


@pytest.mark.parametrize("midnight", ["0:00", "12:00:00 AM", "00:00:00"])
def test_a_date_shown_with_midnight_takes_the_time_beside_it(read, midnight):
    rows = [f"3/13/2024 {midnight},{hour:02}:00,{hour}.5" for hour in range(5)]
    series = read("\n".join(["Date,Time,load", *rows]))
    assert (series.clock.freq, series.lengths.tolist()) == ("h", [5])


def test_fractions_of_a_year_are_its_months(read, times_of):
    series = read("year,load\n" + "".join(f"{2020 + n / 12:.3f},{n}.5\n" for n in range(30)))
    assert (series.clock.freq, str(times_of(series)[-1].date())) == ("MS", "2022-06-01")


def test_the_30th_of_each_month_stays_in_february(read):
    series = read("date,load\n" + "".join(f"2022-{n:02}-30,{n}.5\n" for n in range(3, 13)))
    times = series.clock.captions(series.times(series.ends(), 0, 3))
    assert times == ["2023-01-30", "2023-02-28", "2023-03-30"]
