import numpy as np
import pytest

from foreframe import InputError

TEMP = [20.5, 21.25, 19.75, 18.5, 22.0, 23.5]
RH = [40.0, 42.0, 47.0, 45.0, 41.0, 44.0]
ROWS = [f"2024-03-01 {h:02}:00,{t},{rh:g}" for h, (t, rh) in enumerate(zip(TEMP, RH, strict=True))]
BODY = "\n".join(ROWS) + "\n"
CLEAN = "time,temp,rh\n" + BODY
METADATA = "".join(f"Setting {n},{n}\n" for n in range(40))

FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "space after the delimiter": CLEAN.replace(",", ", "),
    "quotes after a space": '"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "title": "Data of the north shed\n" + CLEAN,
    "padded title": "North shed,,\n,,\n" + CLEAN,
    "delimiter line": "sep=;\n" + CLEAN.replace(",", ";"),
    "metadata with dates": "Start time,2024-03-01 00:00\nSerial,4711\n\n" + CLEAN,
    "more metadata than data": METADATA + CLEAN,
    "a table of metadata": "lat,lon,utc_offset,zone\n52.5,13.4,0,GMT\n\n" + CLEAN,
    "metadata that looks like data": "from,height,lat\n1961-01-01 00:00,73,55.7\n\n" + CLEAN,
    "header repeated after a blank row": CLEAN.replace(ROWS[1], "\ntime,temp,rh\n" + ROWS[1]),
    "comments": "# logger 7\n# firmware 1.2\n# time,temp,rh\n" + BODY,
    "section in brackets": "[Header]\nUnit=7\n[Data]\n" + CLEAN,
    "units below": "time,temp,rh\n,°C,%\n" + BODY,
    "units and processing": "TOA5,shed,CR1000,1,x\ntime,temp,rh\nTS,Deg C,%\n,Avg,Smp\n" + BODY,
    "blank row above the units": "time,temp,rh\n\n,°C,%\n" + BODY,
    "group names above": ",Climate,Climate\n" + CLEAN,
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "delimiter after each row": "time,temp,rh\n" + BODY.replace("\n", ",\n"),
    "delimiter after the header": "time,temp,rh,\n" + BODY,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "header repeated": "time,temp,rh\n" + "\n".join([*ROWS[:3], "time,temp,rh", *ROWS[3:]]),
    "totals and a footer": CLEAN + "Total,125.5,259\nExported 2024-03-02\nPage 1 of 1\n",
    "unnamed row numbers": ",time,temp,rh\n" + "".join(f"{n},{r}\n" for n, r in enumerate(ROWS)),
    "row labels as R writes": "time,temp,rh\n"
    + "".join(f"{n},{r}\n" for n, r in enumerate(ROWS, 1)),
    "times as R's row labels": "temp,rh\n" + BODY,
    "unnamed time column": ",temp,rh\n" + BODY,
    "spaces around names": " time , temp , rh \n" + BODY,
    "zeros from a power cut": CLEAN.replace(ROWS[3], "\0" * 40 + "\n" + ROWS[3]) + "\0" * 99,
    "a note of two lines": CLEAN.replace("\n", ",\n")
    .replace("rh,", "rh,note")
    .replace("42,", '42,"a\nb"'),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_table_is_found_and_no_reading_is_dropped(read, form):
    series = read(FORMS[form])
    assert series.targets == ("temp", "rh")
    assert series.values.T.tolist() == [TEMP, RH]
    assert (series.clock.freq, series.summary.first) == ("h", "2024-03-01T00:00:00")


@pytest.mark.parametrize("above", ["", "Readings from the shed\n"])
def test_a_file_with_no_header_keeps_its_first_row(read, above):
    series = read(above + BODY)
    assert series.targets == ("column 2", "column 3")
    assert series.values[:, 0].tolist() == TEMP


@pytest.mark.parametrize(
    ("content", "targets", "first"),
    [
        ("7301,7402\n" + "61.5,58.25\n60.5,57.5\n" * 4, ("7301", "7402"), [61.5, 58.25]),
        ("0,1\n" + "1.5,0.25\n0.5,1.5\n" * 4, ("0", "1"), [1.5, 0.25]),
        ("time,101,102\n1700000000,4,7\n1700000060,6,5\n", ("101", "102"), [4, 7]),
        ("60,58\n" + "61.5,58.25\n60.5,57.5\n" * 4, ("column 1", "column 2"), [60, 58]),
    ],
)
def test_numbers_are_names_only_when_they_are_unlike_the_readings(read, content, targets, first):
    series = read(content)
    assert (series.targets, series.values[0].tolist()) == (targets, first)


def test_a_single_column_may_have_decimal_commas_and_gaps(read):
    series = read("Wert\n1,5\n2,25\n\n4\n3,5\n")
    np.testing.assert_array_equal(series.values[:, 0], [1.5, 2.25, np.nan, 4, 3.5])


def test_with_no_times_an_empty_line_is_no_step_but_a_row_of_blanks_is(read):
    series = read("a,b\n\nNaN,NaN\n1.5,2\n\n2.5,7\n,\n0.5,4\n")
    np.testing.assert_array_equal(series.values[:, 0], [np.nan, 1.5, 2.5, np.nan, 0.5])


def test_repeated_names_take_the_group_above_them(read):
    assert read(",north,south\ntime,temp,temp\n" + BODY).targets == ("north temp", "south temp")
    assert read("time,temp,temp\n" + BODY).targets == ("temp", "temp (2)")


def test_a_short_row_keeps_its_place_and_its_readings(read):
    series = read(CLEAN.replace(",47\n", "\n"))
    assert series.values[:, 0].tolist() == TEMP
    assert np.isnan(series.values[2, 1])
    assert "1 short row" in series.notes[0]
    assert "row 4" in series.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n \n", "empty"),
        ("time,temp\n", "header but no rows"),
        ("lat,lon\n52.5,13.4\n\ntime,temp,rh\n", "header but no rows"),
        ("time,state\n2024-01-01,on\n2024-01-02,off\n", "no numbers.*state"),
        (CLEAN.replace("19.75", "19,75"), "row 4 has 4 fields"),
        ("time,temp,rh\n" + BODY.replace(".", ","), "header names 3 columns.*decimal comma"),
        (
            "time,temp,rh\n" + BODY * 200 + '2024-03-02 00:00,1,"2\n' + BODY,
            "row 1202 opens a quote",
        ),
        (bytes(range(256)) * 8, "not a table"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("asked", ["temp (°C)", "TEMP (°c)", " temp(°C) ", "Temp"])
def test_names_match_in_any_case_and_without_their_unit(read, asked):
    assert read(CLEAN.replace("temp", "temp (°C)"), target=asked).values[:, 0].tolist() == TEMP


def test_another_unit_is_another_column_and_gets_the_nearest_name(read):
    with pytest.raises(InputError, match=r'did you mean "temp \(°C\)"'):
        read(CLEAN.replace("temp", "temp (°C)"), target="temp (°F)")


def test_sensor_numbers_saved_as_floats_are_still_a_header(read):
    series = read("773869.0,767541.0\n" + "".join(f"6{n}.5,5{n}.25\n" for n in range(8)))
    assert (series.targets, series.values[0, 0]) == (("773869.0", "767541.0"), 60.5)
