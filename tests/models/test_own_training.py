"""Weights from a training loop of one's own, and a loss of one's own."""

from copy import deepcopy

import numpy as np
import pytest
import torch

import foreframe as ff
from foreframe.nn import SwinUNet3D, SwinUNet3DConfig
from foreframe.training.losses import summed_loss
from tests.models.swinunet3d.test_forecaster import PerCell, fit, grid, waves
from tests.reading.grids.traffic4cast.simulated_city import write_city
from tests.samples import numbers, quick, table

SMALL = {"dim": 8, "heads": (2,), "depths": (2,), "patch": (1,), "window": (6,)}


@pytest.mark.parametrize(("source", "unit"), [("code", 255), ("paper", 1)])
def test_trained_weights_are_saved_backtested_and_submitted_as_they_are(tmp_path, source, unit):
    city = write_city(tmp_path, days=4)
    network = SwinUNet3D(SwinUNet3DConfig(**SMALL, source=source, static_layers=9))
    before, data = deepcopy(network).eval(), ff.read(city)
    earlier = sorted(city.glob("training/*"))[:3]
    options = {"leads": ff.traffic4cast.LEADS, "settings": {"road_mask": False}}
    ff.fit(earlier, network=network, steps=0, out=tmp_path / "m", **options)
    model = ff.load(tmp_path / "m")
    inputs = data.window(len(data), range(-12, 0)), data.runs[0].static
    expected = unit * before(*(torch.tensor(each[None] / unit).float() for each in inputs))[0]
    found = model.forecast(data, bounds=(None, None)).mean
    np.testing.assert_allclose(found, expected.detach(), atol=1e-4 * unit)
    assert model.history.empty
    scores = ff.backtest(data, None, [model, "last"], leads=model.leads, windows=1).scores
    assert np.isfinite(scores.rmse).all()
    ff.traffic4cast.submit(tmp_path / "m", city, tmp_path / "out.zip")
    assert np.isfinite(ff.traffic4cast.score(tmp_path / "out.zip", tmp_path / "truth").mse).all()


def test_offset_and_unit_say_how_the_network_saw_its_data():
    network, frames, offset = PerCell(), waves(), np.array([100, 90])
    model = fit(grid(frames), steps=0, network=network, offset=(100, 90), unit=50)
    scaled = network(torch.tensor((frames[None, -4:] - offset) / 50).float())[0].detach().numpy()
    found = model.forecast(grid(frames), bounds=(None, None)).mean
    np.testing.assert_allclose(found, scaled * 50 + offset, atol=1e-3)


def test_a_trained_step_network_is_taken_as_it_is():
    network = ff.nn.build("lstm", features=1)
    before = deepcopy(network.state_dict())
    model = ff.fit(table(), 3, network=network, steps=0, settings={"calendar": "off"})
    torch.testing.assert_close(network.state_dict(), before, rtol=0, atol=0)
    assert (np.diff(numbers(model.forecast(table()))[..., 1:]) > 0).all()


@pytest.mark.parametrize(
    ("network", "settings", "message"),
    [
        (None, {}, "steps=0 is for a network of your own"),
        (PerCell(leads=3), {}, "must give"),
        (PerCell(), {"unit": (1, 2, 3)}, "one number, or 2 of them"),
        (SwinUNet3D(SwinUNet3DConfig(**SMALL, context=4)), {}, "has leads=6, and this fit needs"),
    ],
)
@pytest.mark.parametrize("frames", [4, 120])
def test_weights_that_do_not_suit_the_data_are_refused(network, settings, message, frames):
    with pytest.raises(ff.InputError, match=message):
        fit(grid(waves(frames)), steps=0, network=network, **settings)


def upper_decile(forecast, truth):
    return (truth - forecast) * (0.9 - (truth < forecast).float())


@pytest.mark.parametrize(
    ("loss", "best"), [("squared", 1), ("absolute", np.log(2)), (upper_decile, np.log(10))]
)
def test_the_loss_decides_what_is_forecast(loss, best):
    data = grid(np.random.default_rng(0).exponential(size=(200, 6, 5, 1)))
    model = fit(data, steps=100, network=PerCell(), learning_rate=0.05, batch=8, loss=loss)
    assert model.forecast(data).mean.mean() == pytest.approx(best, rel=0.1)


def test_a_step_model_trains_on_a_supplied_loss_and_is_saved_without_it(tmp_path):
    def forecast(loss):
        settings = quick("lstm")["settings"] | {"loss": loss}
        ff.fit(table(), 3, "lstm", steps=3, settings=settings, out=tmp_path / "m")
        return numbers(ff.load(tmp_path / "m").forecast(table()))

    np.testing.assert_array_equal(forecast(torch.nn.MSELoss()), forecast("squared"))
    assert np.abs(forecast(upper_decile) - forecast("squared")).max() > 0.01


@pytest.mark.parametrize("loss", ["absolute", torch.nn.L1Loss(), torch.nn.L1Loss(reduction="none")])
def test_gaps_add_nothing_to_a_loss(loss):
    total, count = summed_loss(loss, torch.tensor([1.0, 5, 2]), torch.tensor([2, torch.nan, 5]))
    assert (total.item(), count.item()) == (pytest.approx(4), 2)


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        ("mse", "squared, absolute, huber or a function"),
        (lambda forecast, truth: (forecast - truth).mean(0), "one number or of shape"),
    ],
)
def test_a_loss_that_cannot_be_used_is_named(loss, message):
    with pytest.raises(ff.InputError, match=message):
        fit(grid(waves()), loss=loss)
