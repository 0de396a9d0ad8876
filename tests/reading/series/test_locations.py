import json

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.cli.main import main

SITES = {"weir": (52.5, 13.25), "buoy": (np.arange(48) / 9, 4.0), "mill": (-33.5, 151.0)}
FRAME = pd.concat(
    pd.DataFrame(
        {"site": name, "time": pd.date_range("2024-01-01", periods=48, freq="h")}
        | {"Lat": lat, "Lon": lon, "level": np.arange(48) % 5 + 0.5}
    )
    for name, (lat, lon) in SITES.items()
).reset_index(drop=True)
PLACES = [[52.5, 13.25], [np.nan, np.nan], [-33.5, 151.0]]  # a sensor that moves has none
OPTIONS = {"id": "site", "target": "level"}


def test_every_result_keeps_the_places_of_its_sensors():
    forecast = ff.forecast(FRAME, 1, "last", **OPTIONS)
    tables = (forecast.to_pandas(), forecast.reduce("sum"), forecast.crossing(above=3))
    for table in (*tables, forecast.to_xarray().coords):
        np.testing.assert_array_equal(np.c_[table["latitude"], table["longitude"]], PLACES)
    assert forecast.to_pandas(mean=True).columns[-1] == "mean"
    assert "latitude" not in forecast.reduce("sum", by=[])


@pytest.mark.parametrize("asked", ["forecast", "forecast --reduce max", "watch --above 99"])
def test_located_sensors_are_written_as_geojson(asked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blank = FRAME[:48].assign(site="dry", level=np.nan)
    pd.concat([FRAME, blank]).to_csv("a.csv", index=False)
    with pytest.raises(SystemExit):
        main(f"{asked} a.csv --id site --target level --model last --out a.geojson".split())
    features = json.loads((tmp_path / "a.geojson").read_bytes())["features"]
    places = {one["properties"]["id"]: one["geometry"] for one in features}
    assert places["weir"] == {"type": "Point", "coordinates": [13.25, 52.5]}
    assert (places["mill"]["coordinates"], places["buoy"]) == ([151.0, -33.5], None)


def test_geojson_needs_places(tmp_path):
    ff.forecast(FRAME, 1, "last", **OPTIONS).save(tmp_path / "a.geojson")
    with pytest.raises(ff.InputError, match="needs a place"):
        ff.forecast(FRAME.drop(columns="Lon"), 1, "last", **OPTIONS).save(tmp_path / "b.geojson")
    assert [path.name for path in tmp_path.iterdir()] == ["a.geojson"]
