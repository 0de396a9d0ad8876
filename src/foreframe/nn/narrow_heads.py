"""Window attention for training on a CPU, where each head has only a few features.

Rows of a dozen numbers are too short for the processor's vectors. So tensors here have the tokens
last, and the weights of a window are (keys, queries). The heads take turns, so that one head's
weights stay in cache. As in FlashAttention (Dao et al. 2022), it is the outputs that are divided
by the weights' sum, and the backward pass computes the weights again instead of keeping them.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from foreframe.nn.kernels import on_eager_cpu

_MOST_FEATURES = 32  # in a head
_FEWEST_WEIGHTS = 2**16  # of one head; fewer do not repay the loop over the heads
_LOG2_E = math.log2(math.e)
_NEGLIGIBLE = -64.0  # a weight of 2 ** -64, beside one of 1


def suits(tokens: Tensor, bias: Tensor) -> bool:
    """Whether `attend` is the quicker way for (batch, tokens, width) and (heads, area, area)."""
    if not (on_eager_cpu(tokens) and (tokens.requires_grad or bias.requires_grad)):
        return False
    (batch, count, width), (heads, area, _) = tokens.shape, bias.shape
    return area > 1 and width <= heads * _MOST_FEATURES and batch * count * area >= _FEWEST_WEIGHTS


def attend(qkv: Tensor, bias: Tensor, mask: Tensor | None) -> Tensor:
    """(3 * width, tokens) to (width, tokens). The rest is as in `attention.attend`."""
    heads, area, _ = bias.shape
    by_head = qkv.view(3, heads, -1, qkv.shape[1] // area, area)
    # Logits are taken to the base 2, whose powers cost half the time of `exp`.
    bias = (bias.mT * _LOG2_E).to(qkv.dtype).contiguous()
    mask = None if mask is None else (mask[:, 0].mT * _LOG2_E).to(qkv.dtype).contiguous()
    with torch.autocast("cpu", enabled=False):
        mixed: Tensor = _HeadByHead.apply(by_head, bias, mask)
    return mixed.view(-1, qkv.shape[1])


class _HeadByHead(torch.autograd.Function):
    """(3, heads, features, windows, area) to (heads, features, windows, area)."""

    @staticmethod
    def forward(ctx: Any, qkv: Tensor, bias: Tensor, mask: Tensor | None) -> Tensor:
        _, heads, _, windows, area = qkv.shape
        mixed, weights = torch.empty_like(qkv[0]), qkv.new_empty(windows, area, area)
        largest, total = qkv.new_empty(2, heads, windows, 1, area)
        for head in range(heads):
            query, key, value = qkv[:, head].transpose(1, 2)
            _logits(query, key, bias[head], mask, out=weights)
            _exponentiate(weights, torch.amax(weights, 1, True, out=largest[head]), mask)
            torch.sum(weights, 1, True, out=total[head])
            torch.div(value @ weights, total[head], out=mixed[head].transpose(0, 1))
        ctx.save_for_backward(qkv, bias, mask, mixed, largest, total)
        return mixed

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, of_mixed: Tensor) -> tuple[Tensor, Tensor, None]:
        qkv, bias, mask, mixed, largest, total = ctx.saved_tensors
        features, windows, area = qkv.shape[2:]
        of_qkv, of_bias = torch.empty_like(qkv), torch.empty_like(bias)
        weights, of_logits = qkv.new_empty(2, windows, area, area)
        with torch.autocast("cpu", enabled=False):
            for head, of_output in enumerate(of_mixed.contiguous().transpose(1, 2)):
                query, key, value = qkv[:, head].transpose(1, 2)
                of_query, of_key, of_value = of_qkv[:, head].transpose(1, 2)
                _logits(query, key, bias[head], mask, out=weights)
                _exponentiate(weights, largest[head], mask)
                of_product = of_output / total[head]
                # Through the softmax: each weight's gradient, less their weighted mean.
                mean = (of_product * mixed[head].transpose(0, 1)).sum(1, keepdim=True)
                torch.bmm(value.mT, of_product, out=of_logits).sub_(mean).mul_(weights)
                torch.mul(key @ of_logits, features**-0.5, out=of_query)
                torch.mul(query @ of_logits.mT, features**-0.5, out=of_key)
                of_value.copy_(of_product @ weights.mT)
                torch.sum(of_logits, 0, out=of_bias[head])
        return of_qkv, of_bias / _LOG2_E, None


def _logits(query: Tensor, key: Tensor, bias: Tensor, mask: Tensor | None, out: Tensor) -> None:
    torch.baddbmm(bias, key.mT, query, alpha=_LOG2_E * query.shape[1] ** -0.5, out=out)
    if mask is not None:
        out.view(-1, *mask.shape).add_(mask)


def _exponentiate(logits: Tensor, largest: Tensor, mask: Tensor | None) -> None:
    logits.sub_(largest)
    if mask is not None:  # masked weights would be subnormal numbers, which multiply slowly
        F.threshold(logits, _NEGLIGIBLE, -math.inf, inplace=True)
    logits.exp2_()
