"""Tables with a place for each row."""

import json

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.forecasts.geojson import geojson_blocks, point_geometries, write_geojson

TABLE = pd.DataFrame({"id": ['a"\n\u2028', "b", "b"], "forecast": [1.5, np.nan, 3]})
POINTS = point_geometries(np.array([[52.5, 350.0], [np.nan, np.nan]]))


def test_each_row_is_a_feature_with_the_longitude_first(tmp_path):
    write_geojson(TABLE, POINTS, np.array([0, 1, 1]), tmp_path / "a.geojson")
    first, second, _ = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert first["geometry"] == {"type": "Point", "coordinates": [-10, 52.5]}
    assert first["properties"] == {"id": TABLE["id"][0], "forecast": 1.5}
    assert (second["geometry"], second["properties"]["forecast"]) == (None, None)


def test_outlines_that_repeat_past_the_limit_are_refused():
    with pytest.raises(ff.InputError, match="simplify"):
        next(geojson_blocks(TABLE, POINTS, np.zeros(3, int), most=100))
