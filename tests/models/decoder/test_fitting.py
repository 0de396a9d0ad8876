"""What a fitted decoder gains from further inputs, and what guards it against loss."""

from dataclasses import replace

import holidays
import numpy as np
import pandas as pd
import pytest
import torch

import foreframe as ff
from foreframe.data.series import Cases
from foreframe.models.decoder.effects import covariate_effects
from foreframe.models.decoder.related import Related
from foreframe.models.decoder.rows import Windows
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


def test_a_past_covariate_that_runs_ahead_is_used():
    upstream = noise(0, LENGTH + 5).cumsum()
    data = frame(upstream[:-5], upstream=upstream[5:])
    model = ff.fit(data[:-40], HORIZON, target="y", past="upstream", **QUICK)
    plain = ff.fit(data[["ds", "y"]][:-40], HORIZON, steps=1)
    assert error(model, data, lambda d, origin: d[:origin]) < 0.6 * error(plain, data)


def test_a_related_series_that_runs_ahead_is_used(tmp_path):
    upstream = noise(0, LENGTH + 5).cumsum()
    data = frame(upstream[:-5], upstream=upstream[5:])
    errors = [
        error(
            reloaded(ff.fit(data[:-40], HORIZON, target=["y", "upstream"], **options), tmp_path),
            data,
            lambda d, origin: d[:origin],
        )
        for options in ({"related": True, **QUICK}, {"steps": 1})
    ]
    assert errors[0] < 0.8 * errors[1]


def test_related_series_are_lined_up_by_time_and_may_be_absent():
    walk = noise(0).cumsum()
    parts = {"early": frame(walk), "late": frame(np.roll(walk, 3))[50:], "other": frame(noise(1))}
    data = pd.concat(part.assign(unique_id=name) for name, part in parts.items())
    related = Related.fit(ff.read(data))
    assert (related.ids[related.partners.members[1, 0]], related.partners.lags[1, 0]) == (
        "early",
        3,
    )
    model = ff.fit(data, HORIZON, related=True, steps=1)
    alone = data[data.unique_id != "early"].replace({"unique_id": {"other": "new"}})
    assert np.isfinite(model.forecast(alone).to_pandas().forecast).all()
    with pytest.raises(ff.InputError, match="related needs 2"):
        ff.fit(frame(walk), HORIZON, related=True, steps=1)


def test_a_static_covariate_tells_short_series_apart():
    def series(number, length):
        rises = number % 2
        values = noise(number, length) * 0.3 + (2 * rises - 1) * 0.3 * np.arange(length)
        return frame(values, unique_id=number, kind="up" if rises else "down")

    model = ff.fit(pd.concat(series(n, 12) for n in range(60)), HORIZON, static="kind", **QUICK)
    new = pd.concat(frame([0.1, -0.1, 0.1, 0.0], unique_id=k, kind=k) for k in ("up", "down"))
    ends = model.forecast(new).to_pandas().groupby("id").forecast.last()
    assert ends["up"] > ends["down"] + 0.05


def test_a_public_holiday_is_forecast_as_a_day_off():
    data = frame(noise(0, 725), "D")
    off = (data.ds.dt.day_of_week >= 5) | data.ds.isin(
        pd.to_datetime(list(holidays.US(years=(2023, 2024))))
    )
    data["y"] += np.where(off, 20.5, 100.5)
    known = data[data.ds < "2024-12-24"]
    found = ff.fit(known, 3, holidays="US", steps=2).forecast(known).to_pandas()
    np.testing.assert_allclose(found.forecast, [100.5, 20.5, 100.5], atol=12)


def test_a_covariate_that_only_shares_the_cycle_has_no_effect():
    cycle = np.sin(np.arange(500) / 24 * 2 * np.pi)
    values, features = 5 * cycle + noise(0, 500), cycle + 0.1 * noise(1, 500)
    assert np.abs(covariate_effects(values[None, :480], features[None, :, None], 24)).max() < 0.1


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


def crowd_of(count, shared):
    """Noisy sensors, of which the later half follow one wave two steps behind the others."""
    wave = shared * np.convolve(noise(99, LENGTH + 40), np.hanning(12), "valid")
    values = [wave[2 * (k < count // 2) :][:LENGTH] + 3 * noise(k) for k in range(count)]
    return ff.read(pd.concat(frame(each, unique_id=k) for k, each in enumerate(values)))


def foretold(data, related):
    """The correlation of the last series' outlooks with what its own past leaves open."""
    origins = np.arange(100, LENGTH - 2)
    rows = Windows(Cases(np.full(len(origins), len(data) - 1), origins), origins * 0)
    outlooks = related.features(data, rows, np.full((len(origins), 1), 2))[:, 0, -1]
    own, truth = rows.read(data, np.arange(-8, 0)), rows.read(data, np.array([1]))[:, 0]
    return np.corrcoef(outlooks, truth - own @ np.linalg.lstsq(own, truth)[0])[0, 1]


def test_a_crowd_of_noisy_series_foretells_what_they_share():
    data = crowd_of(30, 1)
    assert foretold(data, Related.fit(data)) > 0.15


def test_outlooks_for_training_have_not_seen_their_answers():
    data = crowd_of(30, 0)
    related = Related.fit(data)
    assert foretold(data, related) < 0.05 < foretold(data, replace(related, folds=None))


def test_a_model_with_related_series_reads_no_future_and_survives_storage(tmp_path):
    data = crowd_of(6, 1)
    model = ff.fit(data, HORIZON, related=True, steps=1)
    torch.nn.init.constant_(model.network.head.extras.weight, 0.1)
    cut = data.until(data.lengths - 100)

    def medians(forecaster, known):
        return forecaster.predict(known, cut.ends(), (1, 2), (0.5,)).point

    np.testing.assert_array_equal(medians(model.forecaster, data), medians(model.forecaster, cut))
    stored = reloaded(model, tmp_path).forecaster
    np.testing.assert_array_equal(medians(stored, data), medians(model.forecaster, data))


def test_a_short_history_gives_no_outlook_for_a_long_lead():
    data = crowd_of(6, 1).until(np.full(6, 100))
    rows = Windows.numbered(data, data.until(data.lengths - 50).ends())
    outlooks = Related.fit(data).features(data, rows, np.tile([1, 24], (6, 1)))[..., -1]
    assert outlooks[:, 0].all()
    assert not outlooks[:, 1].any()
