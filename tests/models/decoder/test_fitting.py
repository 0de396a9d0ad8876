"""What a fitted decoder gains from further inputs, and what guards it against loss."""

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.models.decoder.validation import ValidationScores

LENGTH, HORIZON = 380, 4
QUICK = {"steps": 40, "settings": {"batch": 32, "learning_rate": 2e-3}}


def noise(seed, size=LENGTH):
    return np.random.default_rng(seed).normal(size=size)


def frame(values, freq="h", **columns):
    times = pd.date_range("2023-01-01", periods=len(values), freq=freq)
    return pd.DataFrame({"ds": times, "y": values, **columns})


def hidden_from(data, origin):
    return data.assign(y=data.y.where(data.index < origin))[: origin + HORIZON]


def error(model, data, known=hidden_from):
    origins = range(LENGTH - 40, LENGTH - HORIZON, HORIZON)
    found = [model.forecast(known(data, origin)).to_pandas() for origin in origins]
    found = pd.concat(found).query("target == 'y'").forecast.to_numpy()
    return np.abs(found - data.y[origins[0] :][: len(found)]).mean()


def reloaded(model, folder):
    model.save(folder / "model")
    return ff.load(folder / "model")


def test_known_future_numbers_and_categories_are_used(tmp_path):
    heat, shift = noise(0), np.random.default_rng(1).choice(["one", "two", "none"], LENGTH)
    data = frame(2 * np.abs(heat) + 3 * (shift == "two") + 0.1 * noise(2), heat=heat, shift=shift)
    model = ff.fit(data[:-40], HORIZON, target="y", future=["heat", "shift"], steps=2)
    assert error(reloaded(model, tmp_path), data) < 0.2


def test_a_fit_starts_from_the_forecast_with_no_fit():
    heat, upstream = noise(0), noise(1, LENGTH + 5).cumsum()
    data = frame(upstream[:-5] + 2 * heat, heat=heat, upstream=upstream[5:])
    known, roles = hidden_from(data, 370), {"target": "y", "future": "heat", "past": "upstream"}
    model = ff.fit(known, HORIZON, holidays="US", steps=1, **roles)
    unfitted = ff.forecast(known, HORIZON, holidays="US", **roles).to_pandas().forecast
    np.testing.assert_allclose(model.forecast(known).to_pandas().forecast, unfitted, atol=0.02)
    np.testing.assert_allclose(unfitted, data.y[370:374], atol=0.8)


def test_a_fit_remembers_what_a_static_covariate_says_of_a_new_series(tmp_path):
    def series(number):
        rises = number % 2
        values = noise(number, 12) * 0.3 + (2 * rises - 1) * 0.3 * np.arange(12)
        return frame(values, unique_id=number, kind="up" if rises else "down")

    model = reloaded(
        ff.fit(pd.concat(map(series, range(60))), HORIZON, static="kind", steps=1), tmp_path
    )
    ends = {
        kind: model.forecast(frame([-0.5], unique_id=0, kind=kind)).to_pandas().forecast.iloc[-1]
        for kind in ("up", "down")
    }
    assert ends["up"] - ends["down"] == pytest.approx(2.4, abs=0.3)


def test_a_fit_that_gains_nothing_keeps_the_bundled_weights():
    data = frame(noise(0))
    model = ff.fit(data, HORIZON, steps=6, settings={"learning_rate": 0.05, "batch": 8})
    assert any("bundled weights were kept" in note for note in model.notes)
    np.testing.assert_allclose(
        *(f.to_pandas().forecast for f in (model.forecast(data), ff.forecast(data, HORIZON))),
        atol=1e-5,
    )


def test_two_readings_can_be_fitted():
    assert np.isfinite(
        ff.fit(frame([1.5, 2.5]), 2, steps=1).forecast(frame([1.5, 2.5])).to_pandas().forecast
    ).all()


def outcome(losses, misses=None):
    leads = np.tile(np.arange(1, 33), (len(losses), 1))
    return ValidationScores(
        losses, np.arange(len(losses)), leads, np.ones(leads.shape) if misses is None else misses
    )


def test_only_a_gain_that_is_not_luck_is_trusted():
    before, luck = outcome(np.ones(100)), 0.3 * np.tile([1, -1], 50)
    assert outcome(0.99 + luck).trust_over(before) == 0
    assert outcome(0.9 + luck).trust_over(before) == 1
    assert outcome(np.zeros(2)).trust_over(outcome(np.ones(2))) == 0


def test_intervals_are_widened_at_the_leads_where_they_were_too_narrow():
    misses = np.abs(noise(0, (3000, 32))) / 1.2816 * np.where(np.arange(32) < 4, 1, 2)
    widths = outcome(np.ones(3000), misses).widths()
    np.testing.assert_allclose(widths[[0, 31, 500]], [1, 2, 2], rtol=0.06)
