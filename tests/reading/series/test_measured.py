import io

import numpy as np
import pandas as pd
import pytest

import foreframe as ff

TIMES = pd.date_range("2024-01-01", periods=120, freq="10min")
RANDOM = np.random.default_rng(0)


def test_a_unit_counts_wherever_it_stands():
    text = "time,a,b,Dir,d,e (°F)\n,Deg C,%RH,degrees,,\n" + "".join(
        f"{time},1.5,40,{n * 3},{n}.5 °C,7\n" for n, time in enumerate(TIMES)
    )
    expected = ("temperature", "relative humidity", "direction", "temperature", "temperature")
    assert ff.read(io.StringIO(text)).quantities == expected
    assert ff.read(io.StringIO(text), target=["e", "A"]).quantities == ("temperature",) * 2


@pytest.mark.parametrize(
    "values",
    [RANDOM.choice([-1, 1], 120), RANDOM.uniform(-3, 3, 120), RANDOM.integers(0, 900, 120)],
    ids=["lanes", "radians", "counts"],
)
def test_a_direction_that_is_not_in_degrees_is_a_plain_number(values):
    series = ff.read(pd.DataFrame({"time": TIMES, "direction": values}))
    assert series.quantities == (None,)
    assert series.values[:, 0].tolist() == values.tolist()


@pytest.mark.parametrize("how", ["mean", "sum"])
def test_directions_are_resampled_on_the_circle(how):
    north = np.tile([350, 20, 340, 10, 355, 5], 20) + np.repeat([0, -4], 60)
    rows = pd.DataFrame({"time": TIMES, "wd": north % 360, "wave dir (°)": north % 360})
    series = ff.read(rows, past="wave dir", freq="h", aggregate=how)
    np.testing.assert_allclose(series.values[:, 0], np.repeat([0, 356], 10))
    np.testing.assert_allclose(series.covariates[0].values, np.repeat([0, 356], 10))


def test_directions_from_minus_180_are_turned_rather_than_dropped():
    values = RANDOM.uniform(-180, 180, 120)
    series = ff.read(pd.DataFrame({"time": TIMES, "heading": values}))
    np.testing.assert_allclose(series.values[:, 0], values % 360)


def test_the_tables_last_step_is_known_though_it_is_blank():
    load = np.where(np.arange(120) < 100, 1.5, np.nan)
    series = ff.read(pd.DataFrame({"time": TIMES, "load": load}))
    assert (series.lengths.tolist(), series.table_end) == ([100], TIMES[-1])


@pytest.mark.parametrize("names", [("lat", "long"), ("site.Latitude", "Longitude (deg)")])
def test_a_sensor_that_stands_still_keeps_its_place(names):
    places = {"dead": (1, 2), "roof": (52.5, 13.25), "car": (np.linspace(50, 51, 120), 13)}
    rows = pd.concat(
        pd.DataFrame({"time": TIMES, "id": name, "y": 1.5, **dict(zip(names, place, strict=True))})
        for name, place in places.items()
    )
    rows.loc[rows["id"] == "dead", "y"] = np.nan
    series = ff.read(rows, id="id", target="y")
    np.testing.assert_array_equal(series.locations, [[52.5, 13.25], [np.nan, np.nan]])
    assert ff.read(rows[rows["id"] == "roof"]).targets == ("y",)
    assert ff.read(rows.drop(columns=names[1]), id="id").locations is None
