import bz2
import gzip
import io
import json
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

import foreframe as ff
from foreframe import InputError
from foreframe.data.options import ReadOptions
from foreframe.reading.series import read_series
from foreframe.reading.tables.points import read_points

TIMES = pd.date_range("2024-03-01", periods=6, freq="h", unit="us")
VALUES = [1.234, 2.5, -3.0, 4.125, 5.5, 1.0]
FRAME = pd.DataFrame({"time": TIMES, "Höhe °C": VALUES})
CSV = FRAME.to_csv(index=False)


def zipped(**members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def workbook():
    content = io.BytesIO()
    with pd.ExcelWriter(content, engine="xlsxwriter") as book:
        pd.DataFrame({"about": ["a logger"]}).to_excel(book, sheet_name="info")
        FRAME.to_excel(book, startrow=3, startcol=1, index=False)
        book.sheets["Sheet1"].write(0, 1, "North shed")
    return content.getvalue()


FILES = {
    "BOM": lambda: CSV.encode("utf-8-sig"),
    "Windows-1252": lambda: CSV.encode("cp1252"),
    "UTF-16": lambda: CSV.replace(",", "\t").encode("utf-16"),
    "gzip": lambda: gzip.compress(CSV.encode()),
    "bzip2": lambda: bz2.compress(CSV.encode()),
    "zip": lambda: zipped(**{"a.csv": CSV, "__MACOSX/._a.csv": "x", "README.txt": "hello"}),
    "xlsx": workbook,
    "Parquet": lambda: FRAME.to_parquet(),
    "Parquet with an index": lambda: FRAME.set_index("time").to_parquet(),
    "JSON records": lambda: FRAME.to_json(orient="records", date_format="iso"),
    "JSON lines": lambda: FRAME.to_json(orient="records", date_format="iso", lines=True),
    "JSON split": lambda: FRAME.to_json(orient="split", date_format="iso"),
    "JSON columns in an object": lambda: json.dumps(
        {"lat": 1, "hourly": {"time": list(TIMES.astype(str)), "Höhe °C": VALUES}}
    ),
}
OBJECTS = {
    "pandas": lambda: FRAME,
    "time index": lambda: FRAME.set_index("time").rename_axis(None),
    "period index": lambda: FRAME.set_index("time").to_period("h"),
    "pandas Series": lambda: FRAME.set_index("time")["Höhe °C"],
    "nanoseconds": lambda: FRAME.astype({"time": "datetime64[ns]"}),
    "objects": lambda: FRAME.astype(object),
    "text": lambda: FRAME.astype(str),
    "nullable": lambda: FRAME.convert_dtypes(),
    "shuffled": lambda: FRAME.sample(frac=1, random_state=0),
    "Polars": lambda: pl.from_pandas(FRAME),
    "lazy Polars": lambda: pl.from_pandas(FRAME.astype(str)).lazy(),
    "Arrow": lambda: pa.concat_tables([pa.table(FRAME[:2]), pa.table(FRAME[2:])]),
    "records": lambda: FRAME.to_dict("records"),
    "columns": lambda: FRAME.to_dict("list"),
}


@pytest.mark.parametrize("form", [*FILES, *OBJECTS])
def test_every_source_gives_the_same_series(read, times_of, form):
    series = read(FILES[form]()) if form in FILES else ff.read(OBJECTS[form]())
    assert (series.ids, series.targets) == (("series",), ("Höhe °C",))
    assert series.values[:, 0].tolist() == VALUES
    assert times_of(series).equals(TIMES)


def test_an_accent_far_down_a_windows_file_is_decoded(read):
    rows = "".join(f"{'Küche' if n > 39_990 else 'hall'},{n % 9}.5\n" for n in range(40_000))
    assert read(f"room,load\n{rows}".encode("cp1252"), id="room").ids == ("hall", "Küche")


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("kind", ["str", "category", "object"])
def test_ids_stay_text_in_any_frame(convert, kind):
    ids = pd.Series(["7", "007"] * 3, dtype=kind)
    series = ff.read(convert(pd.DataFrame({"unique_id": ids, "ds": TIMES, "y": VALUES})))
    assert series.ids == ("7", "007")
    assert series.values[:, 0].tolist() == VALUES[::2] + VALUES[1::2]


def test_the_callers_frame_is_neither_changed_nor_shared():
    frame = pd.DataFrame({"time": TIMES, " load ": [1, -9999, np.inf, 2, 3, 4], "temp": VALUES})
    before = frame.copy(deep=True)
    series = ff.read(frame, target="load", past="temp")
    pd.testing.assert_frame_equal(frame, before)
    assert not np.shares_memory(series.covariates[0].values, frame["temp"].to_numpy())
    assert not np.shares_memory(ff.read(frame, target="temp").values, frame["temp"].to_numpy())


@pytest.mark.parametrize(
    ("source", "targets"),
    [(VALUES, ("value",)), (np.array(VALUES), ("value",)), (np.c_[VALUES, VALUES], ("0", "1"))],
)
def test_arrays_count_plain_steps(source, targets):
    series = ff.read(source)
    assert (series.targets, series.clock.freq, series.starts.tolist()) == (targets, None, [0])
    assert series.values[:, -1].tolist() == VALUES


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CSV.encode()))))
    assert ff.read("-").values[:, 0].tolist() == VALUES


def test_files_of_one_sensor_are_joined(tmp_path):
    FRAME[3:].to_csv(tmp_path / "a.csv", index=False)
    FRAME[:4].rename(columns=str.upper).to_parquet(tmp_path / "b.parquet")
    series = ff.read(str(tmp_path / "*"))
    assert series.values[:, 0].tolist() == VALUES


def test_files_of_different_sensors_are_told_apart_by_name(tmp_path):
    FRAME.to_csv(tmp_path / "north.csv", index=False)
    FRAME.assign(**{"Höhe °C": VALUES[::-1]}).to_csv(tmp_path / "south.csv", index=False)
    with pytest.raises(InputError, match='--id "file"'):
        ff.read(str(tmp_path / "*.csv"))
    assert ff.read(sorted(tmp_path.iterdir()), id="file").ids == ("north", "south")
    assert ff.read(tmp_path / "south.csv", id="file").ids == ("south",)


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: zipped(a=data)])
def test_unpacking_stops_at_the_limit(pack):
    with pytest.raises(InputError, match="more than the limit of 1 MB"):
        read_series(io.BytesIO(pack(b"1\n" * 2**20)), ReadOptions(), max_bytes=2**20)


def test_a_far_off_cell_in_a_sheet_is_refused(read):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "load")
        sheet.write("AZ700000", 1)
    with pytest.raises(InputError, match="AZ700000"):
        read(content.getvalue())


@pytest.mark.parametrize("form", ["gzip", "zip", "xlsx", "Parquet", "JSON records"])
def test_a_file_cut_short_is_refused(read, form):
    with pytest.raises(InputError, match=r"cannot be|not valid"):
        read(FILES[form]()[:-30])


@pytest.mark.parametrize(
    ("source", "message"),
    [("absent.csv", "no file"), (FRAME[:0], "no rows"), (object(), "cannot read"), ([], "no rows")],
)
def test_what_is_no_table_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        read_series(source, ReadOptions())


def test_points_keep_every_row_in_the_files_order():
    content = b'"Date/Time","Lat"\n"4/30/2014 9:05:00",40.7\n"4/1/2014 0:11:00",\n'
    points = read_points(io.BytesIO(content), ReadOptions(timezone="America/New_York"))
    assert points.times.astype("datetime64[m]").astype(str).tolist() == [
        "2014-04-30T13:05",
        "2014-04-01T04:11",
    ]
    np.testing.assert_array_equal(points.numbers("lat"), [40.7, np.nan])


@pytest.mark.parametrize("late", ["1.5", "offline", "1.5,"])
def test_a_long_file_reads_as_a_short_one_would(tmp_path, monkeypatch, late):
    monkeypatch.setattr("foreframe.reading.tables.sources._MAPPED_BYTES", 1 << 20)
    times = pd.date_range("2024-01-01", periods=40_000, freq="min").astype(str)
    rows = [f"{at},{time},{n % 9}.25" for at in ("1.1", "1.10") for n, time in enumerate(times)]
    (tmp_path / "long.csv").write_text(
        "\n".join(["at,time,load", *rows[:-2], rows[-2][:-4] + late, rows[-1]])
    )
    series = ff.read(tmp_path / "long.csv", id="at")
    assert (series.ids, series.lengths.tolist()) == (("1.1", "1.10"), [40_000] * 2)
    np.testing.assert_array_equal(series.values[-2:, 0], [np.nan if "f" in late else 1.5, 3.25])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
def test_names_keep_their_letters_in_each_encoding(read, encoding):
    content = "Zeit;Küche °C;€\n2024-01-01;1,5;3\n2024-01-02;2,5;7\n"
    assert read(content.encode(encoding)).targets == ("Küche °C", "€")
