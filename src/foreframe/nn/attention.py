"""Attention inside windows, by the quickest route for where it runs."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from foreframe.nn.kernels import on_eager_cpu

_RECOMPUTE_FROM = 2**20  # attention weights; more cost a CPU more to keep than to compute again


def attend(qkv: Tensor, bias: Tensor, mask: Tensor | None) -> Tensor:
    """(batch, windows, area, 3, heads, features) to (batch, windows, area, heads, features).

    `bias`, (heads, area, area), and `mask`, (windows, 1, area, area), add to the scaled logits.
    """
    batch, windows, area = qkv.shape[:3]
    by_head, bias = qkv.permute(3, 0, 1, 4, 2, 5), bias.to(qkv.dtype)
    if area == 1:
        # A token alone attends to itself. The bias stays in the graph, as every weight must for
        # training on several processes.
        return qkv[:, :, :, 2] + 0 * bias[:, 0]
    mask = None if mask is None else mask.to(qkv.dtype)
    eager, learning = on_eager_cpu(qkv), qkv.requires_grad or bias.requires_grad
    if eager and learning and batch * windows * bias.numel() >= _RECOMPUTE_FROM:
        mixed: Tensor = _Recomputed.apply(by_head, bias, mask)
    # The CPU's fused kernel has no gradient for a bias, is slow in bfloat16, and returns strides
    # that the ONNX exporter cannot follow.
    elif (eager and (learning or qkv.dtype == torch.bfloat16)) or torch.compiler.is_exporting():
        query, key, value = by_head.contiguous().unbind()
        mixed = _weights(query * query.shape[-1] ** -0.5, key, bias, mask) @ value
    else:
        mixed = _fused(by_head, bias, mask)
    return mixed.transpose(2, 3)


def _weights(scaled_query: Tensor, key: Tensor, bias: Tensor, mask: Tensor | None) -> Tensor:
    logits = (scaled_query @ key.mT).add_(bias)
    return (logits if mask is None else logits.add_(mask)).softmax(-1)


def _fused(by_head: Tensor, bias: Tensor, mask: Tensor | None) -> Tensor:
    """Fused kernels take four axes, so the windows join the batch or, with masks, the heads."""
    windows = by_head.shape[2]
    if mask is None:
        query, key, value = by_head.flatten(1, 2).unbind()
        mixed = F.scaled_dot_product_attention(query, key, value, bias[None])
        return mixed.unflatten(0, (-1, windows))
    query, key, value = by_head.flatten(2, 3).unbind()
    mixed = F.scaled_dot_product_attention(query, key, value, (bias + mask).flatten(0, 1)[None])
    return mixed.unflatten(1, (windows, -1))


class _Recomputed(torch.autograd.Function):
    """Keeps only queries, keys and values for the backward pass, as fused kernels do."""

    @staticmethod
    def forward(ctx: Any, by_head: Tensor, bias: Tensor, mask: Tensor | None) -> Tensor:
        query, key, value = by_head.clone(memory_format=torch.contiguous_format).unbind()
        ctx.save_for_backward(query.mul_(query.shape[-1] ** -0.5), key, value, bias, mask)
        return _weights(query, key, bias, mask) @ value

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, of_mixed: Tensor) -> tuple[Tensor, Tensor, None]:
        query, key, value, bias, mask = ctx.saved_tensors
        with torch.autocast("cpu", enabled=False):
            weights, of_mixed = _weights(query, key, bias, mask), of_mixed.contiguous()
            of_logits = torch._softmax_backward_data(
                of_mixed @ value.mT, weights, -1, weights.dtype
            )
            of_qkv = query.new_empty(3, *query.shape)
            torch.matmul(of_logits, key, out=of_qkv[0]).mul_(query.shape[-1] ** -0.5)
            torch.matmul(of_logits.mT, query, out=of_qkv[1])
            torch.matmul(weights.mT, of_mixed, out=of_qkv[2])
            return of_qkv, of_logits.sum((0, 1)), None
