"""One table, written in many forms at once, reads back as itself."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

DATES = ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%Y/%m/%d", "%d %b %Y", "%b %d, %Y"]
CLOCKS = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%H:%M:%S.000"]
NUMBERS = {
    "plain": lambda value: f"{value:.2f}",
    "decimal comma": lambda value: f"{value:.2f}".replace(".", ","),
    "thousands": lambda value: f"{value:,.2f}",
    "both swapped": lambda value: f"{value:,.2f}".translate(str.maketrans(",.", ".,")),
    "exponent": lambda value: f"{value:.8E}",
}
PREAMBLES = [[], [["Export of site 7"]], [["Serial", "4711"], ["From", "2024-01-01"], []]]


@settings(max_examples=100)
@given(st.data())
def test_a_table_reads_the_same_in_any_form(read, times_of, data):
    def choose(*options):
        return data.draw(st.sampled_from(options))

    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    times = pd.date_range(
        "2024-05-27 10:00", periods=80, freq=choose("30min", "h", "6h"), unit="us"
    )
    values = random.normal(choose(0, 20, 5000), choose(1, 300), (2, len(times), 2)).round(2)
    values[:, 3:-1][random.random((2, len(times) - 4, 2)) < choose(0, 0.1)] = np.nan
    number, blank = NUMBERS[choose(*NUMBERS)], choose("", "NaN", "?", "unavailable", "-9999")
    date, clock, apart = choose(*DATES), choose(*CLOCKS), choose(False, True)
    stamps = [date, clock] if apart else [f"{date} {clock}"]
    header = ["Gerät", *(["Date", "Time"] if apart else ["Timestamp"]), "temp °C", "load"]
    rows = [
        [name, *map(time.strftime, stamps), *(blank if np.isnan(v) else number(v) for v in pair)]
        for name, own in zip(["007", "Küche"], values, strict=True)
        for time, pair in zip(times, own, strict=True)
    ]
    if choose(False, True):
        random.shuffle(rows)
    units = choose([], [[""] * (len(header) - 2) + ["°C", "kW"]])
    order = data.draw(st.permutations(range(len(header))))
    text = io.StringIO()
    csv.writer(
        text,
        delimiter=choose(",", ";", "\t", "|"),
        lineterminator=choose("\n", "\r\n"),
        quoting=choose(csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
    ).writerows(
        [*choose(*PREAMBLES), *([row[at] for at in order] for row in [header, *units, *rows])]
    )
    content = text.getvalue().encode(choose("utf-8", "utf-8-sig", "cp1252", "utf-16"))

    series = read(choose(bytes, gzip.compress)(content), id="gerät", target=["temp", "load"])

    assert times_of(series).equals(times)
    found = series.values.reshape(2, -1, 2)[[series.ids.index("007"), series.ids.index("Küche")]]
    np.testing.assert_array_equal(found, values)
