"""The chance of passing a level, and when."""

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.forecasts.crossing import crossing_chance
from tests.forecasts.simulated_panels import forecast_of, noise
from tests.samples import EVERY_MODEL, fitted, table


@pytest.mark.parametrize("lasting", [1, 2, 3, 7])
@pytest.mark.parametrize(
    ("levels", "past"),
    [
        ({"above": 1}, lambda x: x > 1),
        ({"below": -1}, lambda x: x < -1),
        ({"above": 2, "below": -2}, lambda x: abs(x) > 2),
        ({"above": -1, "below": 1}, lambda x: abs(x) < 1),
    ],
)
def test_a_crossing_is_what_the_paths_do(levels, past, lasting):
    forecast = forecast_of(noise(1, 300, 0.8), 12)
    flags = past(forecast.paths(300).to_numpy()[0, 0].T)
    starts = [
        next((lead for lead in range(13 - lasting) if path[lead : lead + lasting].all()), None)
        for path in flags
    ]
    starts = sorted(start for start in starts if start is not None)
    found = forecast.crossing(**levels, lasting=f"{lasting}h", paths=300)
    assert [*found] == ["id", "target", "probability", "time"]
    assert found.probability[0] == pytest.approx(len(starts) / 300, abs=0.002)
    assert found.time[0] == forecast.to_pandas().time[starts[(len(starts) - 1) // 2]]


@pytest.mark.parametrize("name", [name for kind, name in EVERY_MODEL if kind == "series"])
def test_a_crossing_is_never_less_likely_than_its_likeliest_step(name):
    forecast = fitted("series", name).forecast(table())
    for level in ({"above": 52}, {"above": 66}, {"above": 500}, {"below": 50}, {"below": -500}):
        likeliest = forecast.probability(**level).groupby("id").probability.max().to_numpy()
        found = forecast.crossing(**level, paths=10).probability
        assert (found >= likeliest).all()
        assert (found > 0).all()


def test_only_a_limit_makes_a_crossing_impossible_or_certain():
    forecast = forecast_of(noise(1, 300), bounds=(-30, 30))
    for lasting in (1, 5):
        never, rare, likely, sure = (
            forecast.crossing(above=level, lasting=lasting).iloc[0] for level in (30, 9, -9, -31)
        )
        assert 0 == never.probability < rare.probability < 0.001
        assert 0.999 < likely.probability < sure.probability == 1
        assert pd.isna(never.time)
        assert sure.time == forecast.to_pandas().time[0]


def test_a_run_is_bounded_by_the_chances_of_its_steps():
    chances = np.array([0.01, 0.9, 0.8, 0.02, 0.5])
    assert crossing_chance(np.array(0), 100, chances, 2) == pytest.approx(0.7)
    assert crossing_chance(np.array(100), 100, chances, 2) == pytest.approx(0.85)
    assert crossing_chance(np.array(100), 100, chances, 3) == pytest.approx(0.05)


def test_steps_with_no_times_are_numbered():
    forecast = ff.forecast(np.transpose([[5.5, 5.4, 5.6] * 9, [1.5, 1.4, 1.6] * 9]), 3, "mean")
    assert forecast.crossing(above=4).time.tolist() == [27, pd.NA]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "crossing needs a level"),
        ({"above": "high"}, "give a number"),
        ({"above": "high", "below": 1}, "give a number"),
        ({"above": 1, "lasting": "1d"}, "lasting is 24 steps and the horizon only 12"),
        ({"above": 1, "lasting": 0}, "lasting is 0"),
    ],
)
def test_a_bad_question_is_refused(options, message):
    with pytest.raises(ff.InputError, match=message):
        forecast_of(noise(2, 30)).crossing(**options)
