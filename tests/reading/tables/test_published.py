"""Tables of the kinds that weather services, grid operators and databases publish."""

import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import foreframe as ff

MONTHS = pd.date_range("1998-09-01", periods=40, freq="MS", unit="us")
HIGH, RAIN = 11.5 + MONTHS.month % 7, 40.25 + 13 * (np.arange(40) % 9)
TITLE = "Upper Farm\nLocation 1627E 407N 87m amsl\nEstimated data is marked with a star.\n"
HEADER = "   yyyy  mm   tmax     rain\n              degC       mm\n"


def station(mark=lambda at: ""):
    return "".join(
        f"   {month.year}  {month.month:2}   {HIGH[at]:4}   {RAIN[at]:6}{mark(at)}\n"
        for at, month in enumerate(MONTHS)
    )


def without_padding(text):
    return "".join(" ".join(line.split()) + "\n" for line in text.splitlines())


STATIONS = {
    "prose": TITLE + HEADER + station(),
    "prose as wide as the table": "Monthly means and totals\n" + HEADER + station(),
    "prose below the header": HEADER + "All figures were checked by the office.\n" + station(),
    "single spaces": without_padding(TITLE + "yyyy mm tmax rain\n" + station()),
    "a header in a comment": "# Upper Farm\n# year month tmax rain\n" + station(),
    "a row in a comment": HEADER + station().replace("\n", "\n# 1998 10 99.5 1.5\n", 1),
    "marks": HEADER + station(lambda at: ["", "*", "#", "†", "(e)", "E", "", ""][at % 8]),
    "a few remarks": HEADER + station(lambda at: "#  Moved to site 2" * (at == 7)),
    "a word after most rows": TITLE + HEADER + station(lambda at: "  Provisional" * (at > 9)),
    "the same words after most rows": HEADER + station(lambda at: "  All new gauges" * (at > 17)),
    "a closing line": HEADER + station() + "Site Closed\n",
    "a remark after a comma": without_padding(
        "year month tmax rain\n" + station(lambda at: " checked" * (at > 35))
    ).replace(" ", ","),
    "other names": "Vuosi  Kk  tmax  rain\n" + station(),
}


@pytest.mark.parametrize("form", STATIONS)
def test_a_header_lines_up_with_its_data(read, times_of, form):
    series = read(STATIONS[form])
    assert series.targets == ("tmax", "rain")
    assert series.values.T.tolist() == [HIGH.tolist(), RAIN.tolist()]
    assert times_of(series).equals(MONTHS)
    assert ("remark" in form) == ("left out the remark" in str(series.notes))


def test_units_and_readings_belong_to_the_column_that_they_stand_in(read):
    series = read(HEADER + station().replace(f"   {HIGH[1]}", " " * 7, 1))
    assert series.quantities == ("temperature", None)
    np.testing.assert_array_equal(series.values[1], [np.nan, RAIN[1]])


@pytest.mark.parametrize("header", ["Year  Month  Air temp  Rain", "Year Month Air [degC] Rain"])
def test_a_name_may_hold_a_space(read, header):
    assert [name[:4] for name in read(f"{header}\n{station()}").targets] == ["Air ", "Rain"]


@pytest.mark.parametrize(
    "above",
    [
        "",
        TITLE.replace(" amsl", " above the sea"),
        "Means of the month\n",
        "#             mean  sum    decimal\n#             of day in month date\n",
        "# a b\n",
    ],
)
def test_with_no_header_the_year_and_month_are_found_by_their_values(read, times_of, above):
    series = read(above + station(lambda at: f"  {1998.7083 + at / 12:.4f}"))
    assert series.targets == ("column 3", "column 4")
    assert times_of(series).equals(MONTHS)


@pytest.mark.parametrize(
    ("header", "form", "step"),
    [
        ("Year,m,d,Time,", "%Y,%m,%d,%H:%M,", "h"),
        ("Vuosi,Kk,Pv,Klo,", "%Y,%m,%d,%H:%M,", "10min"),
        ("m,d,Year,", "%m,%d,%Y,", "D"),
        ("yr mo dy clock ", "%Y %m %d %H:%M ", "h"),
        ("Year,DOY,MST,", "%Y,%j,%H%M,", "30min"),
        ("Year,DOY,PST,", "%Y,%j,%H%M,", "min"),
        ("Date,CEST,", "%Y-%m-%d,%H%M,", "30min"),
        ("", "%Y,%m,%d,%H,%M,", "15min"),
        ("", "%Y,%j,%H,", "6h"),
        ("", "%Y,%m,%d,", "D"),
        ("", "%Y,", "YS"),
    ],
)
def test_parts_of_the_time_need_no_known_name(read, times_of, header, form, step):
    times = pd.date_range("1999-12-30", periods=90, freq=step, unit="us")
    rows = [f"{one:{form}}{at * 7 % 11 + 1}" for at, one in enumerate(times)]
    series = read("\n".join([header and header + "level", *rows]))
    assert series.values.T.tolist() == [[at * 7 % 11 + 1 for at in range(90)]]
    assert times_of(series).equals(times)


def test_an_early_day_of_the_year_is_told_by_the_hours_after_it(read, times_of):
    times = pd.date_range("2024-01-20", periods=90, freq="h", unit="us")
    assert times_of(read("".join(f"{one:%Y,%j,%H%M},1.5\n" for one in times))).equals(times)


@pytest.mark.parametrize("name", ["region", "store", "no"])
def test_a_number_beside_the_year_and_month_is_not_always_a_day(read, name):
    rows = [f"{one:%Y,%m},{n},{n * 10 + one.month}.5" for one in MONTHS for n in range(1, 13)]
    with pytest.raises(ff.InputError, match=f'--id "{name}"'):
        read("\n".join([f"year,month,{name},sales", *rows]))


def test_a_clock_is_never_offered_as_an_id(read):
    rows = [f"2024-03-{d:02},{h:02}:00,{d * h}.5" for d in range(1, 9) for h in range(24)]
    with pytest.raises(ff.InputError, match='pass --time "day" --time "at"') as error:
        read("\n".join(["day,at,load", *rows]), time="day")
    assert "--id" not in str(error.value)


@pytest.mark.parametrize("blank", ["", "n/e"])
@pytest.mark.parametrize(("step", "end"), [("15min", "2023-04-02"), ("h", "2023-11-05")])
def test_a_blank_row_for_the_skipped_hour_hides_no_clock_change(read, step, end, blank):
    times = pd.date_range("2023-03-20", end, freq=step, tz="Europe/Berlin")
    rows = [f"{one:%Y-%m-%d %H:%M},{one.hour}.5,EUR" for one in times]
    skipped = pd.date_range("2023-03-26 02:00", "2023-03-26 02:59", freq=step)
    at = rows.index("2023-03-26 03:00,3.5,EUR")
    rows[at:at] = [f"{one:%Y-%m-%d %H:%M},{blank},EUR" for one in skipped]
    for options in ({}, {"timezone": "Europe/Berlin"}):
        series = read("\n".join(["time,price,currency", *rows]), **options)
        assert series.clock.timezone == "Europe/Berlin"
        assert series.values[:, 0].tolist() == [one.hour + 0.5 for one in times]


def test_a_sensor_that_is_often_blank_shows_no_clock_change():
    times = pd.date_range("2023-03-20", "2023-04-02", freq="h")
    assert ff.read(pd.Series(np.where(times.hour == 2, np.nan, 1.5), times)).clock.timezone is None


HOURS = pd.date_range("2024-06-01", periods=30, freq="h", unit="us")
STAMPS = [one.isoformat() for one in HOURS]
LEVELS = {"weir": [20.5 + at % 4 for at in range(30)], "mill": [60.25 - at % 5 for at in range(30)]}


def records(name):
    return [{"v": str(v), "q": ["P"], "t": t} for t, v in zip(STAMPS, LEVELS[name], strict=True)]


def states(name, whole):
    rows = [{"state": one["v"], "last_changed": one["t"]} for one in records(name)]
    return [row | {"name": name} if whole or row is rows[0] else row for row in rows]


def site(name):
    return {"name": name, "site": {"height": 9 * len(name), "lat": len(name), "lon": ord(name[0])}}


NESTED = {
    "records in records": lambda: {
        "value": {"series": [site(n) | {"values": [{"value": records(n)}]} for n in LEVELS]}
    },
    "lists in a list": lambda: [states(name, whole=True) for name in LEVELS],
    "named on the first record": lambda: [states(name, whole=False) for name in LEVELS],
    "lists by name": lambda: {name: records(name) for name in LEVELS},
    "columns in records": lambda: [
        site(name) | {"tags": ["river"], "hourly": {"time": STAMPS, "level": LEVELS[name]}}
        for name in LEVELS
    ],
    "pairs": lambda: [
        {"name": name, "values": [[one.timestamp(), v] for one, v in zip(HOURS, vs, strict=True)]}
        for name, vs in LEVELS.items()
    ],
    "readings by time": lambda: [
        {"name": name, "data": dict(zip(STAMPS, vs, strict=True))} for name, vs in LEVELS.items()
    ],
}


@pytest.mark.parametrize("form", NESTED)
def test_readings_nested_in_json_are_read_with_their_labels(read, form):
    content = json.dumps(NESTED[form]())
    with pytest.raises(ff.InputError, match='--id "name"'):
        read(content)
    series = read(content, id="name")
    assert series.ids == tuple(LEVELS)
    assert series.values.T.tolist() == [LEVELS["weir"] + LEVELS["mill"]]
    assert series.starts.tolist() == [HOURS[0]] * 2
    if "in records" in form:
        assert series.locations.tolist() == [[4, ord("w")], [4, ord("m")]]


def test_a_list_in_each_json_record_is_not_always_the_readings(read):
    rows = [one | {"sky": [{"id": 800}, {"id": 701}]} for one in records("weir")]
    rows[2]["alerts"] = records("mill")
    assert read(json.dumps({"list": rows})).values.T.tolist() == [LEVELS["weir"]]


@pytest.mark.parametrize(
    ("cells", "largest"),
    [
        (["118,118,118,118,118", "204,204,205", "118", "118,118"], None),
        (["101,102,103"], None),
        (["21,433,226,000,000", "20,611,861,000,000", "999,118"], 21_433_226e6),
        (["1,000,000", "2,000,000"], 2e6),
    ],
)
def test_a_list_in_a_cell_is_no_number(read, cells, largest):
    rows = [f'{one},1.5,"{cells[at % len(cells)] * (at > 12)}"' for at, one in enumerate(HOURS)]
    series = read("\n".join(["time,level,other", *rows]))
    assert series.targets == ("level", "other")[: 2 if largest else 1]
    assert np.nanmax(series.values) == (largest or 1.5)


def test_an_archive_gives_its_readings_and_not_what_describes_them(read):
    rows = [f"7;{one:%Y%m%d%H};{v}" for one, v in zip(HOURS, LEVELS["weir"], strict=True)]
    members = {
        "Metadaten_Geo.txt": "station;height;from\n7;120;19910101\n7;125;20080101\n",
        "about.txt": "station;height;name\n7;120;Upper Farm\n",
        "terms.txt": "Free to use.\n" * 99,
        "stations.csv": "station,lat,lon\n7,52.5,13.5\n",
        "part1.txt": "\n".join(["station;time;level", *rows[:28]]),
        "part2.txt": "\n".join(["station;time;level", *rows[28:]]),
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    series = read(packed.getvalue())
    assert series.values.T.tolist() == [LEVELS["weir"]]
    assert '"about.txt"' in str(series.notes)


@pytest.mark.parametrize("value", ["_value", "level"])
def test_of_annotated_csv_only_the_values_are_forecast(read, value):
    span = f"{STAMPS[0]}Z,{STAMPS[-1]}Z"
    content = "\r\n".join(
        "#group,false,false,true,true,false,false,true\r\n"
        "#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,dateTime:RFC3339,double,string\r\n"
        f"#default,_result,,,,,,\r\n,result,table,_start,_stop,_time,{value},_field\r\n"
        + "".join(f",,{table},{span},{one['t']}Z,{one['v']},{name}\r\n" for one in records(name))
        for table, name in enumerate(LEVELS)
    )
    with pytest.raises(ff.InputError, match='--id "_field"'):
        read(content)
    series = read(content, id="_field")
    assert (series.targets, series.ids) == ((value,), tuple(LEVELS))
    assert series.values[:, 0].tolist() == LEVELS["weir"] + LEVELS["mill"]
    assert read(content.split("\r\n\r\n")[0]).targets == (value,)


@pytest.mark.parametrize(("name", "freq"), [("time", "6h"), ("Zeit", "6h"), ("time (s)", None)])
def test_serial_days_may_step_by_quarters(read, name, freq):
    rows = [f"{45292 + at / 4},{at % 5}.5" for at in range(20)]
    series = read("\n".join([f"{name},level", *rows]))
    assert (series.clock.freq, series.summary.first) == (freq, freq and "2024-01-01T00:00:00")


@pytest.mark.parametrize("date_1904", [False, True])
def test_a_workbook_gives_its_visible_sheet_with_midnight_as_24(read, times_of, date_1904):
    with xlsxwriter.Workbook(content := io.BytesIO(), {"date_1904": date_1904}) as book:
        sheet, hidden = book.add_worksheet(), book.add_worksheet()
        day, clock = (book.add_format({"num_format": form}) for form in ("yyyy-mm-dd", "hh:mm"))
        sheet.write_row(0, 0, ["Date", "Time", "level"])
        for row, one in enumerate(HOURS, start=1):
            sheet.write_datetime(row, 0, one.date(), day)
            sheet.write(row, 1, (one.hour + 1) / 24, clock)
            sheet.write(row, 2, LEVELS["weir"][row - 1])
        hidden.write_column(0, 4, ["lookup", *range(200)])
        hidden.hide()
    series = read(content.getvalue())
    assert series.values.T.tolist() == [LEVELS["weir"]]
    assert list(times_of(series)) == list(HOURS + pd.Timedelta("1h"))


def test_a_logger_that_gets_anothers_times_is_named(read):
    rows = [f"{one},1.5,\n{one + pd.Timedelta('12min 24s')},,2.5" for one in HOURS]
    content = "\n".join(["time,water,air", *rows])
    assert '"air" were taken 0:12:24 after' in str(read(content).notes)
    assert read(content, target="air").starts[0] == HOURS[0] + pd.Timedelta("12min 24s")


@pytest.mark.parametrize(
    ("name", "written", "encoding"),
    [
        ("Уровень", "cp1251", "windows-1251"),
        ("水位", "cp932", "shift_jis"),
        ("Höhe °C", "utf-8-sig", "utf-8"),
        ("Höhe °C", "utf-16-le", None),
        ("Température µg/m³", "cp1252", None),
    ],
)
def test_names_are_read_in_the_encoding_that_is_given(read, name, written, encoding):
    content = pd.DataFrame({name: LEVELS["weir"], "time": HOURS}).to_csv(index=False)
    series = read(content.encode(written), encoding=encoding)
    assert series.targets == (name,)
    assert ("--encoding" in str(series.notes)) == (written == "cp1252")


@pytest.mark.parametrize("encoding", [None, "utf-8"])
@pytest.mark.parametrize("damaged", [b"2\x003.5", b"2\xff3.5", b"2\xb2.5", b"23\xb9", b"2\0\0\0"])
def test_a_stray_byte_never_makes_another_number(read, damaged, encoding):
    content = pd.DataFrame({"time": HOURS, "Höhe": LEVELS["weir"]}).to_csv(index=False).encode()
    series = read(content.replace(b"23.5", damaged, 1), encoding=encoding)
    np.testing.assert_array_equal(series.values[:5, 0], [20.5, 21.5, 22.5, np.nan, 20.5])
    assert encoding is None or series.targets == ("Höhe",)


@pytest.mark.parametrize("encoding", ["klingon", "zip", "\0"])
def test_an_unknown_encoding_is_refused(read, encoding):
    with pytest.raises(ff.InputError, match="--encoding"):
        read("y\n1\n2\n", encoding=encoding)
