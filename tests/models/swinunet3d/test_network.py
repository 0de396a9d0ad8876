from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from foreframe import InputError
from foreframe.nn import blocks, build, kernels, narrow_heads
from foreframe.nn.windows import _layout
from tests.models.swinunet3d import plain_swin

NAMES = ["swinunet3d", "swinunet3d-2021"]
SMALL = {"dim": 8, "heads": 2, "depths": (2, 2), "patch": 2, "window": 4, "context": 3}


def small(name="swinunet3d", **changes):
    """Every weight is random, so that no bias or norm can hide behind its neutral start."""
    torch.manual_seed(0)
    network = build(name, **{**SMALL, "leads": 2, "channels": 2, **changes}).eval()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.1)
    return network


def frames(batch=2, rows=21, columns=18):
    return torch.rand(batch, 3, rows, columns, 2)


@pytest.fixture(params=[False, True], ids=["MKL", "oneDNN"])
def _each_library(request, monkeypatch):
    """Small layers take the routes of large ones, with AVX-512 and without."""
    monkeypatch.setattr(kernels, "_ONEDNN_FROM", 0)
    if request.param and not torch.backends.mkldnn.is_available():
        pytest.skip("this build of torch has no oneDNN")
    monkeypatch.setattr(kernels, "_USES_ONEDNN", request.param)


def gradients(network, output):
    loss = (output * torch.linspace(-1, 2, output.numel()).view(output.shape)).sum()
    return torch.autograd.grad(loss, list(network.parameters()))


@pytest.mark.parametrize(
    ("dim", "merge", "mixing", "count"),
    [
        (192, "both", True, 141_848_694),
        (192, "concat", False, 141_830_070),
        (192, "add", True, 135_578_934),
        (192, "add", False, 135_560_310),
        (96, "concat", True, 35_564_022),
        (96, "both", False, 35_545_398),
        (96, "add", True, 33_995_862),
        (96, "add", False, 33_977_238),
    ],
)
def test_parameter_counts_are_the_authors(dim, merge, mixing, count):
    with torch.device("meta"):
        network = build("swinunet3d-2021", dim=dim, merge=merge, feature_mixing=mixing)
    assert sum(parameter.numel() for parameter in network.parameters()) == count
    assert not list(network.buffers())


def test_the_two_names_differ_as_the_paper_and_the_code_do():
    with torch.device("meta"):
        paper, code = (build(name) for name in NAMES)
    assert (paper.config.shifts, code.config.shifts) == ((0, 2, 2), (0, 4, 4))
    assert (paper.config.mask_padding, code.config.mask_padding) == (True, False)
    assert isinstance(paper.mixing.mix, torch.nn.Linear)
    assert isinstance(paper.embedding.finish, torch.nn.Linear)
    assert isinstance(code.embedding.finish, torch.nn.LayerNorm)
    rates = [rate for stage in code.unet.encoder for rate in stage.drop_rates]
    assert rates == pytest.approx(torch.linspace(0, 0.2, 16).tolist())


@st.composite
def configurations(draw):
    window = tuple(draw(st.integers(1, most)) for most in (3, 5, 5))
    return {
        "name": draw(st.sampled_from(NAMES)),
        "window": window,
        "shift": tuple(draw(st.integers(0, size - 1)) for size in window),
        "patch": tuple(draw(st.integers(1, most)) for most in (2, 3, 3)),
        "merge": draw(st.sampled_from(["concat", "add", "both"])),
        "depth_axis": draw(st.sampled_from(["channels", "time"])),
        "feature_mixing": draw(st.booleans()),
        "outputs": draw(st.sampled_from([None, (1,), (2, 0)])),
        "static_layers": draw(st.sampled_from([0, 2])),
        "channels": 3,
    }


@settings(max_examples=60)
@given(configurations(), st.integers(1, 23), st.integers(1, 23), st.sampled_from([40, 10**6]))
def test_outputs_and_gradients_equal_the_plain_version(changes, rows, columns, piece):
    network = small(**changes).double()
    inputs = [torch.rand(2, 3, rows, columns, 3).double()]
    if changes["static_layers"]:
        inputs.append(torch.rand(2, rows, columns, 2).double())
    plain = plain_swin.forward(network, *inputs)
    with (
        patch.multiple(blocks, _PIECE_VALUES=1, _FEWEST_TOKENS=piece),
        patch.object(narrow_heads, "_FEWEST_WEIGHTS", piece),
        patch.object(kernels, "_BAND_VALUES", 30 * piece),
    ):
        fast = network(*inputs)
        with torch.no_grad():
            torch.testing.assert_close(network(*inputs), plain)
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(gradients(network, fast), gradients(network, plain))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("size", [(1, 1), (1, 37), (33, 18)])
@pytest.mark.usefixtures("_each_library")
def test_inference_kernels_equal_the_plain_version(name, size):
    network, x = small(name), frames(2, *size)
    with torch.inference_mode():
        fast = network(x)
    torch.testing.assert_close(fast, plain_swin.forward(network, x), atol=1e-5, rtol=0)


@pytest.mark.parametrize("gradient", [False, True])
@pytest.mark.usefixtures("_each_library")
def test_bfloat16_stays_close_under_autocast_and_as_weights(gradient):
    network, x = small(), frames()
    exact = network(x)
    with torch.set_grad_enabled(gradient):
        with torch.autocast("cpu", torch.bfloat16):
            mixed = network(x)
        halved = network.to(torch.bfloat16)(x.bfloat16())
    assert (mixed.dtype, halved.dtype) == (torch.float32, torch.bfloat16)
    for output in (mixed, halved):
        assert 0 < (output - exact).norm() < 0.03 * exact.norm()


def test_a_forecast_under_autocast_is_closer_than_a_training_pass():
    network, x = small(), frames()
    exact = network(x)
    with torch.autocast("cpu", torch.bfloat16):
        learning, forecast = network(x), torch.no_grad()(network)(x)
    assert (forecast - exact).norm() < 0.7 * (learning - exact).norm()


def test_recomputed_branches_have_the_plain_gradients_under_autocast(monkeypatch):
    monkeypatch.setattr(narrow_heads, "_FEWEST_WEIGHTS", 0)
    network, x = small(checkpointing=True), frames()
    with torch.autocast("cpu", torch.bfloat16):
        output = network(x)
    plain = gradients(network, plain_swin.forward(network, x))
    for ours, theirs in zip(gradients(network, output), plain, strict=True):
        assert (ours - theirs).norm() < 0.15 * theirs.norm()


@pytest.mark.usefixtures("_each_library")
def test_a_forecast_leaves_nothing_behind_that_training_trips_on():
    _layout.cache_clear()
    network, x = small(), frames()
    with torch.inference_mode():
        before = network(x)
    network(x).square().mean().backward()
    for parameter in network.parameters():
        parameter.data = parameter.data - parameter.grad  # bumps no version counter
    with torch.inference_mode():
        after = network(x)
    assert not torch.allclose(before, after, atol=1e-2)
    torch.testing.assert_close(after, plain_swin.forward(network, x))


@pytest.mark.usefixtures("_each_library")
def test_hooks_on_linear_layers_fire_during_inference():
    network, seen = small(), []
    network.unet.down[0].project.register_forward_hook(lambda *call: seen.append(call[2].shape))
    with torch.no_grad():
        network(frames())
    assert seen == [(2, 2, 6, 5, 16)]


def test_stochastic_depth_drops_whole_samples_and_keeps_the_mean():
    torch.manual_seed(0)
    stage = blocks.SwinStage(4, 1, [0.5], window=(1, 2, 2), shift=(0, 0, 0))
    torch.nn.init.zeros_(stage.blocks[0].feed_forward.project.weight)
    torch.nn.init.zeros_(stage.blocks[0].feed_forward.project.bias)
    x = torch.rand(1, 3, 2, 2, 4).expand(400, -1, -1, -1, -1)
    with patch.multiple(blocks, _PIECE_VALUES=1, _FEWEST_TOKENS=700):
        change = stage(x) - x
    kept = change.flatten(1).any(1)
    assert 160 < kept.sum() < 240
    torch.testing.assert_close(change[kept], 2 * (stage.eval()(x) - x)[kept])


def test_a_dropped_branch_is_not_computed_and_its_gradient_is_zero(monkeypatch):
    def run():
        torch.manual_seed(1)
        calls.clear()
        output = network(x)
        return output, gradients(network, output), len(calls)

    network, x, calls = small(stochastic_depth=0.9).train(), frames(1), []
    for layer in network.modules():
        if isinstance(layer, blocks.WindowAttention | blocks.FeedForward):
            layer.register_forward_hook(lambda *_: calls.append(1))
    *skipping, fewer = run()
    monkeypatch.setattr(blocks, "on_eager_cpu", lambda _: False)
    *computing, every = run()
    torch.testing.assert_close(skipping, computing)
    assert fewer <= every - 2


def test_training_attention_takes_logits_far_beyond_the_range_of_exp(monkeypatch):
    monkeypatch.setattr(narrow_heads, "_FEWEST_WEIGHTS", 0)
    network, x = small().double(), frames().double()
    with torch.no_grad():
        for block in network.unet.encoder[0].blocks:
            block.attention.bias_table.mul_(10_000)
    fast, plain = network(x), plain_swin.forward(network, x)
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(gradients(network, fast), gradients(network, plain))


def test_checkpointing_gives_the_same_gradients_and_saves_less():
    def run(checkpointing):
        network, saved = small(checkpointing=checkpointing).train(), []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda tensor: (saved.append(tensor.numel()), tensor)[1], lambda tensor: tensor
        ):
            output = network(frames())
        return gradients(network, output), sum(saved)

    (kept, all_values), (recomputed, fewer_values) = run(False), run(True)
    torch.testing.assert_close(recomputed, kept)
    assert fewer_values < all_values / 3


def test_threads_share_one_network():
    network = small().requires_grad_(False)
    inputs = [frames(1, 9 + k, 30 - k) for k in range(8)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(network, inputs))
    torch.testing.assert_close(together, [network(x) for x in inputs], atol=0, rtol=0)


def test_compiles_as_one_graph_for_each_size():
    network = small(depths=(2,), neck_depth=0, decoder_depth=0)
    compiled = torch.compile(network, fullgraph=True, backend="eager")
    for x in (frames(), frames(3, 9, 11)):
        torch.testing.assert_close(compiled(x), network(x))


def test_exports_to_onnx_with_a_free_batch_size():
    runtime = pytest.importorskip("onnxruntime")
    pytest.importorskip("onnxscript")
    network = small("swinunet3d-2021", depths=(2, 1), neck_depth=0, decoder_depth=0)
    program = torch.onnx.export(
        network, (frames(),), dynamic_shapes=({0: torch.export.Dim("batch")},), verbose=False
    )
    session = runtime.InferenceSession(program.model_proto.SerializeToString())
    for x in (frames(1), frames(3)):
        (output,) = session.run(None, {"frames": x.numpy()})
        torch.testing.assert_close(torch.from_numpy(output), network(x))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"dim": 20}, "multiple of heads"),
        ({"heads": (2, 4)}, "each of the 4 stages"),
        ({"window": 4, "shift": 4}, "must be below window"),
        ({"window": (1, 2, 3, 4)}, "depth,y,x"),
        ({"window": 100}, "4096 tokens"),
        ({"patch": 0}, "from 1 to 256"),
        ({"depths": (10**9,)}, "from 0 to 64"),
        ({"outputs": 8}, "channels from 0 to 7"),
        ({"merge": "sum"}, "one of concat, add, both"),
        ({"stochastic_depth": 1}, "stochastic_depth"),
    ],
)
def test_bad_settings_are_named(changes, message):
    with pytest.raises(InputError, match=message):
        build("swinunet3d", **changes)


def test_inputs_of_another_shape_are_named():
    with pytest.raises(InputError, match=r"takes \(batch, 3, y, x, 2\)"):
        small()(torch.rand(1, 2, 8, 8, 3))
    with pytest.raises(InputError, match="0 static layers are given"):
        small(static_layers=1)(frames())
