"""The bundled weights, with no fit."""

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.models.fitting import ready_or_trained
from foreframe.models.forecaster import Job
from foreframe.models.swin import forecaster, lattices
from foreframe.simulated import city
from tests.models.swin.scenes import drifting, sparse, tides


def unfitted(data, lead, holidays):
    return ready_or_trained(data, Job("swin", (lead,), holidays=holidays))


def mse(forecast, truth):
    return np.nanmean(np.square(forecast.reshape(truth.shape) - truth))


@pytest.mark.parametrize("known", [2, 3, 7, 30])
def test_showers_are_followed_from_two_frames_up(known):
    frames = drifting(known + 3, 64)
    made = ff.forecast(frames[:known], 3)
    assert made.model == "swin"
    assert (
        mse(made.mean, frames[known:]) < 0.3 * np.square(frames[known - 1] - frames[known:]).mean()
    )
    assert made.mean.min() == made.quantiles.min() == 0


def test_motion_is_found_in_a_corner_of_a_large_dry_map():
    frames = np.zeros((14, 40, 900), np.float32)
    frames[..., :40] = drifting(14)
    assert forecaster.plan_at(ff.read(frames.repeat(8, 1)), 14, None).motion_cell


def test_a_cycle_is_continued_and_its_intervals_hold():
    frames = tides(230)
    made = ff.forecast(frames[:200], 30, quantiles=[0.1, 0.9])
    assert mse(made.mean, frames[200:]) < 2 * 0.3**2
    low, high = np.moveaxis(made.quantiles[..., 0, :], -1, 0)
    assert 0.7 < ((low <= frames[200:]) & (frames[200:] <= high)).mean() < 0.93


def test_the_decoder_continues_a_rise_that_the_whole_map_shares(monkeypatch):
    frames = tides(226) + 0.05 * np.arange(226)[:, None, None]
    helped = mse(ff.forecast(frames[:200], 26).mean, frames[200:])
    monkeypatch.setattr(forecaster, "correction", lambda *_: None)
    assert helped < 0.7 * mse(ff.forecast(frames[:200], 26).mean, frames[200:])


def test_the_rate_behind_sparse_counts_is_found():
    counts, rate = sparse()
    assert mse(ff.forecast(counts, 1).mean, rate) < 0.7 * mse(counts[-12:].mean(0), rate)


def test_channels_are_forecast_apart_and_units_carry_through():
    counts = sparse()[0].astype(float)
    alone = ff.forecast(counts, 2).quantiles[..., 0, :]
    both = ff.forecast(np.stack([counts, 1e6 * counts], -1), 2).quantiles
    np.testing.assert_allclose(both / [[1], [1e6]], np.stack([alone] * 2, -2), atol=2e-3)


def test_a_holiday_takes_after_the_weekends():
    times = pd.date_range("2024-05-20", "2024-07-04", freq="h", inclusive="left")
    busy = np.where(
        (times.day_of_week >= 5) | (times.date == pd.Timestamp("2024-06-19").date()), 5, 40
    )
    rate = 2 + busy * np.sin(np.pi * times.hour.to_numpy() / 24) ** 4
    counts = np.random.default_rng(0).poisson(rate[:, None, None], (len(times), 6, 6))
    data = ff.read(counts, start_time=str(times[0]), freq="h")
    plain, told = (unfitted(data, 13, place).forecast(data).mean.mean() for place in (None, "US"))
    assert told < 14 < 33 < plain  # noon of 4 July: 7 on a day off, and 42 on a working day


def test_rain_that_flows_in_is_uncertain_and_not_striped():
    frames = drifting(3, 96, velocity=(4, 0))
    made = ff.forecast(frames, 8)
    inflow, edge = made.mean[-1, :, :8, 0], frames[-1, :, 0]
    assert inflow.std() < 0.25 * edge.std()
    assert (made.quantiles[-1, :, :8, 0, -1] > 0).all()


def test_members_are_as_peaked_and_as_dry_as_the_rain():
    frames = np.square(drifting(3, 64)) * np.random.default_rng(0).lognormal(0, 0.3, (3, 64, 64))
    made = ff.forecast(frames, 6)
    members = made.paths(10).values[:, -1, ..., 0]
    assert 0.5 < np.median(members.max((1, 2))) / frames[-1].max() < 2
    assert abs((members == 0).mean() - (frames[-1] == 0).mean()) < 0.15


@pytest.mark.parametrize("level", [0, 80])
def test_a_flat_map_stays_flat(level):
    made = ff.forecast(np.full((3, 20, 20), float(level)), 4)
    np.testing.assert_allclose([made.mean, made.paths(2)[0]], level, atol=1e-4)


def test_cells_that_never_had_a_reading_get_no_forecast():
    frames = drifting(3)
    frames[:, :, 10:] = np.nan
    made = ff.forecast(frames, 2)
    for maps in (made.mean, made.paths(1).values[0]):
        np.testing.assert_array_equal(np.isnan(maps[..., 0]), np.isnan(frames[:2]))


@pytest.mark.parametrize("size", [(1, 1), (1, 30), (7, 9), (33, 8)])
def test_maps_of_any_size_are_taken(size):
    frames = np.random.default_rng(0).normal(20, 1, (5, *size))
    assert np.abs(ff.forecast(frames, 2).mean - 20).max() < 4


def test_no_lead_depends_on_the_others_or_on_the_pieces(monkeypatch):
    data = city(6, 9)
    whole = ff.forecast(data, 30).quantiles
    monkeypatch.setattr(forecaster, "_PLANNED_VALUES", 1)
    monkeypatch.setattr(forecaster, "_ROWS", 100)
    np.testing.assert_allclose(ff.forecast(data, 30).quantiles, whole, atol=1e-2)
    np.testing.assert_allclose(
        ff.forecast(data, leads=[2, 29]).quantiles, whole[[1, 28]], atol=1e-2
    )


def test_a_lattice_keeps_sharp_forecasts_sharp(monkeypatch):
    counts = sparse()[0]
    exact = ff.forecast(counts, 2).mean
    monkeypatch.setattr(lattices, "_GRAIN_FROM", 0)
    np.testing.assert_array_equal(ff.forecast(counts, 2).mean, exact)


def test_what_cannot_be_forecast_is_named():
    with pytest.raises(ff.InputError, match="two or more"):
        ff.forecast(drifting(1), 2)
    with pytest.raises(ff.InputError, match="missing"):
        ff.forecast(np.full((3, 9, 9), np.nan), 2)
    with pytest.raises(ff.InputError, match="frames with times"):
        unfitted(ff.read(drifting(3)), 2, "US")
