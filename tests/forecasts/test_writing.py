import csv
import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from foreframe import InputError
from foreframe.forecasts.writing import csv_text, write_table

TIMES = pd.date_range("2024-10-27 02:00+02:00", periods=3, freq="h").tz_convert("Europe/Berlin")
FRAME = pd.DataFrame(
    {
        "id": pd.Categorical(["007", 'a,"b"', "-5"]),
        "time": TIMES,
        "forecast": [-1.5, np.nan, 1e9 + 0.1],
    }
)
pytestmark = pytest.mark.filterwarnings("ignore:The default load_merged_cells")

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1", "{=1}", "https://example.org"]
READERS = {
    "f.csv": lambda path: pd.read_csv(path, dtype={"id": str}),
    "f.CSV.gz": lambda path: pd.read_csv(path, dtype={"id": str}),
    "f.parquet": pd.read_parquet,
    "f.xlsx": lambda path: pd.read_excel(path, engine="calamine", dtype={"id": str}),
    "f.jsonl": lambda path: pd.read_json(path, lines=True, dtype={"id": str}, precise_float=True),
}


@pytest.mark.parametrize("name", READERS)
def test_each_format_keeps_ids_instants_and_numbers(tmp_path, name):
    write_table(FRAME, tmp_path / name)
    back = READERS[name](tmp_path / name)
    assert back["id"].tolist() == FRAME["id"].tolist()
    assert (pd.to_datetime(back["time"], utc=True) == TIMES).all()
    np.testing.assert_array_equal(back["forecast"], FRAME["forecast"])


def test_formulas_stay_text_in_csv():
    text = csv_text(pd.DataFrame({"=name": FORMULAS[:6], "forecast": -1.5}))
    rows = list(csv.reader(io.StringIO(text)))
    assert [row[0] for row in rows] == [f"'{cell}" for cell in ["=name", *FORMULAS[:6]]]
    assert rows[1][1] == "-1.5"


def test_formulas_stay_text_in_a_workbook(tmp_path):
    write_table(pd.DataFrame({"=name": FORMULAS}), tmp_path / "f.xlsx")
    with zipfile.ZipFile(tmp_path / "f.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet
    assert pd.read_excel(tmp_path / "f.xlsx", engine="calamine")["=name"].tolist() == FORMULAS


def test_a_long_table_is_written_whole(tmp_path):
    frame = pd.DataFrame({"step": np.arange(250_000)})
    write_table(frame, tmp_path / "f.csv.gz")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "f.csv.gz"), frame)


def test_a_refused_table_leaves_the_old_file(tmp_path):
    (tmp_path / "f.xlsx").write_text("old")
    with pytest.raises(InputError, match="a sheet holds"):
        write_table(pd.DataFrame({"step": np.arange(2**20)}), tmp_path / "f.xlsx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
