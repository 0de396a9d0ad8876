"""What holds for every model in the catalog."""

import logging
import random
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import torch

import foreframe as ff
from foreframe.models.catalog import BASELINES, DEFAULTS
from tests.samples import EVERY_MODEL, HORIZON, fitted, maps, numbers, quick, sample, table


def over(models):
    cases = [
        pytest.param(kind, name, id=f"{kind}-{name}", marks=pytest.mark.xdist_group(kind + name))
        for kind, name in models
    ]
    return pytest.mark.parametrize(("kind", "name"), cases)


every_model = over(EVERY_MODEL)
series_models = over([one for one in EVERY_MODEL if one[0] == "series"])
grid_models = over([one for one in EVERY_MODEL if one[0] == "grid"])
# The published map networks keep the training data's scale, as their publication does.
scale_free = over([one for one in EVERY_MODEL if not one[1].startswith("swinunet3d")])
defaults = over(DEFAULTS.items())


def changed(data, change):
    return data.assign(y=change(data.y)) if isinstance(data, pd.DataFrame) else change(data)


def assert_close(found, expected, scale=10):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * scale)


def scored_forecast(data, name):
    result = ff.backtest(data, HORIZON, [name, "last"], windows=1, **quick(name))
    return numbers(result.outcomes[name].forecast)


@every_model
def test_data_after_an_origin_changes_nothing_forecast_from_it(kind, name):
    data, altered = sample(kind), sample(kind)
    if kind == "series":
        altered.loc[altered.groupby("unique_id").tail(HORIZON).index, "y"] -= 300
    else:
        altered[-HORIZON:] += 100
    assert_close(scored_forecast(altered, name), scored_forecast(data, name))


@series_models
def test_a_series_is_forecast_the_same_alone_or_among_shuffled_rows(kind, name):
    model, data = fitted(kind, name), table()
    together = model.forecast(data.sample(frac=1, random_state=0)).to_pandas()
    for label, rows in data.groupby("unique_id"):
        alone = model.forecast(rows).to_pandas()
        assert_close(together[together.id == label].iloc[:, 3:], alone.iloc[:, 3:])


@scale_free
@pytest.mark.parametrize(("factor", "level"), [(1e-6, 0), (1000, -3e5), (1, 1e9)])
def test_a_change_of_units_carries_through(kind, name, factor, level):
    model, data = fitted(kind, name), sample(kind)
    converted = model.forecast(changed(data, lambda y: factor * y + level))
    assert_close((numbers(converted) - level) / factor, numbers(model.forecast(data)))


@defaults
def test_a_default_fits_as_well_on_a_level_of_a_billion(kind, name):
    data = changed(sample(kind), lambda y: y + 1e9)
    far = ff.fit(data, HORIZON, name, **quick(name)).forecast(data)
    near = fitted(kind, name).forecast(sample(kind))
    assert_close(numbers(far) - 1e9, numbers(near), scale=100)


@every_model
def test_a_gap_is_not_a_zero(kind, name):
    data = sample(kind)
    hidden = np.random.default_rng(0).random(len(data) if kind == "series" else data.shape) < 0.15
    gappy, zeroed = (changed(data, lambda y, v=v: y.where(~hidden, v)) for v in (np.nan, 0.0))
    model = ff.fit(gappy, HORIZON, name, **quick(name))
    assert np.isfinite(model.history.loss.dropna().to_numpy(float)).all()
    # Readings are 40 and more, so whatever stood in for a gap would pull as a zero does.
    with_gaps, with_zeros, whole = (numbers(model.forecast(d)) for d in (gappy, zeroed, data))
    assert np.nanmean(np.abs(with_zeros - whole)) > 5 * np.abs(with_gaps - whole).mean()
    fitted_on_all = numbers(fitted(kind, name).forecast(data))
    assert np.abs(with_gaps - fitted_on_all).mean() < 0.2 * float(
        np.std(data.y if kind == "series" else data)
    )


@every_model
def test_quantiles_are_finite_and_never_cross(kind, name):
    levels = np.linspace(0.001, 0.999, 41)
    values = numbers(fitted(kind, name).forecast(sample(kind), quantiles=levels))
    assert values.shape[-1] == 42
    assert np.isfinite(values).all()
    assert (np.diff(values[..., 1:]) >= 0).all()
    assert (values[..., -1] > values[..., 1]).mean() > 0.9


@over([*DEFAULTS.items(), *[one for one in EVERY_MODEL if one[1] in BASELINES]])
def test_a_constant_stays_constant(kind, name):
    data = changed(sample(kind), lambda y: 0 * y + 7.25)
    forecast = ff.fit(data, HORIZON, name, **quick(name)).forecast(data)
    assert_close(numbers(forecast), 7.25, scale=1)


@every_model
def test_counts_are_not_forecast_below_zero_unless_the_bounds_are_lifted(kind, name):
    rng = np.random.default_rng(0)
    data = changed(sample(kind), lambda y: 0 * y + rng.poisson(0.4, y.shape))
    model = ff.fit(data, HORIZON, name, **quick(name))
    assert numbers(model.forecast(data, quantiles=[0.001, 0.5])).min() >= 0
    within = numbers(model.forecast(data, bounds=(0.25, 0.5)))
    assert 0.25 <= within.min() < within.max() <= 0.5
    if name in BASELINES:
        assert numbers(model.forecast(data, bounds=(None, None))).min() < 0


@grid_models
def test_empty_frames_and_a_single_cell_give_a_finite_forecast(kind, name):
    assert np.isfinite(numbers(fitted(kind, name).forecast(0 * maps()))).all()
    cell = maps(rows=1, columns=1)
    assert np.isfinite(numbers(ff.fit(cell, HORIZON, name, **quick(name)).forecast(cell))).all()


@series_models
def test_a_new_sensor_with_one_reading_gets_a_wide_forecast(kind, name):
    model, data = fitted(kind, name), table()
    lone = pd.DataFrame({"unique_id": ["new"], "ds": data.ds.max(), "y": 42.5})
    both = model.forecast(pd.concat([data, lone])).to_pandas()
    new = both[both.id == "new"]
    assert ((new["q0.1"] < 42) & (new["q0.9"] > 43)).all()
    assert_close(both[both.id != "new"].iloc[:, 3:], model.forecast(data).to_pandas().iloc[:, 3:])


@every_model
def test_a_saved_model_forecasts_exactly_the_same(kind, name, tmp_path):
    model = fitted(kind, name)
    model.save(tmp_path / "m")
    (tmp_path / "m").rename(tmp_path / "moved")
    loaded = ff.load(tmp_path / "moved")
    np.testing.assert_array_equal(*(numbers(m.forecast(sample(kind))) for m in (loaded, model)))
    pd.testing.assert_frame_equal(loaded.history, model.history)
    assert (loaded.name, loaded.leads) == (name, model.leads)


@every_model
def test_the_seed_repeats_a_run_of_steps(kind, name):
    again = ff.fit(sample(kind), HORIZON, name, **quick(name))
    np.testing.assert_array_equal(
        *(numbers(model.forecast(sample(kind))) for model in (again, fitted(kind, name)))
    )


@every_model
def test_other_data_than_the_model_knows_is_named(kind, name):
    model, data = fitted(kind, name), sample(kind)
    with pytest.raises(ff.InputError, match="2h"):
        model.forecast(data.iloc[::2] if kind == "series" else data[::2])
    with pytest.raises(ff.InputError, match='"y"' if kind == "series" else "channel"):
        model.forecast(data.rename(columns={"y": "z"}) if kind == "series" else maps(channels=3))
    with pytest.raises(ff.InputError, match="series"):
        model.forecast(ff.read(maps() if kind == "series" else table()))


def test_the_authors_configuration_refuses_data_outside_a_byte():
    with pytest.raises(ff.InputError, match="255"):
        fitted("grid", "swinunet3d-2021").forecast(maps() * 10)


@every_model
def test_threads_can_share_a_model(kind, name):
    model = fitted(kind, name)
    inputs = [ff.read(changed(sample(kind), lambda y, k=k: y + k)) for k in range(6)]
    with ThreadPoolExecutor(3) as pool:
        shared = list(pool.map(lambda data: numbers(model.forecast(data)), inputs))
    np.testing.assert_array_equal(shared, [numbers(model.forecast(data)) for data in inputs])


@every_model
def test_the_library_is_quiet(kind, name, tmp_path, monkeypatch, capfd):
    def global_state():
        legacy = np.random.get_state()  # noqa: NPY002 (the global generator is the point)
        generators = (
            random.getstate(),
            legacy[1].tobytes(),
            legacy[2],
            torch.get_rng_state().tolist(),
        )
        return generators, torch.get_num_threads(), logging.getLogger("foreframe").handlers[:]

    monkeypatch.chdir(tmp_path)
    data, before = sample(kind), global_state()
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ff.fit(data, HORIZON, name, **quick(name)).forecast(data)
    assert global_state() == before
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())
    assert data.equals(sample(kind))
