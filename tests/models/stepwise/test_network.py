import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import foreframe as ff
from foreframe.models.stepwise.network import Uncached, roll_out
from foreframe.models.stepwise.task import coin_flips, sampled_predictions
from foreframe.nn.chunked_feed_forward import feed_forward
from foreframe.training.devices import seeded
from tests.models.stepwise.plain_stepwise import PlainTransformer, plain_sampled_predictions

NETWORKS = {
    "default": ("stepwise", {"season": 4, "targets": 2}),
    "article": ("stepwise", {"recipe": "article"}),
    "lstm": ("lstm", {"targets": 2}),
}
every_network = pytest.mark.parametrize("which", NETWORKS)


def example(which, steps, seed=0):
    name, settings = NETWORKS[which]
    with seeded(seed):
        network = ff.nn.build(name, **settings).double()
        values = torch.randn(3, steps, network.config.targets).double()
        return network, values, torch.randn(3, steps, 6).double(), torch.rand(3, steps)


@every_network
@given(steps=st.integers(1, 20), chance=st.sampled_from([0, 0.5, 0.9]), true=st.integers(1, 9))
def test_the_cached_rollout_equals_recomputing_the_prefix(which, steps, chance, true):
    network, values, features, draws = example(which, steps)
    fed = coin_flips(draws, chance, true)
    cached = roll_out(network, values, features, fed)
    torch.testing.assert_close(cached, roll_out(Uncached(network), values, features, fed))
    assert torch.equal((cached != values).any(-1), fed)


@every_network
@pytest.mark.parametrize("chance", [0, 0.5, 1])
def test_two_passes_give_the_loss_and_gradients_of_the_step_by_step_loop(which, chance):
    network, values, features, draws = example(which, 16)
    fed = coin_flips(draws[:, 1:], chance, 5)
    _, fast = sampled_predictions(network, {"values": values, "features": features}, fed)
    plain = plain_sampled_predictions(network, values[:, :-1], features[:, :-1], fed)
    losses = [(predicted - values[:, 1:]).square().mean() for predicted in (fast, plain)]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(one, network.parameters()) for one in losses))


@every_network
@pytest.mark.parametrize("position", [0, 4, 10])
def test_no_position_sees_a_later_one(which, position):
    network, values, features, _ = example(which, 12)
    inputs = values.requires_grad_(), features.requires_grad_()
    for gradient in torch.autograd.grad(network(*inputs)[:, position].sum(), inputs):
        reach = gradient.abs().sum((0, 2))
        assert reach[position + 1 :].sum() == 0
        assert reach[: position + 1].min() > 0


def test_the_articles_size_is_torchs_own_encoder_under_a_causal_mask():
    network, values, features, _ = example("article", 48)
    plain = PlainTransformer().double()
    names = {
        "blocks.": "blocks.layers.",
        "attention.qkv.": "self_attn.in_proj_",
        "attention.project": "self_attn.out_proj",
        "feed_forward.0": "linear1",
        "feed_forward.2": "linear2",
        "attention_norm": "norm1",
        "feed_forward_norm": "norm2",
    }
    state = network.state_dict()
    for ours, theirs in names.items():
        state = {name.replace(ours, theirs): value for name, value in state.items()}
    plain.load_state_dict(state)
    torch.testing.assert_close(network(values, features), plain(values, features))


@pytest.mark.parametrize("lanes", [1, 3])
@pytest.mark.parametrize("steps", [1, 5, 150])
def test_the_wide_feed_forward_equals_the_plain_one(monkeypatch, lanes, steps):
    monkeypatch.setattr(torch, "get_num_threads", lambda: lanes)
    network, values, features, _ = example("article", steps)
    layers, tokens = network.blocks[0].feed_forward, torch.cat([values, features], -1)
    wanted = [tokens.requires_grad_(), *layers.parameters()]
    outputs = feed_forward(tokens, layers[0], layers[2]), layers(tokens)
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(one.sin().sum(), wanted) for one in outputs))


def test_the_attention_shown_is_the_attention_used():
    network, values, features, _ = example("default", 9)
    block, tokens = network.blocks[0], network.embed(torch.cat([values, features], -1))
    used = []
    block.attention.project.register_forward_pre_hook(lambda _, inputs: used.append(inputs[0]))
    paid = network.attention(values, features)[0]
    value = block.attention.qkv(block.attention_norm(tokens))[..., 64:].unflatten(-1, (4, 8))
    torch.testing.assert_close((paid @ value.transpose(1, 2)).transpose(1, 2).flatten(2), used[0])


@every_network
def test_it_runs_in_bfloat16(which):
    network, values, features, _ = example(which, 12)
    exact = network(values, features)
    with torch.autocast("cpu", torch.bfloat16):
        mixed = network.float()(values.float(), features.float())
    cast = network.bfloat16()(values.bfloat16(), features.bfloat16())
    for rough in (mixed, cast):
        torch.testing.assert_close(rough.double(), exact, atol=0.15, rtol=0)


def test_every_attention_mask_starts_at_an_address_that_cuda_accepts(monkeypatch):
    attend, addresses = torch.nn.functional.scaled_dot_product_attention, []

    def recorded(query, key, value, mask=None, **options):
        addresses.append(mask.data_ptr())
        return attend(query, key, value, mask, **options)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", recorded)
    network, values, features, draws = example("default", 20)
    roll_out(network.float(), values.float(), features.float(), coin_flips(draws, 0.3, 5))
    assert len(addresses) > 20
    assert {address % 16 for address in addresses} == {0}
