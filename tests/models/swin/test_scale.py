"""Many origins and large maps take other routes, to the same numbers."""

import numpy as np
import pytest
import torch

import foreframe as ff
from foreframe.models.swin.motion import _smoothed
from tests.samples import HORIZON, fitted, maps


@pytest.mark.parametrize("name", ["swin", "swinunet3d", "seasonal"])
def test_a_backtest_forecasts_its_origins_together_as_it_would_alone(name, monkeypatch):
    model, data, calls = fitted("grid", name), ff.read(maps(seed=1)), []
    predict = model.forecaster.predict
    monkeypatch.setattr(model.forecaster, "predict", lambda *a: calls.append(a[1]) or predict(*a))
    scores = ff.backtest(data, HORIZON, [model], windows=5).by_window
    (origins,) = calls
    alone = [
        np.abs(model.forecast(data.until(at)).mean - data.window(at, range(HORIZON))).mean()
        for at in origins
    ]
    np.testing.assert_allclose(scores.mae[:5], alone, rtol=1e-4)


def test_smoothing_in_bands_is_one_gaussian_mean():
    def kernel(size):
        weights = (-0.5 * ((torch.arange(size)[:, None] - torch.arange(size)) / 6) ** 2).exp()
        return weights / weights.sum(1, keepdim=True)

    fields = torch.rand(2, 300, 140, generator=torch.Generator().manual_seed(0))
    plain = kernel(300) @ fields @ kernel(140).T
    torch.testing.assert_close(_smoothed(fields, 6.0), plain, atol=1e-4, rtol=0)
