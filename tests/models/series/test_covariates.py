import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from foreframe.core.stored import rebuilt
from foreframe.data.series import Cases
from foreframe.models.series.covariates import CovariateEncoder
from tests.samples import quick


def shop(days=40, ahead=3):
    steps = np.arange(days + ahead)
    return pd.DataFrame(
        {
            "day": pd.date_range(end="2024-07-05", periods=len(steps)),
            "sales": np.where(steps < days, 10 + np.sin(steps), np.nan),
            "visits": np.where(steps < days, np.cos(steps), np.nan),
            "sky": np.array(["sun", "sun", "rain"])[steps % 3],
        }
    )


def read(frame):
    return ff.read(frame, target="sales", past="visits", future="sky")


def test_a_past_covariate_is_unknown_from_the_origin_on():
    data = read(shop())
    encoded = CovariateEncoder.fit(data).encode(data, "past", Cases(*np.array([[0], [20]])), -2, 2)
    assert encoded[0, :, 1].tolist() == [1, 1, 0, 0]
    assert encoded[0, 2:, 0].tolist() == [0, 0]


def test_categories_keep_their_codes_in_another_file_and_after_storage():
    stored = json.loads(json.dumps(asdict(CovariateEncoder.fit(read(shop())))))
    other = read(shop().assign(sky=["fog"] * 41 + ["rain", "sun"]))
    encoded = rebuilt(CovariateEncoder, stored).encode(other, "future", other.ends(), 0, 3)
    assert encoded[0].tolist() == [[0, 0], [0, 1], [1, 0]]


def test_holidays_mark_the_day_and_its_neighbours():
    data = ff.read(shop(), target="sales")
    encoded = CovariateEncoder.fit(data, "US").encode(data, "future", data.ends(), 0, 3)
    assert encoded[0].tolist() == [[0, 0, 1], [0, 1, 0], [1, 0, 0]]  # 3, 4 and 5 July


@pytest.mark.parametrize("place", ["Narnia", "US-ZZ"])
def test_an_unknown_place_is_refused(place):
    with pytest.raises(ff.InputError, match="holidays"):
        CovariateEncoder.fit(ff.read(shop(), target="sales"), place)


def test_missing_future_rows_are_named_by_series_and_time():
    model = ff.fit(shop(), 3, "lstm", target="sales", future="sky", **quick("lstm"))
    assert len(model.forecast(shop()).to_pandas()) == 3
    with pytest.raises(ff.InputError, match=r'"sky".*"series" at 2024-07-05'):
        model.forecast(shop().iloc[:-1])
