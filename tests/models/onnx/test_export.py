import io
import json
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from scipy.ndimage import gaussian_filter

import foreframe as ff
from foreframe.core.quantiles import KNOTS
from foreframe.models.onnx import writing
from foreframe.models.onnx.verbs import _graph
from foreframe.models.swin.export import SwinGraph
from tests.models.swin.scenes import tides
from tests.samples import HORIZON, fitted, maps, numbers, quick, table

EXAMPLE = Path(__file__).parents[3] / "examples" / "onnx_forecast.py"
on_one_worker = pytest.mark.xdist_group("export")


def run_file(path, inputs):
    """(..., 1 + levels), like `numbers`."""
    forecast, quantiles = onnxruntime.InferenceSession(path).run(None, inputs)
    return np.concatenate([forecast[..., None], quantiles], axis=-1)


@pytest.fixture(scope="module")
def bundled_file(tmp_path_factory):
    ff.export("decoder", path := tmp_path_factory.mktemp("export") / "decoder.onnx")
    return path


@on_one_worker
@pytest.mark.parametrize(("lengths", "horizon"), [((700,), 1), ((200, 160, 3), 60)])
def test_the_decoder_takes_raw_values_at_any_batch_context_and_horizon(
    bundled_file, lengths, horizon
):
    data = table(lengths).drop(index=[20, 21]).assign(y=lambda rows: rows.y + 1e9)
    found = run_file(bundled_file, ff.export_inputs("decoder", data, horizon))
    expected = numbers(ff.forecast(data, horizon, quantiles=KNOTS))[:, :, 0]
    np.testing.assert_allclose(found, expected, rtol=0, atol=4e-4)


@on_one_worker
def test_counts_stay_above_zero_as_in_the_library(bundled_file):
    data = table((300,)).assign(y=np.arange(302, 2, -1))
    inputs = ff.export_inputs("decoder", data, 12)
    assert run_file(bundled_file, inputs).min() == 0
    assert run_file(bundled_file, inputs | {"values": inputs["values"] + 1e-3}).min() < 0


def falling():
    """Whole numbers that near zero: a temperature, and a count with the same readings."""
    values, times = np.arange(302, 2, -1) // 3, pd.date_range("2024-01-01", periods=300, freq="h")
    return pd.DataFrame({"time": times, "temperature": values, "stock": values})


@on_one_worker
def test_a_temperature_in_whole_degrees_may_freeze_as_in_the_library(bundled_file):
    found = run_file(bundled_file, ff.export_inputs("decoder", falling(), 24))
    expected = numbers(ff.forecast(falling(), 24, quantiles=KNOTS))
    assert found[0, -1, 0] < 0 == found[1].min()
    np.testing.assert_allclose(found[0], expected[0, :, 0], rtol=0, atol=1e-2)


def test_signed_is_given_only_where_the_graph_would_floor_and_the_library_would_not():
    data, graph = falling(), _graph(None, ())
    inputs = writing._tensors(ff.export_inputs("decoder", data, 24))
    assert inputs["signed"].tolist() == [[1] * 24, [0] * 24]
    assert graph(inputs)[0][0, -1] < 0
    del inputs["signed"]
    assert graph(inputs)[1].min() == 0
    tenths = data.assign(temperature=data.temperature + 0.1)
    assert "signed" not in ff.export_inputs("decoder", tenths, 24)


@on_one_worker
def test_the_file_describes_each_input_and_holds_no_local_path(bundled_file, capfd):
    session = onnxruntime.InferenceSession(bundled_file)
    assert capfd.readouterr().err == ""
    facts = {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}
    assert list(facts["inputs"]) == [one.name for one in session.get_inputs()]
    assert facts["levels"] == list(KNOTS)
    assert str(Path(ff.__file__).parent).encode() not in bundled_file.read_bytes()


@on_one_worker
def test_the_example_needs_only_numpy_and_onnx_runtime(bundled_file, tmp_path):
    data = table((500,))[["ds", "y"]].drop(index=[400, 401])
    data.to_csv(tmp_path / "one.csv", index=False)
    barred = ["foreframe", "torch", "pandas", "onnx", "scipy"]
    script = (
        f"import runpy, sys; sys.modules.update(dict.fromkeys({barred})); del sys.argv[0];"
        "runpy.run_path(sys.argv[0], run_name='__main__')"
    )
    command = [sys.executable, "-c", script, EXAMPLE, bundled_file, tmp_path / "one.csv", "90"]
    found = pd.read_csv(io.BytesIO(subprocess.check_output(command)), parse_dates=["time"])
    found["time"] = found.time.dt.as_unit("us")  # pandas 2 parses to nanoseconds
    expected = ff.forecast(data, 90).to_pandas()[found.columns]
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=4e-4)


def with_gaps_and_a_layer(level):
    data = maps() + level
    data[-1, 0, 0] = data[-12:-9, 1, 1] = data[:, 2, 2] = np.nan
    return data.to_dataset().assign(height=(("y", "x"), np.arange(30.0).reshape(6, 5)))


def test_the_graph_of_swin_gives_the_librarys_numbers():
    """Tracing it is slow, so only the moving map below is written as a file."""
    data = with_gaps_and_a_layer(1e9)
    model = ff.fit(data, HORIZON, variable="flow", static="height", **quick("swin"))
    inputs = {k: torch.tensor(v) for k, v in ff.export_inputs(model, data).items()}
    with torch.no_grad():
        mean, quantiles = SwinGraph(model.forecaster, (6, 5))(inputs)
    expected = model.forecast(data)
    np.testing.assert_allclose(mean[0], expected.mean, rtol=0, atol=1e-3)
    np.testing.assert_allclose(quantiles[0], expected.quantiles, rtol=0, atol=1e-3)


def test_a_map_with_a_cycle_takes_its_patterns_as_an_input():
    model = ff.fit(data := tides(), 2, **quick("swin"))
    model.forecaster.network.pattern_share.fill_(0.5)
    inputs, graph = ff.export_inputs(model, data), SwinGraph(model.forecaster, (5, 6))
    assert inputs.keys() == graph.simulated(2, np.random.default_rng(0)).keys()
    assert np.abs(inputs["patterns"]).max() > 0.01
    mean, quantiles = graph(writing._tensors(inputs))
    expected = model.forecast(data)
    np.testing.assert_allclose(mean[0], expected.mean, rtol=0, atol=1e-3)
    np.testing.assert_allclose(quantiles[0], expected.quantiles, rtol=0, atol=1e-3)


@pytest.mark.parametrize(("name", "level"), [("swinunet3d", 1e9), ("swinunet3d-2021", 0)])
def test_a_model_of_maps_gives_the_librarys_numbers(name, level, tmp_path):
    data, arguments = with_gaps_and_a_layer(level), quick(name)
    # One stage is quicker to trace.
    arguments["settings"] = {"dim": 8, "depths": 1, "heads": 2, "neck_depth": 0}
    model = ff.fit(data, HORIZON, name, variable="flow", static="height", **arguments)
    ff.export(model, tmp_path / "maps.onnx")
    inputs = {k: np.repeat(v, 5, axis=0) for k, v in ff.export_inputs(model, data).items()}
    found = run_file(tmp_path / "maps.onnx", inputs)
    np.testing.assert_allclose(found[4], numbers(model.forecast(data)), rtol=0, atol=1e-3)


def test_a_moving_map_takes_its_motion_as_an_input(tmp_path):
    time, y, x = np.ogrid[:40, :25, :30]
    texture = gaussian_filter(np.random.default_rng(0).normal(size=(25, 120)), 2)
    data = 100 * texture[y, x + 2 * time]
    model = ff.fit(data, 2, steps=2, settings={"depths": 1, "grain": 2})
    ff.export(model, tmp_path / "moving.onnx")
    inputs = ff.export_inputs(model, data)
    assert "shifts" in inputs
    found = run_file(tmp_path / "moving.onnx", inputs)[0]
    np.testing.assert_allclose(found, numbers(model.forecast(data)), rtol=0, atol=1e-3)


def test_the_graph_of_a_decoder_with_covariates_gives_the_librarys_numbers():
    data = table((400,)).assign(offer=np.random.default_rng(0).integers(2, size=400))
    data = data.assign(y=(data.y + 20 * data.offer).where(data.index < 400 - HORIZON))
    model = ff.fit(data, HORIZON, future="offer", steps=2)
    inputs, graph = ff.export_inputs(model, data), _graph(model, ())
    assert (
        {"extras", "effects"}
        <= inputs.keys()
        == graph.simulated(2, np.random.default_rng(0)).keys() - {"signed"}
    )
    expected = numbers(model.forecast(data, quantiles=KNOTS))[:, :, 0, 1:]
    np.testing.assert_allclose(graph(writing._tensors(inputs))[1], expected, rtol=0, atol=1e-3)


def test_the_graph_of_a_model_with_no_measured_errors_gives_the_librarys_numbers():
    model = deepcopy(fitted("grid", "swinunet3d"))
    model.forecaster.intervals = None
    _, quantiles = _graph(model, (6, 5))(writing._tensors(ff.export_inputs(model, maps())))
    np.testing.assert_allclose(quantiles[0], model.forecast(maps()).quantiles, rtol=0, atol=1e-3)


@on_one_worker
def test_a_file_that_disagrees_with_pytorch_is_refused(bundled_file):
    graph = _graph(None, ())
    inputs = [graph.simulated(1, np.random.default_rng(0))]
    writing._check(graph, bundled_file.read_bytes(), inputs)
    graph.register_forward_hook(lambda _, __, outputs: (outputs[0], outputs[1] + 0.002))
    with pytest.raises(ff.InputError, match="quantiles differs"):
        writing._check(graph, bundled_file.read_bytes(), inputs)


@pytest.mark.parametrize(
    ("model", "path", "size", "message"),
    [
        ("lstm", "m.onnx", None, '"lstm" cannot be exported'),
        (("series", "seasonal"), "m.onnx", None, '"seasonal" cannot be exported'),
        ("swin", "m.onnx", None, "until it is fitted"),
        ("decoder", "m.txt", None, "end its name in .onnx"),
        ("decoder", "m.onnx", (4, 4), "for models of maps"),
        (("grid", "swin"), "m.onnx", (4, 0), "rows and columns"),
    ],
)
def test_what_cannot_be_exported_is_named(model, path, size, message, tmp_path):
    with pytest.raises(ff.InputError, match=message):
        ff.export(model if isinstance(model, str) else fitted(*model), tmp_path / path, size=size)
    assert not list(tmp_path.iterdir())
