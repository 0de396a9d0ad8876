import numpy as np
import pytest

import foreframe as ff
from foreframe.models.catalog import MODELS
from tests.models.swin.scenes import drifting, sparse
from tests.samples import fitted, maps


def correlation(a, b):
    return np.corrcoef(np.ravel(a), np.ravel(b))[0, 1]


def errors_of(forecast, count=20):
    """(path, time, y, x) in each cell's own standard deviations."""
    paths = forecast.paths(count).values[..., 0]
    return (paths - paths.mean(0)) / (paths.std(0) + 1e-9)


@pytest.mark.parametrize("name", MODELS["grid"])
def test_members_give_back_the_quantiles(name):
    forecast = fitted("grid", name).forecast(maps(), quantiles=[0.03, 0.25, 0.5, 0.9])
    paths = forecast.paths(300, seed=1)
    assert paths.dims == ("path", "time", "y", "x", "channel")
    assert (paths.time == forecast.to_xarray().time).all()
    under = (paths.values[..., None] < forecast.quantiles).mean((0, 2, 3, 4))
    np.testing.assert_allclose(under, [forecast.levels] * 4, atol=0.04)


def test_members_keep_to_the_limits_whatever_quantiles_were_asked_for():
    counts = sparse()[0]
    assert ff.forecast(counts, 3, "last", quantiles=[]).paths(9).min() == 0
    within = ff.forecast(counts, 3, "last", bounds=(0.5, 2)).paths(9)
    assert (within.min(), within.max()) == (0.5, 2)


def test_the_seed_repeats_members_in_a_backtest_as_in_a_forecast():
    forecast = ff.forecast(maps()[:-2], 2, "mean")
    replayed = ff.backtest(maps(), 2, "mean", windows=3).outcomes["mean"].forecast
    np.testing.assert_array_equal(forecast.paths(3, seed=4), replayed.paths(5, seed=4)[:3])
    assert (forecast.paths(3, seed=4) != forecast.paths(3, seed=5)).mean() > 0.9


def test_errors_are_as_smooth_as_the_field_and_travel_with_it():
    errors = errors_of(ff.forecast(drifting(velocity=(3, 0)), 4, "last", bounds=(None, None)))
    assert correlation(errors[..., 1:], errors[..., :-1]) > 0.7
    before, after = errors[:, 2, :, :-3], errors[:, 3]
    assert correlation(before, after[..., 3:]) > correlation(before, after[..., :-3]) + 0.2


def test_noise_stays_noise_and_a_shock_to_all_cells_and_channels_stays_shared():
    rng = np.random.default_rng(0)
    noise = rng.normal(50, 1, (60, 10, 10, 2))
    errors = errors_of(ff.forecast(noise, 2, "mean"))
    assert abs(correlation(errors[..., 1:], errors[..., :-1])) < 0.15
    assert abs(correlation(errors[:, 0], errors[:, 1])) < 0.15
    shocked = ff.forecast(noise + 3 * rng.normal(size=(60, 1, 1, 1)), 2, "mean")
    paths = shocked.paths(200).values
    assert correlation(paths[:, 0, 2, 2, 0], paths[:, 0, 5, 5, 1]) > 0.4


@pytest.mark.parametrize("frames", [np.zeros((5, 9, 9)), np.arange(2.0).reshape(2, 1, 1)])
def test_flat_and_tiny_maps_have_members(frames):
    assert np.isfinite(ff.forecast(frames, 2, "last").paths(3)).all()


@pytest.mark.parametrize(
    ("count", "seed", "message"),
    [(0, 0, "1 or more"), (2.5, 0, "whole"), (2, -1, "seed"), (10**9, 0, "limit")],
)
def test_bad_requests_are_named(count, seed, message):
    with pytest.raises(ff.InputError, match=message):
        ff.forecast(maps(), 2, "last").paths(count, seed)
