import numpy as np
import pytest
import xarray as xr

import foreframe as ff
from foreframe.models.catalog import MODELS
from tests.models.swin.scenes import drifting
from tests.samples import HORIZON, fitted, maps, numbers


def named(values, name, **attrs):
    return xr.DataArray(values, dims=("time", "y", "x"), name=name, attrs=attrs)


def lowest(data, **options):
    return numbers(ff.forecast(data, 3, "last", quantiles=[0.01], **options)).min()


def test_rain_that_is_never_zero_nor_negative_has_a_floor_that_is_named_and_can_be_lifted():
    rain = drifting() + 0.01 * np.random.default_rng(0).random((40, 40, 40))
    assert lowest(rain) == 0
    assert "below 0" in ff.forecast(rain, 3, "last").notes[-1]
    assert lowest(rain, bounds=(None, None)) < -0.5
    assert not ff.forecast(rain, 3, "last", bounds=(None, None)).notes
    assert "below 0" in ff.forecast(rain + 100, 3, "last").notes[-1]  # it decides a chance


def test_the_floor_rests_on_the_whole_history_before_each_origin():
    values = np.random.default_rng(0).integers(0, 4, (600, 3, 3)).astype(float)
    values[300, 1, 1] = -17
    assert lowest(values[:300]) == 0
    assert lowest(values) < 0
    replay = ff.backtest(values[:304], 2, "last", windows=4).outcomes["last"].replay
    assert [replay(window).quantiles.min() < 0 for window in range(4)] == [False] * 3 + [True]


@pytest.mark.parametrize("model", ["last", "swin"])
@pytest.mark.parametrize(("name", "attrs"), [("t2m", {}), ("field", {"units": "degC"})])
def test_frost_is_possible_on_a_map_that_has_not_frozen_yet(model, name, attrs):
    degrees = np.random.default_rng(0).normal(0.3, 1.5, (40, 5, 5)).round().clip(0)
    forecast = ff.forecast(named(degrees, name, **attrs), 3, model, steps=2, quantiles=[0.01])
    assert np.median(forecast.quantiles) < -0.3


def test_a_pile_of_dry_cells_is_a_floor_but_the_lowest_of_a_few_whole_values_is_not():
    assert lowest(drifting() - 32) == -32
    assert lowest(np.random.default_rng(0).integers(1010, 1014, (40, 5, 5))) < 1009


def test_relative_humidity_stays_under_100():
    damp = 100 - np.random.default_rng(0).exponential(3, (40, 5, 5))
    assert numbers(ff.forecast(named(damp, "rh"), 3, "last")).max() == 100
    assert numbers(ff.forecast(named(damp, "load"), 3, "last")).max() > 101


@pytest.mark.parametrize("name", MODELS["grid"])
def test_cells_that_never_had_a_reading_get_no_forecast(name):
    data = maps()
    data[:, :2] = data[1:, 3, 3] = np.nan
    forecast, outside = fitted("grid", name).forecast(data), np.arange(6)[:, None, None] < 2
    assert (np.isnan(numbers(forecast)) == outside[..., None]).all()
    assert (np.isnan(forecast.paths(2)) == outside).all()


def test_backtests_and_pictures_leave_such_cells_out(tmp_path):
    data = maps()
    data[:-2, :2] = np.nan  # coverage begins inside the last window
    result = ff.backtest(data, HORIZON, "last", windows=2)
    assert result.scores.mae["last"] == pytest.approx(
        ff.backtest(data[:, 2:], HORIZON, "last", windows=2).scores.mae["last"]
    )
    result.outcomes["last"].forecast.plot(tmp_path / "maps.png")
    assert (tmp_path / "maps.png").stat().st_size > 10_000
