import io
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import foreframe as ff
from tests.samples import maps, table


@pytest.fixture(autouse=True)
def _files(tmp_path):
    table().rename(columns={"unique_id": "probe", "y": "wet"}).to_csv(
        tmp_path / "a.csv", index=False
    )
    maps().to_netcdf(tmp_path / "a.nc", engine="h5netcdf")


def test_forecast_prints_the_librarys_numbers(run):
    done = run(
        "forecast a.csv --id probe --horizon 2h --model seasonal --quantiles .05,.95 --above 60"
    )
    expected = ff.forecast("a.csv", 2, "seasonal", id="probe", quantiles=[0.05, 0.95])
    printed = pd.read_csv(io.StringIO(done.out), parse_dates=["time"])
    pd.testing.assert_frame_equal(printed, expected.to_pandas(above=60), check_dtype=False)


def test_fit_then_forecast_needs_no_column_options(run):
    fit = "fit a.csv --id probe --horizon 6 --model stepwise --steps 2 --set batch=2 --out m"
    assert run(f"{fit} --pictures shots").status == 0
    done = run("forecast a.csv --model m --out f.csv --plot f.png")
    assert (done.status, done.out, len(pd.read_csv("f.csv"))) == (0, "", 18)
    drawn = {path.stem for path in Path().rglob("*.png")}
    assert drawn == {"f", "loss", "schedule", "window", "attention"}
    assert not list(Path().glob(".*"))


def test_a_grid_goes_through_the_same_commands(run):
    assert run("forecast a.nc --leads 1,3 --model mean --bounds 0,100 --out f.nc").status == 0
    with xr.open_dataset("f.nc") as made:
        assert made.forecast.dims == ("channel", "time", "y", "x")
        assert (made.forecast.shape, made.forecast.max()) == ((2, 2, 6, 5), 100)


def test_backtest_prints_a_table_or_json(run):
    line = "backtest a.csv --id probe --horizon 6 --model last --model seasonal --windows 2"
    assert "seasonal" in run(line).out
    printed = json.loads(run(f"{line} --json").out)
    expected = ff.backtest("a.csv", 6, ["last", "seasonal"], windows=2, id="probe").scores
    assert [row["mae"] for row in printed["scores"]] == expected.mae.tolist()
    assert len(printed["by_lead"]) == 12


def test_inspect_says_what_it_understood(run):
    facts = json.loads(run("inspect a.csv --id probe --json").out)
    assert (facts["kind"], facts["freq"], facts["rows"], facts["series"]) == ("series", "h", 480, 3)
    assert facts["last"] == "2024-03-20T23:00:00"
    assert facts["columns"]["wet"] == {"count": 480, "mean": pytest.approx(table().y.mean())}
    assert "█" in run("inspect a.csv --id probe").out
    assert "90 frames of 6 x 5 cells" in run("inspect a.nc").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forecast gone.csv", "gone.csv"),
        ("forecast a.csv --model last", "--id"),
        ("forecast a.csv --id probe --out a.csv", "already an input"),
        ("forecast a.csv --id probe --out f.csv --plot f.doc", ".png"),
        ("forecast a.csv --id probe --out a.csv/f.csv", "not a writable folder"),
        ("forecast a.nc --model last --nixtla", "for series"),
        ("fit a.csv --id probe --horizon 3 --out m --set width", "KEY=VALUE"),
        ("fit a.csv --id probe --horizon 3 --out m --steps 3 --time-limit 5", "not both"),
        ("fit a.csv --id probe --horizon 3 --out a.nc", "left alone"),
        ("demo --out .", "holds other files"),
    ],
)
def test_a_mistake_is_status_2_with_its_cause_and_writes_nothing(run, line, message):
    done = run(line)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert sorted(path.name for path in Path().iterdir()) == ["a.csv", "a.nc"]


def test_the_demo_prints_scores_and_names_its_folder(run):
    done = run("demo --time-limit 1")
    assert done.out.count("seasonal") == 2
    assert 0 < done.out.index("warning   beam-2") < done.out.index("alarm     beam-2")
    assert str(Path("foreframe-demo").resolve()) in done.out
    assert len(list(Path("foreframe-demo").glob("*.png"))) == 4


@pytest.mark.parametrize(
    ("line", "heavy"), [("--help", "numpy"), ("inspect a.csv --id probe", "torch")]
)
def test_light_commands_leave_heavy_libraries_alone(tmp_path, line, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "foreframe", *line.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {row.split("|")[-1].strip() for row in done.stderr.splitlines()}
    assert "typer" in imported
    assert heavy not in imported


def test_a_terminated_fit_keeps_its_best_model_and_resumes(run, tmp_path):
    line = "fit a.csv --id probe --horizon 2 --model lstm --steps 600 --set context=8 --out m"
    with subprocess.Popen([sys.executable, "-m", "foreframe", *line.split()]) as fit:
        while fit.poll() is None and not Path(".m.checkpoint").exists():
            time.sleep(0.01)
        fit.terminate()
    assert fit.returncode == -signal.SIGTERM
    assert "interrupted" in ff.load("m").forecaster.history.notes[0]
    assert "other data or settings" in run(f"{line} --resume --seed 1").err
    assert "resuming from step" in run(f"{line} --resume").err
    assert not ff.load("m").forecaster.history.notes


def test_a_forecast_runs_from_an_origin_until_a_time(run):
    table().to_csv("late.csv", index=False)
    done = run("forecast late.csv --model last --origin 2024-03-22 --until 2024-03-23")
    assert (done.status, done.out.count("2024-03-22"), len(done.out.splitlines())) == (0, 72, 73)
