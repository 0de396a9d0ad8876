import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from tests.models.series.hourly import READY, frame, noise, noted, outer

every_model = pytest.mark.parametrize("model", READY)


def autumn(steps=1200):
    """Whole degrees that fall to about 1, and have not been negative yet."""
    return np.maximum(np.linspace(14, 1, steps) + noise(steps, 1.5), 0).round()


@every_model
@pytest.mark.parametrize(("name", "winter"), [("outside", [-17, -12]), ("temp_c", [])])
def test_frost_is_possible_after_any_frost_and_for_any_temperature(model, name, winter):
    forecast = ff.forecast(frame([*winter, *autumn()], name), 24, model)
    assert forecast.probability(below=0).probability.max() > 0.05
    assert not noted(forecast, "floor")


def test_an_id_can_name_a_temperature():
    table = pd.concat(
        frame(autumn(), "state").assign(id=name) for name in ("sensor.shed_temperature", "T1")
    )
    chances = ff.forecast(table, 1, "mean", id="id").probability(below=0).set_index("id")
    assert chances.probability["T1"] == 0
    assert chances.probability["sensor.shed_temperature"] > 0.05


@every_model
def test_a_floor_is_named_and_bounds_lift_it(model):
    held, lifted = (ff.forecast(frame(autumn()), 24, model, bounds=b) for b in (None, (None, None)))
    assert held.probability(below=0).probability.max() == 0
    assert noted(held, "a floor of 0")
    assert lifted.probability(below=0).probability.min() > 0
    assert not noted(lifted, "floor")


@every_model
@pytest.mark.parametrize(
    "values",
    [np.exp(3 + noise(300)), 80 * np.exp(-np.arange(120) / 25 + noise(120, 0.05))],
    ids=["lognormal", "decay"],
)
def test_no_quantile_is_negative_where_the_spread_shrinks_with_the_level(model, values):
    assert outer(frame(values), 48, model)[1].min() >= 0


@every_model
def test_a_steady_fall_with_a_steady_spread_may_pass_zero(model):
    values = np.linspace(60, 2, 300) + noise(300, 0.5)
    assert values.min() > 0
    assert outer(frame(values), 48, model)[1].min() < 0


@every_model
@pytest.mark.parametrize("full", [100, 1, 102.5])
def test_relative_humidity_stays_at_or_under_saturation(model, full):
    values = np.minimum(full * (0.97 + noise(300, 0.03)), full)
    forecast, band = outer(frame(values, "RH"), 24, model)
    assert band.max() <= full
    assert forecast.probability(above=full).probability.max() == 0
    assert noted(forecast, "ceiling")
    lifted = ff.forecast(frame(values, "RH"), 24, model, bounds=(0, None))
    assert lifted.probability(above=full).probability.min() > 0


def test_a_limit_rests_on_nothing_after_the_origin():
    values = autumn()
    values[-3] = -4
    low = ff.backtest(frame(values), 24, "last", windows=3).outcomes["last"].forecast.limits.low
    assert low.tolist() == [[0]] * 3
