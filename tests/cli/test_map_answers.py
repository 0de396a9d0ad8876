"""Questions to maps, from the command."""

import json
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

import foreframe as ff
from tests.forecasts.test_grid_answers import BASINS, rain

ASK = "forecast rain.nc --horizon 30min --model last"


@pytest.fixture
def forecast(run):
    rain().to_netcdf("rain.nc")
    Path("basins.geojson").write_text(json.dumps(BASINS))
    return ff.forecast("rain.nc", 3, "last")


def test_the_command_gives_the_figures_of_python(forecast, run):
    def column(flags, name):
        return pd.read_csv(StringIO(run(f"{ASK} {flags}").out))[name].tolist()

    drawn, flags = {"region": BASINS, "paths": 8}, "--region basins.geojson --paths 8"
    for found, expected in [
        (column("--above 2", "p_above_2"), forecast.probability(2).values.ravel()),
        (column(f"--reduce sum {flags}", "q0.9"), forecast.reduce("sum", **drawn)["q0.9"]),
        (
            column(f"--above 2 --lasting 2 {flags}", "probability"),
            forecast.crossing(2, lasting=2, **drawn)["probability"],
        ),
        (column(flags, "value")[:8], forecast.paths(8)[:, 0, 2, 2:5, 0].mean("x")),
    ]:
        assert found == pytest.approx(list(map(float, expected)), 1e-5, nan_ok=True)


def test_files_and_a_picture_are_written(forecast, run):
    ended = run(
        f"{ASK} --region basins.geojson --above 2 --out a.geojson --plot a.png --plot-paths 1"
    )
    assert 'no forecast within "away"' in ended.err
    assert (
        0 < json.loads(Path("a.geojson").read_text())["features"][0]["properties"]["p_above_2"] < 1
    )
    assert Path("a.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--region basins.geojson --out basins.geojson", "already an input"),
        ("--region absent.geojson", "found no file"),
        ("--reduce sum --by store", "give maps a region"),
        ("--plot a.png --plot-id 1", "one channel"),
    ],
)
def test_mistakes_are_refused(flags, cause, forecast, run):
    ended = run(f"{ASK} {flags}")
    assert (ended.status, cause in ended.err) == (2, True)
