import numpy as np
import pandas as pd
import pytest

import foreframe as ff
from tests.models.series.hourly import frame, noise, noted
from tests.samples import table


def test_a_forecast_that_starts_before_the_last_row_says_so():
    forecast = ff.forecast(frame([*noise(100), *[np.nan] * 72]), 24, "last")
    assert noted(forecast, "starts at 2024-01-05 04:00, before the table's last row at 2024-01-08")
    assert not ff.forecast(frame(noise(100)), 24, "last").notes


def test_the_note_names_a_series_that_ends_one_step_before_the_others():
    (note,) = ff.forecast(table()[:-1], 3, "last").notes
    assert "1 forecast of 3" in note
    assert note.endswith('"s2"')


def test_a_target_that_fell_silent_is_left_out_with_a_note():
    values = np.sin(np.arange(1200))
    forecast = ff.forecast(frame(values).assign(old=pd.Series(values[:100])), 2, "last")
    assert set(forecast.to_pandas().target) == {"reading"}
    assert noted(forecast, 'not forecast, with no reading in the last 1,000 steps: "old"')


def test_the_size_limit_counts_quantiles():
    with pytest.raises(ff.InputError, match="fewer quantiles"):
        ff.forecast(np.ones((5, 1000)), 720, "last", quantiles=np.arange(1, 1000) / 1000)
