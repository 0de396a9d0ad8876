from io import BytesIO

import pandas as pd
import pytest

import foreframe as ff
from tests.evaluation.watching.fleet import fleet, healthy, statuses, watched

TWINS = fleet(a=healthy(), b=healthy())
EXPECTED = {"a": "alarm", "b": "ok"}


def file(text):
    return BytesIO(text.encode())


@pytest.mark.parametrize(
    "given",
    [
        {"above": {"a": 50, "b": 90}},
        {"above": pd.Series({"a": 50})},
        {"levels": pd.DataFrame({"id": ["a", "b"], "below": [90, 10]})},
        {"levels": "Sensor;Above;Below;Remark\na;50,5;;attic\nb;90;10;\n"},
        {"levels": "beam,above\nb,90\n", "above": 50},
        {"levels": "sensor,target,above\nb,value,90\n,value,50\n"},
    ],
)
def test_levels_may_differ_by_sensor(given):
    if isinstance(given.get("levels"), str):
        given = given | {"levels": file(given["levels"])}
    assert statuses(TWINS, 3, "seasonal", **given) == EXPECTED


def test_a_column_gives_each_sensor_its_newest_level_and_is_not_watched_itself():
    data = TWINS.assign(limit=90.0)
    data.loc[300:335, "limit"] = [50] + [float("nan")] * 35
    assert statuses(data, above="limit") == EXPECTED
    assert statuses(ff.read(data, id="sensor"), above="limit") == EXPECTED
    assert statuses(data, above="limit", origin="2024-03-18") == {"a": "ok", "b": "ok"}
    fitted = ff.fit(TWINS, 3, "seasonal", id="sensor")
    assert statuses(data, model=fitted, above="limit") == EXPECTED


def test_a_table_names_a_wide_table_s_columns_and_series_with_several_ids():
    wide = TWINS.pivot(index="time", columns="sensor", values="value").reset_index()
    rows = ff.watch(wide, 3, "last", levels=file("sensor,above\na,50\nb,90\n")).to_pandas()
    assert dict(zip(rows.target, rows.status, strict=True)) == EXPECTED
    levels = file("sensor,floor,above\na,1,50\nb,1,90\n")
    rows = ff.watch(TWINS.assign(floor=1), 3, "last", levels=levels, id=["floor", "sensor"])
    assert rows.to_pandas()[["sensor", "status"]].to_numpy().tolist() == [
        *map(list, EXPECTED.items())
    ]


def test_numbered_sensors_keep_their_type():
    data = TWINS.assign(sensor=TWINS.sensor.map({"a": 1, "b": 2}))
    assert statuses(data, 3, "last", above={1: 50}) == {1: "alarm", 2: "ok"}
    assert statuses(data, 3, "last", levels=file("sensor,above\n1,50\n")) == {1: "alarm", 2: "ok"}


def test_notes_name_sensors_with_no_level_and_levels_with_no_sensor():
    notes = " ".join(ff.watch(TWINS, 3, "last", id="sensor", above={"a": 50, "B2": 90}).notes)
    assert 'no readings here: "B2"' in notes
    assert 'no alarm or warning: "b: value"' in notes


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"above": 40, "below": 75}, "above is the upper level"),
        ({"above": float("nan")}, "give a number"),
        ({"above": [1, 2]}, "give a number"),
        ({"above": "limit"}, 'unknown column "limit"'),
        ({"above": {"c": 1}}, 'none of "c"'),
        ({"levels": "sensor,limit\na,1\n"}, 'add a column "above"'),
        ({"levels": "sensor,above\na,3\nb,high\n"}, "high is no number"),
        ({"levels": "sensor,above\na,1\na,2\n"}, "two levels"),
        ({"levels": "above\n1\n"}, "no column names the sensors"),
    ],
)
def test_a_level_that_cannot_be_meant_is_refused(given, message):
    if "levels" in given:
        given = {"levels": file(given["levels"])}
    with pytest.raises(ff.InputError, match=message):
        watched(TWINS, 3, "last", **given)
