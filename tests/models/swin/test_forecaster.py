from functools import cache

import numpy as np
import pytest
import torch

import foreframe as ff
from foreframe.data.grid import WHOLE
from foreframe.models.forecaster import Job
from foreframe.models.grids.windows import Window
from foreframe.models.swin import calibration, fitting, forecaster, lattices
from foreframe.models.swin.inputs import inputs_of
from foreframe.simulated import city
from foreframe.training.budget import Budget
from tests.models.swin.scenes import drifting, sparse, tides

SMALL = {"dim": 8, "depths": "1", "hidden": 16}


def fit(data, horizon=3, steps=4, **options):
    return ff.fit(
        data, horizon, "swin", steps=steps, settings=SMALL | options.pop("settings", {}), **options
    )


def error(model, frames, origins):
    found = [
        model.forecast(frames[:o]).mean[..., 0] - frames[o : o + model.horizon] for o in origins
    ]
    return np.nanmean(np.square(found))


@cache
def radar_model():
    return fit(drifting()[:24])


def test_a_few_steps_follow_moving_showers_also_on_a_map_of_another_size():
    for frames in (drifting(), drifting(size=53, velocity=(-1, 2), seed=1)):
        last = ff.fit(frames, 3, "last")
        assert error(radar_model(), frames, [28, 35]) < 0.2 * error(last, frames, [28, 35])


def test_a_few_steps_find_the_rate_behind_sparse_counts():
    counts, rate = sparse()
    mean = fit(counts).forecast(counts).mean[..., 0]
    assert np.square(mean - rate).mean() < 0.3 * np.square(counts[-12:].mean(0) - rate).mean()


def test_a_cycle_is_continued_with_honest_intervals_despite_gaps():
    frames = tides(260)
    frames[:, 0, :2] = frames[[50, 51, 120]] = np.nan
    model, origins = fit(frames[:200], steps=20), range(200, 257, 3)
    assert error(model, frames, origins) < 1.4 * 0.3**2
    bands = np.array(
        [model.forecast(frames[:o], quantiles=[0.1, 0.9]).quantiles[:, 1:, :, 0] for o in origins]
    )
    truth = np.array([frames[o : o + 3, 1:] for o in origins])
    assert 0.74 < ((bands[..., 0] <= truth) & (truth <= bands[..., 1])).mean() < 0.86


def rising():
    """Tides on a rise that the whole map shares, which only the series decoder continues."""
    return tides(460) + 0.05 * np.arange(460)[:, None, None]


def test_a_fit_that_gains_nothing_forecasts_a_cycle_as_no_fit_does(monkeypatch, tmp_path):
    monkeypatch.setattr(fitting, "calibrate", lambda *_: None)
    frames = rising()
    fit(frames, steps=1).save(tmp_path / "model")
    found = ff.load(tmp_path / "model").forecast(frames)
    np.testing.assert_allclose(found.quantiles, ff.forecast(frames, 3).quantiles, atol=0.02)


@pytest.mark.parametrize(("helps", "kept", "share"), [(1, 1, 1), (0, 1, 0), (0, 0.2, 0.8)])
def test_held_out_frames_choose_the_share_of_the_patterns(helps, kept, share, monkeypatch):
    frames = rising()

    def correction(data, origin, plan, mean):
        return (frames[origin : origin + 3, ..., None] - mean) * (1 if helps else -1)

    monkeypatch.setattr(calibration, "correction", correction)
    monkeypatch.setattr(fitting, "calibrate", lambda network, *_: network.kept.fill_(kept))
    assert fit(frames).forecaster.pattern_share == pytest.approx(share, abs=0.05)


def test_the_network_learns_a_covariate_that_no_candidate_holds():
    rng = np.random.default_rng(0)
    data = (
        city(4, 10)
        .to_dataset()
        .assign(rain=("time", rng.random(240).round()), depth=(("y", "x"), rng.random((4, 4))))
    )
    data["trips"] = data.trips / 5 + 8 * data.rain * data.depth
    truth = data.trips[-1].values.copy()
    data["trips"][-1] = np.nan
    model = fit(
        data,
        1,
        steps=120,
        future="rain",
        static="depth",
        settings={"batch": 16, "learning_rate": 0.01},
    )
    wet, dry = (
        model.forecast(data.assign(rain=data.rain.where(data.time < data.time[-1], now))).mean
        for now in (1, 0)
    )
    assert np.abs((wet - dry)[0, ..., 0] - 8 * data.depth).mean() < 1.5
    assert np.abs((wet if data.rain[-1] else dry)[0, ..., 0] - truth).mean() < 1.5
    with pytest.raises(ff.InputError, match=r'"rain" has no value for 2025-03-12 23:00'):
        model.forecast(data.isel(time=slice(-1)))


def test_a_forecast_has_no_seams_and_its_leads_do_not_depend_on_each_other(monkeypatch):
    whole = radar_model().forecast(drifting())
    monkeypatch.setattr(forecaster, "_ROWS", 333)
    pieces = radar_model().forecast(drifting(), leads=[1, 3])
    np.testing.assert_allclose(pieces.quantiles, whole.quantiles[::2], atol=1e-4)


def test_only_a_smooth_forecast_is_made_on_a_lattice(monkeypatch):
    monkeypatch.setattr(lattices, "_GRAIN_FROM", 0)
    rng = np.random.default_rng(0)
    hill = 10 * np.sin(np.arange(33) / 12)[:, None] * np.sin(np.arange(30) / 12)
    noisy = hill * rng.uniform(0, 2, (60, 1, 1))
    coarse, fine = fit(noisy), fit(noisy, settings={"grain": 1})
    assert (coarse.network.config.grain, fit(sparse()[0]).network.config.grain) == (4, 1)
    np.testing.assert_allclose(coarse.forecast(noisy).mean, fine.forecast(noisy).mean, atol=0.6)


def test_crops_train_a_model_for_the_whole_map():
    counts, rate = sparse()
    mean = fit(counts, settings={"crop": 10}).forecast(counts).mean[..., 0]
    assert np.square(mean - rate).mean() < 0.3 * np.square(counts[-12:].mean(0) - rate).mean()


@pytest.mark.parametrize("frames", [2, 5])
def test_very_few_frames_are_enough(frames):
    data = drifting(frames)
    assert np.isfinite(fit(data, 1).forecast(data[-1:]).quantiles).all()


def test_a_fit_with_nothing_to_hold_out_forecasts_as_no_fit_does():
    frames = drifting(4)
    unfitted = ff.forecast(frames, 3).quantiles
    np.testing.assert_allclose(fit(frames).forecast(frames).quantiles, unfitted, atol=1e-4)


def test_a_fit_that_goes_wrong_is_not_kept():
    frames, origins = tides(230), range(200, 227, 3)
    wrong = fit(frames[:200], steps=10, settings={"learning_rate": 30})
    unfitted = [ff.forecast(frames[:o], 3).mean[..., 0] - frames[o : o + 3] for o in origins]
    assert error(wrong, frames, origins) < 1.02 * np.square(unfitted).mean()


def test_less_than_the_fitted_cycle_is_forecast_as_with_no_fit():
    recent = tides()[-9:]
    np.testing.assert_allclose(fit(tides()).forecast(recent).mean, ff.forecast(recent, 3).mean)


def test_a_blank_last_frame_is_bridged():
    frames = drifting()
    truth, frames[29] = frames[30:33].copy(), np.nan
    found = radar_model().forecast(frames[:30]).mean[..., 0]
    assert np.square(found - truth).mean() < 0.3 * np.square(frames[28] - truth).mean()


def test_the_bare_network_gives_the_models_numbers_and_runs_in_bfloat16():
    model, grid = fit(city(8, 4)), ff.read(city(8, 4))
    model.network.pattern_share.zero_()  # that correction is made outside the network
    example = model.forecaster.plan.example(grid, Window(len(grid), WHOLE, WHOLE))
    inputs = inputs_of({name: torch.from_numpy(array)[None] for name, array in example.items()})
    expected = model.forecast(grid, bounds=(None, None)).mean
    with torch.no_grad():
        np.testing.assert_allclose(model.network(inputs)[0], expected, atol=1e-4)
        with torch.autocast("cpu"):
            np.testing.assert_allclose(model.network(inputs)[0], expected, atol=0.2)
        np.testing.assert_allclose(model.network.bfloat16()(inputs)[0], expected, atol=0.2)


def test_an_untrained_network_repeats_the_last_frame():
    frames = torch.rand(2, 6, 9, 7, 3)
    torch.testing.assert_close(
        ff.nn.build("swin", channels=3, leads=2).eval()(frames), frames[:, [-1, -1]]
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"context": 1}, "2 or more"),
        ({"dim": 10**6}, "memory"),
        ({"period": -1}, "negative"),
        ({"heads": 2}, "heads"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ff.InputError, match=message):
        fit(tides(30), settings=settings)


def test_an_interrupted_fit_resumes_to_the_same_model(tmp_path):
    def run(**options):
        budget = Budget(steps=18, checkpoint=tmp_path / "checkpoint", **options)
        job = Job("swin", (1, 2), SMALL, budget)
        return forecaster.DefaultSwin.fit(ff.read(tides(60)), job).state().arrays

    unbroken, seen = run(), []
    run(on_progress=seen.append, interrupted=lambda: len(seen) >= 5)
    np.testing.assert_equal(run(resume=True, on_progress=seen.append), unbroken)
    assert seen[5].step == 6


def test_a_lead_that_was_not_fitted_is_refused():
    with pytest.raises(ff.InputError, match="1 to 3"):
        radar_model().forecast(drifting(), 4)
