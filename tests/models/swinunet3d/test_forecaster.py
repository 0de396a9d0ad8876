from dataclasses import replace

import numpy as np
import pytest
import torch

import foreframe as ff
from foreframe.data.clock import Clock
from foreframe.data.grid import Grid, Run
from foreframe.models.forecaster import Job
from foreframe.models.swinunet3d.footprint import training_bytes
from foreframe.models.swinunet3d.intervals import Intervals
from foreframe.models.swinunet3d.planning import plan
from foreframe.reading.grids.traffic4cast.layout import channel_names
from foreframe.training import memory
from foreframe.training.budget import Budget
from foreframe.training.lamb import Lamb

TINY = {"dim": 8, "heads": 2, "depths": "1", "neck_depth": 0, "context": 4, "patch": 2}


def grid(frames, names=None, static=None, static_names=()):
    names = names or tuple("abcdefgh"[: frames.shape[-1]])
    runs = (Run(0, len(frames), static),)
    return Grid(frames, np.arange(len(frames)), Clock(), names, runs, static_names)


def waves(frames=120, size=(6, 5), channels=2):
    """A cycle of 8 steps with a phase for each cell, within 0 to 255."""
    phase = np.random.default_rng(0).uniform(0, 7, (*size, channels))
    return 100 + 50 * np.sin(np.arange(frames)[:, None, None, None] * np.pi / 4 + phase)


def fit(data, name="swinunet3d", steps=2, leads=(1, 3), network=None, **settings):
    settings = {"context": 4, **settings} if network else TINY | settings
    return ff.fit(data, None, name, leads=leads, steps=steps, settings=settings, network=network)


def planned(data, steps=10, **settings):
    return plan(data, Job("swinunet3d", (1, 3), TINY | settings, Budget(steps=steps, device="cpu")))


class PerCell(torch.nn.Module):
    def __init__(self, leads=2):
        super().__init__()
        self.layer = torch.nn.Linear(4, leads)

    def forward(self, frames):
        return self.layer(frames.movedim(1, -1)).movedim(-1, 1)


@pytest.mark.parametrize("name", ["swinunet3d", "swinunet3d-2021"])
def test_learns_a_cycle_through_gaps(name):
    frames = waves()
    gappy = np.where(np.random.default_rng(1).random(frames.shape) < 0.05, np.nan, frames)
    gappy[:, 0, 0] = gappy[40:50] = np.nan
    model = fit(grid(gappy[:110]), name, steps=150, dim=16, batch=8, learning_rate=0.01)
    error = model.forecast(grid(frames[:110])).mean - frames[[110, 112]]
    assert np.mean(error[:, 1:] ** 2) < 0.15 * frames.var()


def test_a_fit_is_the_same_on_a_huge_level():
    plain, raised = (fit(grid(f), precision="float32") for f in (waves(), waves() / 50 + 1e9))
    found = (raised.forecast(grid(waves() / 50 + 1e9)).quantiles - 1e9) * 50
    np.testing.assert_allclose(found, plain.forecast(grid(waves())).quantiles, atol=0.01)


def test_scaling_and_batches_see_only_training_frames():
    frames = waves()
    frames[108:] = 1e6
    task, _ = planned(grid(frames), batch=500)
    np.testing.assert_allclose(task.examples.scaling.offset, frames[:108].mean((0, 1, 2)))
    assert task.batch(np.random.default_rng(0))["truth"].abs().max() < 2


def test_gaps_are_filled_in_the_input_and_left_out_of_the_loss():
    frames = waves()
    frames[:, 0] = frames[107, 1] = frames[108, 2] = np.nan
    task, _ = planned(grid(frames))
    batch = next(iter(task.validation()))  # from origin 108
    assert not batch["frames"][:, :, 0].any()
    assert batch["frames"][0, 3, 1].equal(batch["frames"][0, 2, 1])
    squares = (task.network.eval()(batch["frames"]) - batch["truth"]) ** 2
    assert task.loss(batch, 0).item() == pytest.approx(squares.nanmean().item())


def test_some_of_the_fitted_leads_can_be_asked_for_and_no_others():
    data, model = grid(waves()), fit(grid(waves()))
    found = model.forecast(data, leads=[3]).quantiles
    np.testing.assert_array_equal(found, model.forecast(data).quantiles[1:])
    with pytest.raises(ff.InputError, match="trained for leads 1,3 and cannot forecast lead 2"):
        model.forecast(data, 3)


@pytest.mark.parametrize("depth_axis", ["channels", "time"])
def test_chosen_outputs_and_static_layers_survive_saving(tmp_path, depth_axis):
    frames, static = waves(channels=3) + np.array([0, 1e3, 1e4]), np.arange(30.0).reshape(6, 5, 1)
    data = grid(frames, static=static, static_names=("height",))
    model = fit(data, outputs="c,0", depth_axis=depth_axis)
    model.save(tmp_path / "model")
    forecast = ff.load(tmp_path / "model").forecast(data)
    assert forecast.targets == ("c", "a")
    np.testing.assert_allclose(forecast.mean.mean((0, 1, 2)), [10_100, 100], atol=50)
    np.testing.assert_array_equal(forecast.quantiles, model.forecast(data).quantiles)
    other = replace(data, runs=(Run(0, len(frames), static[::-1]),))
    assert not np.allclose(model.forecast(other).mean, forecast.mean, rtol=0, atol=1e-2)


def test_an_own_network_is_trained_saved_and_loaded(tmp_path):
    data, network = grid(waves()), PerCell()
    model = fit(data, steps=150, network=network, learning_rate=0.05, batch=4)
    assert model.network is network
    np.testing.assert_allclose(model.forecast(data).mean, waves(123)[[120, 122]], atol=1)
    model.save(tmp_path / "model")
    loaded = ff.load(tmp_path / "model", network=PerCell())
    np.testing.assert_array_equal(loaded.forecast(data).mean, model.forecast(data).mean)
    with pytest.raises(ff.InputError, match=r"must give \(64, 2, 6, 5, 2\)"):
        fit(data, network=PerCell(leads=3))
    with pytest.raises(ff.InputError, match='"dim" would size'):
        fit(data, network=PerCell(), dim=8)


def test_the_published_recipe_is_one_setting():
    task, recipe = planned(grid(waves(size=(140, 130))), steps=51, recipe="published")
    (optimizer,) = recipe.optimizers(task.network)
    assert isinstance(optimizer, Lamb)
    assert optimizer.defaults.items() >= {"lr": 1e-4, "weight_decay": 1e-4}.items()
    assert (recipe.rate, recipe.plateau, recipe.clip_value, recipe.clip_norm) == (
        "plateau",
        5,
        1,
        None,
    )
    assert recipe.validations == 51 * 20 // len(task.split.training) == 10
    assert (task.per_pass, recipe.accumulate, task.size) == (1, 20, (140, 130))
    assert task.flips
    assert task.network.config.checkpointing
    records = fit(grid(waves()), steps=10, recipe="published", learning_rate=0.02).history
    assert records.validation.iloc[-1] < records.validation.iloc[0]


@pytest.mark.parametrize("headings", [None, ("NE", "SE", "SW", "NW")])
def test_flips_keep_traffic_heading_for_its_own_corner(headings):
    frames, order = np.zeros((30, 2, 2, 8)), headings or ("NE", "NW", "SE", "SW")
    for place, heading in enumerate(order):
        frames[:, "NS".index(heading[0]), "WE".index(heading[1]), 2 * place : 2 * place + 2] = 1
    data = grid(frames, channel_names(), np.arange(4.0).reshape(2, 2, 1), ("road",))
    task, _ = planned(data, flips=True, headings=headings)
    batch = task.batch(np.random.default_rng(0))
    assert len(batch["static"].unique(dim=0)) == 4
    for name in ("frames", "truth"):
        assert ((batch[name] > 0).numpy() == frames[0]).all()


def test_lamb_moves_each_tensor_by_its_share_of_its_own_norm():
    weights = [torch.tensor(values) for values in ([3.0, 4.0], [0.0, 0.0])]
    for weight in weights:
        weight.grad = torch.tensor([100.0, -0.1])
    Lamb(weights, lr=0.1, weight_decay=0.5).step()
    update = torch.tensor([1 + 0.5 * 3, -1 + 0.5 * 4])
    torch.testing.assert_close(weights[0], torch.tensor([3, 4]) - 0.1 * 5 * update / update.norm())
    torch.testing.assert_close(weights[1], torch.tensor([-0.1, 0.1]))


def test_intervals_cover_quiet_and_busy_cells_alike():
    rng = np.random.default_rng(0)
    level = rng.lognormal(size=(2, 20_000, 1, 1)).repeat(2, 2)
    truth = level + rng.normal(size=level.shape) * level * np.array([[1], [3]])
    intervals = Intervals.of(level[0], truth[0])
    forecast, later = (array[1].swapaxes(0, 1)[:, None] for array in (level, truth))
    low, high = np.moveaxis(intervals.offsets(forecast, [0, 1], (0.1, 0.9)), -1, 0) + forecast
    inside = (low <= later) & (later <= high)
    for lead in (0, 1):
        for cells in (forecast[lead] < 0.5, forecast[lead] > 3):
            assert inside[lead][cells].mean() == pytest.approx(0.8, abs=0.03)


def test_the_shortest_data_still_gives_intervals():
    data = grid(waves(frames=4))
    quantiles = fit(data).forecast(data).quantiles
    assert (np.diff(quantiles) > 0).all()


def test_the_authors_network_takes_only_bytes():
    with pytest.raises(ff.InputError, match="from 0 to 255"):
        fit(grid(waves() * 2), "swinunet3d-2021")
    with pytest.raises(ff.InputError, match="from 0 to 255"):
        fit(grid(waves()), "swinunet3d-2021").forecast(grid(waves() - 90))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"dim": 2**14, "depths": "4,4,4,4"}, "parameters needs about .* smaller dim"),
        ({"dim": 2**40}, "dim"),
        ({"context": 10**12}, "context"),
        ({"batch": 10**9, "accumulate": 1}, "higher accumulate"),
        ({"batch": 10, "accumulate": 3}, "must divide"),
        ({"channels": 3}, "follows from the data"),
        ({"outputs": "z"}, 'unknown channel "z"'),
        ({"headings": "NE,NW,SE,SW"}, "for 8 channels"),
        ({"headings": "N,E"}, "must list"),
        ({"dims": 3}, 'did you mean "dim"'),
    ],
)
def test_what_cannot_work_is_refused_before_training(settings, message):
    with pytest.raises(ff.InputError, match=message):
        fit(grid(waves()), **settings)


def test_a_map_too_large_to_forecast_is_refused(monkeypatch):
    model = fit(grid(waves()))
    monkeypatch.setattr(memory, "total_memory", lambda device: 1e6)
    with pytest.raises(ff.InputError, match="a forecast of 90 x 90 cells needs"):
        model.forecast(grid(waves(4, (90, 90))))


@pytest.mark.parametrize("checkpointing", [False, True])
def test_the_memory_estimate_is_near_what_a_pass_keeps(checkpointing):
    network = ff.nn.build("swinunet3d", dim=32, heads=2, depths=(4, 4), checkpointing=checkpointing)
    kept = {}

    def keep(tensor):
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        network(torch.rand(1, 12, 64, 64, 8))
    measured = sum(storage.nbytes() for storage in kept.values())
    assert measured <= training_bytes(network.config, (64, 64), 4) < 2.5 * measured
