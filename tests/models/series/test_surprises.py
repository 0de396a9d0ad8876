import numpy as np
import pytest

import foreframe as ff
from tests.models.series.hourly import READY, frame, noise, noted

T = np.arange(900)


@pytest.mark.parametrize("model", READY)
@pytest.mark.parametrize(
    ("values", "new"),
    [
        (66 + noise(400, 0.6), 97),
        (1 + noise(400, 0.03), 12),
        (66 + noise(400, 0.6), 20),
        (np.interp(T, [0, 400, 900], [40, 98, 66]) + noise(900, 0.3), 97),
        (np.append(66 + noise(400, 0.6), [np.nan] * 5), 97),
        (np.zeros(300), 5),
        (66 + noise(20, 0.6), 97),
    ],
    ids=["leak", "flood", "drop", "a level seen before", "after a gap", "first ever", "short"],
)
def test_the_interval_spans_the_old_level_and_the_new(model, values, new):
    old = np.nanmedian(values[-20:])
    forecast = ff.forecast(frame([*values, new]), 12, model)
    made, margin = forecast.to_pandas(above=(old + new) / 2), abs(new - old) / 10
    assert (made["q0.1"] < min(old, new) + margin).all()
    assert (made["q0.9"] > max(old, new) - margin).all()
    assert made.iloc[:, -1].between(0.1, 0.9).all()
    assert noted(forecast, "surprising")


def test_the_last_baseline_still_repeats_the_last_reading():
    assert set(ff.forecast(frame([*noise(99), 50]), 5, "last").to_pandas().forecast) == {50}


@pytest.mark.parametrize(
    ("values", "freq"),
    [
        (np.where(T % 24 == 11, 7.4, 0.3) + noise(900, 0.05), "h"),
        (np.where((T - 899) % 288 < 30, 7.4, 0.3) + noise(900, 0.05), "5min"),
        ([*np.random.default_rng(0).poisson(0.05, 500) * 3, 0, 3], "D"),
    ],
    ids=["a nightly peak", "a nightly load at short steps", "rare sales"],
)
def test_a_jump_of_the_usual_kind_is_no_surprise(values, freq):
    assert values[-1] - values[-2] >= 3
    assert not noted(ff.forecast(frame(values, freq=freq), 12), "surprising")


def test_among_spikes_that_never_last_a_record_one_hardly_widens_the_interval():
    values = 1 + noise(900, 0.1) + 5 * (np.random.default_rng(1).random(900) < 0.04)
    made = ff.forecast(frame([*values, 1, 15]), 12).to_pandas(above=10)
    assert made["q0.9"].max() < 7
    assert made.p_above_10.between(0.005, 0.1).all()


def test_a_record_sale_among_rare_ones_leaves_the_deciles_low():
    values = np.random.default_rng(0).poisson(0.3, 60)
    made = ff.forecast(frame([*values, 12], freq="MS"), 12).to_pandas(above=8)
    assert made["q0.9"].max() < 5
    assert made.p_above_8.min() > 0.01


def test_the_return_from_a_lone_spike_is_no_surprise():
    assert not noted(ff.forecast(frame([*noise(200), 90, 0]), 3, "last"), "surprising")
