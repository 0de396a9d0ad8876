"""From the raw file on, a reading changes no forecast before it, nor how another series is read."""

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.data.series import Cases
from foreframe.models.catalog import MODELS
from tests.samples import HORIZON, quick

STEPS, WINDOWS = 144, 3
# Each could turn a guess: about codes, a floor of zero, counts, or a meter that only rises.
SURPRISES = [1450, 1451, 7.4, 999, 9999, -9999, -200, -190, -3.25, 0, 0.5, 1e6]


def readings(random):
    """(series, steps) of the kinds about which the reader or a model guesses, with codes."""
    hours = np.arange(STEPS)
    kinds = {
        "spend": np.where(hours % 60 == 30, 1450, random.integers(10, 60, STEPS)),
        "load": np.where(hours % 24 == 2, 7.4, random.uniform(0.1, 0.6, STEPS).round(2)),
        "counts": random.poisson(2, STEPS),
        "meter": random.uniform(0, 3, STEPS).cumsum().round(2),
        "frost": np.rint(4 * np.sin(hours / 24 * 2 * np.pi) + random.normal(3, 1, STEPS)),
        "fixed": np.full(STEPS, 2000),
    }
    values = np.array(list(kinds.values()), float)
    coded = random.random(values.shape) < 0.02
    coded[:, :2] = False
    values[coded] = random.choice([-9999, -200, 999, 9999], coded.sum())
    return pd.DataFrame(values.T, pd.date_range("2024-01-01", periods=STEPS, freq="h"), kinds)


def files(seed, folder):
    """Two files that differ only in the last window of two series; and the other series."""
    random = np.random.default_rng(seed)
    before = readings(random)
    after, changed = before.copy(), random.choice(before.columns, 2, replace=False)
    before.iloc[-1] = before.iloc[-1].where(before.iloc[-1].abs() < 100, 50)  # no series ends early
    after.iloc[-1] = before.iloc[-1]
    after.loc[after.index[-HORIZON:-1], changed] = random.choice(SURPRISES, (HORIZON - 1, 2))
    paths = folder / "before.csv", folder / "after.csv"
    for path, wide in zip(paths, (before, after), strict=True):
        long = wide.melt(var_name="unique_id", value_name="y", ignore_index=False)
        long.to_csv(path, index_label="ds")
    return paths, ~before.columns.isin(changed)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("options", [{}, {"freq": "4h", "aggregate": "sum"}], ids=["as is", "sums"])
def test_later_readings_change_neither_earlier_ones_nor_other_series(seed, options, tmp_path):
    paths, untouched = files(seed, tmp_path)
    before, after = (ff.read(path, **options) for path in paths)
    assert before.ids == after.ids
    earlier = (STEPS - HORIZON) // (4 if options else 1)
    starts = Cases(np.arange(len(before)), np.zeros(len(before), int))
    one, other = (data.truth(starts, STEPS) for data in (before, after))
    np.testing.assert_array_equal(one[:, :earlier], other[:, :earlier])
    np.testing.assert_array_equal(one[untouched], other[untouched])


@pytest.mark.parametrize(("seed", "name"), list(enumerate(MODELS["series"])))
def test_later_readings_change_no_forecast_and_no_earlier_score(seed, name, tmp_path):
    before, after = (
        ff.backtest(path, HORIZON, [name], windows=WINDOWS, **quick(name)).outcomes[name]
        for path in files(seed, tmp_path)[0]
    )
    xarrays = before.forecast.to_xarray(), after.forecast.to_xarray()
    np.testing.assert_allclose(*(one["quantiles"] for one in xarrays), rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(before.by_window[:-1], after.by_window[:-1], rtol=1e-5)
    assert not np.allclose(before.by_window[-1], after.by_window[-1])
