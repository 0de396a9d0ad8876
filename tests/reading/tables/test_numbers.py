import numpy as np
import pytest

from foreframe import InputError

NAN = np.nan


def table(cells, delimiter=";"):
    rows = [f'2024-01-{day:02}{delimiter}"{cell}"' for day, cell in enumerate(cells, start=1)]
    return "\n".join([f"time{delimiter}load", *rows])


@pytest.mark.parametrize(
    ("cells", "delimiter", "values"),
    [
        (["1,5", "-2,25", "3"], ";", [1.5, -2.25, 3]),
        (["1,5", "2,125", "3"], ",", [1.5, 2.125, 3]),
        (["1,234", "2,125", "3,001"], ";", [1.234, 2.125, 3.001]),
        (["1.234", "2.125", "3.001"], ";", [1.234, 2.125, 3.001]),
        (["1.234,5", "987,25", "1.000"], ";", [1234.5, 987.25, 1000]),
        (["1,234.5", "987.25", "1,000"], ",", [1234.5, 987.25, 1000]),
        (["987", "1,012", "1,100"], ",", [987, 1012, 1100]),
        (["987", "1.012", "1.100"], ";", [987, 1012, 1100]),
        (["1.234.567", "12.000", "5"], ";", [1234567, 12000, 5]),
        (["1,23,456.5", "2.5", "3"], ",", [123456.5, 2.5, 3]),
        (["1 234,5", "1\u00a0000", "2'000.5"], ";", [1234.5, 1000, 2000.5]),
        (["1,5E3", "2e-2", "+4"], ";", [1500, 0.02, 4]),
        (["\u22121.5", "(2.5)", "3.5-"], ",", [-1.5, -2.5, -3.5]),
        (["21.5 °C", "22 °C", "-3°C"], ",", [21.5, 22, -3]),
        (["$1,200.50", "$13.00", "-$2.00"], ",", [1200.5, 13, -2]),
        (["1.5", "NaN", "?", "unavailable", "", "#DIV/0!", "2"], ",", [1.5, *[NAN] * 5, 2]),
        (["1.5", "inf", "-Infinity", "2"], ",", [1.5, NAN, NAN, 2]),
        (["1.5", "about 3", "<0.1", "4k", "2", "3", "4"], ",", [1.5, NAN, NAN, NAN, 2, 3, 4]),
    ],
)
def test_numbers_are_read_as_they_were_meant(read, cells, delimiter, values):
    np.testing.assert_array_equal(read(table(cells, delimiter)).values[:, 0], values)


def test_one_column_shows_the_decimal_mark_of_the_others(read):
    series = read("time;kWh;temp\n2024-01-01;12.345;1,5\n2024-01-02;12.399;2,5\n")
    assert series.values[:, 0].tolist() == [12345, 12399]


def test_a_comma_that_could_be_either_is_settled_by_an_option(read):
    content = table(["12,345", "12,399"], ",")
    with pytest.raises(InputError, match=r"row 2: 12,345.*--decimal"):
        read(content)
    assert read(content, decimal=",").values[0, 0] == 12.345
    assert read(content, decimal=".").values[0, 0] == 12345


def test_mixed_units_are_not_one_series(read):
    with pytest.raises(InputError, match="mixes W and kW"):
        read(table(["900 W", "1.1 kW", "950 W"]), target="load")


def test_a_cell_with_no_number_is_pointed_out(read):
    assert "row 3: about 3" in read(table(["1.5", "about 3", "2"])).notes[0]


def test_readings_are_found_in_a_column_that_is_mostly_an_outage(read):
    series = read(table(["offline"] * 18 + [f"{n}.5" for n in range(12)]))
    assert series.summary.columns["load"].count == 12


def test_named_codes_replace_the_guess(read):
    content = table(["-9999", "-1", "off", "3", "4.5", "2"])
    assert np.isnan(read(content, missing=[-1, "off"]).values[:, 0]).tolist()[:3] == [0, 1, 1]
    assert read(content, missing="none").values[0, 0] == -9999
