import numpy as np
import pandas as pd
import pytest
from sktime.utils.estimator_checks import check_estimator

import foreframe as ff
from foreframe.sktime import ForeframeForecaster
from tests.samples import table


def sales(days=150):
    """A shop that sells 40 more on days with an offer, which come at random."""
    rng, index = np.random.default_rng(0), pd.period_range("2024-01-01", periods=days, freq="D")
    offers = pd.DataFrame({"offer": (rng.random(days) < 0.3) * 1.0}, index)
    return pd.Series(100 + 40 * offers.offer + rng.normal(0, 2, days), name="sold"), offers


def test_it_passes_sktime_s_own_checks():
    results = check_estimator(ForeframeForecaster(), verbose=False)
    assert len(results) > 300
    assert {name: result for name, result in results.items() if result != "PASSED"} == {}


@pytest.mark.parametrize("kind", ["datetime", "zoned", "period"])
def test_the_intervals_are_the_library_s_after_an_update_that_ends_in_a_gap(kind):
    rows = table((200,)).drop(columns="unique_id")
    rows.loc[198:, "y"] = np.nan
    y = rows.set_index("ds").y.asfreq("h")
    y = {"datetime": y, "zoned": y.tz_localize("Asia/Tokyo"), "period": y.to_period()}[kind]
    forecaster = ForeframeForecaster().fit(y[:150]).update(y[150:])
    found = forecaster.predict_interval([1, 3], coverage=0.8)
    expected = ff.forecast(rows, 3, origin="2024-03-21").to_pandas().loc[[0, 2], ["q0.1", "q0.9"]]
    np.testing.assert_allclose(found, expected, rtol=1e-5)
    assert str(found.index[0]).startswith("2024-03-21 00:00")


def test_a_fitted_folder_gets_its_exogenous_data(tmp_path):
    y, offers = sales()
    rows = offers.assign(sold=y[:-7]).to_timestamp().reset_index(names="time")
    model = ff.fit(rows, 7, future="offer", steps=2, out=tmp_path / "shop")
    forecaster = ForeframeForecaster(str(tmp_path / "shop")).fit(y[:-7], offers[:-7])
    found = forecaster.predict(range(1, 8), offers[-7:])
    np.testing.assert_allclose(found, model.forecast(rows).to_pandas().forecast, rtol=1e-5)


def test_a_model_that_needs_training_is_refused():
    with pytest.raises(ff.InputError, match="needs training"):
        ForeframeForecaster("lstm").fit(sales()[0])


def test_exogenous_data_moves_the_forecast_with_no_training():
    y, offers = sales()
    forecaster = ForeframeForecaster().fit(y[:-14], offers[:-14])
    assert (forecaster.predict(range(1, 15), offers[-14:]) - y[-14:]).abs().mean() < 4
    assert (forecaster.predict(range(1, 15)) - y[-14:]).abs().mean() > 6
