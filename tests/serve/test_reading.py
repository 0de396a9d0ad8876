"""The service reads tables as the library does, and no database."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from foreframe import InputError
from tests.serve.asking import ask, csv, rows

DAYS = pd.date_range("2024-01-01", periods=63)
LEVELS = pd.DataFrame({"date": DAYS, "level": np.arange(63) % 7 + 0.5})


def test_receipts_are_summed_on_request_with_zero_for_days_with_none():
    body = csv(pd.DataFrame({"date": DAYS[::2].repeat(2), "sale": [4, 5] * 32}))
    with pytest.raises(InputError, match="aggregate"):
        ask(body)
    summed = {"freq": "D", "aggregate": "sum", "horizon": "1"}
    assert rows(ask(body, "mean", **summed)).forecast[0] < 6
    assert rows(ask(body, "mean", absent="missing", **summed)).forecast[0] == 9


def test_the_encoding_and_the_rounding_of_the_horizon_reach_the_answer():
    body = LEVELS.rename(columns={"level": "Уровень"}).to_csv(index=False).encode("cp1251")
    answer = ask(body, encoding="cp1251", horizon="36h")
    assert rows(answer).target.tolist() == ["Уровень"] * 2
    assert "up to 2 steps" in str(json.loads(answer)["notes"])


def test_located_sensors_come_as_geojson():
    answer = ask(csv(LEVELS.assign(lat=52.5, lon=13.25)), horizon="1", format="geojson")
    (feature,) = json.loads(answer)["features"]
    assert feature["geometry"]["coordinates"] == [13.25, 52.5]
    assert feature["properties"]["forecast"] == rows(ask(csv(LEVELS), horizon="1")).forecast[0]


@pytest.mark.parametrize("route", ["forecast", "backtest", "watch"])
def test_no_database_is_read(tmp_path, route):
    with closing(sqlite3.connect(path := tmp_path / "a.db")) as connection:
        LEVELS.to_sql("levels", connection, index=False)
    with pytest.raises(ValidationError, match="query"):
        ask(path.read_bytes(), route=route, query="select * from levels")
    for body in (path.read_bytes(), f"sqlite:///{path}".encode(), bytes(path)):
        with pytest.raises(InputError, match=r"only by its own path|no rows|no numbers"):
            ask(body, route=route, horizon="1", above=3)
