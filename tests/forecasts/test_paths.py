"""Sample paths: their form, their limits, and how their steps hang together."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import foreframe as ff
from foreframe.forecasts import dependence
from tests.forecasts.simulated_panels import forecast_of, noise, panel
from tests.samples import EVERY_MODEL, fitted, table


def correlation(a, b):
    return np.corrcoef(a, b)[0, 1]


@pytest.mark.parametrize("name", [name for kind, name in EVERY_MODEL if kind == "series"])
def test_paths_give_back_every_models_quantiles_and_obey_its_limits(name):
    levels = np.array([0.02, 0.1, 0.5, 0.75, 0.98])
    forecast = fitted("series", name).forecast(table(), quantiles=levels, bounds=(46, 70))
    paths = forecast.paths(20_000).transpose("id", "lead", "target", "path").to_numpy()
    quantiles = forecast.at(forecast.levels)[..., None, :]
    assert 46 <= paths.min() < paths.max() <= 70
    assert ((paths[..., None] < quantiles).mean(axis=-2) < levels + 0.015).all()
    assert ((paths[..., None] <= quantiles).mean(axis=-2) > levels - 0.015).all()


def test_paths_are_labelled_and_seeded():
    forecast = forecast_of(noise(3, 100), 5)
    paths = forecast.paths(7, seed=3)
    assert dict(paths.sizes) == {"id": 3, "target": 1, "lead": 5, "path": 7}
    assert paths.sel(id=2, lead=1).time == pd.Timestamp("2024-01-05 04:00")
    assert paths.equals(forecast.paths(7, seed=3))
    assert (paths != forecast.paths(7, seed=4)).all()


@pytest.mark.parametrize("freq", ["h", "YS"])
def test_a_series_has_the_same_paths_alone_as_among_others(freq):
    rows = panel(noise(70, 150, 0.6), "1800-01-01", freq).iloc[:-60]
    together = ff.forecast(rows, 6, "last", id="shop").paths(9).sel(id=69)
    alone = ff.forecast(rows[rows.shop == 69], 6, "last", id="shop").paths(9).sel(id=69)
    np.testing.assert_allclose(together, alone, atol=1e-3)


@pytest.mark.parametrize(("memory", "low", "high"), [(0, -0.05, 0.1), (0.6, 0.5, 0.7), (1, 0.9, 1)])
def test_neighbouring_leads_are_as_alike_as_the_history_was(memory, low, high):
    cycle = 9 * np.sin(np.arange(900) / 24 * 2 * np.pi)  # which is forecast, and so no error
    paths = forecast_of(noise(1, 900, memory) + cycle, 24).paths(4000)[0, 0]
    assert low < correlation(paths[-1], paths[-2]) < high


def test_a_weekly_pattern_in_hours_is_no_lasting_error():
    weekdays = 9 * (np.arange(1008) // 24 % 7 < 5)
    paths = forecast_of(noise(1, 1008) + weekdays, 24).paths(4000)[0, 0]
    assert abs(correlation(paths[-1], paths[-2])) < 0.15


def test_a_short_history_leaves_the_level_in_more_doubt():
    short, long = (forecast_of(noise(30, steps), freq="MS").paths(500) for steps in (36, 900))
    shares = [
        (p.mean("lead").var("path") / p.var("path").mean("lead")).mean() for p in (short, long)
    ]
    assert shares[0] > 1.3 * shares[1]


def test_what_a_walk_did_while_its_sensor_was_silent_is_shared_by_all_leads():
    walk = noise(1, 900, 1)
    fresh = forecast_of(walk, 10, "last").paths(4000)[0, 0]
    late = forecast_of(walk, 10, "last", origin="2024-02-11").paths(4000)[0, 0]
    assert correlation(fresh[0], fresh[-1]) < 0.55 < 0.75 < correlation(late[0], late[-1])


def test_after_a_surprising_reading_a_path_keeps_to_one_level():
    values = 60 + noise(1, 500)
    values[0, -1] = 97
    high = forecast_of(values, 6, "last").paths()[0, 0] > 80
    assert 0.2 < high.mean() < 0.8
    assert (high[0] == high[1]).mean() > 0.75


def test_a_cycle_is_found_where_the_data_has_no_times():
    values = noise(1, 900)[0] + 9 * np.sin(np.arange(900) / 20 * 2 * np.pi)
    paths = ff.forecast(values, 24, "mean").paths(4000)[0, 0]
    assert abs(correlation(paths[-1], paths[-2])) < 0.15


def test_series_and_targets_are_as_alike_as_their_errors_were():
    first, second, third = noise(3, 600)
    values = [first, 0.8 * first + 0.6 * second, -first, third]
    as_series = forecast_of(values).paths(4000)[:, 0, 3]
    as_targets = ff.forecast(np.transpose(values), 12, "mean").paths(4000)[0, :, 3]
    for paths in (as_series, as_targets):
        np.testing.assert_allclose(np.corrcoef(paths)[0], [1, 0.8, -1, 0], atol=0.1)


@pytest.mark.parametrize("origin", ["2024-01-27", "2024-04-01"])
def test_series_that_end_apart_are_compared_by_time_when_forecast_from_one_origin(origin):
    rows = panel(noise(1, 600) + 0.3 * noise(2, 600, seed=1)).iloc[:-5]
    paths = ff.forecast(rows, 3, "mean", id="shop", origin=origin).paths()
    assert correlation(*paths[:, 0, 0]) > 0.8


def test_series_that_share_only_slow_swings_have_related_totals():
    shared = 0.25 * noise(1, 1000, 0.97, seed=1)
    paths = forecast_of(noise(2, 1000) * 1.5 + shared, 24).paths(4000)[:, 0]
    assert correlation(*paths[:, 0]) < 0.25
    assert correlation(*paths.sum("lead")) > 0.45


def test_histories_with_no_errors_still_get_paths_of_their_own():
    forecast = ff.forecast(panel([[1.5], [1.5]]), 3, "last", id="shop", freq="h")
    paths = forecast.paths(4000)[:, 0]
    assert abs(correlation(*paths[:, 0])) < 0.1
    np.testing.assert_allclose(
        paths.quantile(0.9, "path"), forecast.at((0.9,))[..., 0, 0], rtol=0.03
    )


def test_counts_are_whole_and_their_chances_and_means_agree_with_the_paths():
    forecast = forecast_of(np.random.default_rng(0).poisson(0.7, (2, 300)), 4)
    paths = forecast.paths(20_000).to_numpy().reshape(8, -1)
    assert set(np.unique(paths)) <= set(range(30))
    rows = forecast.to_pandas(above=1, below=1, mean=True)
    assert rows.columns[-1] == "mean"
    np.testing.assert_allclose(rows["mean"], paths.mean(axis=1), atol=0.03)
    np.testing.assert_allclose(rows.p_above_1, (paths > 1).mean(axis=1), atol=0.015)
    np.testing.assert_allclose(rows.p_below_1, (paths < 1).mean(axis=1), atol=0.015)


def test_the_mean_of_a_cut_normal_is_known():
    forecast = forecast_of(noise(1, 300), 1, bounds=(0, None))
    centre, upper = forecast.knots[0, 0, 0, [6, -1]]
    normal = stats.norm(centre, (upper - centre) / stats.norm.ppf(0.99))
    expected = normal.expect(lambda x: x, lb=0)
    assert forecast.to_pandas(mean=True)["mean"][0] == pytest.approx(expected, rel=0.01)


def test_a_meters_paths_only_rise_and_agree_with_its_quantiles():
    readings = np.random.default_rng(0).gamma(0.5, 2, (1, 400)).cumsum(axis=1)
    forecast = forecast_of(readings, 24, "last")
    paths = forecast.paths(10_000).to_numpy()[0, 0]
    assert (np.diff(paths, axis=0, prepend=readings[0, -1]) >= 0).all()
    below = paths[:, None] <= forecast.at((0.5, 0.9))[0, :, 0, :, None]
    assert np.abs(below.mean(axis=-1) - [0.5, 0.9]).max() < 0.03


def test_a_north_wind_averages_to_north():
    rows = panel(noise(1, 300) * 20 % 360).rename(columns={"y": "wind_direction"})
    forecast = ff.forecast(rows, 6, "mean", id="shop")
    assert 0 <= forecast.paths().min() < 5 < 355 < forecast.paths().max() <= 360
    for means in (forecast.to_pandas(mean=True)["mean"], forecast.reduce("mean")["mean"]):
        assert (np.cos(np.radians(means)) > 0.98).all()


def test_a_long_horizon_takes_the_fourier_transform_to_the_same_paths(monkeypatch):
    forecast = forecast_of(noise(2, 200, 0.9), 30)
    dense = forecast.paths(10)
    monkeypatch.setattr(dependence, "_DENSE_LEADS", 5)
    np.testing.assert_allclose(forecast.paths(10), dense, atol=1e-3)


@pytest.mark.parametrize("degrees", [4, 7.5, 30])
def test_student_values_become_normal_scores(degrees):
    exact = np.linspace(-2.57, 2.57, 99)
    values = stats.t.ppf(stats.norm.cdf(exact), degrees)
    np.testing.assert_allclose(dependence.normal_of_student(values, degrees), exact, atol=0.01)


def test_paths_have_calm_and_stormy_spells_only_if_the_history_had():
    spells = np.repeat(np.random.default_rng(0).lognormal(0, 0.6, 20), 48)
    paths = forecast_of(noise(2, 960) * [np.ones(960), spells], 48).paths(2000)[:, 0]
    sizes = np.abs(paths - paths.median("path"))
    halves = sizes[:, :24].mean("lead"), sizes[:, 24:].mean("lead")
    steady, stormy = (correlation(*pair) for pair in zip(*halves, strict=True))
    assert steady + 0.15 < stormy


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "paths is 0; give a whole number from 1 to 100,000"),
        ((2.5,), "paths is 2.5"),
        ((True,), "paths is True"),
        ((5, -1), "seed is -1"),
        ((50_000,), "hold 25,000,000 values for one series"),
        ((20_000,), "400,000,000 values, more than the limit of 300,000,000"),
    ],
)
def test_too_many_paths_are_refused(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        forecast_of(noise(40, 30), 500).paths(*arguments)
