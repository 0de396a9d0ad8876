"""What fuzzing found: each gives the right values, or an error that names the cause."""

import bz2
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

import foreframe as ff

TIMES = pd.date_range("2024-03-01", periods=6, freq="h")
FRAME = pd.DataFrame({"time": TIMES, "note": "calm", "level": [1.5, 2.5, 3.5, 2.0, 1.0, 0.5]})
LEVELS = FRAME.level.tolist()


def as_parquet(frame):
    return frame.to_parquet(compression=None)


def as_workbook(frame):
    frame.to_excel(packed := io.BytesIO(), index=False, engine="xlsxwriter")
    with zipfile.ZipFile(packed) as old, zipfile.ZipFile(stored := io.BytesIO(), "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name))
    return stored.getvalue()


@pytest.mark.parametrize(
    ("write", "old", "new", "message"),
    [
        (as_parquet, b"calm", b"c\xd1lm", "Parquet file cannot be read"),
        (as_parquet, b"level", b"\xffevel", "Parquet file cannot be read"),
        (as_workbook, b"<sheetData>", b"<sheetDatA>", "workbook cannot be opened"),
    ],
)
def test_a_damaged_file_is_named(read, write, old, new, message):
    with pytest.raises(ff.InputError, match=message):
        read(write(FRAME).replace(old, new))


@pytest.mark.parametrize("facts", [b"{", b"\xa3", b'{"index_columns": ["time"], "columns": [{}]}'])
def test_parquet_with_damaged_notes_from_pandas_is_refused(read, facts):
    table = pa.Table.from_pandas(FRAME).replace_schema_metadata({b"pandas": facts})
    parquet.write_table(table, file := io.BytesIO())
    with pytest.raises(ff.InputError, match="Parquet file cannot be read"):
        read(file.getvalue())


def test_a_zip_that_lost_a_byte_is_refused(read):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.csv", FRAME.to_csv(index=False))
    with pytest.raises(ff.InputError, match="cannot be unpacked"):
        read(file.getvalue().replace(b"calm", b"cam", 1))


@pytest.mark.parametrize("row", range(6))
def test_zeros_from_a_power_cut_cost_only_their_row(read, row):
    cut = str(TIMES[row])
    data = read(FRAME.to_csv(index=False).replace(cut, "\0" * 30 + cut))
    assert data.values[~np.isnan(data.values)].tolist() == LEVELS[:row] + LEVELS[row + 1 :]


def test_nul_pads_a_name_or_an_id_as_a_space_does(read):
    data = read("room,level\0\nhall\0\0,1.5\nhall,2.5\n", id="room")
    assert (data.ids, data.targets) == (("hall",), ("level",))


def test_a_zip_of_empty_tables_is_refused(read):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in ("a.json", "b.json"):
            archive.writestr(name, "[{}]")
    with pytest.raises(ff.InputError, match="empty"):
        read(file.getvalue())


def test_zeros_up_to_the_end_of_the_table_count_against_the_limit_on_steps():
    with pytest.raises(ff.InputError, match="with zeros up to the table's end"):
        ff.read(FRAME.assign(unique_id=list("abcdef")), freq="1us", aggregate="sum")


def test_bzip2_is_read_at_any_level(read):
    assert read(bz2.compress(FRAME.to_csv(index=False).encode(), 1)).values[:, 0].tolist() == LEVELS


def test_half_a_character_in_json_is_replaced(read):
    data = read(json.dumps({"note": ["\ud800"] * 6, "level\udc00": LEVELS}))
    assert (data.targets, data.values[:, 0].tolist()) == (("level?",), LEVELS)


def test_half_a_character_in_a_nested_record_is_replaced(read):
    data = read(json.dumps([{"note": "\ud800", "a": {"b\udc00": level}} for level in LEVELS]))
    assert (data.targets, data.values[:, 0].tolist()) == (("a.b?",), LEVELS)


def test_readings_too_large_to_add_up_are_missing(read):
    data = read(FRAME.assign(level=[1e308, 9e307, 1, 2, -1e200, 3]).to_csv(index=False))
    np.testing.assert_array_equal(data.values[:, 0], [np.nan, np.nan, 1, 2, np.nan, 3])
    assert data.summary.columns["level"].mean == 2


@pytest.mark.parametrize("odd", ["1e308", "inf"])
@pytest.mark.parametrize("name", ["timestamp", "index"])
def test_an_absurd_epoch_costs_only_its_row(read, name, odd):
    rows = [f"{1_700_000_000 + 60 * k if k not in (70, 71) else odd},{k}.5" for k in range(300)]
    data = read("\n".join([f"{name},level", *rows]))
    assert (data.clock.freq, np.isnan(data.values).sum()) == ("min", 2)


def test_a_time_outside_the_calendar_is_no_time():
    seen = np.array(["-0001-01-01", *map(str, TIMES[1:])], "datetime64[s]")
    data = ff.read(FRAME.assign(seen=seen, hour=TIMES.hour), target="level")
    assert data.values[:, 0].tolist() == LEVELS


def test_a_date_among_the_steps_of_a_row_is_no_reading():
    frame = pd.DataFrame([LEVELS], columns=TIMES.astype(str)).assign(**{str(TIMES[2]): TIMES[0]})
    np.testing.assert_array_equal(ff.read(frame).values[:, 0], [1.5, 2.5, np.nan, 2, 1, 0.5])


def test_a_time_of_day_on_a_database_day_zero_joins_its_date(read, times_of):
    rows = [f"{time:%Y-%m-%d},1899-12-30 {time:%H:%M:%S},{time.hour}.5" for time in TIMES]
    assert list(times_of(read("\n".join(["Date,Time,level", *rows])))) == list(TIMES)


@pytest.mark.parametrize("hours", [12, 120])
def test_elapsed_time_from_day_zero_keeps_its_dates(read, times_of, hours):
    times = pd.date_range("1899-12-30", periods=hours, freq="h")
    series = read("time,y\n" + "".join(f"{time},1.5\n" for time in times))
    assert list(times_of(series)) == list(times)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("time,y\n1 2,1\n1 3,2", {"time_format": "%d %d"}, "cannot be used"),
        ("time,y\n2024-01-01 00:00+99:00,1\n2024-01-01 01:00+99:00,2", {}, "off UTC"),
        (
            "ds,y,unique_id\n7,1,a\n19991225,2,b",
            {"start_time": "2024-01-01", "freq": "MS"},
            "apart",
        ),
        (
            "time,y\n1 \xff00:00,1\n2 00:00,2",
            {"time_format": "%Y %H:%M%z"},
            "cannot read the times",
        ),
        ("y\n1\n2", {"start_time": "9999-12-31", "freq": "B", "timezone": "Europe/Berlin"}, "9999"),
        ("time,y\n1970-01-01,7\n" + "".join(f"{time},\n" for time in TIMES), {}, "no reading is"),
    ],
)
def test_times_that_cannot_be_are_refused(read, text, options, message):
    with pytest.raises(ff.InputError, match=message):
        ff.forecast(read(text, **options), 3, "last").to_pandas()


def test_a_time_column_may_be_named_by_a_dot():
    assert ff.read(FRAME.assign(**{".": TIMES[0]})).values[:, 0].tolist() == LEVELS


def test_files_with_lists_and_text_in_one_column_are_refused(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv", index=False)
    FRAME.assign(note=[[1]] * 6).to_parquet(tmp_path / "b.parquet")
    with pytest.raises(ff.InputError, match="different things in one column"):
        ff.read(tmp_path / "*")
