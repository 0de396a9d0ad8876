"""A ReLU feed-forward layer far wider than its tokens, such as 7 to 2,048 and back, on a CPU.

Its hidden values take more time to store than to compute. So they are made a few tokens at a time
in one buffer that stays in cache, and made again for the gradient.
"""

import math
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_LANE_VALUES = 2**17
_LEAST_RATIO = 32  # of hidden to token width


def suits(tokens: Tensor, up: nn.Linear) -> bool:
    """Whether `feed_forward` is the quicker way here."""
    plain = tokens.is_cpu and not (
        torch.is_autocast_enabled("cpu") or torch.compiler.is_compiling()
    )
    return plain and up.out_features >= _LEAST_RATIO * up.in_features


def feed_forward(tokens: Tensor, up: nn.Linear, down: nn.Linear) -> Tensor:
    """`down(relu(up(tokens)))`."""
    # A last input of one carries the bias.
    inputs = F.pad(tokens, (0, 1), value=1.0).flatten(0, -2)
    outputs = _Wide.apply(inputs, torch.cat([up.weight, up.bias[:, None]], 1), down.weight)
    return outputs.reshape(tokens.shape) + down.bias


def _parts(rows: Tensor, hidden: int) -> Tensor:
    """(tokens, width) as (parts, lanes, width, size), padded with zeros.

    Each thread keeps to one lane through all the operations, so no cache line changes cores.
    """
    lanes = torch.get_num_threads()
    parts = max(1, math.ceil(len(rows) * hidden / (lanes * _LANE_VALUES)))
    return _dealt(rows, parts, lanes, max(1, math.ceil(len(rows) / (parts * lanes))))


def _dealt(rows: Tensor, parts: int, lanes: int, size: int) -> Tensor:
    padded = F.pad(rows, (0, 0, 0, parts * lanes * size - len(rows)))
    return padded.reshape(parts, lanes, size, -1).mT.contiguous()


def _rows(parts: list[Tensor], tokens: int) -> Tensor:
    """The inverse of `_parts`."""
    return torch.stack(parts).mT.flatten(0, 2)[:tokens]


def _hidden(parts: Tensor, up: Tensor) -> Iterator[Tensor]:
    """Each part's (lanes, hidden, size) activations; the next part overwrites them."""
    _, lanes, _, size = parts.shape
    buffer, up = parts.new_empty(lanes, len(up), size), up.expand(lanes, -1, -1)
    return (torch.bmm(up, part, out=buffer).relu_() for part in parts)


class _Wide(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *tensors: Tensor) -> Tensor:
        inputs, up, down = tensors
        parts = _parts(inputs, len(up))
        ctx.save_for_backward(parts, up, down)
        down = down.expand(parts.shape[1], -1, -1)
        return _rows([torch.bmm(down, hidden) for hidden in _hidden(parts, up)], len(inputs))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        parts, up, down = ctx.saved_tensors
        count, lanes, _, size = parts.shape
        tokens, outers = len(gradients[0]), _dealt(gradients[0], count, lanes, size)
        up_back, down_back = (one.T.contiguous().expand(lanes, -1, -1) for one in (up, down))
        for_up, for_down = up.new_zeros(up_back.shape), down.new_zeros(lanes, *down.shape)
        inner, for_inputs = up.new_empty(lanes, len(up), size), []
        for part, outer, hidden in zip(parts, outers, _hidden(parts, up), strict=True):
            for_down.baddbmm_(outer, hidden.mT)
            torch.bmm(down_back, outer, out=inner).mul_(hidden.sign_())
            for_up.baddbmm_(part, inner.mT)
            for_inputs.append(torch.bmm(up_back, inner))
        return _rows(for_inputs, tokens), for_up.sum(0).T, for_down.sum(0)
