import argparse
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import foreframe as ff
from tests.models.swinunet3d.authors_weights import authors_weights
from tests.reading.grids.traffic4cast.simulated_city import write_city


class AttributeDict(dict):
    """Lightning keeps its settings in such a class."""


class Copies:
    """Copies a file when it is unpickled."""

    def __init__(self, *paths):
        self.paths = tuple(map(str, paths))

    def __reduce__(self):
        return shutil.copyfile, self.paths


def imported(tmp_path, weights, **options):
    save_file(weights, tmp_path / "weights.safetensors")
    return ff.traffic4cast.import_checkpoint(tmp_path / "weights.safetensors", **options)


def test_the_output_is_the_authors(real_data, monkeypatch):
    monkeypatch.setattr("foreframe.nn.narrow_heads._FEWEST_WEIGHTS", 0)
    path = real_data / "reference/swinunet3d_small.safetensors"
    reference, model = load_file(path), ff.traffic4cast.import_checkpoint(path)
    for gradient in (False, True):
        with torch.set_grad_enabled(gradient):
            output = model.network.cpu()(reference["input"] / 255)
        torch.testing.assert_close(output, reference["output"], atol=1e-5, rtol=0)
    forecast = model.forecast(reference["input"][0].numpy(), start_time="2019-01-02", dims="tyxc")
    np.testing.assert_allclose(forecast.mean / 255, reference["output"][0], atol=1e-5)


@pytest.mark.parametrize(("mixing", "merge"), [(True, "both"), (False, "add")])
def test_sizes_and_weights_come_from_the_file(tmp_path, mixing, merge):
    weights = authors_weights(stages=3, mixing=mixing, merges=merge != "add")
    network = imported(tmp_path, weights).network.cpu()
    config = network.config
    assert (config.dim, config.depths, config.heads) == (8, (2, 3, 4), (2, 2, 2))
    assert (config.patch, config.window, config.shifts) == ((1, 2, 2), (1, 8, 8), (0, 4, 4))
    assert (config.feature_mixing, config.merge) == (mixing, merge)
    assert network.unet.up[0].project.weight.equal(
        weights["net.uplayers.2.upsample.expansion.weight"]
    )
    cells = torch.rand(1, 12, 8, 4, 6)
    kernel, bias = (weights[f"net.patch_embed.proj.{part}"] for part in ("weight", "bias"))
    tokens = torch.nn.functional.conv3d(cells, kernel, bias, stride=(1, 2, 2)).movedim(1, 4)
    embedding = network.embedding
    torch.testing.assert_close(embedding(cells.movedim(1, 4)), embedding.finish(tokens))


def test_an_imported_model_saves_and_forecasts_a_city(tmp_path):
    model, city = imported(tmp_path, authors_weights()), write_city(tmp_path, days=1)
    assert any('"both"' in note for note in model.notes)
    model.save(tmp_path / "model")
    forecast = ff.load(tmp_path / "model").forecast(city)
    assert forecast.leads == (1, 2, 3, 6, 9, 12)
    np.testing.assert_array_equal(forecast.quantiles, model.forecast(city).quantiles)
    assert (forecast.quantiles[..., 0] < forecast.quantiles[..., -1]).any()
    assert 0 <= forecast.quantiles.min() <= forecast.quantiles.max() <= 255


def test_pickled_settings_are_read_and_no_code_runs(tmp_path):
    weights, path, trace = authors_weights(), tmp_path / "epoch=36.ckpt", tmp_path / "ran"
    arguments = argparse.Namespace(merge_type="concat", folder=Path("logs"), rate=np.float64(1e-4))
    checkpoint = {
        "state_dict": weights,
        "hyper_parameters": AttributeDict(args=arguments),
        "callbacks": {AttributeDict: {"best": torch.tensor(49.7), "hook": Copies(path, trace)}},
    }
    torch.save(checkpoint, path)
    allowed = set(torch.serialization.get_safe_globals())
    model = ff.traffic4cast.import_checkpoint(path)
    assert not trace.exists()
    assert set(torch.serialization.get_safe_globals()) == allowed
    assert model.network.config.merge == "concat"
    expected = imported(tmp_path, weights, merge="concat").network.state_dict()
    torch.testing.assert_close(model.network.state_dict(), expected)


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("patch_embed.proj.weight", None, "holds no SwinUNet3D"),
        ("head.final.0.weight", None, "lacks a usable 'head.final.0.weight'"),
        ("neck.blocks.1.norm1.bias", None, "Missing key"),
        ("neck.blocks.1.norm1.bias", torch.zeros(3), "size mismatch"),
        ("neck.blocks.1.norm1.bias", torch.full((16,), torch.nan), "not all finite"),
        ("neck.gate", torch.zeros(3), "Unexpected key"),
    ],
)
def test_weights_that_do_not_fit_are_named(tmp_path, name, value, message):
    weights = {**authors_weights(), f"net.{name}": value}
    with pytest.raises(ff.InputError, match=message):
        imported(tmp_path, {key: each for key, each in weights.items() if each is not None})


def test_files_that_are_no_checkpoint_are_named(tmp_path):
    path = tmp_path / "weights.ckpt"
    with pytest.raises(ff.InputError, match="found no checkpoint"):
        ff.traffic4cast.import_checkpoint(path)
    torch.save(authors_weights(), path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(ff.InputError, match="cannot read"):
        ff.traffic4cast.import_checkpoint(path)
