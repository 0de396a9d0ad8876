"""Totals, crossings and paths from the command."""

import io
import json
import sys
from pathlib import Path

import pandas as pd
import pytest

import foreframe as ff
from foreframe.cli.show import rounded
from tests.forecasts.simulated_panels import noise, panel

LINE = "forecast a.csv --id region --id shop --horizon 2d --model mean"


@pytest.fixture(autouse=True)
def _file(tmp_path):
    rows = panel(50 + noise(3, 96, 0.7), region=["north", "north", "south"])
    rows.to_csv(tmp_path / "a.csv", index=False)


@pytest.mark.parametrize(
    ("flags", "answer"),
    [
        ("--mean", lambda f: f.to_pandas(mean=True)),
        ("--nixtla", lambda f: f.to_pandas(nixtla=True)),
        ("--reduce max --per 1D --seed 3", lambda f: f.reduce("max", per="1D", seed=3)),
        ("--reduce sum --by region", lambda f: f.reduce("sum", by="region")),
        ("--reduce sum --by= --paths 50", lambda f: f.reduce("sum", by=[], paths=50)),
        ("--crossing --below 49", lambda f: f.crossing(below=49)),
        ("--above 50 --lasting 3h", lambda f: f.crossing(above=50, lasting=3)),
    ],
)
def test_each_answer_is_the_librarys(run, flags, answer):
    expected = answer(ff.forecast("a.csv", "2d", "mean", id=["region", "shop"]))
    printed = pd.read_csv(io.StringIO(run(f"{LINE} {flags}").out))
    assert [*printed] == [*expected]
    pd.testing.assert_frame_equal(*(one.select_dtypes("number") for one in (printed, expected)))


def test_paths_are_written_a_row_each(run):
    assert run(f"{LINE} --paths 5 --out p.parquet").status == 0
    written = pd.read_parquet("p.parquet").query("id == 'south/2' and path == 3")
    paths = ff.forecast("a.csv", "2d", "mean", id=["region", "shop"]).paths(5)
    assert written.value.tolist() == paths.sel(id="south/2", path=3).to_numpy().ravel().tolist()


def test_the_plot_shows_the_chosen_series_with_the_level(run):
    assert run(f"{LINE} --above 52 --plot f.svg --plot-id south/2 --plot-paths 3").status == 0
    drawn = Path("f.svg").read_text()
    assert all(text in drawn for text in ("south/2: y", "chance of going above 52", "sample paths"))
    assert "north/0" not in drawn


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--per 1D", "per needs reduce"),
        ("--reduce total", "sum"),
        ("--reduce sum --by town", "region"),
        ("--reduce sum --above 3", "one table at a time"),
        ("--crossing", "needs a level"),
        ("--paths 1000000", "from 1 to 100,000"),
        ("--plot-paths 3", "needs --plot"),
    ],
)
def test_a_question_that_cannot_be_answered_is_status_2(run, flags, message):
    done = run(f"{LINE} {flags}")
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_a_terminal_gets_few_digits(run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    row = run(f"{LINE} --above 90").out.splitlines()[1].split(",")
    assert max(map(len, row[3:13])) == len("50.12")
    assert row[13] == "0"


def test_rounding_keeps_what_tells_a_rows_values_apart():
    table = pd.DataFrame(
        {
            "id": [0.123456, 2, 3, 4],
            "forecast": [1e9 + 0.123456, 1.234567e-5, 7.250000000000001, 123456.7],
            "q0.9": [1e9 + 1.654321, 2.345678e-5, 7.25, 234567.8],
            "probability": [2.4e-60, 0.123456, 1, 0],
        }
    )
    assert rounded(table).to_dict("list") == {
        "id": [0.123456, 2, 3, 4],
        "forecast": [1e9 + 0.1, 1.235e-5, 7.25, 123457],
        "q0.9": [1e9 + 1.7, 2.346e-5, 7.25, 234568],
        "probability": [0, 0.1235, 1, 0],
    }


def test_a_backtest_scores_a_crossing_and_a_function_and_writes_its_forecasts(run):
    Path("own.py").write_text("def flat(history, horizon):\n    return [50] * horizon\n")
    line = "backtest a.csv --id shop --target y --horizon 6 --stride 3h --model own.py:flat"
    assert "chance of going above 51 for 2 steps" in run(f"{line} --above 51 --lasting 2").out
    printed = json.loads(run(f"{line} --answers --json --out f.csv --nixtla").out)
    written = pd.read_csv("f.csv")
    totals = (written.flat - written.y).groupby([written.unique_id, written.cutoff]).sum()
    assert len(totals) == 3 * printed["windows"]
    assert printed["totals"][0]["mae"] == pytest.approx(totals.abs().mean())
    assert 'has no function "flat2"' in run(f"{line}2").err
    assert "gone.py" in run(f"{line} --model gone.py:flat").err
    assert "already an input" in run(f"{line} --out a.csv").err
